//! `/findings`, and the findings in other answers.

use checks::Severity;
use itertools::Itertools;
use jiff::Timestamp;
use model::fabric::End;
use model::{Gap, Gbps};
use serde::{Deserialize, Serialize};

use super::shapes::PortName;
use super::{Answer, Json, limited};
use crate::{Handle, View, link_id, ordered_ends};

/// One cause can show on every link, so evidence and links are cut to this unless more is asked for.
const USUAL_LIMIT: usize = 20;

#[derive(Deserialize)]
pub struct Query {
    limit: Option<usize>,
}

#[derive(Serialize)]
pub struct FindingShape<'a> {
    id: &'static str,
    severity: Severity,
    subject: &'a str,
    summary: &'a str,
    evidence: &'a [String],
    evidence_count: usize,
    cost_gbps: Option<Gbps>,
    fix: &'a str,
    since: Timestamp,
    links: Vec<LinkName<'a>>,
    link_count: usize,
}

#[derive(Serialize)]
struct LinkName<'a> {
    id: Option<String>,
    ends: Vec<PortName<'a>>,
}

impl<'a> FindingShape<'a> {
    fn of(view: &'a View, place: usize, limit: usize) -> Self {
        let finding = &view.findings()[place];
        let links = view.links_of(finding).take(limit).map(|link| LinkName {
            id: link_id(&link),
            ends: ordered_ends(&link).map(PortName::from).collect(),
        });
        Self {
            id: finding.id,
            severity: finding.severity,
            subject: &finding.subject,
            summary: &finding.summary,
            evidence: &finding.evidence[..finding.evidence.len().min(limit)],
            evidence_count: finding.evidence.len(),
            cost_gbps: finding.cost_gbps,
            fix: &finding.fix,
            since: view.since(place),
            links: links.collect(),
            link_count: view.links_of(finding).count(),
        }
    }

    pub fn about(view: &'a View, ends: impl Iterator<Item = End<'a>>) -> Vec<Self> {
        let places = view.findings_of(ends).sorted().dedup();
        places.map(|place| Self::of(view, place, USUAL_LIMIT)).collect()
    }
}

pub fn list(daemon: &Handle, query: Query) -> Answer {
    #[derive(Serialize)]
    struct Report<'a> {
        at: Option<Timestamp>,
        simulated: bool,
        findings: Vec<FindingShape<'a>>,
        not_checked: &'a [Gap],
    }

    let (view, limit) = (daemon.view(), limited(query.limit, USUAL_LIMIT)?);
    let findings = (0..view.findings().len()).map(|place| FindingShape::of(&view, place, limit));
    Ok(Json::of(Report {
        at: view.at,
        simulated: daemon.status().simulated,
        findings: findings.collect(),
        not_checked: view.not_checked(),
    }))
}
