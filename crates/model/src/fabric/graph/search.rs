//! Breadth-first search. It enters only switches, since no other node forwards packets.

use std::collections::VecDeque;

use super::Graph;
use crate::PortState;
use crate::fabric::{NodeId, PortId};

/// A cable, crossed in one direction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Step {
    pub from: PortId,
    pub to: PortId,
    pub state: Option<PortState>,
    /// The cables crossed since the start, this one included.
    pub hops: u32,
}

impl Graph {
    /// The step that first reaches each switch, the nearest first, and among equals by port number.
    /// The starts can be any nodes, and get no step. It searches only as far as it is asked.
    pub fn search(
        &self,
        starts: impl IntoIterator<Item = NodeId>,
        mut may_take: impl FnMut(&Step) -> bool,
    ) -> impl Iterator<Item = Step> {
        let mut seen = vec![false; self.node_count()];
        let mut queue = VecDeque::new();
        for start in starts {
            seen[start.index()] = true;
            queue.push_back((start, 0, self.switch_edges(start).iter()));
        }
        std::iter::from_fn(move || {
            loop {
                let (node, hops, edges) = queue.front_mut()?;
                let Some(edge) = edges.find(|edge| !seen[edge.peer.index()]) else {
                    queue.pop_front();
                    continue;
                };
                let from = PortId { node: *node, port: edge.port };
                let step = Step { from, to: edge.far_end(), state: edge.state, hops: *hops + 1 };
                if may_take(&step) {
                    seen[edge.peer.index()] = true;
                    queue.push_back((edge.peer, step.hops, self.switch_edges(edge.peer).iter()));
                    return Some(step);
                }
            }
        })
    }

    /// By [`NodeId::index`], the hops from the nearest start. `None` where the search does not get.
    pub fn distances(
        &self,
        starts: &[NodeId],
        may_take: impl FnMut(&Step) -> bool,
    ) -> Vec<Option<u32>> {
        let mut distances = vec![None; self.node_count()];
        for start in starts {
            distances[start.index()] = Some(0);
        }
        for step in self.search(starts.iter().copied(), may_take) {
            distances[step.to.node.index()] = Some(step.hops);
        }
        distances
    }

    /// The cables of one shortest path, whatever their state, each from sender to receiver. An end
    /// is an adapter's port, or any port of a switch.
    pub fn shortest_path(&self, from: PortId, to: PortId) -> Option<Vec<[PortId; 2]>> {
        if self.is_switch(to.node) {
            return self.path_to_switch(from, to.node);
        }
        let facing = self.edge(to)?.far_end();
        let mut cables = Vec::new();
        if facing != from {
            cables = self.path_to_switch(from, facing.node)?;
        }
        cables.push([facing, to]);
        Some(cables)
    }

    fn path_to_switch(&self, from: PortId, switch: NodeId) -> Option<Vec<[PortId; 2]>> {
        if from.node == switch {
            return self.is_switch(switch).then(Vec::new);
        }
        let may_leave = |step: &Step| self.is_switch(step.from.node) || step.from == from;
        let mut entered_by = vec![None; self.node_count()];
        for step in self.search([from.node], may_leave) {
            entered_by[step.to.node.index()] = Some([step.from, step.to]);
            if step.to.node == switch {
                let earlier = |[out, _]: &[PortId; 2]| entered_by[out.node.index()];
                let last = entered_by[switch.index()];
                let mut cables = Vec::from_iter(std::iter::successors(last, earlier));
                cables.reverse();
                return Some(cables);
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::tests::cabled;
    use super::*;
    use crate::PortNum;

    /// The numbers of the cables from one `NAME:PORT` to another.
    fn path(cables: &str, ends: [(&str, u8); 2]) -> Option<Vec<u8>> {
        let fabric = cabled(cables);
        let [from, to] = ends.map(|(name, port)| {
            let (node, _) = fabric.iter().find(|(_, node)| node.name() == name).unwrap();
            PortId { node, port: PortNum(port) }
        });
        let cables = Graph::of(&fabric).shortest_path(from, to)?;
        Some(cables.iter().map(|[out, _]| out.port.0).collect())
    }

    #[test]
    fn a_path_keeps_to_the_ports_that_were_named_and_crosses_no_adapter() {
        let cables = "A-a A-c a-b b-c B-c";
        assert_eq!(path(cables, [("A", 1), ("B", 5)]).unwrap(), [1, 3, 4, 5]);
        assert_eq!(path(cables, [("A", 2), ("B", 5)]).unwrap(), [2, 5]);
        assert_eq!(path(cables, [("A", 1), ("A", 2)]).unwrap(), [1, 3, 4, 2]);
        assert_eq!(path(cables, [("a", 0), ("c", 0)]).unwrap(), [3, 4]);
        assert_eq!(path(cables, [("c", 0), ("B", 5)]).unwrap(), [5]);
        assert_eq!(path("A-B", [("A", 1), ("B", 1)]).unwrap(), [1]);
        assert_eq!(path("A-a a-C C-b b-B", [("A", 1), ("B", 4)]), None);
        assert_eq!(path("A-a A-B", [("A", 1), ("B", 2)]), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..Default::default() })]

        /// With parallel cables, loop-back plugs and islands, against repeated relaxation.
        #[test]
        fn distances_are_the_shortest(pairs in prop::collection::vec((0..9, 0..9), 1..14)) {
            let fabric = cabled(&pairs.iter().map(|(a, b)| format!("s{a}-s{b}")).join(" "));
            let is_usable = |port: PortId| port.port.0 != 3;
            let mut expected = vec![None; fabric.nodes.len()];
            expected[0] = Some(0);
            for _ in 0..9 {
                for (id, port) in fabric.ports().filter(|(id, _)| is_usable(*id)) {
                    let through = expected[port.peer.unwrap().node.index()].map(|hops| hops + 1);
                    let known = &mut expected[id.node.index()];
                    *known = known.iter().copied().chain(through).min();
                }
            }
            let found = Graph::of(&fabric).distances(&[NodeId(0)], |step| is_usable(step.from));
            prop_assert_eq!(found, expected);
        }
    }
}
