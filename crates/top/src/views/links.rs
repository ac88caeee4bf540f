//! The fabric's links, as a daemon ranks them.

use itertools::Itertools;
use model::Counter;
use model::text::{count, grouped, listed};
use schema::api::{EndActivity, EndDetail, EndHistory, LinkStatus, Links, Point};
use schema::finding::DaemonFinding;

use crate::daemon::{FabricReading, OpenLink};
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

/// A link of a ranking, or the one that is open.
struct Link<'a> {
    status: &'a LinkStatus,
    ends: Vec<&'a EndActivity>,
    open: Option<&'a OpenLink>,
}

impl Link<'_> {
    fn histories(&self) -> &[EndHistory] {
        self.open.and_then(|open| open.history.as_ref()).map_or(&[], |history| &history.ends)
    }
}

pub fn busiest(fabric: &FabricReading, filter: &str) -> Sheet {
    let rows = shown(fabric, &fabric.busiest, filter).map(|link| {
        let [out, back] = traffic(&link);
        let cells = [
            Cell::number(out.value),
            Cell::number(back.value),
            Cell::share(link.status.load.used),
            Cell::share(link.status.load.waiting),
        ];
        row(&link, cells, vec![out, back])
    });
    sheet(rows.collect(), &fabric.busiest, "busiest", "Out and back are in Gb/s.")
}

pub fn sickest(fabric: &FabricReading, filter: &str) -> Sheet {
    let rows = shown(fabric, &fabric.sickest, filter).map(|link| {
        let problems = link.status.finding_ids.iter().map(|id| id.rsplit('.').next().unwrap_or(id));
        let problems = problems.chain(link.status.lost_at.map(|_| "lost")).unique();
        let cells = [
            Cell::severity(link.status.load.health.severity()),
            Cell::text(listed(problems, 1)),
            Cell::number(link.status.load.errors_per_second),
        ];
        row(&link, cells, vec![errors(&link)])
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
) -> impl Iterator<Item = Link<'a>> {
    let nodes = nodes_of(filter).to_lowercase();
    let port = filter.trim().rsplit_once(':').and_then(|(_, port)| port.parse::<u8>().ok());
    let is_wanted = move |link: &Link| {
        // `leaf1:5` is no port of leaf10.
        let is_named = |end: &EndActivity| {
            let name = end.name.node.name.to_lowercase();
            name.split(&nodes).skip(1).any(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()))
        };
        // A GUID or a LID is in no name, and may mean either end.
        let by_name =
            link.ends.iter().any(|end| end.name.node.name.to_lowercase().contains(&nodes));
        let has = |port| {
            link.ends.iter().any(|end| end.name.port.0 == port && (is_named(end) || !by_name))
        };
        port.is_none_or(has)
            && fabric.open.as_ref().is_none_or(|open| open.detail.link.id != link.status.id)
    };
    let listed = ranked.links.iter().map(|listed| Link {
        status: &listed.link,
        ends: listed.ends.iter().collect(),
        open: None,
    });
    let open = fabric.open.as_ref().map(|open| Link {
        status: &open.detail.link,
        ends: open.detail.ends.iter().map(|detail| &detail.end).collect(),
        open: Some(open),
    });
    listed.filter(is_wanted).chain(open)
}

fn state(link: &Link) -> Option<String> {
    Some(link.status.state?.to_string().to_lowercase())
}

fn end_name(link: &Link, side: usize) -> String {
    link.ends
        .get(side)
        .map_or("nothing".into(), |end| format!("{}:{}", end.name.node.name, end.name.port))
}

fn row(link: &Link, cells: impl IntoIterator<Item = Cell>, gauges: Vec<Gauge>) -> Row {
    let [from, to] = [0, 1].map(|side| end_name(link, side));
    let title = format!("{from} to {to}");
    let rate = Cell::known(link.status.rate.map(|rate| rate.to_string()).or_else(|| state(link)));
    Row {
        key: link.status.id.clone().unwrap_or_else(|| title.clone()),
        cells: [Cell::text(from), Cell::text(to), rate].into_iter().chain(cells).collect(),
        facts: facts(link),
        gauges,
        title,
    }
}

/// Out of its first end, and back.
fn traffic(link: &Link) -> [Gauge; 2] {
    let watched = link.histories().iter().enumerate().find(|(_, past)| !past.points.is_empty());
    let gauge = |direction: usize| Gauge {
        label: if direction == 0 { format!("Out of {}", end_name(link, 0)) } else { "Back".into() },
        value: link
            .ends
            .first()
            .and_then(|end| [end.activity.transmit_gbps, end.activity.receive_gbps][direction])
            .map(|rate| rate.0),
        unit: "Gb/s",
        full: link.status.rate_gbps.map(|rate| rate.0),
        // What the second end receives, the first has sent.
        past: watched.map(|(side, past)| {
            course(past, |point| {
                [point.transmit_gbps, point.receive_gbps][(direction + side) % 2].map(|rate| rate.0)
            })
        }),
    };
    [0, 1].map(gauge)
}

/// Its past is that of the end with more errors.
fn errors(link: &Link) -> Gauge {
    let in_all = |past: &EndHistory| {
        past.points.iter().filter_map(|point| point.errors).fold(0, u64::saturating_add)
    };
    let pasts = link.histories().iter();
    let worse = pasts.filter(|past| !past.points.is_empty()).max_by_key(|past| in_all(past));
    let past = worse.map(|past| course(past, |point| Some(point.errors? as f64 / point.seconds)));
    let value = past.as_ref().map_or(link.status.load.errors_per_second, |past| past[0]);
    Gauge { label: "Errors".into(), value, unit: "a second", full: None, past }
}

fn course(past: &EndHistory, value: impl Fn(&Point) -> Option<f64>) -> Course {
    past.points.iter().rev().map(value).collect()
}

fn facts(link: &Link) -> Vec<(&'static str, String)> {
    let about = [
        state(link),
        link.status.rate.as_ref().map(ToString::to_string),
        link.status.load.waiting.map(|share| format!("waits {:.0}% of the time", 100.0 * share)),
        link.status.load.errors.map(|errors| format!("{} in all", count(errors as usize, "error"))),
    ];
    let mut facts = vec![("Link", about.into_iter().flatten().join(", "))];
    for (side, (label, end)) in ["From", "To"].into_iter().zip(&link.ends).enumerate() {
        let detail = link.open.map(|open| &open.detail.ends[side]);
        let names = [
            Some(format!("{} port {}", end.name.node.name, end.name.port)),
            end.name.node.guid.map(|guid| format!("GUID {guid}")),
            detail.and_then(|end| end.lid).map(|lid| format!("LID {lid}")),
        ];
        facts.push((label, names.into_iter().flatten().join(", ")));
        facts.extend(detail.and_then(error_totals).map(|totals| ("", totals)));
    }
    for DaemonFinding { finding, .. } in link.open.iter().flat_map(|open| &open.detail.findings) {
        facts.push(("Finding", format!("{} [{}]", finding.summary, finding.id)));
        facts.extend(super::labelled("Fix", finding.fix.lines()));
    }
    facts
}

fn error_totals(end: &EndDetail) -> Option<String> {
    let counters = end.counters.as_ref()?;
    let mut each = Counter::errors().iter().filter_map(|counter| {
        let total = counters.totals.get(counter.key()).filter(|total| *total > 0)?;
        let stuck =
            if counters.at_least.iter().any(|key| key == counter.key()) { "at least " } else { "" };
        Some(format!("{} {stuck}{}", counter.name(), grouped(total as u64)))
    });
    Some(each.join(", ")).filter(|all| !all.is_empty())
}
