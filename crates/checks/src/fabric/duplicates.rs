//! Addresses that two nodes share.

use std::collections::BTreeMap;

use itertools::Itertools;
use model::fabric::{Names, NodeId, Port, PortId};
use model::text::{count, listed};
use model::{Fabric, Guid, Lid};
use rustc_hash::FxHashSet;

use super::case::{FEW, fabric_port};
use crate::{Finding, Rule, Severity};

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

/// An address, and a line and a port for each node that claims it.
struct Clash {
    address: String,
    claimants: Vec<(String, PortId)>,
}

pub fn judge(fabric: &Fabric, names: &Names) -> Vec<Finding> {
    let guids = findings(fabric, &DUPLICATE_GUID, "GUID", guid_clashes(fabric, names));
    let lids = findings(fabric, &DUPLICATE_LID, "LID", lid_clashes(fabric, names));
    guids.into_iter().chain(lids).collect()
}

fn findings(fabric: &Fabric, rule: &Rule, noun: &str, clashes: Vec<Clash>) -> Vec<Finding> {
    let finding = |clashes: &[Clash]| {
        let lines =
            |clash: &Clash| clash.claimants.iter().map(|(line, _)| line.clone()).collect_vec();
        let (subject, evidence) = match clashes {
            [one] => (format!("{noun} {}", one.address), lines(one)),
            _ => {
                let line = |it: &Clash| format!("{}: {}", it.address, listed(lines(it), FEW));
                (count(clashes.len(), noun), clashes.iter().map(line).collect())
            }
        };
        let ports = clashes.iter().flat_map(|clash| &clash.claimants);
        (rule.finding(Severity::Error, subject, rule.meaning))
            .evidence(evidence)
            .ports(ports.filter_map(|(_, id)| fabric_port(fabric.end(*id))))
    };
    let together = if clashes.len() > FEW { clashes.len() } else { 1 };
    clashes.chunks(together).map(finding).collect()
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
fn guid_clashes(fabric: &Fabric, names: &Names) -> Vec<Clash> {
    let mut claims: Vec<_> =
        addressed_ports(fabric).filter_map(|(id, port)| Some((port.guid?, id))).collect();
    claims.retain(|(guid, _)| *guid != Guid(0));
    let mut clashes = BTreeMap::new();
    for (guid, ports) in shared(claims) {
        clashes.insert(guid, ports.into_iter().map(|id| (names.link(id), id)).collect());
    }
    for met in fabric.walk.iter().flat_map(|walk| &walk.duplicate_guids) {
        let behind = met.behind.iter().map(|id| (format!("behind {}", names.port(*id)), *id));
        clashes.insert(met.guid, behind.collect());
    }
    let clash = |(guid, claimants): (Guid, _)| Clash { address: guid.to_string(), claimants };
    clashes.into_iter().map(clash).collect()
}

fn lid_clashes(fabric: &Fabric, names: &Names) -> Vec<Clash> {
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
    let clashes = shared(claims.collect()).into_iter().dedup_by(|(_, a), (_, b)| a == b);
    let clash = |((lid, _), ports): ((Lid, _), Vec<PortId>)| Clash {
        address: lid.to_string(),
        claimants: ports.into_iter().map(|id| (names.link(id), id)).collect(),
    };
    clashes.map(clash).collect()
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
