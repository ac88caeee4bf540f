//! Which part of the subnet is brought up, and with which LIDs and P_Keys.

use std::collections::BTreeMap;
use std::sync::Arc;

use import::fabric::guid2lid::LidRanges;
use model::fabric::{Graph, NodeId, NodeKind, PortId, Problem, ProblemKind};
use model::text::count;
use model::{Fabric, Lid, PortNum, PortState};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Master;
use crate::lids::{self, Claim};
use crate::partitions::Partitions;
use crate::view::EndPort;

pub struct Plan {
    /// The subnet with the same ids, as it is to be: with its new LIDs, and with only the cables
    /// that will be used. A switch that is left out has no kind.
    pub fabric: Arc<Fabric>,
    pub ends: BTreeMap<PortId, EndPort>,
    pub own_lid: Lid,
    pub partitions: Arc<Partitions>,
    pub known_lids: LidRanges,
}

impl Plan {
    pub fn switches(&self) -> impl Iterator<Item = NodeId> {
        self.ends.keys().filter(|id| id.port.0 == 0).map(|id| id.node)
    }

    /// The end ports, and both ends of each cable.
    pub fn ports(&self) -> impl Iterator<Item = PortId> {
        let ports = self
            .fabric
            .ports()
            .filter(|(id, port)| port.peer.is_some() || self.ends.contains_key(id));
        ports.map(|(id, _)| id)
    }

    pub fn peer(&self, port: PortId) -> Option<PortId> {
        self.fabric[port].peer
    }

    /// The host at the other end of a switch's port.
    pub fn host_behind(&self, port: PortId) -> Option<&EndPort> {
        self.ends.get(&self.peer(port).filter(|_| self.fabric[port.node].is_switch())?)
    }
}

/// What taking over would do to ports that are in use.
#[derive(Debug, Default)]
pub struct Harm {
    pub lose_partitions: usize,
    pub change_address: usize,
}

impl Harm {
    pub fn of_partitions(&self) -> Option<String> {
        let ports = count(self.lose_partitions, "port");
        (self.lose_partitions > 0).then(|| format!("{ports} in use would lose a partition."))
    }

    pub fn of_addresses(&self) -> Option<String> {
        let ports = count(self.change_address, "port");
        let sentence = format!("{ports} in use would get another subnet prefix, LMC or M_Key.");
        (self.change_address > 0).then_some(sentence)
    }

    pub fn sentences(&self) -> impl Iterator<Item = String> + use<> {
        self.of_partitions().into_iter().chain(self.of_addresses())
    }
}

fn cut(fabric: &mut Fabric, port: PortId) {
    if let Some(peer) = fabric.port_mut(port).peer.take() {
        fabric.port_mut(peer).peer = None;
    }
}

fn ports_of(fabric: &Fabric, node: NodeId) -> Vec<PortId> {
    fabric[node].ports.iter().map(|port| PortId { node, port: port.number }).collect()
}

/// By node: whether it is the origin, or a switch that is reached without these ports.
fn reached(fabric: &Fabric, graph: &Graph, without: &FxHashSet<PortId>) -> Vec<bool> {
    let origins = Vec::from_iter(fabric.origin.map(|origin| origin.node));
    let distances = graph.distances(&origins, |step| {
        let leads_on = graph.is_switch(step.from.node) || fabric.origin == Some(step.from);
        leads_on && !without.contains(&step.from) && !without.contains(&step.to)
    });
    distances.iter().map(Option::is_some).collect()
}

impl Master {
    /// `keeps_lids` gives no port a LID that is not on disk yet.
    pub(super) fn plan(&mut self, keeps_lids: Option<&str>) -> Plan {
        self.problems.clear();
        let mut fabric = self.subnet.fabric.clone();
        self.leave_out_bad_ports(&mut fabric);
        self.leave_out_what_can_be_spared(&mut fabric);
        leave_out_unreached(&mut fabric);

        let is_end = |fabric: &Fabric, id: PortId| match fabric[id.node].is_switch() {
            true => id.port.0 == 0,
            false => fabric[id].peer.is_some() || fabric.origin == Some(id),
        };
        let (ids, strays): (Vec<_>, Vec<_>) =
            fabric.ports().map(|it| it.0).partition(|id| is_end(&fabric, *id));
        let strays =
            Vec::from_iter(strays.into_iter().filter_map(|id| fabric.port_mut(id).lid.take()));
        let claims = Vec::from_iter(ids.iter().map(|id| self.claim(*id)));
        let switches = ids.iter().filter_map(|id| self.subnet.attributes(id.node).switch);
        let capacity = switches.map(|it| it.forwarding_capacity.into()).min().unwrap_or(usize::MAX);
        let (partitions, stored) = {
            let shared = self.cx.shared();
            (shared.partitions.clone(), shared.lids.clone())
        };
        let assigned = lids::assign(&stored, &claims, &strays, capacity);

        let own = fabric.origin.map(|origin| self.subnet.owner(origin));
        let (mut ends, mut tables) =
            (BTreeMap::new(), FxHashMap::<Vec<u16>, Arc<[u16]>>::default());
        for ((id, claim), lid) in ids.into_iter().zip(claims).zip(assigned.lids) {
            let is_safe = |lid: &Lid| {
                *lid == claim.lid || stored.get(&claim.guid).is_some_and(|it| it.0 == *lid)
            };
            let Some(lid) = lid.filter(|lid| keeps_lids.is_none() || is_safe(lid)) else {
                let evidence =
                    keeps_lids.unwrap_or("All LIDs that the switches can forward are in use.");
                self.add_problem(id, ProblemKind::NoLid, evidence.into());
                let cables = if id.port.0 == 0 { ports_of(&fabric, id.node) } else { vec![id] };
                cables.into_iter().for_each(|port| cut(&mut fabric, port));
                fabric.port_mut(id).lid = None;
                continue;
            };
            let (port, lmc) = (fabric.port_mut(id), claim.wanted_lmc);
            (port.lid, port.lmc) = (Some(lid), Some(lmc));
            let kind = fabric[id.node].kind.unwrap_or(NodeKind::Ca);
            let keys = tables.entry(partitions.keys_of(claim.guid, kind, own == Some(id)));
            let keys = keys.or_insert_with_key(|keys| keys[..].into()).clone();
            ends.insert(id, EndPort { id, guid: claim.guid, lid, lmc, keys });
        }
        leave_out_unreached(&mut fabric);
        let own_lid = own.and_then(|own| ends.get(&own)).map(|own| own.lid);
        ends.retain(|id, _| own_lid.is_some() && is_end(&fabric, *id));
        let (fabric, own_lid) = (Arc::new(fabric), own_lid.unwrap_or(Lid(0)));
        Plan { fabric, ends, own_lid, partitions, known_lids: assigned.known }
    }

