//! `path`: every hop between two hosts, and the narrowest.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use checks::fabric::path::PathReport;
use fabric::{Depth, Scope};
use model::Snapshot;

use crate::fabric_source::FabricSource;
use crate::gather::this_host;
use crate::output::{FailOn, Output, seconds};
use crate::source::Source;
use crate::subnet::Access;

/// Show every hop between two hosts, and the one that limits them
///
/// It follows the switches' forwarding tables in both directions. Where an end is this machine or
/// has a snapshot among the files, it goes on through that host's PCIe path. Unless a file holds
/// the fabric, the live one is read.
#[derive(clap::Args)]
pub struct Args {
    /// Where the data starts: a name, LID or GUID, with :PORT if the adapter has several. Between
    /// hosts of several adapters, each rail is followed
    #[arg(value_name = "SRC")]
    from: String,
    /// Where it goes
    #[arg(value_name = "DST")]
    to: String,
    #[command(flatten)]
    source: Source,
    /// Read the hops' counters twice, this many seconds apart, to see which are rising
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    interval: Option<Duration>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    fail_on: FailOn,
    #[command(flatten)]
    access: Access,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let Snapshot { mut hosts, fabric, simulated, .. } =
            self.source.read(|| Ok(Snapshot::default()))?;
        let is_demo = self.source.is_demo();
        let mut subnet = if let Some(fabric) = fabric.filter(|_| !is_demo) {
            FabricSource::saved(fabric, simulated, &self.access)?
        } else {
            let mut client = self.access.connect_unless_demo(is_demo);
            if !is_demo {
                hosts.extend(this_host(None).hosts);
            }
            if !self.source.is_live() {
                client = client.context("no file holds a fabric, so the live one is needed");
            }
            FabricSource::discover(client?, simulated, &self.access, Depth::Ports)?
        };
        subnet.fabric.name_adapters(&hosts);
        let trace = subnet.trace([&self.from, &self.to])?;
        let is_crossed = |id| trace.ports().any(|crossed| crossed == id);
        subnet.read_counters(is_crossed, Scope::Everything, self.interval)?;

        let (fabric, simulated) = subnet.finish();
        let path = PathReport::of(&fabric, &hosts, &trace);
        self.output
            .show(&path.json(simulated), |page| report::path::write(page, &path, simulated))?;
        Ok(self.fail_on.status(&path.judgement.findings))
    }
}
