//! The fabric's links, as a daemon ranks them.

use itertools::Itertools;
use model::Counter;
use model::text::{count, grouped};

use crate::commands::top::answers::{End, Link, Links};
use crate::commands::top::daemon::FabricReading;
use crate::commands::top::sheet::Kind::{Grade, Name, Number, Share, Word};
use crate::commands::top::sheet::{Cell, Column, Gauge, Row, Sheet};

pub const BUSIEST: &[Column] = &[
    Name.titled("From"),
    Name.titled("To"),
    Word.titled("Rate"),
    Number.titled("Out"),
    Number.titled("Back"),
    Share.titled("Use"),
    Number.titled("Waiting"),
];
pub const USE: usize = 5;

pub const SICKEST: &[Column] = &[
    Name.titled("From"),
    Name.titled("To"),
    Word.titled("Rate"),
    Grade.titled("Health"),
    Name.titled("Problem"),
    Number.titled("Errors/s"),
];
pub const HEALTH: usize = 3;

/// The part of a filter that the daemon is given: `NODE` of `NODE:PORT`.
pub fn nodes_of(filter: &str) -> &str {
    let filter = filter.trim();
    filter.trim_end_matches(|c: char| c.is_ascii_digit()).strip_suffix(':').unwrap_or(filter)
}

pub fn busiest(fabric: &FabricReading, filter: &str) -> Sheet {
    let cells = |link: &Link| {
        let near = link.ends.first();
        vec![
            Cell::number(near.and_then(|end| end.transmit_gbps)),
            Cell::number(near.and_then(|end| end.receive_gbps)),
            Cell::share(link.used),
            Cell::share(link.waiting),
        ]
    };
    let Sheet { rows, caption } = sheet(fabric, &fabric.busiest, filter, "busiest", cells);
    Sheet { rows, caption: format!("{caption} Out and back are in Gb/s.") }
}

pub fn sickest(fabric: &FabricReading, filter: &str) -> Sheet {
    let cells = |link: &Link| {
        let more =
            Some(link.finding_ids.len()).filter(|all| *all > 1).map(|all| format!(" +{}", all - 1));
        let worst = link
            .finding_ids
            .first()
            .map(|id| id.split_once('.').map_or(id.as_str(), |(_, kind)| kind));
        vec![
            Cell::severity(link.health),
            Cell::text(format!("{}{}", worst.unwrap_or_default(), more.unwrap_or_default())),
            Cell::number(link.errors_per_second),
        ]
    };
    let mut sheet = sheet(fabric, &fabric.sickest, filter, "sickest", cells);
    sheet.caption += " Errors are over ten minutes.";
    sheet
}

fn sheet(
    fabric: &FabricReading,
    ranked: &Links,
    filter: &str,
    ranking: &str,
    cells: impl Fn(&Link) -> Vec<Cell>,
) -> Sheet {
    let port = filter
        .trim()
        .strip_prefix(nodes_of(filter))
        .and_then(|rest| rest.strip_prefix(':')?.parse::<u8>().ok());
    let nodes = nodes_of(filter).to_lowercase();
    let is_wanted = |link: &&Link| {
        // A GUID or a LID is in no name, and may mean either end.
        let is_named = |end: &End| end.name.to_lowercase().contains(&nodes);
        let by_name = link.ends.iter().any(is_named);
        port.is_none_or(|port| {
            link.ends.iter().any(|end| end.port == port && (is_named(end) || !by_name))
        })
    };
    let others = ranked
        .links
        .iter()
        .filter(|link| fabric.open.as_ref().is_none_or(|open| open.id != link.id));
    let rows = others
        .filter(is_wanted)
        .chain(&fabric.open)
        .map(|link| row(link, cells(link)))
        .collect_vec();
    let caption = match ranked.links.len() {
        sent if sent < ranked.count => {
            format!("The {sent} {ranking} of {}.", count(ranked.count, "link"))
        }
        _ => format!("{}.", count(rows.len(), "link")),
    };
    Sheet { rows, caption }
}

fn row(link: &Link, own_cells: Vec<Cell>) -> Row {
    let [from, to] = [0, 1].map(|side| {
        link.ends.get(side).map_or("nothing".into(), |end| format!("{}:{}", end.name, end.port))
    });
    let title = format!("{from} to {to}");
    let near = link.ends.first();
    let gauge = |label: String, value| Gauge { label, value, unit: "Gb/s", full: link.rate_gbps };
    let shared = [
        Cell::text(&from),
        Cell::text(&to),
        Cell::known(link.rate.as_ref().or(link.state.as_ref())),
    ];
    Row {
        key: link.id.clone().unwrap_or_else(|| title.clone()),
        cells: shared.into_iter().chain(own_cells).collect(),
        facts: facts(link),
        gauges: vec![
            gauge(format!("Out of {from}"), near.and_then(|end| end.transmit_gbps)),
            gauge("Back".into(), near.and_then(|end| end.receive_gbps)),
        ],
        title,
    }
}

fn facts(link: &Link) -> Vec<(&'static str, String)> {
    let about = [
        link.state.as_ref().map(ToString::to_string),
        link.rate.as_ref().map(ToString::to_string),
        link.waiting.map(|share| format!("waits {:.0}% of the time", 100.0 * share)),
        link.errors.map(|errors| format!("{} in all", count(errors as usize, "error"))),
    ];
    let mut facts = vec![("Link", about.into_iter().flatten().join(", "))];
    for (label, end) in ["From", "To"].into_iter().zip(&link.ends) {
        let names = [
            Some(format!("{} port {}", end.name, end.port)),
            end.guid.as_ref().map(|guid| format!("GUID {guid}")),
            end.lid.map(|lid| format!("LID {lid}")),
        ];
        facts.push((label, names.into_iter().flatten().join(", ")));
        facts.extend(error_totals(end).map(|totals| ("", totals)));
    }
    for finding in &link.findings {
        facts.push(("Finding", format!("{} [{}]", finding.summary, finding.id)));
        facts.extend(super::labelled("Fix", finding.fix.lines()));
    }
    facts
}

fn error_totals(end: &End) -> Option<String> {
    let counters = end.counters.as_ref()?;
    let mut each = Counter::errors().iter().filter_map(|counter| {
        let total = counters.totals.get(counter.key()).filter(|total| **total > 0.0)?;
        let stuck =
            if counters.at_least.iter().any(|key| key == counter.key()) { "at least " } else { "" };
        Some(format!("{} {stuck}{}", counter.name(), grouped(*total as u64)))
    });
    Some(each.join(", ")).filter(|all| !all.is_empty())
}
