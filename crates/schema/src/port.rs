//! Nodes and ports of a fabric, as every output names them; and `port show`.
//!
//! Each type adds to the one before: [`NodeName`], [`PortName`], [`Port`].

use model::fabric::{End, Masks, Node, NodeKind};
use model::{Counter, Guid, Lid, LinkRate, PhysicalState, PortNum, PortState, Text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Judgement;
use crate::api::{EndHistory, Event};
use crate::counts::Counts;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NodeName {
    pub name: Text,
    /// The node's GUID, or a port's where the source gives no other.
    pub guid: Option<Guid>,
    pub kind: Option<NodeKind>,
}

impl From<&Node> for NodeName {
    fn from(node: &Node) -> Self {
        Self { name: node.name().into_owned().into(), guid: node.any_guid(), kind: node.kind }
    }
}

/// Says which port is meant, and no more.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PortName {
    #[serde(flatten)]
    pub node: NodeName,
    pub port: PortNum,
}

impl From<End<'_>> for PortName {
    fn from(end: End) -> Self {
        Self { node: NodeName { guid: end.guid(), ..end.node.into() }, port: end.id.port }
    }
}

/// A port with the LID that reaches it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Port {
    #[serde(flatten)]
    pub name: PortName,
    pub lid: Option<Lid>,
}

impl From<End<'_>> for Port {
    fn from(end: End) -> Self {
        Self { name: end.into(), lid: end.node.lid(end.id.port) }
    }
}

/// What a port's PortInfo says of its link.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PortInfo {
    pub state: Option<PortState>,
    pub physical_state: Option<PhysicalState>,
    pub rate: Option<LinkRate>,
    pub mtu: Option<u16>,
    pub enabled: Option<Masks>,
    pub supported: Option<Masks>,
}

impl From<End<'_>> for PortInfo {
    fn from(End { port, .. }: End) -> Self {
        Self {
            state: port.state,
            physical_state: port.physical_state,
            rate: port.rate(),
            mtu: port.mtu,
            enabled: port.enabled,
            supported: port.supported,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub simulated: bool,
    pub port: PortDetail,
    pub peer: Option<PortDetail>,
    /// Null unless the state of a daemon was read.
    #[serde(default)]
    pub history: Option<LinkHistory>,
    #[serde(flatten)]
    pub judgement: Judgement,
}

/// What `serve` has seen of a link.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LinkHistory {
    /// The other end when the daemon last saw one.
    pub last_peer: Option<PortName>,
    /// The newest first.
    pub events: Vec<Event>,
    /// With no `points`.
    pub ends: Vec<EndHistory>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PortDetail {
    #[serde(flatten)]
    pub port: Port,
    #[serde(flatten)]
    pub info: PortInfo,
    /// Absent where the counters were not read.
    #[serde(flatten)]
    pub counts: Option<Counts>,
}

impl From<End<'_>> for PortDetail {
    fn from(end: End) -> Self {
        let counts = end.port.counters.as_ref().map(|read| Counts::new(read, Counter::all()));
        Self { port: end.into(), info: end.into(), counts }
    }
}
