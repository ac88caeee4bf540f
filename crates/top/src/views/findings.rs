//! What `check` would say of this host now, and what the daemon says of the fabric.

use model::text::count;

use super::labelled;
use crate::answers::Finding;
use crate::sheet::Kind::{Grade, Name, Number};
use crate::sheet::{Cell, Column, Row, Sheet};

pub const COLUMNS: &[Column] = &[
    Grade.titled("Severity"),
    Name.titled("Finding"),
    Name.titled("Subject"),
    Number.titled("Cost, Gb/s"),
];

pub fn sheet<'a>(findings: impl Iterator<Item = &'a Finding>, has_fabric: bool) -> Sheet {
    let mut rows = Vec::from_iter(findings.map(row));
    // Two findings can be of one kind about one subject, and each needs its own key.
    let mut seen = std::collections::HashMap::new();
    for row in &mut rows {
        row.key = format!(
            "{} {}",
            row.title,
            seen.entry(row.title.clone()).and_modify(|n| *n += 1).or_insert(0)
        );
    }
    let about = if has_fabric { "this host and the fabric" } else { "this host" };
    let caption = match rows.len() {
        0 => format!("Nothing wrong in what could be checked of {about}."),
        all => format!("{} about {about}.", count(all, "finding")),
    };
    Sheet { rows, caption }
}

fn row(finding: &Finding) -> Row {
    let cost = finding.cost_gbps.map(|cost| cost.0);
    let facts = labelled("What", [finding.summary.as_str()])
        .chain(labelled("Seen", finding.evidence.iter().map(|line| line.as_str())))
        .chain(labelled("Fix", finding.fix.lines()));
    Row {
        title: format!("{} [{}]", finding.subject, finding.id),
        cells: vec![
            Cell::severity(finding.severity),
            Cell::text(finding.id.as_str()),
            Cell::text(finding.subject.as_str()),
            Cell::number(cost),
        ],
        facts: facts.collect(),
        ..Row::default()
    }
}
