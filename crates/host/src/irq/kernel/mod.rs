//! Follows the kernel's own objects from each QP to its CQs and their IRQs.
//!
//! It only reads, and takes no lock, so an object may be freed under it. Hence the walk is bounded,
//! a CQ must point back at its device, and only QPs that netlink has listed are kept.

mod btf;
mod layout;
mod memory;

use std::collections::HashMap;
use std::io;

use model::qp::{Cq, CqSource, QueuePair};

pub use btf::{Btf, Field};
pub use layout::{Driver, Layout};
use memory::Memory;

use crate::Root;

/// Enough nodes for the 2^24 queue pairs that a device can number.
const MAX_NODES: usize = 1 << 19;

/// Why the kernel's objects cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum Obstacle {
    #[error("only root can read the kernel's objects")]
    NotRoot,
    #[error("/proc/kcore cannot be read ({0})")]
    NoMemory(io::Error),
    #[error("{0} has no BTF in /sys/kernel/btf")]
    NoTypes(&'static str),
    #[error("/proc/kallsyms does not say where ib_core keeps its devices")]
    NoSymbol,
    #[error("this kernel has no {0}")]
    Changed(String),
}

impl Obstacle {
    pub fn remedy(&self) -> &'static str {
        match self {
            Self::NotRoot => "Run this again with sudo.",
            Self::NoMemory(_) => "Containers and kernel lockdown forbid it; use `ibscope run`.",
            Self::NoTypes(_) => "Use `ibscope run`, or modules built with BTF (Linux 5.11 on).",
            Self::NoSymbol => "It takes CONFIG_KALLSYMS_ALL and kernel.kptr_restrict below 2.",
            Self::Changed(_) => "Use `ibscope run`, or a newer ibscope.",
        }
    }
}

/// Adds to each QP what the kernel knows of its CQs. What the shim has recorded stays.
pub fn add_cqs(root: &Root, queue_pairs: &mut [QueuePair]) -> Result<(), Obstacle> {
    let proc = root.dir("proc");
    let memory = Memory::open(&proc.path().join("kcore")).map_err(|error| {
        if rustix::process::geteuid().is_root() {
            Obstacle::NoMemory(error)
        } else {
            Obstacle::NotRoot
        }
    })?;
    let walk = Walk { memory, layout: Layout::read(root)? };
    let built_in = !root.dir("sys/module/ib_core").has("initstate");
    let tables = memory::device_tables(&proc.path().join("kallsyms"), built_in).unwrap_or_default();
    let devices: HashMap<Vec<u8>, u64> = tables
        .into_iter()
        .flat_map(|table| walk.entries(table))
        .filter_map(|device| Some((walk.name(device)?, device)))
        .collect();

    let mut outcome = Ok(());
    for of_device in queue_pairs.chunk_by_mut(|a, b| a.device == b.device) {
        let name = of_device[0].device.as_bytes();
        let added = devices.get(name).map(|device| walk.add_cqs(*device, of_device));
        outcome = outcome.and(added.ok_or(Obstacle::NoSymbol));
    }
    outcome?;
    let lacks_types = |module: &&str| {
        root.dir("sys/module").has(module)
            && walk.layout.drivers.iter().all(|d| d.module != *module)
    };
    ["mlx4_ib", "mlx5_ib"]
        .into_iter()
        .find(lacks_types)
        .map_or(Ok(()), |m| Err(Obstacle::NoTypes(m)))
}

struct Walk {
    memory: Memory,
    layout: Layout,
}

/// Each port has its own QP 0 and QP 1; other numbers are the device's.
fn identity(qpn: u64, port: u64) -> (u64, u64) {
    (qpn, if qpn < 2 { port } else { 0 })
}

impl Walk {
    fn name(&self, device: u64) -> Option<Vec<u8>> {
        let copied = self.memory.copy(device, &[self.layout.device_name])?;
        let name = copied.bytes(self.layout.device_name)?.split(|byte| *byte == 0).next()?;
        Some(name.to_vec())
    }

    fn add_cqs(&self, device: u64, listed: &mut [QueuePair]) {
        let Self { memory, layout } = self;
        let id = memory.number(device, layout.device_driver);
        let driver = layout.drivers.iter().find(|driver| Some(driver.id) == id);
        let tables = memory.number(device, layout.device_tables);
        let entries = tables.iter().flat_map(|at| self.entries(at.wrapping_add(layout.qp_table)));
        let cqs_of: HashMap<_, _> = entries.filter_map(|entry| self.queue_pair(entry)).collect();

        let mut cqs = HashMap::new();
        for qp in listed {
            let port = qp.port.map_or(0, |port| port.0.into());
            let Some(addresses) = cqs_of.get(&identity(qp.qpn.into(), port)) else { continue };
            for (cq, address) in [&mut qp.send_cq, &mut qp.recv_cq].into_iter().zip(addresses) {
                let found =
                    cqs.entry(*address).or_insert_with(|| self.cq(*address, device, driver));
                cq.fill(found.clone().unwrap_or_default());
            }
        }
    }

    /// The QP's identity, and the addresses of its CQs.
    fn queue_pair(&self, entry: u64) -> Option<((u64, u64), [u64; 2])> {
        let Layout { qp_entry, qp_number, qp_port, qp_cqs: [send, recv], .. } = self.layout;
        let address = entry.checked_sub(qp_entry.offset)?;
        let qp = self.memory.copy(address, &[qp_number, qp_port, send, recv])?;
        let identity = identity(qp.number(qp_number)?, qp.number(qp_port)?);
        Some((identity, [qp.number(send)?, qp.number(recv)?]))
    }

    fn cq(&self, address: u64, device: u64, driver: Option<&Driver>) -> Option<Cq> {
        let Layout { cq_device, cq_number, .. } = self.layout;
        let core = self.memory.copy(address, &[cq_device, cq_number])?;
        (core.number(cq_device)? == device).then_some(())?;
        let of_driver = |driver: &Driver| {
            let address = address.checked_sub(driver.core.offset)?;
            let cq = self.memory.copy(address, &[driver.irq, driver.arm_sequence])?;
            let sequence = cq.number(driver.arm_sequence)? as u32;
            Some((cq.number(driver.irq)? as u32, sequence.wrapping_sub(driver.first_arm_sequence)))
        };
        let (irq, events) = driver.and_then(of_driver).unzip();
        let cqn = Some(core.number(cq_number)? as u32);
        Some(Cq { cqn, irq, events, source: Some(CqSource::Kernel), ..Cq::default() })
    }

    /// The pointers in the xarray at `address`.
    fn entries(&self, address: u64) -> Vec<u64> {
        let Layout { xarray_head, node_slots, .. } = self.layout;
        let mut waiting = Vec::from_iter(self.memory.number(address, xarray_head));
        let (mut found, mut seen) = (Vec::new(), std::collections::HashSet::new());
        while let Some(entry) = waiting.pop() {
            // The low bits tell a pointer from a node, and small values are the xarray's own marks.
            match entry & 3 {
                _ if entry <= 4096 => {}
                0 => found.push(entry),
                2 if seen.len() < MAX_NODES && seen.insert(entry) => {
                    let node = self.memory.copy(entry - 2, &[node_slots]);
                    let slots = node.as_ref().and_then(|node| node.bytes(node_slots));
                    waiting.extend(slots.unwrap_or_default().chunks(8).filter_map(memory::number));
                }
                _ => {}
            }
        }
        found
    }
}
