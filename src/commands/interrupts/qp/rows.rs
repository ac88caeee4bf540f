//! A queue pair joined with its IRQs, and an IRQ with its queue pairs.

use std::collections::BTreeMap;

use itertools::Itertools;
use model::irq::{Interrupts, Irq};
use model::qp::{Cq, CqSource, QueuePair};
use model::{Host, PortNum, Text};
use serde::Serialize;

#[derive(Serialize)]
pub struct QpRow<'a> {
    pub host: Option<&'a str>,
    #[serde(rename = "adapter")]
    device: &'a Text,
    port: Option<PortNum>,
    qpn: u32,
    #[serde(rename = "type")]
    kind: Option<&'a Text>,
    state: Option<&'a Text>,
    pid: Option<u32>,
    process: Option<&'a Text>,
    module: Option<&'a Text>,
    pub send_cq: CqRow<'a>,
    pub recv_cq: CqRow<'a>,
    #[serde(skip)]
    pub qp: &'a QueuePair,
}

#[derive(Serialize)]
pub struct CqRow<'a> {
    pub cqn: Option<u32>,
    pub handle: Option<u32>,
    pub vector: Option<u32>,
    pub irq: Option<u32>,
    irq_name: Option<&'a Text>,
    pub cpu: Option<u32>,
    events: Option<u32>,
    source: Option<CqSource>,
    #[serde(skip)]
    found: Option<&'a Irq>,
}

impl<'a> QpRow<'a> {
    pub fn all(
        name: Option<&'a str>,
        host: &'a Host,
        queue_pairs: impl Iterator<Item = &'a QueuePair>,
    ) -> impl Iterator<Item = Self> {
        let irqs = host.interrupts.as_ref().map(Interrupts::by_number).unwrap_or_default();
        let cq_row = move |&Cq { cqn, handle, vector, irq, events, source }| {
            let found = irq.and_then(|number| irqs.get(&number).copied());
            let (irq_name, cpu) = (found.map(|irq| &irq.name), found.and_then(Irq::cpu));
            CqRow { cqn, handle, vector, irq, irq_name, cpu, events, source, found }
        };
        queue_pairs.map(move |qp| Self {
            host: name,
            device: &qp.device,
            port: qp.port,
            qpn: qp.qpn,
            kind: qp.kind.as_ref(),
            state: qp.state.as_ref(),
            pid: qp.pid,
            process: qp.process.as_ref(),
            module: qp.module.as_ref(),
            send_cq: cq_row(&qp.send_cq),
            recv_cq: cq_row(&qp.recv_cq),
            qp,
        })
    }

    /// Leaves out the CQ that an XRC or RSS queue pair does not have.
    fn cqs(&self) -> impl Iterator<Item = &CqRow<'a>> {
        let both = [&self.send_cq, &self.recv_cq];
        let nothing_known = both.iter().all(|cq| cq.source.is_none());
        both.into_iter().filter(move |cq| cq.source.is_some() || nothing_known)
    }

    pub fn irqs(&self) -> impl Iterator<Item = Option<&'a Irq>> {
        self.cqs().map(|cq| cq.found)
    }
}

/// The queue pairs under one IRQ; where that is not known, under one vector.
#[derive(Serialize)]
pub struct IrqRow<'a> {
    pub host: Option<&'a str>,
    #[serde(rename = "adapter")]
    pub device: &'a Text,
    pub vector: Option<u32>,
    pub irq: Option<u32>,
    name: Option<&'a Text>,
    pub cpu: Option<u32>,
    pub per_second: Option<u64>,
    /// How many. One whose two CQs have different IRQs counts under both.
    pub qps: usize,
    pub qpns: Vec<u32>,
    #[serde(skip)]
    pub found: Option<&'a Irq>,
}

impl<'a> IrqRow<'a> {
    pub fn all(qps: &[QpRow<'a>]) -> Vec<Self> {
        let of_devices = qps.chunk_by(|a, b| (a.host, a.device) == (b.host, b.device));
        of_devices.flat_map(Self::of_device).collect()
    }

    fn of_device(qps: &[QpRow<'a>]) -> impl Iterator<Item = Self> {
        let mut rows = BTreeMap::new();
        for qp in qps {
            for cq in qp.cqs().dedup_by(|a, b| (a.vector, a.irq) == (b.vector, b.irq)) {
                let unknown_last = (cq.vector.is_none(), cq.vector, cq.irq.is_none(), cq.irq);
                let row = rows.entry(unknown_last).or_insert_with(|| Self {
                    host: qp.host,
                    device: qp.device,
                    vector: cq.vector,
                    irq: cq.irq,
                    name: cq.irq_name,
                    cpu: cq.cpu,
                    per_second: cq.found.and_then(|irq| irq.per_second),
                    qps: 0,
                    qpns: Vec::new(),
                    found: cq.found,
                });
                row.qps += 1;
                row.qpns.push(qp.qpn);
            }
        }
        rows.into_values()
    }
}
