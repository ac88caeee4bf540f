//! The verdict, the findings and what was not checked, as every judging command shows them.

use anstyle::Style;
use checks::{Finding, Rule, Severity};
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

    /// The verdict on an input of which `unread` gave nothing.
    pub fn verdict_on(&mut self, findings: &[Finding], healthy: &str, unread: &[Unread]) {
        if unread.is_empty() {
            return self.verdict(findings, healthy);
        }
        let worst = findings.iter().map(|finding| finding.severity).max();
        let verdict = format!("{} {}", words::verdict(findings, healthy), words::PARTLY_READ);
        self.styled(colour(worst.unwrap_or(Severity::Note)), &verdict);
    }

    pub fn not_read(&mut self, unread: &[Unread]) {
        if !unread.is_empty() {
            self.heading("Not read");
        }
        let hidden = unread.len().saturating_sub(MAX_EVIDENCE);
        let more = format!("and {} more, which --json lists", grouped(hidden as u64));
        for line in
            unread.iter().take(MAX_EVIDENCE).map(words::unread).chain((hidden > 0).then_some(more))
        {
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
        for (n, line) in lines.iter().take(MAX_EVIDENCE).enumerate() {
            self.field(if n == 0 { label } else { "" }, line);
        }
        if let hidden @ 1.. = lines.len().saturating_sub(MAX_EVIDENCE) {
            self.field("", &format!("and {} more, which --json lists", grouped(hidden as u64)));
        }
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
