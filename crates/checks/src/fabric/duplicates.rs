//! Addresses that two nodes share.

use std::collections::BTreeMap;

use itertools::Itertools;
use model::fabric::{Names, NodeId, Port, PortId};
use model::finding::Part;
use model::{Fabric, Guid, Lid};
use rustc_hash::FxHashSet;

use crate::{Case, Rule, Severity};

rules! {
    DUPLICATE_GUID = "fabric.duplicate-guid" {
        meaning: "Several nodes claim one GUID, so a subnet manager takes them for one node.",
        fix: "Unplug all but one of them, and give each its own GUID with the vendor's firmware \
              tool (flint for NVIDIA).",
    }
    DUPLICATE_LID = "fabric.duplicate-lid" {
        meaning: "Several ports answer to one LID, so traffic for one of them reaches another.",
        fix: "Make sure that only one subnet manager is master, and restart it. If the LIDs stay, \
              start OpenSM once with --reassign_lids, which interrupts all traffic.",
    }
}

/// A line of evidence and a port, for each node that claims an address.
type Claimants = Vec<(String, PortId)>;

pub fn cases(fabric: &Fabric, names: &Names) -> Vec<Case> {
    let case = |rule: &'static Rule, address: Part, claimants: Claimants| {
        let other_ports = claimants.iter().filter_map(|(_, id)| fabric.end(*id).key()).collect();
        let evidence = claimants.into_iter().map(|(line, _)| line);
        Case { other_ports, ..rule.case(Severity::Error, address, rule.meaning).evidence(evidence) }
    };
    let guids = duplicate_guids(fabric, names).into_iter();
    let lids = duplicate_lids(fabric, names).into_iter();
    let guids = guids.map(|(guid, claimants)| case(&DUPLICATE_GUID, Part::Guid(guid), claimants));
    guids
        .chain(lids.map(|(lid, claimants)| case(&DUPLICATE_LID, Part::Lid(lid), claimants)))
        .collect()
}

/// The ports with addresses of their own. Those of nodes that share a GUID follow from that.
fn addressed_ports(fabric: &Fabric) -> impl Iterator<Item = (PortId, &Port)> {
    let met = fabric.walk.iter().flat_map(|walk| &walk.duplicate_guids);
    let shared: FxHashSet<_> = met.map(|duplicate| Some(duplicate.guid)).collect();
    fabric.ports().filter(move |(id, _)| {
        let node = &fabric[id.node];
        (id.port.0 == 0 || !node.is_switch()) && !shared.contains(&node.guid)
    })
}

/// Those that discovery met, and port GUIDs that differing nodes have.
fn duplicate_guids(fabric: &Fabric, names: &Names) -> BTreeMap<Guid, Claimants> {
    let mut claims: Vec<_> =
        addressed_ports(fabric).filter_map(|(id, port)| Some((port.guid?, id))).collect();
    claims.retain(|(guid, _)| *guid != Guid(0));
    let mut duplicates = BTreeMap::new();
    for (guid, ports) in shared(claims) {
        duplicates.insert(guid, ports.into_iter().map(|id| (names.link(id), id)).collect());
    }
    for met in fabric.walk.iter().flat_map(|walk| &walk.duplicate_guids) {
        let behind = met.behind.iter().map(|id| (format!("behind {}", names.port(*id)), *id));
        duplicates.insert(met.guid, behind.collect());
    }
    duplicates
}

fn duplicate_lids(fabric: &Fabric, names: &Names) -> Vec<(Lid, Claimants)> {
    let mut claims = Vec::new();
    for (id, port) in addressed_ports(fabric) {
        let Some(base) = port.lid.filter(|lid| lid.is_assigned()) else { continue };
        let lids = base.0..base.0 + (1 << port.lmc.unwrap_or(0).min(7));
        claims.extend(lids.map(|lid| (Lid(lid), id)));
    }
    let suspects = shared(claims);
    if suspects.is_empty() {
        return Vec::new();
    }
    // Files about two subnets can be read together, and each subnet has LIDs of its own.
    let subnets = subnets(fabric);
    let subnet = |id: PortId| {
        let switch = fabric.link(id).switch_end();
        switch.node.is_switch().then(|| subnets[switch.id.node.0 as usize]).flatten()
    };
    let claims = suspects
        .iter()
        .flat_map(|(lid, ports)| ports.iter().filter_map(|id| Some(((*lid, subnet(*id)?), *id))));
    let duplicates = shared(claims.collect()).into_iter().dedup_by(|(_, a), (_, b)| a == b);
    let claimants = |ports: Vec<PortId>| ports.into_iter().map(|id| (names.link(id), id)).collect();
    duplicates.map(|((lid, _), ports)| (lid, claimants(ports))).collect()
}

/// Each address that ports of more than one node claim, with those ports.
fn shared<A: Ord + Copy>(mut claims: Vec<(A, PortId)>) -> Vec<(A, Vec<PortId>)> {
    claims.sort_unstable();
    claims.dedup_by_key(|(address, id)| (*address, id.node));
    let runs = claims.chunk_by(|a, b| a.0 == b.0).filter(|run| run.len() > 1);
    runs.map(|run| (run[0].0, run.iter().map(|(_, id)| *id).collect())).collect()
}

/// For each switch, the first of the switches that cables join it to.
fn subnets(fabric: &Fabric) -> Vec<Option<NodeId>> {
    let mut subnets = vec![None; fabric.nodes.len()];
    for (first, _) in fabric.iter() {
        let mut next = vec![first];
        while let Some(id) = next.pop() {
            if fabric[id].is_switch() && subnets[id.0 as usize].is_none() {
                subnets[id.0 as usize] = Some(first);
                next.extend(fabric[id].ports.iter().filter_map(|port| Some(port.peer?.node)));
            }
        }
    }
    subnets
}
