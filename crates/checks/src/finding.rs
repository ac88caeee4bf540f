//! What a rule says when something is wrong.

use std::cmp::Reverse;

use model::{Gap, Gbps, Guid, PortNum};
use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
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

/// A kind of finding. Its id is public and lasting.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Rule {
    pub id: &'static str,
    pub meaning: &'static str,
    /// The fix in general; a finding gives it for the case at hand.
    pub fix: &'static str,
}

impl Rule {
    pub fn finding(
        &self,
        severity: Severity,
        subject: impl Into<String>,
        summary: impl Into<String>,
    ) -> Finding {
        Finding {
            id: self.id,
            severity,
            subject: subject.into(),
            summary: summary.into(),
            evidence: Vec::new(),
            cost_gbps: None,
            fix: self.fix.to_owned(),
            ports: Vec::new(),
        }
    }
}

/// Declares a file's rules, and lists them in its `RULES`.
macro_rules! rules {
    ($($name:ident = $id:literal { meaning: $meaning:literal, fix: $fix:literal $(,)? })+) => {
        $(pub const $name: $crate::Rule = $crate::Rule { id: $id, meaning: $meaning, fix: $fix };)+
        pub(crate) const RULES: &[$crate::Rule] = &[$($name),+];
    };
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Finding {
    pub id: &'static str,
    pub severity: Severity,
    pub subject: String,
    /// One sentence that someone new to the field can follow.
    pub summary: String,
    pub evidence: Vec<String>,
    pub cost_gbps: Option<Gbps>,
    /// Prose, with each command on a line of its own after `$ `.
    pub fix: String,
    /// The fabric ports that the finding is about, for programs that follow them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ports: Vec<FabricPort>,
}

/// A port by its node's GUID, which lasts across sweeps and restarts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct FabricPort {
    pub guid: Guid,
    pub port: PortNum,
}

impl Finding {
    pub fn evidence(mut self, lines: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.evidence.extend(lines.into_iter().map(Into::into));
        self
    }

    pub fn cost(self, cost: impl Into<Option<Gbps>>) -> Self {
        Self { cost_gbps: cost.into(), ..self }
    }

    pub fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: fix.into(), ..self }
    }

    pub fn ports(self, ports: impl IntoIterator<Item = FabricPort>) -> Self {
        Self { ports: ports.into_iter().collect(), ..self }
    }
}

/// What a family of rules found, and what it could not look at.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Judgement {
    pub findings: Vec<Finding>,
    pub not_checked: Vec<Gap>,
}

impl Judgement {
    pub fn add(&mut self, other: Self) {
        self.findings.extend(other.findings);
        self.not_checked.extend(other.not_checked);
    }

    /// Puts the gravest first, and among equals the costliest.
    pub fn ranked(mut self) -> Self {
        let megabits = |cost: Gbps| (cost.0 * 1e3) as u64;
        self.findings.sort_by_key(|f| Reverse((f.severity, f.cost_gbps.map(megabits))));
        self
    }
}
