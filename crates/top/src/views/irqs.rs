//! This host's adapters' interrupts, and the queue pairs behind each.

use std::collections::HashMap;

use itertools::Itertools;
use model::Host;
use model::irq::{Adapter, Irq};
use model::qp::QueuePair;
use model::text::{count, grouped, listed};

use crate::sheet::Kind::{Name, Number, Share, Word};
use crate::sheet::{Cell, Column, Gauge, Row, Sheet};
use render::irqs::{brief, short_name, vector};

pub const COLUMNS: &[Column] = &[
    Name.titled("Adapter"),
    Number.titled("Vector"),
    Number.titled("IRQ"),
    Name.titled("Name"),
    Number.titled("CPU"),
    Word.titled("NUMA"),
    Number.titled("QPs"),
    Number.titled("A second"),
    Share.titled("Share"),
];
pub const RATE: usize = 7;

pub fn sheet(host: &Host) -> Sheet {
    let adapters = host.interrupts.iter().flat_map(|interrupts| &interrupts.adapters);
    let rows = adapters.clone().flat_map(|adapter| rows(host, adapter)).collect_vec();
    let irqs = adapters.flat_map(|adapter| &adapter.irqs);
    let in_use = irqs.clone().filter(|irq| irq.per_second > Some(0));
    let caption = match (rows.len(), irqs.filter_map(|irq| irq.per_second).sum1()) {
        (0, _) => "No IRQ belongs to an RDMA adapter. Soft-RoCE and Soft-iWARP have none.".into(),
        (all, None) => format!("{}.", count(all, "IRQ")),
        (all, Some(0)) => {
            format!("{}, all quiet. Programs that poll take none.", count(all, "IRQ"))
        }
        (all, Some(rate)) => {
            let cpus = in_use.map(Irq::cpu).collect::<Option<Vec<_>>>();
            let on = cpus.map(|cpus| format!(" on {}", count(cpus.iter().unique().count(), "CPU")));
            let (all, on) = (count(all, "IRQ"), on.unwrap_or_default());
            format!("{all}; {} interrupts a second{on}. Share is of the adapter's.", grouped(rate))
        }
    };
    Sheet { rows, caption }
}

fn rows<'a>(host: &'a Host, adapter: &'a Adapter) -> impl Iterator<Item = Row> + 'a {
    let under = queue_pairs_by_irq(host, adapter);
    let total: u64 = adapter.irqs.iter().filter_map(|irq| irq.per_second).sum();
    adapter.irqs.iter().map(move |irq| {
        let qps = under.as_ref().map(|under| under.get(&irq.number).map_or(&[][..], Vec::as_slice));
        let rate = irq.per_second.map(|rate| rate as f64);
        let locality = adapter.is_local(irq).map(|local| if local { "local" } else { "remote" });
        Row {
            key: irq.number.to_string(),
            title: format!("IRQ {}, {}", irq.number, irq.name),
            cells: vec![
                Cell::text(adapter.name()),
                Cell::text(vector(irq)),
                Cell::text(irq.number.to_string()),
                Cell::text(short_name(irq)),
                Cell::known(irq.cpus().as_ref().map(brief)),
                Cell::known(locality),
                Cell::count(qps.map(|qps| qps.len() as u64)),
                Cell::count(irq.per_second),
                Cell::share(rate.map(|rate| rate / total.max(1) as f64)),
            ],
            facts: facts(adapter, irq, qps),
            gauges: vec![Gauge {
                label: "Interrupts".into(),
                value: rate,
                unit: "a second",
                full: None,
                past: None,
            }],
        }
    })
}

/// `None` unless the IRQ of every one of the adapter's queue pairs is known.
fn queue_pairs_by_irq<'a>(
    host: &'a Host,
    adapter: &Adapter,
) -> Option<HashMap<u32, Vec<&'a QueuePair>>> {
    let own =
        host.queue_pairs.as_ref()?.iter().filter(|qp| Some(&qp.device) == adapter.device.as_ref());
    let irqs = |qp: &'a QueuePair| qp.cqs().into_iter().filter_map(|cq| cq.irq).dedup();
    // An XRC target has no CQ, and so no IRQ to be known.
    let is_placed =
        |qp: &'a QueuePair| irqs(qp).next().is_some() || qp.kind.as_deref() == Some("XRC_TGT");
    own.clone()
        .all(is_placed)
        .then(|| own.flat_map(|qp| irqs(qp).map(move |irq| (irq, qp))).into_group_map())
}

fn facts(adapter: &Adapter, irq: &Irq, qps: Option<&[&QueuePair]>) -> Vec<(&'static str, String)> {
    let node = adapter.numa_node.map(|node| format!("NUMA node {node}"));
    let near = adapter.local_cpus.as_ref().map(|cpus| format!("near CPUs {cpus}"));
    let moving = if irq.is_moving() { "; it moves at its next interrupt" } else { "" };
    let numbers = match qps {
        Some([]) => "none".into(),
        Some(qps) => listed(qps.iter().map(|qp| qp.qpn), 40),
        None => "not known for all; `ibscope qp` says why".into(),
    };
    let facts = [
        ("Adapter", Some([Some(adapter.name()), node, near].into_iter().flatten().join(", "))),
        ("Allowed", irq.allowed.as_ref().map(|cpus| format!("CPU {cpus}"))),
        ("Now on", irq.effective.as_ref().map(|cpus| format!("CPU {cpus}{moving}"))),
        ("In all", Some(grouped(irq.count))),
        ("QPs", Some(numbers)),
        ("Users", qps.and_then(|qps| super::owners(qps.iter().copied()))),
    ];
    facts.into_iter().filter_map(|(label, fact)| Some((label, fact?))).collect()
}
