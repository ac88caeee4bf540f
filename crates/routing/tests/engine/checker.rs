//! Walks each packet through the fabric, one at a time. Slow and plain on purpose.

use std::collections::{BTreeMap, BTreeSet};

use model::fabric::{NodeId, PortId};
use model::{Fabric, PortNum};

/// By node, and then by LID.
pub type Tables = Vec<Vec<u8>>;

/// A packet that holds the first port's cable can wait for the second's.
pub type Waits = BTreeSet<(PortId, PortId)>;

#[derive(Debug, PartialEq)]
pub enum Fate {
    /// With the ports by which it left switches.
    Arrives(PortId, Vec<PortId>),
    Dropped,
    Circles,
}

pub fn send(fabric: &Fabric, tables: &Tables, mut at: NodeId, lid: u16) -> Fate {
    let mut exits = Vec::new();
    while exits.len() <= fabric.nodes.len() {
        let port = tables[at.index()].get(usize::from(lid)).copied().unwrap_or(255);
        let exit = PortId { node: at, port: PortNum(port) };
        if port == 0 {
            return Fate::Arrives(exit, exits);
        }
        let Some(peer) = fabric.port(exit).and_then(|port| port.peer) else { return Fate::Dropped };
        exits.push(exit);
        if !fabric[peer.node].is_switch() {
            return Fate::Arrives(peer, exits);
        }
        at = peer.node;
    }
    Fate::Circles
}

/// Each port that has LIDs and is on a switch, with that switch.
pub fn endpoints(fabric: &Fabric) -> Vec<(PortId, NodeId)> {
    let on_switch = fabric.ports().filter_map(|(id, port)| {
        let switch = if id.port.0 == 0 { id.node } else { port.peer?.node };
        (port.lid.is_some() && fabric[switch].is_switch()).then_some((id, switch))
    });
    on_switch.collect()
}

pub fn lids(fabric: &Fabric, id: PortId) -> std::ops::Range<u16> {
    let first = fabric[id].lid.unwrap().0;
    first..first + (1 << fabric[id].lmc.unwrap_or(0))
}

/// The switches that cables join to this one.
pub fn island(fabric: &Fabric, start: NodeId) -> BTreeSet<NodeId> {
    let (mut found, mut waiting) = (BTreeSet::new(), vec![start]);
    while let Some(node) = waiting.pop() {
        if fabric[node].is_switch() && found.insert(node) {
            waiting.extend(fabric[node].ports.iter().filter_map(|port| Some(port.peer?.node)));
        }
    }
    found
}

#[derive(Debug, Default)]
pub struct Walked {
    /// Routes between hosts that do not arrive, whether or not cables join them.
    pub unreachable: u64,
    /// Routes among hosts and switches that do not arrive though cables join them.
    pub needlessly_lost: u64,
    pub waits: Waits,
    /// Of cables between switches.
    pub loads: BTreeMap<PortId, u64>,
}

pub fn walk(fabric: &Fabric, tables: &Tables) -> Walked {
    let (mut walked, ends) = (Walked::default(), endpoints(fabric));
    for &(from, first) in &ends {
        let island = island(fabric, first);
        for &(to, last) in ends.iter().filter(|(to, _)| *to != from) {
            let is_host_route = from.port.0 != 0 && to.port.0 != 0;
            for lid in lids(fabric, to) {
                match send(fabric, tables, first, lid) {
                    Fate::Arrives(at, exits) if at == to => {
                        for pair in exits.windows(2).filter(|_| is_host_route) {
                            walked.waits.insert((pair[0], pair[1]));
                            *walked.loads.entry(pair[0]).or_default() += 1;
                        }
                    }
                    _ => {
                        walked.unreachable += u64::from(is_host_route);
                        walked.needlessly_lost += u64::from(island.contains(&last));
                    }
                }
            }
        }
    }
    walked
}

/// Takes away those who wait for a cable that is free, until nobody is left or nobody can move.
pub fn can_deadlock(waits: &Waits) -> bool {
    let mut waits = waits.clone();
    loop {
        let (held, before) = (BTreeSet::from_iter(waits.iter().map(|pair| pair.0)), waits.len());
        waits.retain(|(_, wanted)| held.contains(wanted));
        if waits.len() == before {
            return before > 0;
        }
    }
}
