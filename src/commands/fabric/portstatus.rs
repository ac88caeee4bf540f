//! `fabric portstatus`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use checks::fabric::{PortStatus, Review, Totals};
use model::LinkSpeed;
use model::fabric::NodeKind;
use serde::Serialize;

use super::Intent;
use crate::output::{FailOn, Output};
use crate::source::Source;
use crate::subnet::Access;
use fabric::Depth;
use render::{Page, Table};

/// Text names this many of an issue's ports; JSON has them all.
const MAX_PORTS: usize = 40;

/// Count ports by state, width and speed, and list those that run wrong
#[derive(clap::Args)]
#[command(override_usage = "ibscope fabric portstatus [OPTIONS] [ca|switch|router] [FILE]...")]
pub struct Args {
    /// First, to count only their ports: ca, switch or router. Then snapshots, other tools' saved
    /// output, or - for standard input. With no file, the subnet is read
    #[arg(value_name = "FILE")]
    words: Vec<PathBuf>,
    /// Read a simulated cluster with planted faults
    #[arg(long)]
    demo: bool,
    #[command(flatten)]
    intent: Intent,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    fail_on: FailOn,
    #[command(flatten)]
    access: Access,
}

#[derive(Serialize)]
struct Report {
    simulated: bool,
    #[serde(flatten)]
    status: PortStatus,
}

impl Args {
    pub fn run(mut self) -> Result<ExitCode> {
        let kind = self.words.first().and_then(|word| word.to_str()?.parse::<NodeKind>().ok());
        let source = Source::new(self.words.split_off(kind.iter().len()), self.demo)?;
        let policy = self.intent.policy(&mut self.access)?.unwrap_or_default();
        let (fabric, simulated) = super::read_labelled(&source, &self.access, Depth::Ports)?;
        let report = Report { simulated, status: Review::of(&fabric, &policy).port_status(kind) };
        self.output.show(&report, |page| render(page, &report.status, simulated))?;
        Ok(self.fail_on.status(&report.status.judgement.findings))
    }
}

/// The verdict, the totals and issues in OpenSM's layout, and then each finding with its fix.
pub fn render(page: &mut Page, status: &PortStatus, simulated: bool) {
    page.verdict(&status.judgement.findings, "No problem found");
    page.simulated(simulated);
    let kind = match status.kind {
        None => "ALL",
        Some(NodeKind::Ca) => "Channel Adapter",
        Some(NodeKind::Switch) => "Switch",
        Some(NodeKind::Router) => "Router",
    };
    page.heading(&format!("\"{kind}\" port status:"));
    let Totals { ports, nodes, .. } = status.totals;
    page.verbatim(&format!("   {ports} port(s) scanned on {nodes} nodes"));
    for (ports, what) in totals(&status.totals).filter(|(ports, _)| *ports > 0) {
        page.verbatim(&format!("   {ports} {what}"));
    }

    if !status.issues.is_empty() {
        page.heading("Possible issues:");
    }
    for issue in &status.issues {
        page.verbatim(&format!("   {} {}", issue.ports.len(), issue.heading));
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

fn totals(totals: &Totals) -> impl Iterator<Item = (usize, String)> {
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
