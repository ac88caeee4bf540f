//! The verdict, the findings and what was not checked, as every judging command shows them.

use anstyle::Style;
use checks::{Finding, Rule, Severity};
use model::Gap;
use model::text::{count, grouped, listed};

use super::{Page, style};

/// Text shows this many lines of a finding's evidence; JSON has them all.
const MOST_EVIDENCE: usize = 10;

impl Page {
    /// The opening line. `healthy` is what to say when nothing is above a note.
    pub fn verdict(&mut self, findings: &[Finding], healthy: &str) {
        let tally = [Severity::Error, Severity::Warning, Severity::Note].map(|severity| {
            let found = findings.iter().filter(|finding| finding.severity == severity).count();
            (found > 0).then(|| count(found, &severity.to_string()))
        });
        let tally = listed(tally.into_iter().flatten(), 3);
        match findings.iter().map(|finding| finding.severity).max() {
            None => self.styled(style::GOOD, &format!("{healthy}.")),
            Some(Severity::Note) => self.styled(style::GOOD, &format!("{healthy}; {tally}.")),
            Some(worst) => self.styled(colour(worst), &format!("Problems found: {tally}.")),
        }
    }

    /// The line that every report on the demo carries.
    pub fn simulated(&mut self, simulated: bool) {
        if simulated {
            self.styled(style::FAINT, "This is a simulated cluster with planted faults.");
        }
    }

    pub fn findings(&mut self, findings: &[Finding]) {
        findings.iter().for_each(|finding| self.finding(finding));
    }

    fn finding(&mut self, finding: &Finding) {
        self.gap();
        let severity = format!("{:<9}", finding.severity.to_string().to_uppercase());
        let id = format!("  [{}]", finding.id);
        self.hanging(
            (colour(finding.severity), &severity),
            &[(style::STRONG, &finding.subject), (style::FAINT, &id)],
        );
        self.field("", &finding.summary);
        let shown = finding.evidence.iter().take(MOST_EVIDENCE);
        shown.enumerate().for_each(|(n, line)| self.field(if n == 0 { "Seen" } else { "" }, line));
        if let hidden @ 1.. = finding.evidence.len().saturating_sub(MOST_EVIDENCE) {
            self.field("", &format!("and {} more, which --json lists", grouped(hidden as u64)));
        }
        if let Some(cost) = finding.cost_gbps.filter(|cost| cost.0 > 0.0) {
            let megabytes = grouped(cost.mb_per_second().round() as u64);
            self.field("Cost", &format!("{cost} ({megabytes} MB/s)"));
        }
        self.fix(&finding.fix);
    }

    pub fn rule(&mut self, rule: &Rule) {
        self.heading(rule.id);
        self.field("Means", rule.meaning);
        self.fix(rule.fix);
    }

    fn fix(&mut self, fix: &str) {
        for (n, line) in fix.lines().enumerate() {
            self.field(if n == 0 { "Fix" } else { "" }, line);
        }
    }

    fn field(&mut self, label: &str, text: &str) {
        let label = format!("  {label:<7}");
        if text.starts_with("$ ") {
            self.verbatim(&format!("{label}{text}"));
        } else {
            self.hanging((style::FAINT, &label), &[(style::PLAIN, text)]);
        }
    }

    pub fn not_checked(&mut self, gaps: &[Gap]) {
        if !gaps.is_empty() {
            self.heading("Not checked");
        }
        for Gap { what, why, how } in gaps {
            self.hanging(
                (style::PLAIN, "  - "),
                &[(style::PLAIN, &format!("{what}: {why}. {how}"))],
            );
        }
    }
}

fn colour(severity: Severity) -> Style {
    match severity {
        Severity::Note => style::NOTE,
        Severity::Warning => style::WARNING,
        Severity::Error => style::ERROR,
    }
}
