//! `fabric portstatus`, and the console's command of that name.

use checks::fabric::{PortStatus, issue_heading};
use model::LinkSpeed;
use model::fabric::NodeKind;
use render::{Page, Table};
use schema::portstatus::{PortTotals, Report};

/// Text names this many of an issue's ports; JSON has them all.
const MAX_PORTS: usize = 40;

pub fn json(status: &PortStatus, simulated: bool) -> Report {
    Report {
        simulated,
        kind: status.kind,
        totals: status.totals.clone(),
        issues: status.issues.clone(),
        judgement: (&status.judgement).into(),
    }
}

/// The verdict, the totals and issues in OpenSM's layout, and then each finding with its fix.
pub fn write(page: &mut Page, status: &PortStatus, simulated: bool) {
    page.verdict(&status.judgement.findings, "No problem found");
    page.simulated(simulated);
    let kind = match status.kind {
        None => "ALL",
        Some(NodeKind::Ca) => "Channel Adapter",
        Some(NodeKind::Switch) => "Switch",
        Some(NodeKind::Router) => "Router",
    };
    page.heading(&format!("\"{kind}\" port status:"));
    let PortTotals { ports, nodes, .. } = status.totals;
    page.verbatim(&format!("   {ports} port(s) scanned on {nodes} nodes"));
    for (ports, what) in totals(&status.totals).filter(|(ports, _)| *ports > 0) {
        page.verbatim(&format!("   {ports} {what}"));
    }

    if !status.issues.is_empty() {
        page.heading("Possible issues:");
    }
    for issue in &status.issues {
        page.verbatim(&format!("   {} {}", issue.ports.len(), issue_heading(&issue.id)));
        for port in issue.ports.iter().take(MAX_PORTS) {
            page.verbatim(&format!(
                "      {} {} ({})",
                Table::cell(port.guid),
                port.port,
                port.name
            ));
        }
        if let hidden @ 1.. = issue.ports.len().saturating_sub(MAX_PORTS) {
            page.verbatim(&format!("      and {hidden} more, which --json lists"));
        }
    }
    page.findings(&status.judgement.findings);
    page.not_checked(&status.judgement.not_checked);
}

fn totals(totals: &PortTotals) -> impl Iterator<Item = (usize, String)> {
    let states = totals.states.iter().map(|(state, n)| (*n, state.to_string().to_lowercase()));
    let widths = totals.widths.iter().map(|(width, n)| (*n, format!("at {width}")));
    let speeds = totals.speeds.iter().map(|(speed, n)| {
        let lane = if *speed == LinkSpeed::Fdr10 { LinkSpeed::Qdr } else { *speed }.signal();
        (*n, format!("at {:?} Gbps ({speed})", lane.0))
    });
    (states.chain([(totals.unknown_state, "in an unknown state".into())]))
        .chain(widths.chain([(totals.unknown_width, "at an unknown width".into())]))
        .chain(speeds.chain([(totals.unknown_speed, "at an unknown speed".into())]))
}
