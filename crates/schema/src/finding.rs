//! What a rule says when something is wrong.

use std::collections::BTreeMap;

use jiff::Timestamp;
use model::{Gap, Gbps, PortKey, Text, finding};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::port::PortName;

pub use model::finding::Severity;

/// One rule that one or more subjects break in the same way.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// The rule, such as `pcie.width-reduced`. `ibscope explain` lists them all.
    pub id: Text,
    pub severity: Severity,
    /// What it is about, in words.
    pub subject: Text,
    /// Null if it is about switches or about several hosts, or the host's name is not known.
    pub host: Option<Text>,
    /// Every host that it is about.
    #[serde(default)]
    pub hosts: Vec<Text>,
    /// The adapter's name, or else its PCI address. A card goes by its first function. Null if it
    /// is about no adapter, or about adapters of different names.
    pub device: Option<Text>,
    /// For a consequence, the id of its cause: the nearest finding before it that has none.
    pub caused_by: Option<Text>,
    pub summary: Text,
    pub evidence: Vec<Text>,
    /// What the worst of its subjects loses. That of a consequence overlaps that of its cause.
    pub cost_gbps: Option<Gbps>,
    /// Prose, with each command on a line of its own after `$ `.
    pub fix: String,
    /// The fabric's ports that it is about. The daemon gives `links` instead.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ports: Vec<PortKey>,
}

impl Finding {
    /// Each finding, followed by its consequences.
    pub fn list(findings: &[finding::Finding]) -> Vec<Self> {
        let all = findings.iter().flat_map(finding::Finding::and_consequences);
        all.map(|(finding, cause)| Self::new(finding, cause, usize::MAX)).collect()
    }

    /// With at most `limit` hosts, lines of evidence and ports.
    pub fn new(finding: &finding::Finding, cause: Option<&finding::Finding>, limit: usize) -> Self {
        Self {
            id: finding.id.into(),
            severity: finding.severity,
            subject: finding.subject.as_str().into(),
            host: finding.host().cloned(),
            hosts: finding.hosts().take(limit).cloned().collect(),
            device: finding.device(),
            caused_by: cause.map(|cause| cause.id.into()),
            summary: finding.summary.as_str().into(),
            evidence: finding.evidence.iter().take(limit).map(|it| it.as_str().into()).collect(),
            cost_gbps: finding.cost_gbps,
            fix: finding.fix.clone(),
            ports: finding.ports.iter().take(limit).copied().collect(),
        }
    }
}

/// A finding that raises no alert and no exit status.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct IgnoredFinding {
    #[serde(flatten)]
    pub finding: Finding,
    /// The `ID[:NAME]` that covers it.
    pub ignored_by: Text,
    pub reason: Option<Text>,
    #[schemars(with = "Option<String>")]
    pub until: Option<Timestamp>,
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
    /// For drops and errors, the first and the last of them in the last day. For other findings,
    /// `since` and the last sweep.
    #[serde(default)]
    #[schemars(with = "Option<String>")]
    pub first_at: Option<Timestamp>,
    #[serde(default)]
    #[schemars(with = "Option<String>")]
    pub last_at: Option<Timestamp>,
    /// For drops and errors, each counter's rise over all its ports. `found_down` counts the times
    /// that a sweep found the link down.
    #[serde(default)]
    pub counts: BTreeMap<Text, RecentCount>,
    pub links: Vec<LinkName>,
    pub link_count: usize,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RecentCount {
    pub ten_minutes: u64,
    pub day: u64,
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
    #[serde(default)]
    pub ignored: Vec<IgnoredFinding>,
    pub not_checked: Vec<Gap>,
}
