//! Sorts switches into tiers and pods from the cables alone: names prove nothing.

use std::cmp::Reverse;

use itertools::Itertools;

use super::Graph;
use crate::fabric::NodeId;

#[derive(Debug, Clone)]
pub struct Tiers {
    /// By node.
    tiers: Vec<Option<u32>>,
    pods: Vec<Option<u32>>,
    top: u32,
}

impl Tiers {
    pub fn of(graph: &Graph) -> Self {
        let distances = graph.distances(&leaves(graph), |_| true);
        let mut tiers = vec![None; graph.node_count()];
        for &switch in graph.switches() {
            let mut tier = distances[switch.index()].unwrap_or(0);
            if is_twin_of_lower_switch(graph, &distances, switch) {
                tier -= 2;
            }
            tiers[switch.index()] = Some(tier);
        }
        let top = tiers.iter().flatten().copied().max().unwrap_or(0);
        let pods = pods(graph, |switch| top >= 2 && tiers[switch.index()] < Some(top));
        Self { tiers, pods, top }
    }

    /// 0 for a leaf, and for a switch from which no host is reached. `None` if it is no switch.
    pub fn tier(&self, node: NodeId) -> Option<usize> {
        self.tiers[node.index()].map(|tier| tier as usize)
    }

    pub fn top(&self) -> usize {
        self.top as usize
    }

    /// A pod is the switches that stay connected without the top tier; pods are numbered from 0.
    /// `None` in the top tier, and in a fabric of fewer than three tiers.
    pub fn pod(&self, node: NodeId) -> Option<usize> {
        self.pods[node.index()].map(|pod| pod as usize)
    }
}

/// Switches with hosts, but for a spine that serves a management node or two.
fn leaves(graph: &Graph) -> Vec<NodeId> {
    let hosts = |switch: NodeId| graph.host_edges(switch).len();
    let with_hosts = graph.switches().iter().copied().filter(|switch| hosts(*switch) > 0);
    let mut is_leaf = vec![false; graph.node_count()];
    for switch in with_hosts.sorted_by_key(|switch| Reverse(hosts(*switch))) {
        let mut peers = graph.switch_edges(switch).iter().map(|edge| edge.peer);
        let is_spine = peers.any(|peer| is_leaf[peer.index()] && hosts(peer) > 2 * hosts(switch));
        is_leaf[switch.index()] = !is_spine;
    }
    graph.switches().iter().copied().filter(|switch| is_leaf[switch.index()]).collect()
}

/// A leaf without hosts is far from them, but cabled only to what another leaf is cabled to.
fn is_twin_of_lower_switch(graph: &Graph, distances: &[Option<u32>], switch: NodeId) -> bool {
    let peers = |node: NodeId| graph.edges(node).iter().map(|edge| edge.peer);
    let (Some(distance @ 2..), Some(first)) = (distances[switch.index()], peers(switch).next())
    else {
        return false;
    };
    let mut lower = peers(first).filter(|other| distances[other.index()] == Some(distance - 2));
    lower.any(|other| peers(switch).all(|peer| peers(other).contains(&peer)))
}

fn pods(graph: &Graph, is_in_pod: impl Fn(NodeId) -> bool) -> Vec<Option<u32>> {
    let (mut pods, mut next) = (vec![None; graph.node_count()], 0);
    for &first in graph.switches() {
        if is_in_pod(first) && pods[first.index()].is_none() {
            pods[first.index()] = Some(next);
            for step in graph.search([first], |step| is_in_pod(step.to.node)) {
                pods[step.to.node.index()] = Some(next);
            }
            next += 1;
        }
    }
    pods
}

#[cfg(test)]
mod tests {
    use super::super::tests::cabled;
    use super::*;

    /// Each tier's pods, from the leaves up.
    fn rows(cables: &str) -> Vec<String> {
        let fabric = cabled(cables);
        let graph = Graph::of(&fabric);
        let tiers = Tiers::of(&graph);
        let row = |tier: usize| {
            let switches = graph.switches().iter().filter(|id| tiers.tier(**id) == Some(tier));
            let pods = switches.map(|id| (tiers.pod(*id), fabric[*id].name())).into_group_map();
            pods.into_iter().sorted().map(|(_, names)| names.iter().sorted().join("")).join(" ")
        };
        (0..=tiers.top()).map(row).collect()
    }

    #[test]
    fn a_spine_with_one_host_stays_a_spine_and_a_leaf_with_one_a_leaf() {
        assert_eq!(rows("H-a H-a H-a H-b H-s a-s b-s"), ["ab", "s"]);
    }

    #[test]
    fn a_leaf_without_hosts_is_no_core() {
        assert_eq!(rows("H-a a-s a-t b-s b-t"), ["ab", "st"]);
    }

    #[test]
    fn pods_are_what_stays_connected_without_the_core() {
        assert_eq!(rows("H-a H-b H-c a-m c-m b-n m-x n-x"), ["ac b", "m n", "x"]);
    }

    #[test]
    fn a_ring_and_a_switch_without_hosts_are_one_tier() {
        assert_eq!(rows("H-a H-b H-c a-b b-c c-a x-y"), ["abcxy"]);
    }
}
