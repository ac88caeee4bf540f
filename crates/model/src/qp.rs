//! Queue pairs and the completion queues that they report to.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::irq::Interrupts;
use crate::{PortNum, Text};

/// Every gap in what is known of queue pairs opens with this.
pub const GAPS_ARE_ABOUT: &str = "Queue pairs";

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct QueuePair {
    pub device: Text,
    /// Absent until the QP is bound to one.
    pub port: Option<PortNum>,
    pub qpn: u32,
    /// Such as `RC`.
    #[serde(rename = "type")]
    pub kind: Option<Text>,
    /// Such as `RTS`.
    pub state: Option<Text>,
    pub pid: Option<u32>,
    pub process: Option<Text>,
    /// The kernel module that owns it, if no process does.
    pub module: Option<Text>,
    pub send_cq: Cq,
    pub recv_cq: Cq,
}

impl QueuePair {
    pub fn cqs(&self) -> [&Cq; 2] {
        [&self.send_cq, &self.recv_cq]
    }

    /// `ib_write_bw (4711)` or `[ib_core]`.
    pub fn owner(&self) -> Option<String> {
        match (&self.module, &self.process, self.pid) {
            (Some(module), ..) => Some(format!("[{module}]")),
            (None, Some(process), Some(pid)) => Some(format!("{process} ({pid})")),
            (None, _, pid) => pid.map(|pid| format!("process {pid}")),
        }
    }
}

partial! {
    /// What is known of a completion queue.
    pub struct Cq {
        /// The number that `rdma resource show cq` gives it.
        cqn: u32,
        /// The number that its program knows it by.
        handle: u32,
        vector: u32,
        irq: u32,
        /// How often it has interrupted. A CQ that is only polled never does.
        events: u32,
        source: CqSource,
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CqSource {
    /// The record of a program that `ibscope run` started.
    Shim,
    /// The kernel's own objects.
    Kernel,
}

/// Gives each CQ the IRQ of its vector, or the vector of its IRQ.
pub fn join_vectors_and_irqs(queue_pairs: &mut [QueuePair], interrupts: &Interrupts) {
    let known = interrupts.by_number();
    for of_device in queue_pairs.chunk_by_mut(|a, b| a.device == b.device) {
        let own = interrupts.of_device(&of_device[0].device).into_iter().flat_map(|a| &a.irqs);
        let irq_of: HashMap<_, _> = own.filter_map(|irq| Some((irq.vector?, irq.number))).collect();
        let vector_of: HashMap<_, _> = irq_of.iter().map(|(vector, irq)| (*irq, *vector)).collect();
        for cq in of_device.iter_mut().flat_map(|qp| [&mut qp.send_cq, &mut qp.recv_cq]) {
            // Kernel objects are read without locks, so a number that is no adapter's IRQ is stale.
            let from_kernel = cq.irq.filter(|irq| known.contains_key(irq));
            cq.irq = from_kernel.or_else(|| irq_of.get(&cq.vector?).copied());
            cq.vector = cq.vector.or_else(|| vector_of.get(&cq.irq?).copied());
        }
    }
}
