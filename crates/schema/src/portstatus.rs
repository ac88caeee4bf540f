//! `fabric portstatus`.

use std::collections::BTreeMap;

use model::fabric::NodeKind;
use model::{Guid, LinkSpeed, LinkWidth, PortNum, PortState};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Judgement;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub simulated: bool,
    /// The kind of node whose ports are counted; null for all.
    pub kind: Option<NodeKind>,
    pub totals: PortTotals,
    pub issues: Vec<Issue>,
    #[serde(flatten)]
    pub judgement: Judgement,
}

/// Ports are counted, so a cable counts twice. A port that is down has no width or speed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PortTotals {
    pub nodes: usize,
    pub ports: usize,
    pub states: BTreeMap<PortState, usize>,
    pub unknown_state: usize,
    pub widths: BTreeMap<LinkWidth, usize>,
    pub unknown_width: usize,
    pub speeds: BTreeMap<LinkSpeed, usize>,
    pub unknown_speed: usize,
}

/// The ports that break one rule.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Issue {
    pub id: String,
    pub ports: Vec<IssuePort>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct IssuePort {
    pub guid: Option<Guid>,
    pub port: PortNum,
    pub name: String,
}
