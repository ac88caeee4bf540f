//! `qp`.

mod rows;
mod text;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use checks::{Judgement, Report};
use host::Root;
use itertools::Itertools;
use model::irq::Irq;
use model::qp::{CqSource, GAPS_ARE_ABOUT, QueuePair};
use model::text::count;
use model::{Gap, Host, Snapshot};
use serde::Serialize;

use self::rows::{IrqRow, QpRow};
use super::select::{Devices, Hosts, adapters, or_none};
use crate::gather::no_adapter;
use crate::output::{FailOn, Output, seconds};
use render::irqs::short_name;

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

#[derive(Serialize)]
struct Listed<'a> {
    simulated: bool,
    qps: Vec<QpRow<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    irqs: Option<Vec<IrqRow<'a>>>,
    /// With `--irq`, how many more may be under it, since their IRQ is not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    undecided: Option<usize>,
    #[serde(flatten)]
    judgement: Judgement,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let snapshot = self.hosts.read(|| host::read(&Root::live(), self.interval))?;
        self.require_known(&snapshot)?;

        let hosts = snapshot.named_hosts().collect_vec();
        let mut qps = Vec::new();
        for (name, host) in &hosts {
            let wanted = host.queue_pairs.iter().flatten().filter(|qp| self.wants(host, qp));
            qps.extend(QpRow::all(name.as_deref(), host, wanted));
        }
        let report = Report::of_hosts(&snapshot, |host, _| Judgement {
            findings: checks::interrupts::judge_queue_pairs(host),
            not_checked: self.gaps(host),
        });
        let undecided = self.irq.as_ref().map(|wanted| {
            let is_under = |qp: &QpRow| qp.irqs().flatten().any(|irq| is_called(irq, wanted));
            let (under, others): (Vec<_>, Vec<_>) = qps.drain(..).partition(is_under);
            qps = under;
            others.iter().filter(|qp| qp.irqs().contains(&None)).count()
        });

        let irqs = self.by.map(|Grouping::Irq| IrqRow::all(&qps));
        let judgement = report.judgement;
        let listed = Listed { simulated: snapshot.simulated, qps, irqs, undecided, judgement };
        self.output.show(&listed, |page| listed.write(page, &snapshot, self.irq.as_deref()))?;
        Ok(self.fail_on.status(&listed.judgement.findings))
    }

    fn wants(&self, host: &Host, qp: &QueuePair) -> bool {
        let names = &self.devices.names;
        self.pid.is_none_or(|pid| qp.pid == Some(pid))
            && (names.is_empty() || names.iter().any(|name| is_device(host, &qp.device, name)))
    }

    /// A name that matches nothing is a mistake, and "no queue pairs" would hide it.
    fn require_known(&self, snapshot: &Snapshot) -> Result<()> {
        let hosts = || snapshot.hosts.iter();
        if hosts().all(|host| host.queue_pairs.is_none()) {
            if let Some(Gap { why, how, .. }) = hosts().flat_map(read_gaps).next() {
                bail!("cannot list queue pairs: {why}. {how}");
            }
            ensure!(!self.hosts.source.is_live(), no_adapter(&self.hosts.source));
            bail!(
                "the input holds no queue pairs. Run `sudo ibscope snapshot` on the host for them."
            );
        }
        let devices = || hosts().flat_map(|host| host.devices.keys().map(move |name| (host, name)));
        for name in &self.devices.names {
            ensure!(
                devices().any(|(host, device)| is_device(host, device, name)),
                "no RDMA device is called {name:?}; found {}.",
                or_none(devices().map(|(_, device)| device).unique())
            );
        }
        let irqs = || hosts().flat_map(adapters).flat_map(|adapter| &adapter.irqs);
        if let Some(wanted) = self.irq.as_ref().filter(|it| !irqs().any(|irq| is_called(irq, it))) {
            let known = or_none(irqs().map(short_name).unique());
            bail!("no adapter's IRQ has the name or number {wanted:?}; found {known}.");
        }
        Ok(())
    }

    /// Why some of the wanted queue pairs have no vector or no IRQ.
    fn gaps(&self, host: &Host) -> Vec<Gap> {
        let wanted = host.queue_pairs.iter().flatten().filter(|qp| self.wants(host, qp));
        let mut gaps = Vec::new();
        if wanted.clone().any(|qp| qp.send_cq.source != Some(CqSource::Shim)) {
            gaps.extend(read_gaps(host).cloned());
        }
        let has_cq_alone = |qp: &&QueuePair| {
            qp.cqs().iter().any(|cq| cq.source.is_some() && cq.vector.is_none() && cq.irq.is_none())
        };
        if let many @ 1.. = wanted.clone().filter(has_cq_alone).count() {
            gaps.push(Gap::new(
                format!("The vectors of {}", count(many, "queue pair")),
                "the kernel keeps them only for mlx4 and mlx5",
                "Start the program with `ibscope run`.",
            ));
        }
        let has_vector_alone =
            |qp: &&QueuePair| qp.cqs().iter().any(|cq| cq.vector.is_some() && cq.irq.is_none());
        for device in wanted.filter(has_vector_alone).map(|qp| &qp.device).dedup() {
            let is_software = host.devices.get(device).is_some_and(|it| it.software == Some(true));
            let (why, how) = match is_software {
                true => ("it is a software device, which has none", ""),
                false => {
                    ("its driver does not show which serves a vector", "See `ibscope irq show`.")
                }
            };
            gaps.push(Gap::new(format!("The IRQs of {device}"), why, how));
        }
        gaps
    }
}

fn read_gaps(host: &Host) -> impl Iterator<Item = &Gap> {
    host.gaps.iter().filter(|gap| gap.what.starts_with(GAPS_ARE_ABOUT))
}

fn is_device(host: &Host, device: &str, name: &str) -> bool {
    let adapter = host.interrupts.as_ref().and_then(|interrupts| interrupts.of_device(device));
    device == name || adapter.is_some_and(|adapter| adapter.is_called(name))
}

fn is_called(irq: &Irq, wanted: &str) -> bool {
    wanted.parse() == Ok(irq.number) || [&irq.name, short_name(irq)].contains(&wanted)
}
