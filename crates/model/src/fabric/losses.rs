//! The nodes and cables that a subnet had, and has no longer.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::Arc;

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Fabric, Node, NodeId, Port, PortId, Selection};
use crate::{Guid, PortKey};

/// How long a host that is off, or a switch whose loss was accepted, is remembered.
const KEPT: SignedDuration = SignedDuration::from_hours(30 * 24);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Loss {
    pub since: Timestamp,
    /// Whether an operator has said that it is meant.
    pub accepted: bool,
}

impl Loss {
    pub fn is_old(&self, now: Timestamp) -> bool {
        now.duration_since(self.since) > KEPT
    }
}

/// By GUID, so that it lasts from one discovery to the next.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Losses {
    nodes: Vec<(Node, Loss)>,
    cables: Vec<([PortKey; 2], Loss)>,
}

/// A fabric as it was seen, with what it has lost put back. What was seen keeps its ids.
#[derive(Debug, Clone, Default)]
pub struct Remembered {
    pub fabric: Arc<Fabric>,
    pub absent: BTreeMap<NodeId, Loss>,
    /// Both ends of each lost cable.
    pub down: BTreeMap<PortId, Loss>,
    /// For an absent node, the lost switch that explains it, which may be itself.
    pub hidden_by: BTreeMap<NodeId, NodeId>,
}

/// A GUID that several nodes have tells nothing.
fn by_guid(fabric: &Fabric) -> HashMap<Guid, Option<NodeId>> {
    let mut all = HashMap::with_capacity(fabric.nodes.len());
    for (id, guid) in fabric.iter().filter_map(|(id, node)| Some((id, node.guid?))) {
        all.entry(guid).and_modify(|known| *known = None).or_insert(Some(id));
    }
    all
}

fn with_ports(node: &Node, port: impl Fn(&Port) -> Port) -> Node {
    Node { ports: node.ports.iter().map(port).collect(), forwarding: None, ..node.clone() }
}

/// Who it is, and nothing that may have changed since.
fn outline(node: &Node) -> Node {
    with_ports(node, |&Port { number, guid, .. }| Port { number, guid, ..Port::default() })
}

fn last_state(node: &Node) -> Node {
    with_ports(node, |&Port { number, guid, lid, width, speed, peer, .. }| {
        // A port without a link reports a rate too.
        let (width, speed) = (peer.and(width), peer.and(speed));
        Port { number, guid, lid, width, speed, ..Port::default() }
    })
}

