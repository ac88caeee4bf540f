//! A fabric's cables and addresses, indexed for searches.

mod addresses;
mod search;
mod tiers;

pub use search::Step;
pub use tiers::Tiers;

use self::addresses::Addresses;
use super::{Fabric, NodeId, PortId};
use crate::{PortNum, PortState};

/// An index of a [`Fabric`], with the same ids. Make a new one when the fabric has changed.
#[derive(Debug, Clone, Default)]
pub struct Graph {
    vertices: Vec<Vertex>,
    /// Each node's edges lie together: first those to switches, then the others.
    edges: Vec<Edge>,
    switches: Vec<NodeId>,
    addresses: Addresses,
}

/// A node's part of the edges.
#[derive(Debug, Clone, Copy)]
struct Vertex {
    start: u32,
    end_of_switches: u32,
    end: u32,
    switch_index: Option<u32>,
}

/// A cable, as one of its two nodes sees it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Edge {
    pub port: PortNum,
    pub peer: NodeId,
    pub peer_port: PortNum,
    /// The state of the end that is further from Active.
    pub state: Option<PortState>,
}

impl Edge {
    pub fn far_end(&self) -> PortId {
        PortId { node: self.peer, port: self.peer_port }
    }
}

impl Graph {
    pub fn of(fabric: &Fabric) -> Self {
        let mut graph = Self { addresses: Addresses::of(fabric), ..Self::default() };
        let mut to_hosts = Vec::new();
        for (id, node) in fabric.iter() {
            let start = graph.edges.len() as u32;
            for port in &node.ports {
                let Some(peer) = port.peer else { continue };
                let state = port.state.into_iter().chain(fabric[peer].state).min();
                let edge = Edge { port: port.number, peer: peer.node, peer_port: peer.port, state };
                if fabric[peer.node].is_switch() {
                    graph.edges.push(edge);
                } else {
                    to_hosts.push(edge);
                }
            }
            let end_of_switches = graph.edges.len() as u32;
            graph.edges.append(&mut to_hosts);
            let end = graph.edges.len() as u32;
            let switch_index = node.is_switch().then_some(graph.switches.len() as u32);
            graph.vertices.push(Vertex { start, end_of_switches, end, switch_index });
            if node.is_switch() {
                graph.switches.push(id);
            }
        }
        graph
    }

    pub fn node_count(&self) -> usize {
        self.vertices.len()
    }

    /// In the fabric's order.
    pub fn switches(&self) -> &[NodeId] {
        &self.switches
    }

    /// The place in [`Graph::switches`], for tables with a row for each switch.
    pub fn switch_index(&self, node: NodeId) -> Option<usize> {
        self.vertices[node.index()].switch_index.map(|index| index as usize)
    }

    pub fn is_switch(&self, node: NodeId) -> bool {
        self.switch_index(node).is_some()
    }

    /// [`Graph::switch_edges`], and then [`Graph::host_edges`].
    pub fn edges(&self, node: NodeId) -> &[Edge] {
        let vertex = self.vertices[node.index()];
        &self.edges[vertex.start as usize..vertex.end as usize]
    }

    /// The node's cables to switches, by port number.
    pub fn switch_edges(&self, node: NodeId) -> &[Edge] {
        let vertex = self.vertices[node.index()];
        &self.edges[vertex.start as usize..vertex.end_of_switches as usize]
    }

    /// The node's cables to adapters and routers, by port number.
    pub fn host_edges(&self, node: NodeId) -> &[Edge] {
        let vertex = self.vertices[node.index()];
        &self.edges[vertex.end_of_switches as usize..vertex.end as usize]
    }

    /// The cable in this port.
    pub fn edge(&self, port: PortId) -> Option<&Edge> {
        self.edges(port.node).iter().find(|edge| edge.port == port.port)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;
    use crate::fabric::{Node, NodeKind};

    /// From cables such as `a-b H-a`. Names with a capital are adapters, and each `H` is a new
    /// one. Both ports of a cable have the cable's number, from 1.
    pub fn cabled(cables: &str) -> Fabric {
        let (mut fabric, mut known) = (Fabric::default(), HashMap::new());
        for (number, cable) in (1..).zip(cables.split(' ')) {
            let (one, other) = cable.split_once('-').unwrap();
            let [one, other] = [one, other].map(|name| {
                let is_host = name.starts_with(char::is_uppercase);
                let kind = Some(if is_host { NodeKind::Ca } else { NodeKind::Switch });
                if name == "H" || !known.contains_key(name) {
                    let node = Node { kind, description: Some(name.into()), ..Node::default() };
                    known.insert(name, fabric.add(node));
                }
                PortId { node: known[name], port: PortNum(number) }
            });
            fabric.connect(one, other);
        }
        fabric
    }

    #[test]
    fn edges_are_split_by_the_kind_of_peer_and_have_the_lower_state() {
        let mut fabric = cabled("a-H a-b a-H a-a");
        let a = NodeId(0);
        let second = PortId { node: a, port: PortNum(2) };
        fabric.port_mut(second).state = Some(PortState::Active);
        fabric.port_mut(fabric[second].peer.unwrap()).state = Some(PortState::Armed);
        let graph = Graph::of(&fabric);
        let ports = |edges: &[Edge]| Vec::from_iter(edges.iter().map(|edge| edge.port.0));
        assert_eq!(ports(graph.switch_edges(a)), [2, 4]);
        assert_eq!(ports(graph.host_edges(a)), [1, 3]);
        assert_eq!(graph.edge(second).unwrap().state, Some(PortState::Armed));
        assert_eq!(graph.switches(), [a, NodeId(2)]);
        assert_eq!([1, 2].map(|id| graph.switch_index(NodeId(id))), [None, Some(1)]);
    }
}
