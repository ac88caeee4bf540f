//! The verdict, the findings and what was not checked, as every judging command shows them.

use anstyle::Style;
use checks::{Finding, Ignored, Report, Rule, Severity};
use model::text::grouped;
use model::{Gap, Unread};

use super::{Page, style, words};

/// Text shows this many lines of a finding's evidence; JSON has them all.
const MAX_EVIDENCE: usize = 10;

impl Page {
    /// The opening line. `healthy` is what to say when nothing is above a note.
    pub fn verdict(&mut self, findings: &[Finding], healthy: &str) {
        let worst = findings.iter().map(|finding| finding.severity).max();
        let style = worst.filter(|worst| *worst > Severity::Note).map_or(style::GOOD, colour);
        self.styled(style, &words::verdict(findings, healthy));
    }

    /// The verdict of `check`, with what was ignored and what was not read.
    pub fn verdict_on(&mut self, report: &Report, healthy: &str) {
        let findings = &report.judgement.findings;
        let verdict = words::verdict(findings, healthy) + &words::ignored(report.ignored.len());
        let worst = findings.iter().map(|finding| finding.severity).max();
        match (worst.filter(|worst| *worst > Severity::Note), report.unread.is_empty()) {
            (worst, true) => self.styled(worst.map_or(style::GOOD, colour), &verdict),
            (worst, false) => {
                let verdict = format!("{verdict} {}", words::PARTLY_READ);
                self.styled(colour(worst.unwrap_or(Severity::Note)), &verdict);
            }
        }
    }

    pub fn ignored(&mut self, ignored: &[Ignored]) {
        self.list("Ignored", ignored.iter().map(words::why_ignored));
    }

    pub fn not_read(&mut self, unread: &[Unread]) {
        self.list("Not read", unread.iter().map(words::unread));
    }

    fn list(&mut self, title: &str, lines: impl ExactSizeIterator<Item = String>) {
        if lines.len() > 0 {
            self.heading(title);
        }
        for line in cut_short(lines) {
            self.hanging((style::PLAIN, "  - "), &[(style::PLAIN, &line)]);
        }
    }

    /// The line that every report on the demo carries.
    pub fn simulated(&mut self, simulated: bool) {
        if simulated {
            self.styled(style::FAINT, words::SIMULATED);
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
        self.evidence("Seen", &finding.evidence);
        for consequence in &finding.consequences {
            let (said, id) = (words::consequence(consequence, finding), consequence.id);
            self.hanging(
                (style::FAINT, &label("Effect")),
                &[(style::PLAIN, &said), (style::FAINT, &format!("  [{id}]"))],
            );
            self.evidence("", &consequence.evidence);
        }
        if let Some(cost) = words::cost(finding) {
            self.field("Cost", &cost);
        }
        self.fix(&finding.fix);
    }

    fn evidence(&mut self, label: &str, lines: &[String]) {
        for (n, line) in cut_short(lines.iter().cloned()).enumerate() {
            self.field(if n == 0 { label } else { "" }, &line);
        }
    }

    pub fn rule(&mut self, rule: &Rule) {
        self.heading(rule.id);
        self.field("Means", rule.meaning);
        self.fix(rule.fix);
    }

    fn fix(&mut self, fix: &str) {
        self.evidence("Fix", &Vec::from_iter(fix.lines().map(str::to_owned)));
    }

    fn field(&mut self, name: &str, text: &str) {
        let label = label(name);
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

fn cut_short(lines: impl ExactSizeIterator<Item = String>) -> impl Iterator<Item = String> {
    let hidden = lines.len().saturating_sub(MAX_EVIDENCE);
    let more = format!("and {} more, which --json lists", grouped(hidden as u64));
    lines.take(MAX_EVIDENCE).chain((hidden > 0).then_some(more))
}

fn label(name: &str) -> String {
    format!("  {name:<7}")
}

fn colour(severity: Severity) -> Style {
    match severity {
        Severity::Note => style::NOTE,
        Severity::Warning => style::WARNING,
        Severity::Error => style::ERROR,
    }
}
