//! Finds a plan's nodes and ports in a fabric.

use std::cell::LazyCell;
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;
use model::fabric::{
    CablingPlan, Hosts, Node, NodeId, PlannedCable, PlannedEnd, PlannedNode, PlannedPort,
    PlannedRate, PortId, WORD_ENDS, adapter_number, split_adapter_name,
};
use model::text::natural_order;
use model::{Fabric, PortNum};
use rustc_hash::FxHashMap;

/// The ports that are cabled as planned, with the planned rate.
pub type AsPlanned = FxHashMap<PortId, Option<PlannedRate>>;

/// Each round finds the unnamed switches one tier further from the named nodes.
const MAX_ROUNDS: usize = 6;

#[derive(Debug, Clone, Default)]
enum Found {
    #[default]
    Nothing,
    /// One node, or a director's chips, or the nodes that share this name.
    Nodes(Vec<NodeId>),
    /// The plan's ports are these adapters.
    Host(Vec<NodeId>),
}

/// Where a planned end is: on one of these nodes, and at this port if that is known.
#[derive(Debug, Clone, Copy, Default)]
pub struct Place<'a> {
    pub nodes: &'a [NodeId],
    pub port: Option<PortNum>,
}

impl Place<'_> {
    pub fn has(&self, id: PortId) -> bool {
        self.port.is_none_or(|port| port == id.port) && self.nodes.contains(&id.node)
    }

    /// Those that the fabric lists.
    pub fn ports(&self, fabric: &Fabric) -> Vec<PortId> {
        let of_node = |&node: &NodeId| match self.port {
            Some(port) => Vec::from_iter(fabric[node].port(port).map(|_| PortId { node, port })),
            None => fabric[node].ports.iter().map(|it| PortId { node, port: it.number }).collect(),
        };
        self.nodes.iter().flat_map(of_node).collect()
    }
}

pub struct Matching<'a> {
    pub fabric: &'a Fabric,
    pub plan: &'a CablingPlan,
    pub hosts: Hosts,
    /// By planned node.
    found: Vec<Found>,
    /// By the fabric's node: whether the plan knows it.
    is_claimed: Vec<bool>,
    /// The adapter that each of the hosts' port numbers stands for, where they go in order.
    rails: HashMap<PortNum, &'a str>,
    is_counted_from_0: bool,
}

/// Whether its name says nothing of which node it is, as those that firmware gives do not.
pub fn is_anonymous(node: &Node) -> bool {
    let name = node.name().to_lowercase();
    let is_default = node.description.is_none() || name.contains("mellanox technologies");
    node.alias.is_none() && if node.is_switch() { is_default } else { node.host().is_none() }
}

impl<'a> Matching<'a> {
    pub fn of(fabric: &'a Fabric, plan: &'a CablingPlan, cables: &[&PlannedCable]) -> Self {
        let (found, is_claimed) =
            (vec![Found::Nothing; plan.nodes.len()], vec![false; fabric.nodes.len()]);
        let (hosts, rails) = (Hosts::of(fabric), HashMap::new());
        let mut all =
            Self { fabric, plan, hosts, found, is_claimed, rails, is_counted_from_0: false };
        all.find_by_guid();
        all.find_by_name();
        all.number_rails(cables);
        for _ in 0..MAX_ROUNDS {
            if !all.find_by_position(cables) {
                break;
            }
        }
        all
    }

    pub fn is_found(&self, node: usize) -> bool {
        !matches!(self.found[node], Found::Nothing)
    }

    pub fn is_claimed(&self, node: NodeId) -> bool {
        self.is_claimed[node.index()]
    }

    /// The planned nodes that were found under another GUID.
    pub fn replaced(&self) -> impl Iterator<Item = (&PlannedNode, NodeId)> {
        self.plan.nodes.iter().zip(&self.found).filter_map(|(planned, found)| {
            let Found::Nodes(nodes) = found else { return None };
            let (id, guid) = (*nodes.iter().exactly_one().ok()?, planned.guid?);
            let mut known = guids(&self.fabric[id]).peekable();
            (known.peek().is_some() && !known.contains(&guid)).then_some((planned, id))
        })
    }

    fn set(&mut self, node: usize, found: Found) {
        if let Found::Nodes(nodes) | Found::Host(nodes) = &found {
            nodes.iter().for_each(|id| self.is_claimed[id.index()] = true);
        }
        self.found[node] = found;
    }

