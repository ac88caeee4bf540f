//! `/findings`, and the findings in other answers.

use std::collections::BTreeMap;

use checks::Finding;
use checks::fabric::{ERRORS, FLAPPING};
use checks::port_errors::DAMAGE;
use itertools::Itertools;
use jiff::Timestamp;
use model::fabric::End;
use model::{Counter, Text};
use schema::finding::{DaemonFinding, DaemonFindings, LinkName, RecentCount};
use serde::Deserialize;

use super::{Answer, Json, limited};
use crate::totals::Entry;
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
        let (ports, since) = (Vec::new(), view.since(place));
        let (times, counts) = occurrences(view, finding);
        DaemonFinding {
            finding: schema::Finding { ports, ..schema::Finding::new(finding, cause, limit) },
            evidence_count: finding.evidence.len(),
            since,
            first_at: Some(times.map_or(since, |[first, _]| first)),
            last_at: times.map(|[_, last]| last).or(view.at),
            counts,
            links: links.collect(),
            link_count: view.links_of(finding).count(),
        }
    })
}

/// The first and the last of the drops or errors that a finding is about, and their counts.
fn occurrences(
    view: &View,
    finding: &Finding,
) -> (Option<[Timestamp; 2]>, BTreeMap<Text, RecentCount>) {
    let is_its = |entry: &&Entry| match entry.counter {
        None | Some(Counter::LinkDowned) => finding.id == FLAPPING.id,
        Some(counter) => {
            finding.id == ERRORS.id && (DAMAGE | Counter::XmitDiscards).contains(counter)
        }
    };
    let (mut times, mut counts) = (None, BTreeMap::<Text, RecentCount>::new());
    let name = |entry: &Entry| Text::from(entry.counter.map_or("found_down", Counter::key));
    for recent in finding.ports.iter().filter_map(|port| view.port_totals(*port)?.recent.as_ref()) {
        for entry in recent.of_day().filter(is_its) {
            let [first, last] = times.get_or_insert([entry.first_at, entry.last_at]);
            (*first, *last) = (entry.first_at.min(*first), entry.last_at.max(*last));
            let day = &mut counts.entry(name(entry)).or_default().day;
            *day = day.saturating_add(entry.count);
        }
        for entry in recent.lately().filter(is_its) {
            let lately = &mut counts.entry(name(entry)).or_default().ten_minutes;
            *lately = lately.saturating_add(entry.count);
        }
    }
    (times, counts)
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
        ignored: view.ignored().iter().map(|ignored| ignored.json(limit)).collect(),
        not_checked: view.not_checked().to_vec(),
    }))
}
