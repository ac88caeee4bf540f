//! Sentences that the terminal and the page say alike.

use checks::{Finding, Ignored, Severity};
use jiff::tz::TimeZone;
use model::bandwidth::{Ceiling, PcieBudget, WireBudget};
use model::text::{count, grouped, listed};
use model::{Gbps, time};

use super::Waterfall;

pub const SIMULATED: &str = "This is a simulated cluster with planted faults.";

pub const MANAGER_UNTRIED: &str =
    "This subnet manager has run only in simulators, and on no real hardware.";

/// `healthy` is what to say when nothing is above a note.
pub fn verdict(findings: &[Finding], healthy: &str) -> String {
    let counts = [Severity::Error, Severity::Warning, Severity::Note].map(|severity| {
        let found = findings.iter().filter(|finding| finding.severity == severity).count();
        (found > 0).then(|| count(found, &severity.to_string()))
    });
    let counts = listed(counts.into_iter().flatten(), 3);
    match findings.iter().map(|finding| finding.severity).max() {
        None => format!("{healthy}."),
        Some(Severity::Note) => format!("{healthy}; {counts}."),
        Some(_) => format!("Problems found: {counts}."),
    }
}

/// To follow the verdict.
pub fn ignored(findings: usize) -> String {
    if findings == 0 { String::new() } else { format!(" {} ignored.", count(findings, "finding")) }
}

pub fn why_ignored(Ignored { finding, by }: &Ignored) -> String {
    let until = by.until.map(|at| format!(" until {}", time::shown(at, &TimeZone::system())));
    let reason = by.reason.as_ref().map(|reason| format!(": {reason}"));
    let [until, reason] = [until, reason].map(Option::unwrap_or_default);
    format!("{} [{}], by {by}{until}{reason}", finding.subject, finding.id)
}

pub fn cost(finding: &Finding) -> Option<String> {
    let cost = finding.cost_gbps.filter(|cost| cost.0 > 0.0)?;
    let whose = if finding.subjects.len() > 1 { " for the worst of them" } else { "" };
    Some(format!("{cost} ({} MB/s){whose}", figures(cost)[1]))
}

/// What a consequence says under its cause, whose subject it does not repeat.
pub fn consequence(consequence: &Finding, cause: &Finding) -> String {
    if consequence.subjects == cause.subjects {
        consequence.summary.clone()
    } else {
        format!("{}: {}", consequence.subject, consequence.summary)
    }
}

/// The most that can be measured, and the least that should be.
pub fn ceiling(ceiling: Ceiling) -> Option<[String; 2]> {
    let range = ceiling.range()?;
    let [_, megabytes, mebibytes] = figures(range.ceiling);
    let why = match (ceiling.limited_by(), ceiling.pcie) {
        (Some(limit), _) => format!("{limit} is the limit"),
        (None, Some(_)) => "this counts PCIe alone".to_owned(),
        (None, None) => "this counts the link alone".to_owned(),
    };
    Some([
        format!("At most {} one way ({megabytes} MB/s, {mebibytes} MiB/s); {why}.", range.ceiling),
        format!("A healthy host measures {} or more.", range.conservative),
    ])
}

pub fn pcie_setup(PcieBudget { setup, .. }: &PcieBudget) -> String {
    let (payload, request) = (setup.max_payload, setup.max_read_request);
    format!("PCIe {}, MaxPayload {payload}, MaxReadReq {request}", setup.link)
}

pub fn link_setup(WireBudget { setup, .. }: &WireBudget) -> String {
    format!("Link {}, MTU {}, the same both ways at once", setup.wire, setup.mtu)
}

pub fn assumed(Waterfall { assumed, .. }: &Waterfall) -> Option<String> {
    (!assumed.is_empty()).then(|| format!("Not given, so assumed: {}.", assumed.join("; ")))
}

pub fn lost(before: Gbps, after: Gbps) -> String {
    format!("{:.1}%", 100.0 * (1.0 - after / before))
}

/// In Gb/s, MB/s and MiB/s.
pub fn figures(rate: Gbps) -> [String; 3] {
    let whole = |figure: f64| grouped(figure.round() as u64);
    [format!("{:.2}", rate.0), whole(rate.mb_per_second()), whole(rate.mib_per_second())]
}

/// The verdict's opening where nothing is above a note, which claims no more than was checked.
pub fn healthy(report: &checks::Report, has_facts: bool) -> &'static str {
    match (has_facts, report.unread.is_empty(), report.judgement.not_checked.is_empty()) {
        (false, ..) => TOO_LITTLE,
        _ if !report.ignored.is_empty() => "Nothing else is wrong in what could be checked",
        (_, false, _) => "No fault in what was read",
        (_, _, false) => "Nothing wrong in what could be checked",
        _ => "Nothing found that slows RDMA",
    }
}

pub const TOO_LITTLE: &str = "Too little was given to judge";
pub const PARTLY_READ: &str = "Part of the input was not read.";

/// `ticket.txt, lines 3 to 9: mlxlink. Run …`
pub fn unread(unread: &model::Unread) -> String {
    let model::Unread { file, first_line, last_line, looks_like, instead } = unread;
    let lines = match first_line.zip(*last_line) {
        Some((first, last)) if first == last => format!(", line {first}"),
        Some((first, last)) => format!(", lines {first} to {last}"),
        None => String::new(),
    };
    format!("{file}{lines}: {looks_like}. {}", instead.as_deref().unwrap_or_default())
        .trim_end()
        .into()
}
