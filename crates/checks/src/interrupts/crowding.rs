//! Many completion queues on one vector.

use itertools::Itertools;
use model::qp::QueuePair;
use model::text::{count, grouped, listed};

use super::load::Loads;
use super::{named, subject, warning_if};
use crate::Case;

rules! {
    CROWDED_VECTOR = "qp.crowded-vector" {
        meaning: "Most of an adapter's completion queues share one vector, and so one CPU. It is a \
                  warning only while that IRQ is busy: a program that polls takes no interrupts.",
        fix: "Start the program with `ibscope run --vectors all`. A CQ's vector cannot change later.",
    }
}

/// The kernel's own management queues put a few on vector 0 of every host.
const MIN_CQS: usize = 8;

pub fn judge(loads: &Loads, queue_pairs: &[QueuePair]) -> Option<Case> {
    let adapter = loads.adapter;
    let own = queue_pairs.iter().filter(|qp| Some(&qp.device) == adapter.device.as_ref());
    let interrupting = own
        .flat_map(|qp| qp.cqs().map(|cq| (qp, cq)))
        .filter(|(_, cq)| cq.events != Some(0))
        .unique_by(|(qp, cq)| (qp.pid, cq.cqn, cq.handle))
        .filter_map(|(qp, cq)| Some((cq.irq?, qp)))
        .into_group_map();
    let in_all: usize = interrupting.values().map(Vec::len).sum();
    let (number, crowd) = interrupting.into_iter().max_by_key(|(_, crowd)| crowd.len())?;
    let has_choice = adapter.irqs.iter().any(|irq| irq.vector.is_some() && irq.number != number);
    if crowd.len() < MIN_CQS || crowd.len() * 4 < in_all * 3 || !has_choice {
        return None;
    }

    let irq = adapter.irqs.iter().find(|irq| irq.number == number)?;
    let load = loads.sum([irq]);
    let summary = if loads.is_busy(load) {
        "Most completion queues share one busy IRQ, so one CPU handles all their completions."
    } else {
        "Most completion queues share one IRQ. It was not seen to be busy, and programs that poll \
         lose nothing by this."
    };
    let owners = crowd.iter().filter_map(|qp| qp.owner()).unique();
    let case = CROWDED_VECTOR.case(warning_if(loads.is_busy(load)), subject(adapter), summary);
    let queues = format!("{} of {}", grouped(crowd.len() as u64), count(in_all, "CQ"));
    let evidence = [
        format!("{queues} on {}: {}", named([irq]), loads.describe(load)),
        format!("they belong to {}", listed(owners, 4)),
    ];
    Some(case.evidence(evidence).fix(
        "A CQ's vector is fixed when it is made. Start the program again like this; a kernel module \
         has options of its own for it.\n\
         $ ibscope run --vectors all -- PROGRAM",
    ))
}
