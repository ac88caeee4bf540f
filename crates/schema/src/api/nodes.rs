//! `/nodes` and `/node`.

use jiff::Timestamp;
use model::{Lid, Text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::links::{EndActivity, EndDetail, Health, ListedLink};
use crate::discover::NodeInfo;
use crate::finding::DaemonFinding;
use crate::port::NodeName;

/// `/nodes`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Nodes {
    /// Of all that match, which may be more than were sent.
    pub count: usize,
    pub nodes: Vec<NodeHealth>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NodeHealth {
    #[serde(flatten)]
    pub name: NodeName,
    pub lid: Option<Lid>,
    pub health: Health,
    #[serde(default)]
    pub host: Option<Text>,
    /// When it left the subnet, if it has.
    #[serde(default)]
    #[schemars(with = "Option<String>")]
    pub lost_at: Option<Timestamp>,
}

/// `/node`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NodeDetail {
    #[serde(flatten)]
    pub node: NodeHealth,
    #[serde(flatten)]
    pub info: NodeInfo,
    /// Whether this daemon reads its counters.
    pub watched: bool,
    pub ports: Vec<NodePort>,
    pub findings: Vec<DaemonFinding>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NodePort {
    #[serde(flatten)]
    pub own: EndDetail,
    pub peer: Option<EndActivity>,
    pub link: ListedLink,
}
