//! Node sets as a choice of nodes, and the links that lie between chosen hosts.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;

use super::{SelectError, WORD_ENDS, names_of};
use crate::fabric::{Fabric, Graph, NodeId, PortId, short_host_name};
use crate::nodeset::NodeSet;

/// What the names of a node set stand for.
#[derive(Debug, Default)]
pub struct SetMatch {
    pub nodes: Vec<NodeId>,
    /// The names that no node has.
    pub missing: Vec<String>,
}

impl Fabric {
    /// Each name is a host, which stands for all its adapters, or a whole word of a node's name.
    pub fn select_set(&self, set: &str) -> Result<SetMatch, SelectError> {
        let set = NodeSet::parse(set)?;
        let mut by_word = HashMap::<String, Vec<NodeId>>::new();
        for (id, node) in self.iter() {
            let names = names_of(node).chain(node.host().map(str::to_lowercase)).collect_vec();
            for word in names.iter().flat_map(|name| name.split(WORD_ENDS)).unique() {
                by_word.entry(word.to_owned()).or_default().push(id);
            }
        }
        let mut found = SetMatch::default();
        for name in set.names().unique() {
            let lower = name.to_lowercase();
            match by_word.get(&lower).or_else(|| by_word.get(short_host_name(&lower))) {
                Some(nodes) => found.nodes.extend(nodes),
                None => found.missing.push(name),
            }
        }
        Ok(found)
    }
}

impl Fabric {
    /// Both ends of every link between switches that is on a shortest path from one of these hosts
    /// to another.
    pub fn ports_between(&self, adapters: &[NodeId]) -> BTreeSet<PortId> {
        let graph = Graph::of(self);
        // For each leaf, its one chosen host, or `None` if it has several.
        let mut leaves = BTreeMap::new();
        for &adapter in adapters.iter().filter(|node| !graph.is_switch(**node)) {
            let host = self[adapter].host().ok_or(adapter);
            for edge in graph.switch_edges(adapter) {
                leaves.entry(edge.peer).or_insert(Some(host)).take_if(|known| *known != host);
            }
        }
        let mut is_between = vec![[false; 256]; graph.switches().len()];
        for (&start, host) in &leaves {
            let distances = graph.distances(&[start], |_| true);
            let mut is_on_a_path = vec![false; graph.node_count()];
            let others =
                leaves.range(start..).filter(|(_, other)| host.is_none() || *other != host);
            let mut pending = Vec::from_iter(others.map(|(leaf, _)| *leaf));
            while let Some(switch) = pending.pop() {
                let Some(hops @ 1..) = distances[switch.index()] else { continue };
                if std::mem::replace(&mut is_on_a_path[switch.index()], true) {
                    continue;
                }
                let ports = &mut is_between[graph.switch_index(switch).unwrap_or_default()];
                for edge in graph.switch_edges(switch) {
                    if distances[edge.peer.index()] == Some(hops - 1) {
                        ports[usize::from(edge.port.0)] = true;
                        pending.push(edge.peer);
                    }
                }
            }
        }
        let ends = graph.switches().iter().zip(&is_between).flat_map(|(&node, ports)| {
            let edges = graph.switch_edges(node).iter().filter(|it| ports[usize::from(it.port.0)]);
            edges.flat_map(move |edge| [PortId { node, port: edge.port }, edge.far_end()])
        });
        ends.collect()
    }
}