    pub(super) fn add_problem(&mut self, port: PortId, kind: ProblemKind, evidence: String) {
        self.problems.push(Problem { port: self.key(port), kind, evidence });
    }

    /// Whether traffic can flow through this port or, for port 0, through its switch.
    pub(super) fn is_in_use(&self, id: PortId) -> bool {
        let mut ports = self.subnet.fabric[id.node].ports.iter();
        ports.any(|port| {
            [PortNum(0), port.number].contains(&id.port)
                && port.peer.is_some()
                && port.state == Some(PortState::Active)
        })
    }

    fn claim(&self, id: PortId) -> Claim {
        let port = &self.subnet.fabric[id];
        Claim {
            guid: port.guid.unwrap_or(self.key(id).guid),
            lid: port.lid.unwrap_or(Lid(0)),
            lmc: port.lmc.unwrap_or(0),
            wanted_lmc: if id.port.0 == 0 { 0 } else { self.cx.config.keys.lmc },
            is_in_use: self.is_in_use(id),
        }
    }

    /// Twins, what has not been read, and links that could not be brought up.
    fn leave_out_bad_ports(&self, fabric: &mut Fabric) {
        let mut guids = FxHashSet::default();
        let mut ends =
            Vec::from_iter(self.subnet.fabric.ports().filter_map(|(id, it)| Some((id, it.guid?))));
        ends.retain(|(id, _)| self.nodes.get(&self.key(*id).guid) == Some(&id.node));
        ends.sort_by_key(|(id, _)| (fabric.origin != Some(*id), !self.is_in_use(*id)));
        let unique =
            FxHashSet::from_iter(ends.into_iter().filter(|it| guids.insert(it.1)).map(|it| it.0));
        for (id, port) in self.subnet.fabric.ports().filter(|(_, port)| port.peer.is_some()) {
            let (owner, node) = (self.subnet.owner(id), self.subnet.attributes(id.node));
            let is_known = [id, owner].iter().all(|id| self.subnet.port_info(*id).is_some())
                && node.switch.is_some() == fabric[id.node].is_switch();
            let is_routed =
                self.memory.switches.get(&node.node.guid).is_some_and(|it| it.is_routed);
            let has_failed = [id, owner].iter().any(|id| self.troubles.is_given_up(self.key(*id)));
            // A link that carries traffic keeps its routes, however its ports behave.
            let is_active = fabric.link(id).state() == Some(PortState::Active);
            let stays = is_active
                && (is_routed || owner == id || !self.troubles.is_given_up(self.key(owner)));
            let has_link = port.state > Some(PortState::Down);
            if !(is_known && has_link && unique.contains(&owner)) || has_failed && !stays {
                cut(fabric, id);
            }
        }
    }

    /// Flapping cables, and switches without hosts that take no Sets, unless nodes would be cut off.
    fn leave_out_what_can_be_spared(&mut self, fabric: &mut Fabric) {
        let flapping = self.troubles.flapping(self.cx.wire.now()).map(|(key, _)| key);
        let failing = self
            .troubles
            .resting()
            .filter(|key| key.port.0 == 0 && self.troubles.is_given_up(*key));
        let suspects = Vec::from_iter(flapping.chain(failing).filter_map(|key| self.port(key)));
        if suspects.is_empty() {
            return;
        }
        let (graph, mut spared) = (Graph::of(fabric), FxHashSet::default());
        let with_hosts = |without: &FxHashSet<PortId>| {
            let reached = reached(fabric, &graph, without);
            let switches = graph.switches().iter().filter(|id| reached[id.index()]);
            switches.filter(|id| !graph.host_edges(**id).is_empty()).count()
        };
        let all = with_hosts(&spared);
        for suspect in suspects {
            let ports =
                if suspect.port.0 == 0 { ports_of(fabric, suspect.node) } else { vec![suspect] };
            let without = spared.iter().copied().chain(ports).collect();
            if with_hosts(&without) == all {
                spared = without;
                if suspect.port.0 != 0 {
                    let evidence =
                        "It went down 4 times in 2 minutes, and must stay up for 1 minute.";
                    self.add_problem(suspect, ProblemKind::Flapping, evidence.into());
                }
            }
        }
        spared.into_iter().for_each(|port| cut(fabric, port));
    }
}

fn leave_out_unreached(fabric: &mut Fabric) {
    let graph = Graph::of(fabric);
    let reached = reached(fabric, &graph, &FxHashSet::default());
    for node in graph.switches().iter().filter(|node| !reached[node.index()]) {
        ports_of(fabric, *node).into_iter().for_each(|port| cut(fabric, port));
        fabric[*node].kind = None;
    }
}
