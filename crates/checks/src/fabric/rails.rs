//! Where each leaf holds one adapter of every host, finds the cable that is in another's leaf.

use std::collections::HashMap;

use itertools::Itertools;
use model::Fabric;
use model::fabric::{FabricHost, Hosts, Names, NodeId, PortId};
use model::finding::Subject;
use model::text::listed;

use crate::{Case, Severity};

rules! {
    WRONG_RAIL = "fabric.wrong-rail" {
        meaning: "Each leaf holds the same adapter of every host, but one host's adapter is in another rail's leaf. NCCL keeps traffic within a rail, so that adapter's crosses the spines. It is a note, since adapters' names need not mean the same on every host; with a cabling plan as `--baseline` it is certain.",
        fix: "See that the host's adapters are named in the same order as its neighbours'. If so, move the cable to the leaf of its rail.",
    }
}

/// A leaf belongs to a rail if this many of its hosts' cables, and two in three, are of it.
const ENOUGH: usize = 3;

struct Cable<'a> {
    host: &'a FabricHost,
    port: PortId,
    rail: String,
    leaf: NodeId,
}

pub fn cases(fabric: &Fabric, names: &Names) -> Vec<Case> {
    let hosts = Hosts::of(fabric);
    let cables = hosts.iter().filter(|host| host.adapters.len() > 1).flat_map(|host| {
        host.rails(fabric).filter_map(move |port| {
            let leaf = fabric[port].peer.filter(|peer| fabric[peer.node].is_switch())?.node;
            Some(Cable { host, port, rail: fabric.rail_name(port), leaf })
        })
    });
    let cables = cables.collect_vec();
    let by_leaf = cables.iter().map(|it| (it.leaf, &*it.rail)).into_group_map();
    let rail_of = |(leaf, rails): (NodeId, Vec<_>)| {
        let is_most = |(_, many): &(&str, usize)| *many >= ENOUGH && many * 3 >= rails.len() * 2;
        Some((leaf, rails.iter().copied().counts().into_iter().find(is_most)?.0))
    };
    let rails: HashMap<NodeId, &str> = by_leaf.into_iter().filter_map(rail_of).collect();
    let leaves = rails.iter().map(|(leaf, rail)| (*rail, *leaf)).sorted().into_group_map();
    let in_place = cables.iter().filter(|it| rails.get(&it.leaf) == Some(&&*it.rail)).count();
    if leaves.len() < 2 || in_place * 3 < cables.len() * 2 {
        return Vec::new();
    }
    let case = |own: &[Cable]| {
        // With an adapter more or less, the names of the others shift.
        own.iter().all(|it| leaves.contains_key(&*it.rail)).then_some(())?;
        let strays = own
            .iter()
            .filter_map(|it| Some((it, *rails.get(&it.leaf).filter(|rail| **rail != it.rail)?)));
        let strays = Some(strays.collect_vec()).filter(|it| !it.is_empty())?;
        let lines = strays.iter().map(|(it, rail)| {
            let right = listed(leaves[&*it.rail].iter().map(|leaf| names.node(*leaf)), 3);
            format!("{} is in the rail of {rail}; its own is {right}", names.link(it.port))
        });
        let summary = "The host has a cable in the leaf of another rail, so that adapter's traffic crosses the spines.";
        let case =
            WRONG_RAIL.case(Severity::Note, Subject::host(own[0].host.name.clone()), summary);
        Some(case.evidence(lines).related(strays.iter().map(|(it, _)| it.port)))
    };
    cables.chunk_by(|a, b| std::ptr::eq(a.host, b.host)).filter_map(case).collect()
}
