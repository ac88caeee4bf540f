//! `qp`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use host::Root;
use model::{Gap, Snapshot};
use report::qp::{Filter, QueuePairs, read_gaps};

use super::select::{Devices, Hosts};
use crate::gather::no_adapter;
use crate::output::{FailOn, Output, seconds};

/// List queue pairs with their process, CQs, vector, IRQ and CPU
#[derive(clap::Args)]
pub struct Args {
    /// Only those under this IRQ, by its name or number
    #[arg(long, value_name = "IRQ")]
    irq: Option<String>,

    /// Only those of this process
    #[arg(long)]
    pid: Option<u32>,

    #[command(flatten)]
    devices: Devices,

    /// Count the queue pairs under each IRQ
    #[arg(long, value_name = "WHAT")]
    by: Option<Grouping>,

    /// Measure the IRQs' rates over this many seconds
    #[arg(long, value_name = "SECONDS", value_parser = seconds, conflicts_with = "files")]
    interval: Option<Duration>,

    #[command(flatten)]
    output: Output,

    #[command(flatten)]
    fail_on: FailOn,

    #[command(flatten)]
    hosts: Hosts,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Grouping {
    Irq,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let snapshot = self.hosts.read(|| host::read(&Root::live(), self.interval))?;
        self.require_queue_pairs(&snapshot)?;
        let filter =
            Filter { irq: self.irq.as_deref(), pid: self.pid, devices: &self.devices.names };
        let mut listed = QueuePairs::of(&snapshot, &filter)?;
        if let Some(Grouping::Irq) = self.by {
            listed.group_by_irq();
        }
        self.output.show(&listed.json(), |page| listed.write(page))?;
        Ok(self.fail_on.status(&listed.judgement.findings))
    }

    fn require_queue_pairs(&self, snapshot: &Snapshot) -> Result<()> {
        if snapshot.hosts.iter().any(|host| host.queue_pairs.is_some()) {
            return Ok(());
        }
        if let Some(Gap { why, how, .. }) = snapshot.hosts.iter().flat_map(read_gaps).next() {
            bail!("cannot list queue pairs: {why}. {how}");
        }
        ensure!(!self.hosts.source.is_live(), no_adapter(&self.hosts.source));
        bail!("the input holds no queue pairs. Run `sudo ibscope snapshot` on the host for them.")
    }
}
