//! Puts subnets together, and finds their parts by name.

use std::ops::{Index, IndexMut};

use model::fabric::{NodeId, PortId};
use model::{Guid, PortNum};

use crate::{Node, Port, Subnet};

const HOST_GUIDS: u64 = 0x0002_c903_0000_0000;
const SWITCH_GUIDS: u64 = 0x0002_c904_0000_0000;

impl Subnet {
    /// Hosts `node01 mlx5_0`… on the first ports of `leaf1`…, whose next ports lead to `spine1`…. Every
    /// link is 4xHDR, and none is active until [`Subnet::start_manager`]. It is seen from node01.
    pub fn fat_tree(leaves: u8, spines: u8, hosts_per_leaf: u8) -> Self {
        let mut subnet = Self::default();
        let hosts = 1..=u32::from(leaves) * u32::from(hosts_per_leaf);
        let hosts = Vec::from_iter(hosts.map(|n| subnet.add_host(&format!("node{n:02} mlx5_0"))));
        let mut switches = |name: &str, how_many, ports| {
            Vec::from_iter((1..=how_many).map(|n| subnet.add_switch(&format!("{name}{n}"), ports)))
        };
        let (leaves, spines) =
            (switches("leaf", leaves, hosts_per_leaf + spines), switches("spine", spines, leaves));
        let mut hosts = hosts.into_iter();
        for (place, leaf) in (1..).zip(leaves) {
            let up = spines.iter().map(|spine| PortId { node: *spine, port: PortNum(place) });
            for (port, peer) in
                (1..=u8::MAX).zip(hosts.by_ref().take(hosts_per_leaf.into()).chain(up))
            {
                subnet.cable(PortId { node: leaf, port: PortNum(port) }, peer);
            }
        }
        subnet
    }

    /// The subnet is seen from port 1 of its first node, unless [`Subnet::origin`] is changed.
    pub fn add(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        NodeId(self.nodes.len() as u32 - 1)
    }

    /// Adds an adapter with one port, and gives that port.
    pub fn add_host(&mut self, description: &str) -> PortId {
        let node = self.add(Node::adapter(description, self.next_guid(HOST_GUIDS), 1));
        PortId { node, port: PortNum(1) }
    }

    pub fn add_switch(&mut self, description: &str, ports: u8) -> NodeId {
        self.add(Node::switch(description, self.next_guid(SWITCH_GUIDS), ports))
    }

    /// As [`Subnet::cable`], with ports named as for [`Subnet::port`].
    pub fn join(&mut self, one: &str, other: &str) {
        self.cable(self.port(one), self.port(other));
    }

    /// The node whose description is or starts with this word. Panics if there is none.
    pub fn node(&self, name: &str) -> NodeId {
        let is_named = |id: &NodeId| self[*id].description.split(' ').next() == Some(name);
        self.node_ids().find(is_named).unwrap_or_else(|| panic!("no simulated node is {name}"))
    }

    /// `leaf1:5`, or `node01` for its port 1. Panics if there is none.
    pub fn port(&self, name: &str) -> PortId {
        let (node, port) = name.split_once(':').unwrap_or((name, "1"));
        PortId {
            node: self.node(node),
            port: port.parse().unwrap_or_else(|error| panic!("{error}")),
        }
    }

    pub fn node_ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    pub fn ports(&self) -> impl Iterator<Item = PortId> {
        self.node_ids().flat_map(|node| {
            let numbers = usize::from(!self[node].is_switch())..self[node].ports.len();
            numbers.map(move |number| PortId { node, port: PortNum(number as u8) })
        })
    }

    fn next_guid(&self, base: u64) -> Guid {
        Guid(base + 16 * (self.nodes.len() as u64 + 1))
    }
}

impl Index<NodeId> for Subnet {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.0 as usize]
    }
}

impl IndexMut<NodeId> for Subnet {
    fn index_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.nodes[id.0 as usize]
    }
}

impl Index<PortId> for Subnet {
    type Output = Port;

    fn index(&self, id: PortId) -> &Port {
        &self[id.node].ports[usize::from(id.port.0)]
    }
}

impl IndexMut<PortId> for Subnet {
    fn index_mut(&mut self, id: PortId) -> &mut Port {
        &mut self[id.node].ports[usize::from(id.port.0)]
    }
}

impl Index<&str> for Subnet {
    type Output = Port;

    fn index(&self, name: &str) -> &Port {
        &self[self.port(name)]
    }
}

impl IndexMut<&str> for Subnet {
    fn index_mut(&mut self, name: &str) -> &mut Port {
        let port = self.port(name);
        &mut self[port]
    }
}
