//! `pcie`.

use checks::Judgement;
use checks::host::describe;
use model::text::listed;
use render::adapter_path::{AdapterPath, HopSummary};
use render::{Page, Table, Waterfall, style};
use schema::Lazy;
use schema::pcie::{PcieAdapter, PcieLinkEnds, Report};
use serde::Serialize;

pub struct PcieReport<'a> {
    pub snapshot: &'a model::Snapshot,
    pub adapters: Vec<AdapterPath<'a>>,
    pub gpus: Vec<schema::gpu::GpuSummary>,
    pub judgement: Judgement,
}

impl PcieReport<'_> {
    pub fn json(&self) -> impl Serialize {
        Report {
            simulated: self.snapshot.simulated,
            adapters: Lazy(|| self.adapters.iter().map(adapter_json)),
            gpus: self.gpus.clone(),
            judgement: (&self.judgement).into(),
        }
    }

    pub fn write(&self, page: &mut Page) {
        page.verdict(&self.judgement.findings, "Nothing wrong found on the PCIe paths");
        page.simulated(self.snapshot.simulated);
        page.findings(&self.judgement.findings);
        let mut shown: Vec<(&str, &Waterfall)> = Vec::new();
        for adapter in &self.adapters {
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
            write_hops(page, &adapter.hops);
            match shown.iter().find(|(_, waterfall)| **waterfall == adapter.waterfall) {
                _ if adapter.summary.ceiling.range().is_none() => {}
                Some((like, _)) => page.paragraph(&format!("The bandwidth goes as for {like}.")),
                None => {
                    page.waterfall(&adapter.waterfall);
                    shown.push((title, &adapter.waterfall));
                }
            }
        }
        crate::gpu_tree::write(page, self.snapshot, &self.gpus);
        page.not_checked(&self.judgement.not_checked);
    }
}

fn adapter_json(adapter: &AdapterPath) -> PcieAdapter {
    let hop = |hop: &HopSummary| PcieLinkEnds {
        link: hop.link,
        data_gbps: hop.data_gbps,
        lower: hop.lower.clone(),
        upper: hop.upper.cloned(),
    };
    PcieAdapter {
        summary: (&adapter.summary).into(),
        hops: adapter.hops.iter().map(hop).collect(),
        waterfall: adapter.waterfall.clone(),
    }
}

fn write_hops(page: &mut Page, hops: &[HopSummary]) {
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