impl Losses {
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty() && self.cables.is_empty()
    }

    /// An absent node with the LIDs and rates that it last had. Its LIDs may now be another's.
    pub fn last_seen(&self, guid: Guid) -> Option<&Node> {
        self.nodes.iter().map(|(node, _)| node).find(|node| node.guid == Some(guid))
    }

    /// Adds what `new` lacks of `old`, and drops what has returned or been replaced.
    pub fn follow(&mut self, old: &Fabric, new: &Fabric, now: Timestamp) {
        let (present, loss) = (by_guid(new), Loss { since: now, accepted: false });
        let is_gone = |node: &Node| node.guid.is_some_and(|guid| !present.contains_key(&guid));
        let is_free = |key: &PortKey| match present.get(&key.guid) {
            Some(Some(node)) => new[*node].port(key.port).is_none_or(|port| port.peer.is_none()),
            Some(None) => false,
            None => true,
        };
        let went = old.nodes.iter().filter(|node| is_gone(node)).unique_by(|node| node.guid);
        self.nodes.extend(went.map(|node| (last_state(node), loss)));
        let keys = |[a, b]: [PortId; 2]| Some([old.end(a).key()?, old.end(b).key()?]);
        let fell = old.cables().filter_map(keys).filter(|ends| ends.iter().all(is_free));
        self.cables.extend(fell.map(|ends| (ends, loss)));
        if self.is_empty() {
            return;
        }

        let rail = |node: &Node| Some((node.host()?.to_owned(), node.adapter()?.to_owned()));
        let rails: HashSet<_> = new.nodes.iter().filter_map(rail).collect();
        let is_replaced = |node: &Node| rail(node).is_some_and(|rail| rails.contains(&rail));
        self.nodes.retain(|(node, _)| is_gone(node) && !is_replaced(node));
        self.cables.retain(|(ends, _)| ends.iter().all(is_free));
        self.drop_loose_ends(new);
    }

    /// Forgets cables to nodes that are forgotten, and nodes whose cables now lead to others.
    fn drop_loose_ends(&mut self, seen: &Fabric) {
        let present: HashSet<_> = seen.nodes.iter().filter_map(|node| node.guid).collect();
        loop {
            let before = (self.nodes.len(), self.cables.len());
            let absent: HashMap<_, _> = self
                .nodes
                .iter()
                .filter_map(|(node, _)| Some((node.guid?, node.is_switch())))
                .collect();
            let is_known =
                |end: &PortKey| present.contains(&end.guid) || absent.contains_key(&end.guid);
            self.cables.retain(|(ends, _)| ends.iter().all(is_known));
            // Cables to hosts that are off do not keep a switch that was replaced.
            let ends = self.cables.iter().flat_map(|&([a, b], _)| [(a, b), (b, a)]);
            let held = ends.filter(|(_, far)| absent.get(&far.guid) != Some(&false));
            let held: HashSet<_> = held.map(|(near, _)| Some(near.guid)).collect();
            self.nodes.retain(|(node, _)| held.contains(&node.guid));
            if before == (self.nodes.len(), self.cables.len()) {
                return;
            }
        }
    }

    /// Forgets what has long been gone and is no finding. Gives whether there was any.
    pub fn forget_old(&mut self, seen: &Fabric, known: &Remembered, now: Timestamp) -> bool {
        let old = known.absent.iter().filter(|(id, loss)| {
            loss.is_old(now) && (loss.accepted || !known.hidden_by.contains_key(id))
        });
        let old = old.map(|(id, _)| &known.fabric[*id]).collect_vec();
        if old.is_empty() {
            return false;
        }
        let hosts: HashSet<_> = seen.nodes.iter().filter_map(Node::host).collect();
        let old = old.into_iter().filter(|node| !node.host().is_some_and(|it| hosts.contains(it)));
        let old: HashSet<_> = old.map(|node| node.guid).collect();
        self.nodes.retain(|(node, _)| !old.contains(&node.guid));
        self.drop_loose_ends(seen);
        !old.is_empty()
    }

    /// Accepts the chosen nodes and cables of `known`, and what they hide. Gives how many nodes
    /// and cables that newly is.
    pub fn accept(&mut self, known: &Remembered, chosen: &Selection) -> [usize; 2] {
        let fabric = &known.fabric;
        let is_chosen = |id: NodeId| chosen.has_port(PortId { node: id, port: crate::PortNum(0) });
        let nodes = known.absent.keys().filter(|id| {
            is_chosen(**id) || known.hidden_by.get(id).is_some_and(|cause| is_chosen(*cause))
        });
        let nodes: HashSet<_> = nodes.filter_map(|id| fabric[*id].guid).collect();
        let ports = known.down.keys().filter(|id| chosen.has_port(**id));
        let ports: HashSet<_> = ports.filter_map(|id| fabric.end(*id).key()).collect();
        let accept = |loss: &mut Loss| usize::from(!std::mem::replace(&mut loss.accepted, true));
        let of_nodes = self
            .nodes
            .iter_mut()
            .filter(|(node, _)| node.guid.is_some_and(|it| nodes.contains(&it)));
        let of_cables = self.cables.iter_mut().filter(|(ends, _)| {
            ends.iter().any(|end| ports.contains(end) || nodes.contains(&end.guid))
        });
        [
            of_nodes.map(|(_, loss)| accept(loss)).sum(),
            of_cables.map(|(_, loss)| accept(loss)).sum(),
        ]
    }

    pub fn put_back(&self, seen: &Arc<Fabric>) -> Remembered {
        let mut known = Remembered { fabric: seen.clone(), ..Remembered::default() };
        if self.is_empty() {
            return known;
        }
        let fabric = Arc::make_mut(&mut known.fabric);
        known
            .absent
            .extend(self.nodes.iter().map(|(node, loss)| (fabric.add(outline(node)), *loss)));
        let places = by_guid(fabric);
        let place =
            |key: &PortKey| Some(PortId { node: (*places.get(&key.guid)?)?, port: key.port });
        let mut cables = Vec::new();
        for ([a, b], loss) in &self.cables {
            let Some((a, b)) = place(a).zip(place(b)) else { continue };
            fabric.connect(a, b);
            known.down.extend([(a, *loss), (b, *loss)]);
            // A host that was already off is not hidden by its switch.
            let went = |id: PortId| known.absent.get(&id.node).map(|loss| loss.since);
            let was_off = |id: PortId, other| {
                !fabric[id.node].is_switch() && went(id).is_some() && went(id) < went(other)
            };
            if !was_off(a, b) && !was_off(b, a) {
                cables.push([a, b].map(
                    |PortId { node, .. }| match known.absent.contains_key(&node) {
                        false => (node, Presence::Present),
                        true if fabric[node].is_switch() => (node, Presence::MissingSwitch),
                        true => (node, Presence::MissingAdapter),
                    },
                ));
            }
        }
        known.hidden_by = hiding_switches(&cables);
        known
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    Present,
    MissingSwitch,
    MissingAdapter,
}

/// For each missing node that a missing switch explains, that switch. A switch that has a cable to
/// a present node is truly gone, and explains itself. Those behind it may well be running.
pub fn hiding_switches<N: Copy + Ord>(cables: &[[(N, Presence); 2]]) -> BTreeMap<N, N> {
    let (mut behind, mut nearest) = (BTreeMap::<N, Vec<N>>::new(), BTreeSet::new());
    for (near, far) in cables.iter().flat_map(|&[a, b]| [(a, b), (b, a)]) {
        match (near.1, far.1) {
            (Presence::MissingSwitch, Presence::Present) => drop(nearest.insert(near.0)),
            (Presence::MissingSwitch, _) => behind.entry(near.0).or_default().push(far.0),
            _ => {}
        }
    }
    let mut causes = BTreeMap::new();
    let islands = behind.keys().map(|switch| vec![*switch]);
    for starts in [Vec::from_iter(nearest)].into_iter().chain(islands) {
        let mut queue =
            VecDeque::from_iter(starts.into_iter().filter(|it| !causes.contains_key(it)));
        causes.extend(queue.iter().map(|switch| (*switch, *switch)));
        while let Some(switch) = queue.pop_front() {
            let cause = causes[&switch];
            for &node in behind.get(&switch).into_iter().flatten() {
                causes.entry(node).or_insert_with(|| {
                    queue.push_back(node);
                    cause
                });
            }
        }
    }
    causes
}
