//! `pcie`: each adapter's path, hop by hop, and where the bandwidth goes.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use checks::Report;
use checks::card::Adapter;
use model::Snapshot;
use render::adapter_path::AdapterPath;
use report::pcie::PcieReport;

use super::bandwidth::MessageSize;
use crate::gather::no_adapter;
use crate::output::{FailOn, Output};
use crate::source::{ChosenHosts, Source};

/// Show each adapter's PCIe path, hop by hop, and where the bandwidth goes
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Source,

    #[command(flatten)]
    host: ChosenHosts,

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
        ensure!(!report.adapters.is_empty() || !report.gpus.is_empty(), no_adapter(&self.source));

        let adapters = AdapterPath::all(&snapshot, self.size.bytes, is_wanted);
        ensure!(
            !adapters.is_empty() || self.adapter.is_none(),
            "no adapter has the name or PCI address {:?}",
            self.adapter.as_deref().unwrap_or_default()
        );
        let answer = PcieReport {
            snapshot: &snapshot,
            adapters,
            gpus: report.gpus,
            judgement: report.judgement,
        };
        self.output.show(&answer.json(), |page| answer.write(page))?;
        Ok(self.fail_on.status(&answer.judgement.findings))
    }
}
