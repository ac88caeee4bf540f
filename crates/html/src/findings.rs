//! The verdict, the findings and what was not checked.

use checks::Finding;
use maud::{Markup, html};
use model::Gap;
use model::text::grouped;

use super::{Grade, HEALTH};
use render::words;

/// More lines of evidence than this are folded away.
const MAX_OPEN: usize = 6;
const MAX_EVIDENCE: usize = 200;

pub fn verdict(findings: &[Finding], healthy: &str, simulated: bool) -> Markup {
    let worst = findings.iter().map(|finding| finding.severity).max();
    html! {
        h1.verdict.health.(Grade::from(worst)) { (words::verdict(findings, healthy)) }
        @if simulated { p.quiet { (words::SIMULATED) } }
    }
}

/// Its subject leads to `address`, and `more` follows its fix.
pub fn finding(place: usize, finding: &Finding, address: Option<String>, more: Markup) -> Markup {
    let grade = Grade::from(Some(finding.severity));
    html! {
        article.finding.health.(grade) id={ "finding-" (place + 1) } {
            header {
                (HEALTH.badge(grade))
                h3 { a href=[address] { (finding.subject) } }
                code.quiet { (finding.id) }
            }
            p { (prose(&finding.summary)) }
            dl {
                @if !finding.evidence.is_empty() { dt { "Seen" } dd { (evidence(&finding.evidence)) } }
                @for consequence in &finding.consequences {
                    dt { "Effect" }
                    dd {
                        div {
                            (prose(&words::consequence(consequence, finding)))
                            " " code.quiet { (consequence.id) }
                        }
                        (evidence(&consequence.evidence))
                    }
                }
                @if let Some(cost) = words::cost(finding) { dt { "Cost" } dd { strong { (cost) } } }
                dt { "Fix" }
                dd {
                    @for line in finding.fix.lines() {
                        @match line.strip_prefix("$ ") {
                            Some(command) => pre { code { (command) } },
                            None => div { (prose(line)) },
                        }
                    }
                }
                (more)
            }
        }
    }
}

fn evidence(lines: &[String]) -> Markup {
    let (open, folded) = lines.split_at(lines.len().min(MAX_OPEN));
    html! {
        @for line in open { div { (line) } }
        @if !folded.is_empty() { (more_evidence(folded)) }
    }
}

fn more_evidence(lines: &[String]) -> Markup {
    html! {
        details {
            summary { (grouped(lines.len() as u64)) " more" }
            @for line in lines.iter().take(MAX_EVIDENCE) { div { (line) } }
            @if lines.len() > MAX_EVIDENCE { div.quiet { "The JSON has the rest." } }
        }
    }
}

pub fn not_checked(gaps: &[Gap]) -> Markup {
    html! {
        @if !gaps.is_empty() {
            h2 { "Not checked" }
            ul { @for Gap { what, why, how } in gaps { li { (what) ": " (why) ". " (prose(how)) } } }
        }
    }
}

/// Text in which commands stand between backticks.
fn prose(text: &str) -> Markup {
    html! {
        @for (place, part) in text.split('`').enumerate() {
            @if place % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}
