//! What rules found, and what they could not look at.

use std::cmp::Reverse;

use model::finding::Finding;
use model::{Gap, Gbps};
use serde::Serialize;

use crate::case::Case;
use crate::fold::fold;
use crate::wording::Wording;

/// Rules give a `Judgement<Case>`, which is folded once, when all of them have run.
#[derive(Debug, Clone, PartialEq)]
pub struct Judgement<F = Finding> {
    pub findings: Vec<F>,
    pub not_checked: Vec<Gap>,
}

impl<F> Default for Judgement<F> {
    fn default() -> Self {
        Self { findings: Vec::new(), not_checked: Vec::new() }
    }
}

impl<F> Judgement<F> {
    pub fn add(&mut self, other: Self) {
        self.findings.extend(other.findings);
        self.not_checked.extend(other.not_checked);
    }
}

impl Judgement<Case> {
    pub fn folded(self, wording: &Wording) -> Judgement {
        Judgement { findings: fold(&self.findings, wording), not_checked: self.not_checked }
            .ranked()
    }
}

impl Judgement {
    /// Puts the highest severity first, and within it the highest cost.
    pub fn ranked(mut self) -> Self {
        let megabits = |cost: Gbps| (cost.0 * 1e3) as u64;
        self.findings.sort_by_key(|f| Reverse((f.severity, f.cost_gbps.map(megabits))));
        self
    }
}

impl From<&Judgement> for schema::Judgement {
    fn from(judgement: &Judgement) -> Self {
        Self {
            findings: schema::Finding::list(&judgement.findings),
            not_checked: judgement.not_checked.clone(),
        }
    }
}

impl Serialize for Judgement {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        schema::Judgement::from(self).serialize(serializer)
    }
}
