//! Judges the simulated hardware itself. It shares no code with the manager or its routing.

use std::collections::{BTreeMap, BTreeSet};

use import::fabric::guid2lid::LidRanges;
use itertools::{Itertools, iproduct};
use model::fabric::{NodeId, PortId};
use model::{Lid, PortNum, PortState};
use sim::Subnet;

fn is_end(subnet: &Subnet, id: PortId) -> bool {
    subnet[id.node].is_switch() == (id.port.0 == 0)
}

pub fn lids(subnet: &Subnet) -> BTreeMap<PortId, Lid> {
    subnet.ports().filter(|id| is_end(subnet, *id)).map(|id| (id, subnet[id].lid)).collect()
}

/// The nodes that links in at least this state lead to.
fn part(subnet: &Subnet, start: NodeId, least: PortState) -> BTreeSet<NodeId> {
    let (mut found, mut waiting) = (BTreeSet::from([start]), vec![start]);
    while let Some(node) = waiting.pop() {
        let peers =
            subnet[node].ports.iter().filter(|it| it.state >= least).filter_map(|it| it.peer());
        waiting.extend(peers.map(|peer| peer.node).filter(|node| found.insert(*node)));
    }
    found
}

/// After a manager's turn: a LID that it has given is on its disk, for that port alone, and no port
/// that can exchange traffic with that one has it too.
pub fn watch_lids(subnet: &Subnet, before: &mut BTreeMap<PortId, Lid>, disk: &LidRanges) {
    for (id, had) in before.iter_mut() {
        let lid = subnet[*id].lid;
        if std::mem::replace(had, lid) == lid || !lid.is_assigned() {
            continue;
        }
        let owners = disk.iter().filter(|(_, (first, last))| (first..=last).contains(&&lid));
        assert_eq!(
            owners.map(|(guid, _)| *guid).collect_vec(),
            [subnet[id.node].guid],
            "LID {lid}"
        );
        for node in part(subnet, id.node, PortState::Active).into_iter().filter(|it| *it != id.node)
        {
            assert!(
                subnet[node].ports.iter().all(|port| port.lid != lid),
                "LID {lid} is given twice: {id:?} {node:?}"
            );
        }
    }
}

/// The ports by which a packet leaves on its way, if it arrives.
pub fn route(subnet: &Subnet, from: PortId, lid: Lid) -> Option<Vec<PortId>> {
    let (mut at, mut exits) = (from, Vec::new());
    while exits.len() < 64 {
        let node = &subnet[at.node];
        if node.is_switch() {
            let is_forwarded = lid <= node.switch_info.forwarding_top;
            at.port = PortNum(*node.forwarding.get(usize::from(lid.0)).filter(|_| is_forwarded)?);
        }
        let port = node.ports.get(usize::from(at.port.0))?;
        if is_end(subnet, at) && port.answers_to(lid) {
            return Some(exits);
        } else if !node.is_switch() && at != from {
            return None;
        }
        exits.push(at);
        at = port.peer().filter(|_| port.state == PortState::Active)?;
    }
    None
}

/// Of the part of the subnet that this port is in.
pub fn check(subnet: &Subnet, port: PortId, masters: &[PortId]) -> Result<(), String> {
    let nodes = part(subnet, port.node, PortState::Initialize);
    if nodes.len() == 1 {
        return Ok(());
    }
    let name = |id: PortId| format!("{}:{}", subnet[id.node].description, id.port);
    let masters = masters.iter().filter(|it| nodes.contains(&it.node));
    let master = masters.exactly_one().map_err(|it| format!("{} masters", it.count()))?;
    let ports = subnet.ports().filter(|id| nodes.contains(&id.node)).collect_vec();
    if let Some(id) = ports
        .iter()
        .find(|id| subnet[**id].rate().is_some() && subnet[**id].state != PortState::Active)
    {
        return Err(format!("{} is not Active", name(*id)));
    }
    let ends = ports.into_iter().filter(|id| is_end(subnet, *id)).collect_vec();
    if let Some(id) = ends.iter().find(|id| subnet[**id].sm_lid != subnet[*master].lid) {
        return Err(format!("{} has another SM LID", name(*id)));
    } else if let Some(lid) = ends.iter().map(|id| subnet[*id].lid).duplicates().next() {
        return Err(format!("two ports have LID {lid}"));
    }
    let mut waits = BTreeSet::new();
    // Tables that were taken over need no routes between two switches.
    for (&from, &to) in iproduct!(&ends, &ends).filter(|(from, to)| from.port.0 + to.port.0 > 0) {
        for offset in 0..1 << subnet[to].lmc {
            let exits = route(subnet, from, Lid(subnet[to].lid.0 + offset));
            let exits =
                exits.ok_or_else(|| format!("{} does not reach {}", name(from), name(to)))?;
            if from.port.0 != 0 && to.port.0 != 0 {
                waits.extend(exits.into_iter().tuple_windows::<(_, _)>());
            }
        }
    }
    // What is left once all ports that wait for none are taken away is a ring.
    loop {
        let (waiting, size) =
            (BTreeSet::from_iter(waits.iter().map(|(port, _)| *port)), waits.len());
        waits.retain(|(_, next)| waiting.contains(next));
        match waits.first() {
            None => return Ok(()),
            Some((port, _)) if waits.len() == size => {
                return Err(format!("a credit loop at {}", name(*port)));
            }
            Some(_) => {}
        }
    }
}
