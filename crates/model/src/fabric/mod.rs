//! A subnet: nodes, their ports, and the cables between them.

mod diff;
mod dumped;
mod forwarding;
mod graph;
mod hosts;
mod identity;
mod link;
mod link_action;
mod losses;
mod merge;
mod names;
mod node;
mod path_trace;
mod plan;
mod policy;
mod port;
mod problem;
mod rails;
mod select;
mod walk;

use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};

pub use diff::Change;
pub use dumped::{DumpedTable, TABLES, TableMismatch};
pub use forwarding::{Exit, ForwardingTable};
pub use graph::{Edge, Graph, Step, Tiers};
pub use hosts::{FabricHost, Hosts, adapter_number, short_host_name, split_adapter_name};
pub use link::{End, Link};
pub use link_action::{Hazard, LinkAction};
pub use losses::{Loss, Losses, Presence, Remembered, hiding_switches};
pub use merge::Assembly;
pub use names::Names;
pub use node::{Node, NodeKind};
pub use path_trace::{Ending, OneWay, Pair, PathTrace, PathTraceError, Routing, Terminal};
pub use plan::{
    CablingPlan, PlannedCable, PlannedEnd, PlannedName, PlannedNode, PlannedPort, PlannedRate,
};
pub use policy::{Force, LinkPolicy};
pub use port::{Masks, Port};
pub use problem::{Problem, ProblemKind};
pub use rails::Traces;
pub use select::{
    Matching, NameSet, SelectError, Selection, SetMatch, WORD_ENDS, split_port, without_label,
};
pub use walk::{DuplicateGuid, Silence, SubnetManager, Unreachable, Walk};

use crate::PortNum;

/// A node's place in [`Fabric::nodes`]. GUIDs cannot serve: they can be unknown or duplicated.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NodeId(pub u32);

impl NodeId {
    /// For a list that has an item for each node.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct PortId {
    pub node: NodeId,
    pub port: PortNum,
}

/// The port number under which a saved `perfquery -a` gives the sum of a node's ports.
pub const ALL_PORTS: PortNum = PortNum(255);

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Fabric {
    pub nodes: Vec<Node>,
    /// The port from which the subnet was seen.
    pub origin: Option<PortId>,
    /// What ibscope's own discovery met besides nodes and cables; `None` for another tool's output.
    pub walk: Option<Walk>,
}

impl Fabric {
    pub fn add(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        NodeId(self.nodes.len() as u32 - 1)
    }

    pub fn iter(&self) -> impl Iterator<Item = (NodeId, &Node)> {
        (0..).map(NodeId).zip(&self.nodes)
    }

    pub fn port(&self, id: PortId) -> Option<&Port> {
        self.nodes.get(id.node.0 as usize)?.port(id.port)
    }

    /// The port, which is added if its node does not list it yet.
    pub fn port_mut(&mut self, id: PortId) -> &mut Port {
        self[id.node].port_mut(id.port)
    }

    pub fn ports(&self) -> impl Iterator<Item = (PortId, &Port)> {
        self.iter().flat_map(|(node, found)| {
            found.ports.iter().map(move |port| (PortId { node, port: port.number }, port))
        })
    }

    pub fn connect(&mut self, one: PortId, other: PortId) {
        self.port_mut(one).peer = Some(other);
        self.port_mut(other).peer = Some(one);
    }

    /// Each cable once.
    pub fn cables(&self) -> impl Iterator<Item = [PortId; 2]> {
        self.ports().filter_map(|(id, port)| {
            let peer = port.peer?;
            let listed_from_peer = peer < id && self.port(peer)?.peer == Some(id);
            (!listed_from_peer).then_some([id, peer])
        })
    }

    /// `leaf-3:17`, the form in which commands take a port.
    pub fn port_name(&self, id: PortId) -> String {
        format!("{}:{}", self[id.node].name(), id.port)
    }

    /// Whether it lists every cable of every switch, so that what it lacks is not there. A few lines
    /// of a tool's output do not.
    pub fn is_whole(&self) -> bool {
        let is_listed = |node: &Node| {
            let sockets = node.ports.iter().filter(|port| port.number.0 > 0);
            let count = sockets.clone().count();
            node.port_count.is_some()
                || (count >= 8 && sockets.map(|port| usize::from(port.number.0)).eq(1..=count))
        };
        let mut switches = self.nodes.iter().filter(|node| node.is_switch()).peekable();
        self.walk.is_some() || (switches.peek().is_some() && switches.all(is_listed))
    }

    /// Whether ports are in order and every id names one. Indexing relies on it, so a stored
    /// fabric is refused without it.
    pub fn is_consistent(&self) -> bool {
        let ordered = |node: &Node| node.ports.is_sorted_by(|a, b| a.number < b.number);
        let peers = self.ports().filter_map(|(_, port)| port.peer);
        let mut ids = peers.chain(self.origin).chain(self.walk.iter().flat_map(Walk::port_ids));
        self.nodes.iter().all(ordered) && ids.all(|id| self.port(id).is_some())
    }
}

impl Index<NodeId> for Fabric {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.0 as usize]
    }
}

impl IndexMut<NodeId> for Fabric {
    fn index_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.nodes[id.0 as usize]
    }
}

impl Index<PortId> for Fabric {
    type Output = Port;

    fn index(&self, id: PortId) -> &Port {
        self.port(id).expect("ids in a fabric name its own ports")
    }
}
