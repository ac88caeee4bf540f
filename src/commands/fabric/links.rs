//! `fabric links`.

use std::collections::HashMap;
use std::process::ExitCode;

use anyhow::Result;
use checks::fabric::Review;
use checks::{Judgement, Severity};
use itertools::Itertools;
use model::fabric::{End, Link, Matching, Names, NodeId, PortId, Selection};
use model::text::{count, grouped, listed, natural_order};
use model::{Fabric, Gbps, LinkRate, PortState};
use serde::Serialize;

use super::Intent;
use super::view::PortView;
use crate::output::{FailOn, Output};
use crate::source::Source;
use crate::subnet::Access;
use fabric::Depth;
use render::{Page, Table};

/// Show each cable once, with both its ends, and what is wrong with it
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Source,
    /// Only the cables of this node: a name or a part of one, a GUID or a LID. Can be repeated
    #[arg(long, value_name = "NODE[:PORT]")]
    node: Vec<String>,
    /// Only the cables and ports that a finding is about
    #[arg(long)]
    problems: bool,
    #[command(flatten)]
    intent: Intent,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    fail_on: FailOn,
    #[command(flatten)]
    access: Access,
}

#[derive(Serialize)]
struct Report<'a> {
    simulated: bool,
    links: Vec<Row<'a>>,
    #[serde(flatten)]
    judgement: Judgement,
}

#[derive(Serialize)]
struct Row<'a> {
    #[serde(skip)]
    link: Link<'a>,
    from: PortView<'a>,
    to: Option<PortView<'a>>,
    rate: Option<LinkRate>,
    data_gbps: Option<Gbps>,
    state: Option<PortState>,
    problems: Vec<Problem>,
}

#[derive(Serialize, PartialEq)]
struct Problem {
    id: &'static str,
    severity: Severity,
}

impl Args {
    pub fn run(mut self) -> Result<ExitCode> {
        let policy = self.intent.policy(&mut self.access)?.unwrap_or_default();
        let (fabric, simulated) = super::read_labelled(&self.source, &self.access, Depth::Ports)?;
        let chosen = Selection::of(&fabric, &self.node, Matching::Loose)?;
        let review = Review::of(&fabric, &policy);
        let mut links = rows(&fabric, &review, &chosen);
        let rates = by_rate(&links);
        links.retain(|row| !self.problems || !row.problems.is_empty());

        let report =
            Report { simulated, links, judgement: review.judgement(|link| chosen.has_link(link)) };
        self.output.show(&report, |page| report.render(page, review.names(), &rates))?;
        Ok(self.fail_on.status(&report.judgement.findings))
    }
}

/// The cables, and the ports without one that are up, have a problem or were asked for.
fn rows<'a>(fabric: &'a Fabric, review: &Review, chosen: &Selection) -> Vec<Row<'a>> {
    let mut problems: HashMap<PortId, Vec<Problem>> = HashMap::new();
    for (link, rule, severity) in review.problems() {
        let of_link = problems.entry(fabric.link(link.near.id).near.id).or_default();
        of_link.push(Problem { id: rule.id, severity });
        of_link.dedup();
    }
    let row = |link: Link<'a>| {
        let problems: Vec<_> =
            link.ends().filter_map(|end| problems.remove(&end.id)).flatten().collect();
        let is_up = link.far.is_some() || link.near.is_socket() && link.rate().is_some();
        (is_up || !problems.is_empty() || link.ends().any(|end| chosen.names_port(end.id))).then(
            || Row {
                link,
                from: link.near.into(),
                to: link.far.map(Into::into),
                rate: link.rate(),
                data_gbps: link.rate().map(LinkRate::data),
                state: link.state(),
                problems,
            },
        )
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
    let rates = rows.iter().filter_map(|row| row.rate).counts();
    let links = count(rates.values().sum(), "link");
    let most_first =
        rates.into_iter().sorted_by_key(|(rate, n)| (usize::MAX - n, rate.to_string()));
    let each = most_first.map(|(rate, n)| format!("{} at {rate}", grouped(n as u64)));
    match listed(each, usize::MAX) {
        none if none.is_empty() => "No link's rate is known.".into(),
        each => format!("{links}: {each}."),
    }
}

impl Report<'_> {
    fn render(&self, page: &mut Page, names: &Names, rates: &str) {
        page.verdict(&self.judgement.findings, "No problem found");
        page.simulated(self.simulated);
        page.paragraph(rates);
        if !self.links.is_empty() {
            let has_problems = self.links.iter().any(|row| !row.problems.is_empty());
            let columns = if has_problems { 4 } else { 3 };
            let mut table = Table::new(&["From", "To", "Rate", "Problem"][..columns]);
            self.links.iter().for_each(|row| table.row(&row.cells(names)[..columns]));
            page.gap();
            page.table(&table);
        }
        page.findings(&self.judgement.findings);
        page.not_checked(&self.judgement.not_checked);
    }
}

impl Row<'_> {
    fn cells(&self, names: &Names) -> [String; 4] {
        // A factory description says nothing beside the GUID, and would fill the line.
        let name = |end: End| names.port(end.id).replace(" Mellanox Technologies (", " (");
        let rate = match (self.rate, self.state) {
            (Some(rate), None | Some(PortState::Active)) => rate.to_string(),
            (Some(rate), Some(state)) => format!("{rate} {state}"),
            (None, state) => Table::cell(state),
        };
        let mut problems = self.problems.iter().map(|p| p.id.trim_start_matches("link."));
        [name(self.link.near), Table::cell(self.link.far.map(name)), rate, problems.join(", ")]
    }
}
