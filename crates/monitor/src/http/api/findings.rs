//! `/findings`, and the findings in other answers.

use itertools::Itertools;
use model::fabric::End;
use schema::finding::{DaemonFinding, DaemonFindings, LinkName};
use serde::Deserialize;

use super::{Answer, Json, limited};
use crate::{Handle, View, link_id, ordered_ends};

/// One cause can show on every link, so evidence and links are cut to this unless more is asked for.
const USUAL_LIMIT: usize = 20;

#[derive(Deserialize)]
pub struct Query {
    limit: Option<usize>,
}

/// The finding at this place of the ranking, and then its consequences.
fn at(view: &View, place: usize, limit: usize) -> impl Iterator<Item = DaemonFinding> {
    view.findings()[place].and_consequences().map(move |(finding, cause)| {
        let links = view.links_of(finding).take(limit).map(|link| LinkName {
            id: link_id(&link),
            ends: ordered_ends(&link).map_into().collect(),
        });
        let ports = Vec::new();
        DaemonFinding {
            finding: schema::Finding { ports, ..schema::Finding::new(finding, cause, limit) },
            evidence_count: finding.evidence.len(),
            since: view.since(place),
            links: links.collect(),
            link_count: view.links_of(finding).count(),
        }
    })
}

pub fn about<'a>(view: &View, ends: impl Iterator<Item = End<'a>>) -> Vec<DaemonFinding> {
    let places = view.findings_of(ends).sorted().dedup();
    places.flat_map(|place| at(view, place, USUAL_LIMIT)).collect()
}

pub fn list(daemon: &Handle, query: Query) -> Answer {
    let (view, limit) = (daemon.view(), limited(query.limit, USUAL_LIMIT)?);
    let findings = (0..view.findings().len()).flat_map(|place| at(&view, place, limit));
    Ok(Json::of(DaemonFindings {
        at: view.at,
        simulated: daemon.status().simulated,
        findings: findings.collect(),
        not_checked: view.not_checked().to_vec(),
    }))
}
