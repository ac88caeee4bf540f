//! `fabric links`.

use std::collections::HashMap;

use checks::fabric::Review;
use checks::{Judgement, Severity};
use itertools::Itertools;
use model::fabric::{End, Link, Names, NodeId, PortId, Selection};
use model::text::{count, grouped, listed, natural_order};
use model::{Fabric, LinkRate, PortState};
use render::{Page, Table};
use schema::Lazy;
use serde::Serialize;

pub struct Links<'a> {
    simulated: bool,
    names: Names<'a>,
    rows: Vec<Row<'a>>,
    rates: String,
    pub judgement: Judgement,
}

struct Row<'a> {
    link: Link<'a>,
    problems: Vec<Problem>,
}

/// A rule's id, and the severity with which the link breaks it.
type Problem = (&'static str, Severity);

impl<'a> Links<'a> {
    pub fn of(fabric: &'a Fabric, review: &Review, chosen: &Selection, simulated: bool) -> Self {
        let rows = rows(fabric, review, chosen);
        let judgement = review.judgement(|link| chosen.has_link(link));
        Self { simulated, names: Names::of(fabric), rates: by_rate(&rows), rows, judgement }
    }

    /// The count of links by rate still covers all.
    pub fn keep_only_problems(&mut self) {
        self.rows.retain(|row| !row.problems.is_empty());
    }

    pub fn json(&self) -> impl Serialize {
        schema::links::Report {
            simulated: self.simulated,
            links: Lazy(|| self.rows.iter().map(Row::json)),
            judgement: (&self.judgement).into(),
        }
    }

    pub fn write(&self, page: &mut Page) {
        page.verdict(&self.judgement.findings, "No problem found");
        page.simulated(self.simulated);
        page.paragraph(&self.rates);
        if !self.rows.is_empty() {
            let has_problems = self.rows.iter().any(|row| !row.problems.is_empty());
            let columns = if has_problems { 4 } else { 3 };
            let mut table = Table::new(&["From", "To", "Rate", "Problem"][..columns]);
            self.rows.iter().for_each(|row| table.row(&row.cells(&self.names)[..columns]));
            page.gap();
            page.table(&table);
        }
        page.findings(&self.judgement.findings);
        page.not_checked(&self.judgement.not_checked);
    }
}

/// The cables, and the ports without one that are up, have a problem or were asked for.
fn rows<'a>(fabric: &'a Fabric, review: &Review, chosen: &Selection) -> Vec<Row<'a>> {
    let mut problems: HashMap<PortId, Vec<Problem>> = HashMap::new();
    for (link, rule, severity) in review.problems() {
        let of_link = problems.entry(fabric.link(link.near.id).near.id).or_default();
        of_link.push((rule.id, severity));
        of_link.dedup();
    }
    let row = |link: Link<'a>| {
        let problems: Vec<_> =
            link.ends().filter_map(|end| problems.remove(&end.id)).flatten().collect();
        let is_up = link.far.is_some() || link.near.is_socket() && link.rate().is_some();
        let is_named = link.ends().any(|end| chosen.names_port(end.id));
        (is_up || is_named || !problems.is_empty()).then_some(Row { link, problems })
    };
    let mut rows: Vec<_> =
        fabric.links().filter(|link| chosen.has_link(link)).filter_map(row).collect();

    let by_name = fabric.iter().sorted_by(|(_, a), (_, b)| natural_order(&a.name(), &b.name()));
    let places: HashMap<NodeId, usize> = by_name.map(|(id, _)| id).zip(0..).collect();
    rows.sort_by_cached_key(|Row { link: Link { near, .. }, .. }| {
        (near.node.is_switch(), places[&near.id.node], near.id.port)
    });
    rows
}

/// `569 links: 568 at 4xQDR and 1 at 4xDDR.`
fn by_rate(rows: &[Row]) -> String {
    let rates = rows.iter().filter_map(|row| row.link.rate()).counts();
    let links = count(rates.values().sum(), "link");
    let most_first =
        rates.into_iter().sorted_by_key(|(rate, n)| (usize::MAX - n, rate.to_string()));
    let each = most_first.map(|(rate, n)| format!("{} at {rate}", grouped(n as u64)));
    match listed(each, usize::MAX) {
        none if none.is_empty() => "No link's rate is known.".into(),
        each => format!("{links}: {each}."),
    }
}

impl Row<'_> {
    fn json(&self) -> schema::links::Link {
        let problem =
            |&(id, severity): &Problem| schema::links::Problem { id: id.into(), severity };
        schema::links::Link {
            from: self.link.near.into(),
            to: self.link.far.map(Into::into),
            rate: self.link.rate(),
            data_gbps: self.link.rate().map(LinkRate::data),
            state: self.link.state(),
            problems: self.problems.iter().map(problem).collect(),
        }
    }

    fn cells(&self, names: &Names) -> [String; 4] {
        // A factory description says nothing beside the GUID, and would fill the line.
        let name = |end: End| names.port(end.id).replace(" Mellanox Technologies (", " (");
        let rate = match (self.link.rate(), self.link.state()) {
            (Some(rate), None | Some(PortState::Active)) => rate.to_string(),
            (Some(rate), Some(state)) => format!("{rate} {state}"),
            (None, state) => Table::cell(state),
        };
        let mut problems = self.problems.iter().map(|(id, _)| id.trim_start_matches("link."));
        [name(self.link.near), Table::cell(self.link.far.map(name)), rate, problems.join(", ")]
    }
}
