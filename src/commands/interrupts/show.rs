//! `irq show`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use report::irq::Irqs;

use super::select::{Devices, Hosts, adapters};
use crate::gather::no_adapter;
use crate::output::{FailOn, Output, seconds};

/// List each adapter's IRQs: vector, count, and the CPUs that serve them
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    devices: Devices,

    /// Read the counts twice, this many seconds apart, and show rates
    #[arg(long, value_name = "SECONDS", value_parser = seconds, conflicts_with = "files")]
    interval: Option<Duration>,

    #[command(flatten)]
    output: Output,

    #[command(flatten)]
    fail_on: FailOn,

    #[command(flatten)]
    hosts: Hosts,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let mut snapshot = self.hosts.read_interrupts(&self.devices, self.interval)?;
        for interrupts in snapshot.hosts.iter_mut().flat_map(|host| &mut host.interrupts) {
            interrupts.adapters.retain(|adapter| self.devices.includes(adapter));
        }
        let has_rdma = |host| adapters(host).next().is_some() || !host.devices.is_empty();
        ensure!(snapshot.hosts.iter().any(has_rdma), no_adapter(&self.hosts.source));

        let irqs = Irqs::of(&snapshot);
        self.output.show(&irqs.json(), |page| irqs.write(page))?;
        Ok(self.fail_on.status(&irqs.judgement.findings))
    }
}
