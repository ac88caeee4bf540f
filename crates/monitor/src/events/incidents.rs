//! Folds the events of one sweep by their cause.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use itertools::Itertools;
use model::fabric::{Hosts, Names, NodeId, Presence, hiding_switches};
use model::text::{count, listed, natural_order};
use model::{Fabric, Text, nodeset};

use crate::Event;
use crate::EventKind::{self, *};
use crate::view::Topology;

/// Up to this many like events may each have a cause of their own.
const FEW: usize = 5;
/// A longer node set is only counted.
const MAX_NODE_SET: usize = 120;

/// An event, and those that it stands for.
#[derive(Debug)]
pub(crate) struct Incident {
    pub cause: Event,
    pub effects: Vec<Event>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Cause {
    Switch(NodeId),
    /// What each of the hosts did.
    Hosts(String),
    /// The links of this switch to others.
    Links(NodeId),
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    /// With whether things came.
    Change(bool, Cause),
    Alike(EventKind, String),
}

pub(crate) fn fold(events: Vec<Event>, topology: &Topology) -> Vec<Incident> {
    if events.is_empty() {
        return Vec::new();
    }
    let (hosts, names) = (Hosts::of(&topology.fabric), Names::of(&topology.fabric));
    let changes = [false, true].map(|came| Changes::of(&events, came, topology, &hosts));
    let mut groups = IndexMap::<Key, Vec<Event>>::new();
    for event in events {
        let key_in =
            |came: bool| Some(Key::Change(came, changes[usize::from(came)].cause(&event)?));
        let key = match event.kind {
            NodeWent | LinkDown => key_in(false),
            NodeCame | LinkUp => key_in(true),
            FindingStarted | FindingEnded => {
                let first = event.kind == FindingEnded;
                [first, !first].into_iter().filter_map(key_in).find(|key| groups.contains_key(key))
            }
            _ => None,
        };
        let summary = if event.kind == LidChanged { "changed LID" } else { &event.summary };
        groups
            .entry(key.unwrap_or_else(|| Key::Alike(event.kind, summary.into())))
            .or_default()
            .push(event);
    }
    let mut incidents = Vec::new();
    for (key, mut group) in groups {
        let headline = match &key {
            Key::Change(came, cause) => changes[usize::from(*came)].headline(cause, &group, &names),
            Key::Alike(kind, summary) => alike(*kind, summary, &group),
        };
        if headline.is_none() && matches!(key, Key::Alike(..)) {
            incidents
                .extend(group.into_iter().map(|cause| Incident { cause, effects: Vec::new() }));
            continue;
        }
        let is_switch = |it: &Event| matches!(&key, Key::Change(_, Cause::Switch(id)) if topology.fabric[*id].guid == it.guid);
        let is_node = |event: &Event| matches!(event.kind, NodeWent | NodeCame);
        let first = group.iter().position_min_by_key(|it| (!is_node(it), !is_switch(it)));
        let cause =
            Event { headline: headline.map(Text::from), ..group.remove(first.unwrap_or(0)) };
        incidents.push(Incident { cause, effects: group });
    }
    incidents
}

fn alike(kind: EventKind, summary: &str, group: &[Event]) -> Option<String> {
    let host = group.iter().map(|event| event.host.as_ref()).all_equal_value().ok().flatten();
    let is_finding = matches!(kind, FindingStarted | FindingEnded);
    (group.len() > FEW || (group.len() > 1 && (host.is_some() || is_finding))).then_some(())?;
    let things = match (group[0].port, group[0].guid) {
        (Some(_), _) => count(group.len(), "link"),
        (None, Some(_)) => count(group.len(), "node"),
        (None, None) => listed(group.iter().map(|event| &event.subject), 4),
    };
    let hosts: Option<Vec<_>> =
        group.iter().map(|it| it.host.as_deref().filter(|_| it.guid.is_some())).collect();
    let subject = hosts.map_or(things.clone(), |hosts| format!("{things} of {}", node_set(hosts)));
    Some(Event::new(group[0].at, kind, subject, summary.into()).sentence())
}

fn node_set(hosts: Vec<&str>) -> String {
    let set = nodeset::fold(&hosts);
    if set.len() > MAX_NODE_SET { count(hosts.iter().unique().count(), "host") } else { set }
}

/// What went in this sweep, or what came.
struct Changes<'a> {
    came: bool,
    topology: &'a Topology,
    hosts: &'a Hosts,
    nodes: BTreeSet<NodeId>,
    hidden_by: BTreeMap<NodeId, NodeId>,
    /// How many of each switch's links to other switches.
    links: BTreeMap<NodeId, usize>,
}

impl<'a> Changes<'a> {
    fn of(events: &[Event], came: bool, topology: &'a Topology, hosts: &'a Hosts) -> Self {
        let fabric = &*topology.fabric;
        let [of_node, of_link] = if came { [NodeCame, LinkUp] } else { [NodeWent, LinkDown] };
        let of_kind = |kind| events.iter().filter(move |event| event.kind == kind);
        let nodes: BTreeSet<_> =
            of_kind(of_node).filter_map(|it| topology.node(it.guid?)).collect();
        let presence = |node: NodeId| match nodes.contains(&node) {
            false => (node, Presence::Present),
            true if fabric[node].is_switch() => (node, Presence::MissingSwitch),
            true => (node, Presence::MissingAdapter),
        };
        let cables = of_kind(of_link)
            .filter_map(|event| ends(event, topology).collect_array())
            .collect_vec();
        let is_plain = |node: &NodeId| fabric[*node].is_switch() && !nodes.contains(node);
        let links = cables.iter().filter(|ends: &&[NodeId; 2]| ends.iter().all(is_plain)).flatten();
        let links = links.copied().counts().into_iter().collect();
        let hidden_by =
            hiding_switches(&cables.iter().map(|ends| ends.map(presence)).collect_vec());
        Self { came, topology, hosts, nodes, hidden_by, links }
    }

