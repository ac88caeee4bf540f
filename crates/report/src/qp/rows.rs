//! A queue pair joined with its IRQs, and an IRQ with its queue pairs.

use std::collections::BTreeMap;
use std::rc::Rc;

use itertools::Itertools;
use model::Host;
use model::irq::{Interrupts, Irq};
use model::qp::{Cq, QueuePair};
use schema::qp::QpsOfIrq;

pub struct QpRow<'a> {
    pub host: Option<Rc<str>>,
    pub qp: &'a QueuePair,
    pub send: CqRow<'a>,
    pub recv: CqRow<'a>,
}

pub struct CqRow<'a> {
    pub cq: &'a Cq,
    irq: Option<&'a Irq>,
}

impl<'a> QpRow<'a> {
    pub fn all(
        name: Option<Rc<str>>,
        host: &'a Host,
        queue_pairs: impl Iterator<Item = &'a QueuePair>,
    ) -> impl Iterator<Item = Self> {
        let irqs = host.interrupts.as_ref().map(Interrupts::by_number).unwrap_or_default();
        let row = move |cq: &'a Cq| CqRow {
            cq,
            irq: cq.irq.and_then(|number| irqs.get(&number).copied()),
        };
        queue_pairs.map(move |qp| Self {
            host: name.clone(),
            qp,
            send: row(&qp.send_cq),
            recv: row(&qp.recv_cq),
        })
    }

    pub fn is_on_device_of(&self, other: &Self) -> bool {
        self.host == other.host && self.qp.device == other.qp.device
    }

    /// Leaves out the CQ that an XRC or RSS queue pair does not have.
    fn cqs(&self) -> impl Iterator<Item = &CqRow<'a>> {
        let both = [&self.send, &self.recv];
        let nothing_known = both.iter().all(|row| row.cq.source.is_none());
        both.into_iter().filter(move |row| row.cq.source.is_some() || nothing_known)
    }

    pub fn irqs(&self) -> impl Iterator<Item = Option<&'a Irq>> {
        self.cqs().map(|row| row.irq)
    }

    pub fn json(&self) -> schema::qp::Qp {
        schema::qp::Qp {
            host: self.host.as_deref().map(Into::into),
            adapter: self.qp.device.clone(),
            port: self.qp.port,
            qpn: self.qp.qpn,
            kind: self.qp.kind.clone(),
            state: self.qp.state.clone(),
            pid: self.qp.pid,
            process: self.qp.process.clone(),
            module: self.qp.module.clone(),
            send_cq: self.send.json(),
            recv_cq: self.recv.json(),
        }
    }
}

impl CqRow<'_> {
    pub fn cpu(&self) -> Option<u32> {
        self.irq?.cpu()
    }

    fn json(&self) -> schema::qp::Cq {
        let Cq { cqn, handle, vector, irq, events, source } = *self.cq;
        let irq_name = self.irq.map(|irq| irq.name.clone());
        schema::qp::Cq { cqn, handle, vector, irq, irq_name, cpu: self.cpu(), events, source }
    }
}

pub struct IrqRow<'a> {
    pub json: QpsOfIrq,
    pub irq: Option<&'a Irq>,
}

impl<'a> IrqRow<'a> {
    pub fn all(qps: &[QpRow<'a>]) -> Vec<Self> {
        qps.chunk_by(QpRow::is_on_device_of).flat_map(Self::of_device).collect()
    }

    fn of_device(qps: &[QpRow<'a>]) -> impl Iterator<Item = Self> {
        let mut rows = BTreeMap::new();
        for qp in qps {
            for side in qp.cqs().dedup_by(|a, b| (a.cq.vector, a.cq.irq) == (b.cq.vector, b.cq.irq))
            {
                let Cq { vector, irq, .. } = *side.cq;
                let unknown_last = (vector.is_none(), vector, irq.is_none(), irq);
                let row = rows.entry(unknown_last).or_insert_with(|| Self::empty(qp, side));
                row.json.qps += 1;
                row.json.qpns.push(qp.qp.qpn);
            }
        }
        rows.into_values()
    }

    fn empty(qp: &QpRow, side: &CqRow<'a>) -> Self {
        let json = QpsOfIrq {
            host: qp.host.as_deref().map(Into::into),
            adapter: qp.qp.device.clone(),
            vector: side.cq.vector,
            irq: side.cq.irq,
            name: side.irq.map(|irq| irq.name.clone()),
            cpu: side.cpu(),
            per_second: side.irq.and_then(|irq| irq.per_second),
            qps: 0,
            qpns: Vec::new(),
        };
        Self { json, irq: side.irq }
    }
}
