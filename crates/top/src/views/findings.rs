//! What `check` would say of this host now, and what the daemon says of the fabric.

use model::text::count;
use schema::Finding;

use super::labelled;
use crate::sheet::Kind::{Grade, Name, Number};
use crate::sheet::{Cell, Column, Row, Sheet};

pub const COLUMNS: &[Column] = &[
    Grade.titled("Severity"),
    Name.titled("Finding"),
    Name.titled("Subject"),
    Number.titled("Cost, Gb/s"),
];

pub fn sheet<'a>(findings: impl Iterator<Item = &'a Finding>, has_fabric: bool) -> Sheet {
    // Consequences follow their cause, and are shown among its details.
    let findings = Vec::from_iter(findings);
    let by_cause = findings.chunk_by(|_, next| next.caused_by.is_some());
    let mut rows = Vec::from_iter(by_cause.map(|group| row(group[0], &group[1..])));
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

fn row(finding: &Finding, consequences: &[&Finding]) -> Row {
    let cost = finding.cost_gbps.map(|cost| cost.0);
    let effects = consequences.iter().map(|it| ("Effect", format!("{} [{}]", it.summary, it.id)));
    let facts = labelled("What", [finding.summary.as_str()])
        .chain(labelled("Seen", finding.evidence.iter().map(|line| line.as_str())))
        .chain(effects)
        .chain(labelled("Fix", finding.fix.lines()));
    Row {
        title: format!("{} [{}]", finding.subject, finding.id),
        cells: vec![
            Cell::severity(Some(finding.severity)),
            Cell::text(finding.id.as_str()),
            Cell::text(finding.subject.as_str()),
            Cell::number(cost),
        ],
        facts: facts.collect(),
        ..Row::default()
    }
}
