//! Nodes and ports of a fabric, as every output names them.
//!
//! Each type adds to the one before: [`NodeName`], [`PortName`], [`Port`].

use model::fabric::{End, Masks, Node, NodeKind};
use model::{Guid, Lid, LinkRate, PhysicalState, PortNum, PortState, Text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
