//! `check`: as text, as Nagios's one line, and for node_exporter's textfile collector.

use checks::{Report, Severity};
use itertools::Itertools;
use jiff::Timestamp;
use model::Fabric;
use model::text::{count, listed, printable};
use render::prometheus::Lines;
use render::{Page, words};

/// Nagios's status for a check that could not do its job.
pub const UNKNOWN: u8 = 3;
/// A line names this many findings.
const MAX_IN_LINE: usize = 5;

pub fn write(page: &mut Page, report: &Report, healthy: &str) {
    page.verdict_on(report, healthy);
    page.simulated(report.simulated);
    page.findings(&report.judgement.findings);
    page.adapters(&report.adapters);
    page.sheets(&render::surroundings::sheets(report));
    page.ignored(&report.ignored);
    page.not_checked(&report.judgement.not_checked);
    page.not_read(&report.unread);
}

/// The line, and the exit status. Findings below `fail_on` leave it OK.
pub fn nagios(report: &Report, healthy: &str, fail_on: Severity) -> (String, u8) {
    let findings = &report.judgement.findings;
    let failing = findings.iter().filter(|finding| finding.severity >= fail_on).collect_vec();
    let status = match failing.iter().map(|finding| finding.severity).max() {
        Some(Severity::Error) => 2,
        Some(_) => 1,
        None if healthy == words::TOO_LITTLE => UNKNOWN,
        None => 0,
    };
    let mut text = words::verdict(findings, healthy) + &words::ignored(report.ignored.len());
    if !failing.is_empty() {
        let named = failing.iter().map(|finding| format!("{} on {}", finding.id, finding.subject));
        text += &format!(" {}.", listed(named, MAX_IN_LINE));
    } else if let gaps @ 1.. = report.judgement.not_checked.len() + report.unread.len() {
        text += &format!(" {} not checked.", count(gaps, "thing"));
    }
    if report.simulated {
        text += " Simulated.";
    }
    let figures = [Severity::Error, Severity::Warning, Severity::Note].map(|severity| {
        format!("{severity}s={}", findings.iter().filter(|it| it.severity == severity).count())
    });
    let line = format!(
        "{} | {} ignored={}\n",
        nagios_line(status, &text),
        figures.join(" "),
        report.ignored.len()
    );
    (line, status)
}

pub fn nagios_failure(cause: &str) -> String {
    nagios_line(UNKNOWN, cause.lines().next().unwrap_or_default()) + "\n"
}

/// Nagios takes what follows a `|` for performance data.
fn nagios_line(status: u8, text: &str) -> String {
    let name = ["OK", "WARNING", "CRITICAL", "UNKNOWN"][usize::from(status)];
    format!("IBSCOPE {name} - {}", printable(text).replace('|', "/"))
}

/// With no report, the check has failed, and its last findings must not seem to stand.
pub fn prometheus(found: Option<(&Report, Option<&Fabric>)>, now: Timestamp) -> String {
    let mut lines = Lines::default();
    let mut one = |name, help, value: i64| {
        lines.heading(name, help);
        lines.sample(name, &[], value);
    };
    one(
        "ibscope_check_success",
        "Whether the last check could do its job.",
        found.is_some().into(),
    );
    one("ibscope_check_timestamp_seconds", "When it ran.", now.as_second());
    if let Some((report, fabric)) = found {
        let gaps = report.judgement.not_checked.len() + report.unread.len();
        one(
            "ibscope_check_not_checked",
            "How many things it could not check or read.",
            gaps as i64,
        );
        let empty = Fabric::default();
        lines.findings(&report.judgement.findings, report.ignored.len(), fabric.unwrap_or(&empty));
    }
    lines.0
}
