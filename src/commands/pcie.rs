//! `pcie`: each adapter's path, hop by hop, and where the bandwidth goes.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use checks::card::Adapter;
use checks::host::describe;
use checks::{Judgement, Report};
use model::Snapshot;
use model::text::listed;
use serde::Serialize;

use super::bandwidth::MessageSize;
use crate::gather::no_adapter;
use crate::output::{FailOn, Output};
use crate::source::{OneHost, Source};
use render::adapter_path::{AdapterPath, HopSummary};
use render::{Page, Table, Waterfall, style};

/// Show each adapter's PCIe path, hop by hop, and where the bandwidth goes
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Source,

    #[command(flatten)]
    host: OneHost,

    /// Only the adapter with this name or PCI address
    #[arg(short = 'C', long = "device", alias = "ca", value_name = "NAME")]
    adapter: Option<String>,

    #[command(flatten)]
    size: MessageSize,

    #[command(flatten)]
    output: Output,

    #[command(flatten)]
    fail_on: FailOn,
}

#[derive(Serialize)]
struct Answer<'a> {
    simulated: bool,
    adapters: Vec<AdapterPath<'a>>,
    #[serde(flatten)]
    judgement: Judgement,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let hardware = || {
            Ok(Snapshot {
                hosts: vec![host::read_hardware(&host::Root::live())],
                ..Snapshot::default()
            })
        };
        let snapshot = self.host.keep(self.source.read(hardware)?)?;
        let is_wanted =
            |adapter: &Adapter| self.adapter.as_deref().is_none_or(|name| adapter.is_called(name));
        let report = Report::of_hosts(&snapshot, |host, mut cards| {
            cards.retain(|card| card.adapters.iter().any(is_wanted));
            checks::host::judge_pcie(host, &cards)
        });
        ensure!(!report.adapters.is_empty(), no_adapter(&self.source));

        let adapters = AdapterPath::all(&snapshot, self.size.bytes, is_wanted);
        ensure!(
            !adapters.is_empty(),
            "no adapter has the name or PCI address {:?}",
            self.adapter.as_deref().unwrap_or_default()
        );
        let answer =
            Answer { simulated: snapshot.simulated, adapters, judgement: report.judgement };
        self.output.show(&answer, |page| show(page, &answer))?;
        Ok(self.fail_on.status(&answer.judgement.findings))
    }
}

fn show(page: &mut Page, answer: &Answer) {
    page.verdict(&answer.judgement.findings, "Nothing wrong found on the PCIe paths");
    page.simulated(answer.simulated);
    page.findings(&answer.judgement.findings);
    let mut shown: Vec<(&str, &Waterfall)> = Vec::new();
    for adapter in &answer.adapters {
        let title = &adapter.title;
        page.gap();
        page.styled(style::NOTE, &format!("== {title}"));
        page.ceiling(adapter.summary.ceiling);
        if !adapter.summary.shares_pcie_with.is_empty() {
            page.paragraph(&format!(
                "It shares its PCIe link with {}.",
                listed(&adapter.summary.shares_pcie_with, 4)
            ));
        }
        show_hops(page, &adapter.hops);
        match shown.iter().find(|(_, waterfall)| **waterfall == adapter.waterfall) {
            _ if adapter.summary.ceiling.range().is_none() => {}
            Some((like, _)) => page.paragraph(&format!("The bandwidth goes as for {like}.")),
            None => {
                page.waterfall(&adapter.waterfall);
                shown.push((title, &adapter.waterfall));
            }
        }
    }
    page.not_checked(&answer.judgement.not_checked);
}

fn show_hops(page: &mut Page, hops: &[HopSummary]) {
    if hops.is_empty() {
        return page.paragraph("No PCIe link of its own is known.");
    }
    let mut table =
        Table::new(&["From the adapter up", "Link", ">Gb/s", "Can do", "MaxPayload", "ASPM"]);
    for hop in hops {
        for (place, end) in [Some(hop.lower), hop.upper].into_iter().flatten().enumerate() {
            let once = |cell: String| if place == 0 { cell } else { String::new() };
            table.row([
                describe(end),
                once(Table::cell(hop.link)),
                once(Table::cell(hop.data_gbps.map(|rate| format!("{:.2}", rate.0)))),
                Table::cell(end.link_capability),
                format!(
                    "{} of {}",
                    Table::cell(end.max_payload),
                    Table::cell(end.payload_capability)
                ),
                Table::cell(end.aspm),
            ]);
        }
    }
    page.gap();
    page.table(&table);
    page.gap();
}
