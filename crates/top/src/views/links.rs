//! The fabric's links, as a daemon ranks them.

use itertools::Itertools;
use model::Counter;
use model::text::{count, grouped, listed};

use crate::answers::{End, Link, Links, Past, Point};
use crate::daemon::FabricReading;
use crate::sheet::Kind::{Grade, Name, Number, Share, Word};
use crate::sheet::{Cell, Column, Course, Gauge, Row, Sheet};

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
    let rows = shown(fabric, &fabric.busiest, filter).map(|link| {
        let [out, back] = traffic(link);
        let cells = [
            Cell::number(out.value),
            Cell::number(back.value),
            Cell::share(link.used),
            Cell::share(link.waiting),
        ];
        row(link, cells, vec![out, back])
    });
    sheet(rows.collect(), &fabric.busiest, "busiest", "Out and back are in Gb/s.")
}

pub fn sickest(fabric: &FabricReading, filter: &str) -> Sheet {
    let rows = shown(fabric, &fabric.sickest, filter).map(|link| {
        let problems = link.finding_ids.iter().map(|id| id.rsplit('.').next().unwrap_or(id));
        let cells = [
            Cell::severity(link.health),
            Cell::text(listed(problems, 1)),
            Cell::number(link.errors_per_second),
        ];
        row(link, cells, vec![errors(link)])
    });
    sheet(rows.collect(), &fabric.sickest, "sickest", "Errors/s is a mean over ten minutes.")
}

fn sheet(rows: Vec<Row>, ranked: &Links, ranking: &str, legend: &str) -> Sheet {
    let caption = match ranked.links.len() {
        sent if sent < ranked.count => {
            format!("The {ranking} of {}. {legend}", count(ranked.count, "link"))
        }
        _ => format!("{}. {legend}", count(rows.len(), "link")),
    };
    Sheet { rows, caption }
}

/// The daemon's choice, narrowed to the port if the filter names one, and the link that is open.
fn shown<'a>(
    fabric: &'a FabricReading,
    ranked: &'a Links,
    filter: &str,
) -> impl Iterator<Item = &'a Link> {
    let nodes = nodes_of(filter).to_lowercase();
    let port = filter.trim().rsplit_once(':').and_then(|(_, port)| port.parse::<u8>().ok());
    let is_wanted = move |link: &&Link| {
        // `leaf1:5` is no port of leaf10.
        let is_named = |end: &End| {
            let name = end.name.to_lowercase();
            name.split(&nodes).skip(1).any(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()))
        };
        // A GUID or a LID is in no name, and may mean either end.
        let by_name = link.ends.iter().any(|end| end.name.to_lowercase().contains(&nodes));
        let has =
            |port| link.ends.iter().any(|end| end.port == port && (is_named(end) || !by_name));
        port.is_none_or(has) && fabric.open.as_ref().is_none_or(|open| open.id != link.id)
    };
    ranked.links.iter().filter(is_wanted).chain(&fabric.open)
}

fn end_name(link: &Link, side: usize) -> String {
    link.ends.get(side).map_or("nothing".into(), |end| format!("{}:{}", end.name, end.port))
}

fn row(link: &Link, cells: impl IntoIterator<Item = Cell>, gauges: Vec<Gauge>) -> Row {
    let [from, to] = [0, 1].map(|side| end_name(link, side));
    let title = format!("{from} to {to}");
    let rate = Cell::known(link.rate.as_ref().or(link.state.as_ref()));
    Row {
        key: link.id.clone().unwrap_or_else(|| title.clone()),
        cells: [Cell::text(from), Cell::text(to), rate].into_iter().chain(cells).collect(),
        facts: facts(link),
        gauges,
        title,
    }
}

/// Out of its first end, and back.
fn traffic(link: &Link) -> [Gauge; 2] {
    let pasts = || link.history.iter().flat_map(|history| &history.ends);
    let watched = pasts().enumerate().find(|(_, past)| !past.points.is_empty());
    let gauge = |way: usize| Gauge {
        label: if way == 0 { format!("Out of {}", end_name(link, 0)) } else { "Back".into() },
        value: link.ends.first().and_then(|end| [end.transmit_gbps, end.receive_gbps][way]),
        unit: "Gb/s",
        full: link.rate_gbps,
        // What the second end receives, the first has sent.
        past: watched.map(|(side, past)| {
            course(past, |point| [point.transmit_gbps, point.receive_gbps][(way + side) % 2])
        }),
    };
    [0, 1].map(gauge)
}

/// Its past is that of the end with more errors.
fn errors(link: &Link) -> Gauge {
    let in_all = |past: &Past| past.points.iter().filter_map(|point| point.errors).sum::<f64>();
    let pasts = link.history.iter().flat_map(|history| &history.ends);
    let worse =
        pasts.filter(|past| !past.points.is_empty()).max_by(|a, b| in_all(a).total_cmp(&in_all(b)));
    let past = worse.map(|past| course(past, |point| Some(point.errors? / point.seconds)));
    let value = past.as_ref().map_or(link.errors_per_second, |past| past[0]);
    Gauge { label: "Errors".into(), value, unit: "a second", full: None, past }
}

fn course(past: &Past, value: impl Fn(&Point) -> Option<f64>) -> Course {
    past.points.iter().rev().map(value).collect()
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