    fn fabric(&self) -> &'a Fabric {
        &self.topology.fabric
    }

    fn cause(&self, event: &Event) -> Option<Cause> {
        let of_host =
            event.host.as_ref().filter(|_| event.guid.is_none()).and_then(|it| self.hosts.get(it));
        let of_host = of_host.into_iter().flat_map(|host| host.adapters.iter().copied());
        let nodes = ends(event, self.topology).chain(of_host).collect_vec();
        if let Some(switch) = nodes.iter().find_map(|node| self.hidden_by.get(node)) {
            Some(Cause::Switch(*switch))
        } else if let Some(node) = nodes.iter().find(|node| self.nodes.contains(node)) {
            Some(Cause::Hosts(self.deed(*node)))
        } else {
            let counts: Option<Vec<_>> =
                nodes.iter().map(|it| Some((self.links.get(it)?, *it))).collect();
            Some(Cause::Links(counts.filter(|_| event.port.is_some())?.into_iter().max()?.1))
        }
    }

    /// What the host of this adapter did: `went`, or `lost mlx5_5`.
    fn deed(&self, adapter: NodeId) -> String {
        let host = self.fabric()[adapter].host().and_then(|name| self.hosts.get(name));
        let all = host.iter().flat_map(|host| &host.adapters);
        let present_or_changed = all
            .filter(|id| self.nodes.contains(id) || !self.topology.known.absent.contains_key(id));
        let (changed, others): (Vec<_>, Vec<_>) =
            present_or_changed.partition(|id| self.nodes.contains(id));
        let adapters = nodeset::fold(
            changed.into_iter().filter_map(|id: &NodeId| self.fabric()[*id].adapter()),
        );
        match (self.came, others.is_empty()) {
            (false, true) => "went".into(),
            (true, true) => "came".into(),
            (false, false) => format!("lost {adapters}"),
            (true, false) => format!("gained {adapters}"),
        }
    }

    fn headline(&self, cause: &Cause, group: &[Event], names: &Names) -> Option<String> {
        let of_nodes = group.iter().filter(|event| matches!(event.kind, NodeWent | NodeCame));
        let nodes = of_nodes.flat_map(|event| ends(event, self.topology)).collect_vec();
        let verb = if self.came { "came" } else { "went" };
        match cause {
            Cause::Hosts(deed) => Some(format!("{} {deed}", self.owners(&nodes, names))),
            Cause::Switch(switch) => {
                let (switches, adapters): (Vec<NodeId>, Vec<_>) = nodes
                    .iter()
                    .filter(|it| *it != switch)
                    .partition(|it| self.fabric()[**it].is_switch());
                let behind = (!switches.is_empty())
                    .then(|| format!("{} behind it {verb}", count(switches.len(), "switch")));
                let by_deed = adapters.into_iter().into_group_map_by(|adapter| self.deed(*adapter));
                let deeds = by_deed
                    .into_iter()
                    .sorted()
                    .map(|(deed, it)| format!("{} {deed}", self.owners(&it, names)));
                Some(
                    [format!("{} {verb}", names.node(*switch))]
                        .into_iter()
                        .chain(behind)
                        .chain(deeds)
                        .join("; "),
                )
            }
            Cause::Links(switch) => {
                let links =
                    group.iter().filter(|it| matches!(it.kind, LinkDown | LinkUp)).collect_vec();
                let peers =
                    links.iter().flat_map(|it| ends(it, self.topology)).filter(|it| it != switch);
                let peers =
                    peers.unique().map(|id| names.node(id)).sorted_by(|a, b| natural_order(a, b));
                let (name, verb) = (names.node(*switch), if self.came { "gained" } else { "lost" });
                (links.len() > 1).then(|| {
                    format!("{name} {verb} {} to {}", count(links.len(), "link"), listed(peers, 4))
                })
            }
        }
    }

    /// The adapters' hosts as a node set, and those that have none.
    fn owners(&self, adapters: &[NodeId], names: &Names) -> String {
        let hosts = adapters.iter().filter_map(|id| self.fabric()[*id].host()).collect_vec();
        let others =
            adapters.iter().filter(|id| self.fabric()[**id].host().is_none()).collect_vec();
        let others = match others[..] {
            [] => None,
            [only] => Some(names.node(*only)),
            _ => Some(count(others.len(), "unnamed adapter")),
        };
        listed((!hosts.is_empty()).then(|| node_set(hosts)).into_iter().chain(others), 2)
    }
}

fn ends(event: &Event, topology: &Topology) -> impl Iterator<Item = NodeId> {
    [event.guid, event.peer_guid].into_iter().filter_map(|guid| topology.node(guid?))
}
