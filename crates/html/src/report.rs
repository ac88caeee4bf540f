//! `check --html`: one file that needs nothing else, and runs no script.

use std::collections::HashMap;

use checks::{Finding, Report};
use jiff::Timestamp;
use maud::{Markup, PreEscaped, html};
use model::fabric::{End, Link, NodeId};
use model::text::listed;
use model::{PortKey, Snapshot};

use super::map::{self, Lens};
use super::{Grade, HEALTH, STYLE, Scale, adapters, document, findings};
use render::Sheet;
use render::adapter_path::AdapterPath;

pub fn report(snapshot: &Snapshot, report: &Report, healthy: &str) -> Markup {
    let found = &report.judgement.findings;
    let hosts = listed(snapshot.hosts.iter().flat_map(model::Host::names), 3);
    let head = html! {
        meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:";
        style { (PreEscaped(STYLE)) }
    };
    let body = html! {
        header.bar {
            span.brand { "ibscope" }
            span.quiet {
                (env!("CARGO_PKG_VERSION"))
                @if !hosts.is_empty() { " · " (hosts) }
                @let (deed, at) = snapshot.taken_at.map_or(("written", Timestamp::now()), |at| ("read", at));
                " · " (deed) " " (at.strftime("%F %R UTC").to_string())
            }
        }
        main {
            (findings::verdict(found, healthy, report.simulated))
            @if !report.unread.is_empty() { p { a href="#unread" { (render::words::PARTLY_READ) } } }
            @for (place, finding) in found.iter().enumerate() {
                (findings::finding(place, finding, None, html! {}))
            }
            @for run in &snapshot.surveys {
                p { (render::survey::summary(run)) }
                @for it in render::survey::sheets(run, snapshot) { (sheet(&it)) }
            }
            (adapters::sections(&AdapterPath::all(snapshot, None, |_| true)))
            @for it in render::surroundings::sheets(report) { (sheet(&it)) }
            @if let Some(fabric) = &snapshot.fabric {
                h2 { "The fabric" }
                (map::draw(fabric, &ByFindings::new(found)))
                @if let Some((_, loads)) = &report.routes {
                    h2 { "The routes on each cable" }
                    (map::draw(fabric, &crate::routes::ByRoutes::new(loads)))
                }
            }
            @if !report.ignored.is_empty() {
                h2 { "Ignored" }
                ul { @for ignored in &report.ignored { li { (render::words::why_ignored(ignored)) } } }
            }
            (findings::not_checked(&report.judgement.not_checked))
            @if !report.unread.is_empty() {
                h2 #unread { "Not read" }
                ul { @for unread in &report.unread { li { (render::words::unread(unread)) } } }
            }
        }
    };
    document(if hosts.is_empty() { "Report" } else { &hosts }, head, body)
}

fn sheet(Sheet { title, headings, rows }: &Sheet) -> Markup {
    let is_number = |column: usize| headings[column].starts_with('>');
    html! {
        h2 { (title) }
        div.card { table.stack {
            thead { tr { @for (column, heading) in headings.iter().enumerate() {
                th.number[is_number(column)] { (heading.trim_start_matches('>')) }
            } } }
            @for row in rows {
                tr { @for (column, cell) in row.iter().enumerate() { td.number[is_number(column)] data-label=[(column > 0).then(|| headings[column].trim_start_matches('>'))] { (cell) } } }
            }
        } }
    }
}

/// A link looks as its worst finding does, and leads to it.
struct ByFindings<'a> {
    findings: &'a [Finding],
    worst: HashMap<PortKey, usize>,
}

impl<'a> ByFindings<'a> {
    fn new(findings: &'a [Finding]) -> Self {
        let mildest_first = findings.iter().enumerate().rev();
        let ports = mildest_first.flat_map(|(place, finding)| {
            let ports = finding.and_consequences().flat_map(|(it, _)| &it.ports);
            ports.map(move |port| (*port, place))
        });
        Self { findings, worst: ports.collect() }
    }

    fn place(&self, link: &Link) -> Option<usize> {
        let ports = link.ends().filter_map(End::key);
        ports.filter_map(|port| self.worst.get(&port).copied()).min()
    }
}

impl Lens for ByFindings<'_> {
    fn scale(&self) -> &'static Scale {
        &HEALTH
    }

    fn grade(&self, link: &Link) -> (Grade, u64) {
        (self.place(link).map(|place| self.findings[place].severity).into(), 0)
    }

    fn describe(&self, link: &Link) -> String {
        self.place(link).map_or("nothing found", |place| self.findings[place].id).into()
    }

    fn address_of_link(&self, link: &Link) -> Option<String> {
        Some(format!("#finding-{}", self.place(link)? + 1))
    }

    fn address_of_node(&self, _: NodeId) -> Option<String> {
        None
    }
}
