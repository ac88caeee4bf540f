//! `fabric discover`.

use model::fabric::Node;
use model::{Gap, Guid, Lid, LinkRate, PortNum, Text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::port::{NodeName, Port};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report<Nodes = Vec<DiscoveredNode>> {
    pub simulated: bool,
    /// The port from which the subnet was seen.
    pub origin: Option<Port>,
    pub nodes: Nodes,
    pub not_checked: Vec<Gap>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DiscoveredNode {
    #[serde(flatten)]
    pub node: NodeName,
    #[serde(flatten)]
    pub info: NodeInfo,
    pub port_count: Option<u8>,
    /// Those that have a cable.
    pub ports: Vec<Cable>,
}

/// What a node says of itself.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NodeInfo {
    pub system_guid: Option<Guid>,
    pub description: Option<Text>,
    pub vendor_id: Option<u32>,
    pub device_id: Option<u16>,
}

impl From<&Node> for NodeInfo {
    fn from(node: &Node) -> Self {
        Self {
            system_guid: node.system_guid,
            description: node.description.clone(),
            vendor_id: node.vendor_id,
            device_id: node.device_id,
        }
    }
}

/// A cable, from one of a node's ports.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Cable {
    pub port: PortNum,
    /// The port's GUID.
    pub guid: Option<Guid>,
    pub lid: Option<Lid>,
    pub rate: Option<LinkRate>,
    pub peer: Port,
}
