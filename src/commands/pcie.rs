//! `pcie`: each adapter's path, hop by hop, and where the bandwidth goes.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use checks::card::{Adapter, Card};
use checks::host::describe;
use checks::{AdapterSummary, Judgement, Report};
use itertools::Itertools;
use model::pci::{PciDevice, PcieLink};
use model::text::listed;
use model::{Gbps, Snapshot};
use serde::Serialize;

use super::bandwidth::MessageSize;
use crate::gather::no_adapter;
use crate::output::{FailOn, Output};
use crate::render::{Page, Table, Waterfall, style};
use crate::source::Source;

/// Show each adapter's PCIe path, hop by hop, and where the bandwidth goes
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Source,

    /// Only the adapter with this name or PCI address
    #[arg(short = 'C', long = "ca", value_name = "ADAPTER")]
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

#[derive(Serialize)]
struct AdapterPath<'a> {
    #[serde(skip)]
    title: String,
    #[serde(flatten)]
    summary: AdapterSummary,
    /// From the adapter up to the root port.
    hops: Vec<HopSummary<'a>>,
    #[serde(flatten)]
    waterfall: Waterfall,
}

#[derive(Serialize)]
struct HopSummary<'a> {
    link: Option<PcieLink>,
    /// After encoding.
    gbps: Option<Gbps>,
    lower: &'a PciDevice,
    upper: Option<&'a PciDevice>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let hardware = || {
            Ok(Snapshot {
                hosts: vec![host::read_hardware(&host::Root::live())],
                ..Snapshot::default()
            })
        };
        let snapshot = self.source.read(hardware)?;
        let is_wanted =
            |adapter: &Adapter| self.adapter.as_deref().is_none_or(|name| adapter.is_called(name));
        let report = Report::of_hosts(&snapshot, |host, mut cards| {
            cards.retain(|card| card.adapters.iter().any(is_wanted));
            checks::host::judge_pcie(host, &cards)
        });
        ensure!(!report.adapters.is_empty(), no_adapter(&self.source));

        let mut adapters = Vec::new();
        for (name, host) in snapshot.named_hosts() {
            for card in Card::all_of(host) {
                let wanted = card.adapters.iter().filter(|adapter| is_wanted(adapter));
                adapters.extend(wanted.map(|adapter| self.path_of(name.clone(), &card, adapter)));
            }
        }
        ensure!(
            !adapters.is_empty(),
            "no adapter has the name or PCI address {:?}",
            self.adapter.as_deref().unwrap_or_default()
        );
        let answer =
            Answer { simulated: snapshot.simulated, adapters, judgement: report.judgement };
        self.output.show(&answer, |page| show(page, &answer, snapshot.hosts.len() > 1))?;
        Ok(self.fail_on.status(&answer.judgement.findings))
    }

    fn path_of<'a>(
        &self,
        host: Option<String>,
        card: &Card<'a>,
        adapter: &Adapter,
    ) -> AdapterPath<'a> {
        let size = Waterfall::size(self.size.bytes);
        let pcie = card.tuning().map(|tuning| tuning.budgets(size));
        let links = adapter.ports().filter_map(|port| port.budgets(size, None)).collect_vec();

        let mut assumed = Vec::new();
        if let Some([worst, best]) = &pcie {
            let unsure = worst.setup.max_payload != best.setup.max_payload;
            assumed.extend(unsure.then(|| format!("MaxPayload {}", best.setup.max_payload)));
            let unsure =
                card.function().is_some_and(|function| function.max_read_request.is_none());
            assumed.extend(unsure.then(|| format!("MaxReadReq {}", best.setup.max_read_request)));
        }
        for [worst, best] in &links {
            assumed.extend(
                (worst.setup.wire != best.setup.wire)
                    .then(|| format!("{}, not {}", best.setup.wire, worst.setup.wire)),
            );
            assumed.extend(
                (worst.setup.mtu != best.setup.mtu).then(|| format!("MTU {}", best.setup.mtu)),
            );
        }
        let hops = card.hops.iter().map(|hop| HopSummary {
            link: hop.link(),
            gbps: hop.link().map(PcieLink::data),
            lower: hop.lower,
            upper: hop.upper,
        });
        AdapterPath {
            title: adapter.name(),
            summary: AdapterSummary {
                ceiling: card.ceiling_at(size, adapter),
                ..AdapterSummary::new(host, card, adapter)
            },
            hops: hops.collect(),
            waterfall: Waterfall {
                message_bytes: self.size.bytes,
                pcie: pcie.map(|[_, best]| best),
                links: links.into_iter().map(|[_, best]| best).collect(),
                assumed: assumed.into_iter().unique().collect(),
            },
        }
    }
}

fn show(page: &mut Page, answer: &Answer, several_hosts: bool) {
    page.verdict(&answer.judgement.findings, "Nothing wrong found on the PCIe paths");
    page.simulated(answer.simulated);
    page.findings(&answer.judgement.findings);
    let mut shown: Vec<(String, &Waterfall)> = Vec::new();
    for adapter in &answer.adapters {
        let host = adapter.summary.host.as_ref().filter(|_| several_hosts);
        let title = host.into_iter().chain([&adapter.title]).join(" ");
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
                once(Table::cell(hop.gbps.map(|rate| format!("{:.2}", rate.0)))),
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
