//! `qp`.

mod rows;
mod text;

use anyhow::{Result, ensure};
use checks::{Judgement, Report};
use itertools::Itertools;
use model::irq::Irq;
use model::qp::{CqSource, GAPS_ARE_ABOUT, QueuePair};
use model::text::{count, listed};
use model::{Gap, Host, Snapshot};
use render::irqs::short_name;
use schema::Lazy;
use serde::Serialize;

use self::rows::{IrqRow, QpRow};

/// Which queue pairs to list.
pub struct Filter<'a> {
    /// An IRQ's name or number.
    pub irq: Option<&'a str>,
    pub pid: Option<u32>,
    pub devices: &'a [String],
}

pub struct QueuePairs<'a> {
    snapshot: &'a Snapshot,
    irq: Option<&'a str>,
    qps: Vec<QpRow<'a>>,
    irqs: Option<Vec<IrqRow<'a>>>,
    /// How many more may be under `irq`, since their IRQ is not known.
    undecided: Option<usize>,
    pub judgement: Judgement,
}

impl<'a> QueuePairs<'a> {
    pub fn of(snapshot: &'a Snapshot, filter: &Filter<'a>) -> Result<Self> {
        filter.require_known(snapshot)?;
        let mut qps = Vec::new();
        for (name, host) in snapshot.named_hosts() {
            let wanted = host.queue_pairs.iter().flatten().filter(|qp| filter.wants(host, qp));
            qps.extend(QpRow::all(name.map(Into::into), host, wanted));
        }
        let report = Report::of_hosts(snapshot, |host, _| Judgement {
            findings: checks::interrupts::judge_queue_pairs(host),
            not_checked: filter.gaps(host),
        });
        let mut undecided = None;
        if let Some(wanted) = filter.irq {
            let is_under = |qp: &QpRow| qp.irqs().flatten().any(|irq| is_called(irq, wanted));
            undecided = Some(
                qps.iter().filter(|qp| !is_under(qp) && qp.irqs().any(|irq| irq.is_none())).count(),
            );
            qps.retain(is_under);
        }
        Ok(Self {
            snapshot,
            irq: filter.irq,
            qps,
            irqs: None,
            undecided,
            judgement: report.judgement,
        })
    }

    pub fn group_by_irq(&mut self) {
        self.irqs = Some(IrqRow::all(&self.qps));
    }

    pub fn json(&self) -> impl Serialize {
        schema::qp::Report {
            simulated: self.snapshot.simulated,
            qps: Lazy(|| self.qps.iter().map(QpRow::json)),
            irqs: self.irqs.as_ref().map(|irqs| irqs.iter().map(|row| row.json.clone()).collect()),
            undecided: self.undecided,
            judgement: (&self.judgement).into(),
        }
    }
}

impl Filter<'_> {
    fn wants(&self, host: &Host, qp: &QueuePair) -> bool {
        let names = self.devices;
        self.pid.is_none_or(|pid| qp.pid == Some(pid))
            && (names.is_empty() || names.iter().any(|name| is_device(host, &qp.device, name)))
    }

    /// A name that matches nothing is a mistake, and "no queue pairs" would hide it.
    fn require_known(&self, snapshot: &Snapshot) -> Result<()> {
        let hosts = || snapshot.hosts.iter();
        let devices = || hosts().flat_map(|host| host.devices.keys().map(move |name| (host, name)));
        for name in self.devices {
            ensure!(
                devices().any(|(host, device)| is_device(host, device, name)),
                "no RDMA device is called {name:?}; found {}.",
                or_none(devices().map(|(_, device)| device).unique())
            );
        }
        let irqs = || {
            hosts()
                .flat_map(|host| &host.interrupts)
                .flat_map(|all| &all.adapters)
                .flat_map(|adapter| &adapter.irqs)
        };
        if let Some(wanted) = self.irq {
            ensure!(
                irqs().any(|irq| is_called(irq, wanted)),
                "no adapter's IRQ has the name or number {wanted:?}; found {}.",
                or_none(irqs().map(short_name).unique())
            );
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

fn or_none(names: impl Iterator<Item = impl std::fmt::Display>) -> String {
    let names = listed(names, 8);
    if names.is_empty() { "none".into() } else { names }
}

/// Why the host's queue pairs are not known, or not fully.
pub fn read_gaps(host: &Host) -> impl Iterator<Item = &Gap> {
    host.gaps.iter().filter(|gap| gap.what.starts_with(GAPS_ARE_ABOUT))
}

fn is_device(host: &Host, device: &str, name: &str) -> bool {
    let adapter = host.interrupts.as_ref().and_then(|interrupts| interrupts.of_device(device));
    device == name || adapter.is_some_and(|adapter| adapter.is_called(name))
}

fn is_called(irq: &Irq, wanted: &str) -> bool {
    wanted.parse() == Ok(irq.number) || [&irq.name, short_name(irq)].contains(&wanted)
}
