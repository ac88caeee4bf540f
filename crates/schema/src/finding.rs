//! What a rule says when something is wrong.

use jiff::Timestamp;
use model::{Gap, Gbps, Guid, PortNum, Text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::port::PortName;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, JsonSchema)]
#[derive(strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Severity {
    /// Worth knowing. It costs nothing here, or the evidence is weak.
    Note,
    /// It costs bandwidth or reliability now.
    Warning,
    /// Traffic cannot flow, or is being lost.
    Error,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub id: Text,
    pub severity: Severity,
    pub subject: Text,
    pub summary: Text,
    pub evidence: Vec<Text>,
    pub cost_gbps: Option<Gbps>,
    /// Prose, with each command on a line of its own after `$ `.
    pub fix: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ports: Vec<FindingPort>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FindingPort {
    pub guid: Guid,
    pub port: PortNum,
}

/// What was found, and what could not be looked at.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Judgement {
    pub findings: Vec<Finding>,
    pub not_checked: Vec<Gap>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DaemonFinding {
    #[serde(flatten)]
    pub finding: Finding,
    pub evidence_count: usize,
    #[schemars(with = "String")]
    pub since: Timestamp,
    pub links: Vec<LinkName>,
    pub link_count: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LinkName {
    pub id: Option<String>,
    pub ends: Vec<PortName>,
}

/// `/api/v1/findings`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DaemonFindings {
    #[schemars(with = "Option<String>")]
    pub at: Option<Timestamp>,
    pub simulated: bool,
    pub findings: Vec<DaemonFinding>,
    pub not_checked: Vec<Gap>,
}
