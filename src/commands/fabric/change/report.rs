//! The plan and what came of it, as JSON gives them.

use std::collections::HashMap;

use checks::fabric::path::HopEnd;
use checks::{Finding, Judgement};
use fabric::change::{Action, EndChange, Hazard, LinkChange, Outcome, Plan};
use itertools::Itertools;
use model::fabric::{Masks, Names, PortId};
use model::text::natural_order;
use model::{Fabric, LinkRate};
use serde::Serialize;

#[derive(Default, Serialize)]
pub struct Report {
    pub simulated: bool,
    pub applied: bool,
    pub changes: Vec<Row>,
    /// The adapters and routers whose links go down.
    pub hosts_dropped: Vec<String>,
    #[serde(flatten)]
    pub judgement: Judgement,
    #[serde(skip)]
    pub left_out: usize,
    #[serde(skip)]
    pub is_unfinished: bool,
    /// The rows of the latest plan, by their near ends.
    #[serde(skip)]
    places: HashMap<PortId, usize>,
}

#[derive(Serialize)]
pub struct Row {
    #[serde(skip)]
    pub link: String,
    pub ends: Vec<RowEnd>,
    pub action: Action,
    /// Counted from 1, for the links that go down or come up.
    pub batch: Option<usize>,
    pub hazard: Option<Hazard>,
    pub rate: Option<LinkRate>,
    pub expected_rate: Option<LinkRate>,
    #[serde(flatten, serialize_with = "outcome")]
    pub outcome: Option<Outcome>,
}

#[derive(Serialize)]
pub struct RowEnd {
    #[serde(flatten)]
    pub port: HopEnd,
    pub enabled: Masks,
    pub new_enabled: Masks,
}

impl Report {
    pub fn new(simulated: bool, applied: bool) -> Self {
        Self { simulated, applied, ..Self::default() }
    }

    pub fn add(&mut self, findings: impl IntoIterator<Item = Finding>) {
        for finding in findings {
            if !self.judgement.findings.contains(&finding) {
                self.judgement.findings.push(finding);
            }
        }
    }

    pub fn plan(&mut self, fabric: &Fabric, plan: &Plan) {
        let names = Names::of(fabric);
        let end = |end: EndChange| RowEnd {
            port: HopEnd::new(fabric, &names, end.port),
            enabled: end.from,
            new_enabled: end.to,
        };
        let mut number = self.changes.iter().filter_map(|row| row.batch).max().unwrap_or(0);
        for batch in &plan.batches {
            let is_counted = batch.iter().any(|change| change.action != Action::WriteMasks);
            number += usize::from(is_counted);
            for change in batch {
                self.places.insert(change.near.port, self.changes.len());
                self.changes.push(Row {
                    link: names.link(change.near.port),
                    ends: change.ends().map(end).collect(),
                    action: change.action,
                    batch: is_counted.then_some(number),
                    hazard: change.hazard,
                    rate: fabric.link(change.near.port).rate(),
                    expected_rate: change.expected,
                    outcome: None,
                });
            }
        }
        let dropped = plan.changes().filter(|change| change.takes_link_down());
        let ends = dropped.flat_map(|change| fabric.link(change.near.port).ends());
        let hosts = ends.filter(|end| !end.node.is_switch()).map(|end| names.node(end.id.node));
        let hosts = hosts.chain(self.hosts_dropped.drain(..)).sorted_by(|a, b| natural_order(a, b));
        self.hosts_dropped = hosts.dedup().collect();
        self.left_out = plan.left_out.len();
        self.judgement.not_checked = super::super::discover::gaps(fabric);
    }

    pub fn finish(&mut self, change: &LinkChange, outcome: Outcome) -> &Row {
        let row = &mut self.changes[self.places[&change.near.port]];
        row.outcome = Some(outcome);
        row
    }
}

impl Row {
    pub fn has_failed(&self) -> bool {
        matches!(self.outcome, Some(Outcome::Failed(_)))
    }
}

fn outcome<S: serde::Serializer>(outcome: &Option<Outcome>, to: S) -> Result<S::Ok, S::Error> {
    let (name, rate, error) = match *outcome {
        None => (None, None, None),
        Some(Outcome::Done(rate)) => (Some("done"), rate, None),
        Some(Outcome::OtherRate(rate)) => (Some("other_rate"), rate, None),
        Some(Outcome::NotRetrained) => (Some("not_retrained"), None, None),
        Some(Outcome::NoLink) => (Some("no_link"), None, None),
        Some(Outcome::Failed(trouble)) => (Some("failed"), None, Some(trouble.to_string())),
    };
    serde_json::json!({ "outcome": name, "new_rate": rate, "error": error }).serialize(to)
}
