//! The queue pairs as a page.

use itertools::Itertools;
use model::Snapshot;
use model::text::{count, grouped, listed};
use render::irqs::{on_host, short_name};
use render::{Page, Table, style};

use super::QueuePairs;
use super::rows::{CqRow, IrqRow, QpRow};

impl QueuePairs<'_> {
    pub fn write(&self, page: &mut Page) {
        let snapshot = self.snapshot;
        let all = count(self.qps.len(), "queue pair");
        let with_vector = self.qps.iter().filter(|row| row.send.cq.vector.is_some()).count();
        let opening = match (self.irq, self.undecided) {
            (Some(irq), Some(0)) => format!("{all} under IRQ {irq}."),
            (Some(irq), Some(more)) => {
                format!(
                    "{all} under IRQ {irq}; the IRQ of {} more is not known.",
                    grouped(more as u64)
                )
            }
            _ if with_vector == self.qps.len() => format!("{all}."),
            _ => format!("{all}; the vector is known for {}.", grouped(with_vector as u64)),
        };
        page.styled(style::STRONG, &opening);
        page.simulated(snapshot.simulated);
        page.findings(&self.judgement.findings);

        if let Some(irqs) = self.irqs.as_ref().filter(|irqs| !irqs.is_empty()) {
            page.gap();
            page.table(&by_irq(irqs, snapshot));
        } else {
            for qps in self.qps.chunk_by(QpRow::is_on_device_of) {
                page.heading(&on_host(snapshot, qps[0].host.as_deref(), &qps[0].qp.device));
                page.table(&by_qp(qps));
            }
        }
        page.not_checked(&self.judgement.not_checked);
    }
}

fn by_qp(qps: &[QpRow]) -> Table {
    let headings =
        [">QP", "Type", "State", "Owner", ">Send CQ", ">Recv CQ", ">Vector", ">IRQ", ">CPU"];
    let mut table = Table::new(&headings);
    for QpRow { qp, send, recv, .. } in qps {
        // `2/3` where the send and the receive side differ.
        let both = |part: fn(&CqRow) -> Option<u32>| {
            [part(send), part(recv)].into_iter().dedup().map(Table::cell).join("/")
        };
        let cq = |CqRow { cq, .. }: &CqRow| {
            Table::cell(cq.cqn.map(|cqn| cqn.to_string()).or(cq.handle.map(|it| format!("h{it}"))))
        };
        table.row([
            qp.qpn.to_string(),
            Table::cell(qp.kind.as_ref()),
            Table::cell(qp.state.as_ref()),
            Table::cell(qp.owner()),
            cq(send),
            cq(recv),
            both(|side| side.cq.vector),
            both(|side| side.cq.irq),
            both(|side| side.cpu()),
        ]);
    }
    table
}

fn by_irq(irqs: &[IrqRow], snapshot: &Snapshot) -> Table {
    let measured = irqs.iter().any(|row| row.json.per_second.is_some());
    let headings = ["Adapter", ">Vector", ">IRQ", "Name", ">CPU"].into_iter();
    let headings = headings.chain(measured.then_some(">A second")).chain([">QPs", "Numbers"]);
    let mut table = Table::new(&headings.collect_vec());
    for IrqRow { json: row, irq } in irqs {
        let irq = [
            on_host(snapshot, row.host.as_deref(), &row.adapter),
            Table::cell(row.vector),
            Table::cell(row.irq),
            Table::cell(irq.map(short_name)),
            Table::cell(row.cpu),
        ];
        let rate = measured.then(|| Table::cell(row.per_second.map(grouped)));
        let qps = [grouped(row.qps as u64), listed(&row.qpns, 3)];
        table.row(irq.into_iter().chain(rate).chain(qps));
    }
    table
}