    fn find_by_guid(&mut self) {
        let all = self.fabric.iter().flat_map(|(id, node)| guids(node).map(move |guid| (guid, id)));
        let mut by_guid: FxHashMap<_, _> = all.collect();
        // A node's own GUID goes before another's port that has the same.
        by_guid.extend(self.fabric.iter().filter_map(|(id, node)| Some((node.guid?, id))));
        for (place, node) in self.plan.nodes.iter().enumerate() {
            if let Some(id) = node.guid.and_then(|guid| by_guid.get(&guid)) {
                self.set(place, Found::Nodes(vec![*id]));
            }
        }
    }

    fn find_by_name(&mut self) {
        let (fabric, by_guid) = (self.fabric, self.is_claimed.clone());
        let free = || fabric.iter().filter(|(id, _)| !by_guid[id.index()]);
        let names = |node: &'a Node| {
            let names = [&node.alias, &node.description].into_iter().flatten();
            names.map(|name| name.split_whitespace().join(" ").to_lowercase())
        };
        let index = |keys: &dyn Fn(&'a Node) -> BTreeSet<String>| {
            free()
                .flat_map(|(id, node)| keys(node).into_iter().zip(std::iter::repeat(id)))
                .into_group_map()
        };
        let by_name = LazyCell::new(|| index(&|node| names(node).collect()));
        let by_word = LazyCell::new(|| {
            let words = |name: String| name.split(WORD_ENDS).map(str::to_owned).collect_vec();
            index(&|node| names(node).flat_map(words).collect())
        });
        for (place, node) in self.plan.nodes.iter().enumerate() {
            if self.is_found(place) {
                continue;
            }
            let name = node.name.split_whitespace().join(" ").to_lowercase();
            let (host, adapter) = split_adapter_name(&name).unzip();
            let host = host.and_then(|host| self.hosts.get(host));
            let found = match (by_name.get(&name), host, adapter.flatten()) {
                (Some(nodes), ..) => Found::Nodes(nodes.clone()),
                (_, Some(host), Some(adapter)) => {
                    match self.adapter_called(&host.adapters, adapter) {
                        [id] if !by_guid[id.index()] => Found::Nodes(vec![*id]),
                        _ => Found::Nothing,
                    }
                }
                (_, Some(host), None) if node.guid.is_none() => Found::Host(host.adapters.clone()),
                _ => by_word.get(&name).map_or(Found::Nothing, |nodes| Found::Nodes(nodes.clone())),
            };
            // A GUID means one node, and a name that several have does not say which.
            if node.guid.is_none() || matches!(&found, Found::Nodes(nodes) if nodes.len() == 1) {
                self.set(place, found);
            }
        }
    }

    fn adapter_called<'b>(&self, adapters: &'b [NodeId], name: &str) -> &'b [NodeId] {
        let by_name = self.adapter_where(adapters, |it| it.eq_ignore_ascii_case(name));
        match adapter_number(name) {
            Some(number) if by_name.is_empty() => {
                self.adapter_where(adapters, |it| adapter_number(it) == Some(number))
            }
            _ => by_name,
        }
    }

    fn adapter_where<'b>(
        &self,
        adapters: &'b [NodeId],
        is_it: impl Fn(&str) -> bool,
    ) -> &'b [NodeId] {
        let found = adapters.iter().find(|id| self.fabric[**id].adapter().is_some_and(&is_it));
        found.map(std::slice::from_ref).unwrap_or_default()
    }

    /// A plan may number eight rails from 1 to 8 whose adapters are mlx5_0, 3, 4, 5, 6, 9, 10 and 11.
    fn number_rails(&mut self, cables: &[&PlannedCable]) {
        let (mut numbers, mut names) = (BTreeSet::new(), BTreeSet::new());
        for end in cables.iter().flat_map(|cable| &cable.ends) {
            if let (Found::Host(adapters), PlannedPort::Number(number)) =
                (&self.found[end.node], &end.port)
            {
                numbers.insert(*number);
                names.extend(adapters.iter().filter_map(|id| self.fabric[*id].adapter()));
            }
        }
        self.is_counted_from_0 = numbers.contains(&PortNum(0));
        let is_one_driver =
            names.iter().map(|name| name.trim_end_matches(char::is_numeric)).all_equal();
        if numbers.len() == names.len() && is_one_driver {
            let names = names.into_iter().sorted_by(|a, b| natural_order(a, b));
            self.rails = numbers.into_iter().zip(names).collect();
        }
    }

    /// A switch with no name of its own is the one that most of its planned cables lead to.
    fn find_by_position(&mut self, cables: &[&PlannedCable]) -> bool {
        let ends = cables.iter().flat_map(|PlannedCable { ends: [a, b], .. }| [(a, b), (b, a)]);
        let votes = ends.filter(|(_, far)| !self.is_found(far.node)).filter_map(|(near, far)| {
            let peer = self.only_cable(self.place(near))?[1];
            let (node, planned) = (&self.fabric[peer.node], &self.plan.nodes[far.node]);
            let is_free = node.is_switch() && !self.is_claimed(peer.node) && is_anonymous(node);
            let fits = planned.kind.is_none_or(|kind| Some(kind) == node.kind);
            (is_free && fits).then_some((far.node, peer.node))
        });
        let votes =
            votes.counts().into_iter().sorted_by_key(|(pair, votes)| (Reverse(*votes), *pair));
        let mut has_found = false;
        for ((planned, node), _) in votes {
            if !self.is_found(planned) && !self.is_claimed(node) {
                self.set(planned, Found::Nodes(vec![node]));
                has_found = true;
            }
        }
        has_found
    }

    /// The port and its peer, if the place has exactly one cable.
    pub fn only_cable(&self, place: Place) -> Option<[PortId; 2]> {
        let is_one_socket =
            matches!(place.nodes, [id] if place.port.is_some() || !self.fabric[*id].is_switch());
        let ports = if is_one_socket { place.ports(self.fabric) } else { Vec::new() };
        ports.into_iter().filter_map(|id| Some([id, self.fabric[id].peer?])).exactly_one().ok()
    }

    /// It has no nodes if the fabric lacks the node or the adapter.
    pub fn place(&self, end: &PlannedEnd) -> Place<'_> {
        let any_port = |nodes| Place { nodes, port: None };
        match (&self.found[end.node], &end.port) {
            (Found::Nothing, _) => Place::default(),
            (Found::Nodes(nodes), PlannedPort::Number(number)) => {
                let has_it =
                    |id: &NodeId| self.fabric[*id].is_switch() || self.has_port(*id, *number);
                // On a director, the number is one of its front panel.
                let is_director =
                    nodes.len() > 1 && !nodes.iter().map(|id| self.fabric[*id].name()).all_equal();
                Place {
                    nodes,
                    port: Some(*number).filter(|_| nodes.iter().all(has_it) && !is_director),
                }
            }
            (Found::Nodes(nodes), _) | (Found::Host(nodes), PlannedPort::Unnamed) => {
                any_port(nodes)
            }
            (Found::Host(adapters), PlannedPort::Label(label)) => {
                let (name, port) = label.split_once(['/', ':', ' ']).unwrap_or((label, ""));
                let port = port.trim_start_matches(|c: char| !c.is_ascii_digit()).parse().ok();
                match self.adapter_called(adapters, name) {
                    [] if adapter_number(name).is_none() => any_port(adapters),
                    nodes => Place { nodes, port },
                }
            }
            (Found::Host(adapters), PlannedPort::Number(number)) => self.rail(adapters, *number),
        }
    }

    fn rail<'b>(&self, adapters: &'b [NodeId], number: PortNum) -> Place<'b> {
        let counted = u32::from(number.0) + u32::from(self.is_counted_from_0);
        let nodes = match (self.rails.get(&number), adapters) {
            (Some(name), _) => self.adapter_where(adapters, |it| it == *name),
            (None, [only]) if self.has_port(*only, PortNum(2)) && self.has_port(*only, number) => {
                return Place { nodes: adapters, port: Some(number) };
            }
            (None, [_]) if counted == 1 => adapters,
            _ => self.adapter_where(adapters, |it| adapter_number(it) == Some(counted)),
        };
        Place { nodes, port: None }
    }

    fn has_port(&self, node: NodeId, number: PortNum) -> bool {
        let node = &self.fabric[node];
        number.0 > 0 && (node.port(number).is_some() || node.port_count >= Some(number.0))
    }
}

fn guids(node: &Node) -> impl Iterator<Item = model::Guid> {
    node.guid.into_iter().chain(node.ports.iter().filter_map(|port| port.guid))
}
