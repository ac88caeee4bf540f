//! What is wrong, and with what. Code reads the typed fields of a finding, and never its words.

mod ignore;
mod subject;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

pub use ignore::{Ignore, IgnoreError};
pub use subject::{Device, Part, PortRef, Subject};

use crate::{Gbps, PortKey, Text};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(strum::Display, strum::EnumString, schemars::JsonSchema)]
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

/// The rule and the subject of a fault that another one follows from.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Cause {
    pub id: &'static str,
    pub subject: Subject,
}

/// One rule that one or more subjects break in the same way.
#[derive(Debug, Clone, PartialEq)]
pub struct Finding {
    pub id: &'static str,
    pub severity: Severity,
    /// Never empty. The worst comes first.
    pub subjects: Vec<Subject>,
    /// The fabric's ports that it is about.
    pub ports: Vec<PortKey>,
    /// What the worst of its subjects loses.
    pub cost_gbps: Option<Gbps>,
    /// What follows from it. These are no more severe, have no consequences of their own, and are
    /// not counted in a verdict.
    pub consequences: Vec<Finding>,

    /// The subjects in words.
    pub subject: String,
    /// One sentence that someone new to the field can follow.
    pub summary: String,
    /// The summary as it is said of one of the subjects.
    pub summary_of_one: String,
    pub evidence: Vec<String>,
    /// Prose, with each command on a line of its own after `$ `.
    pub fix: String,
}

impl Finding {
    /// Itself and then its consequences, each with its cause.
    pub fn and_consequences(&self) -> impl Iterator<Item = (&Self, Option<&Self>)> {
        let consequences = self.consequences.iter().map(move |effect| (effect, Some(self)));
        std::iter::once((self, None)).chain(consequences)
    }

    /// Each host that it is about, once.
    pub fn hosts(&self) -> impl Iterator<Item = &Text> {
        self.subjects.iter().filter_map(|subject| subject.host.as_ref()).unique()
    }

    /// The host, if all subjects are of one.
    pub fn host(&self) -> Option<&Text> {
        self.subjects.iter().map(|subject| subject.host.as_ref()).all_equal_value().ok()?
    }

    /// The device's name, if it is the same for all subjects.
    pub fn device(&self) -> Option<Text> {
        self.subjects.iter().map(Subject::device).all_equal_value().ok()?
    }
}
