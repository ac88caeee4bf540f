//! The adapters' IRQs, from `proc/interrupts`, `proc/irq` and the PCI functions that own them.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use import::Paste;
use import::interrupts::{Functions, Listing, Row, msi_index};
use model::irq::{Adapter, Cpus, Irq};
use model::{CpuSet, Gap, Host, PciAddress, Text};

use super::{irqbalance, masks};
use crate::{Root, SysDir};

/// Adds the interrupts of the RDMA adapters, and of the functions in `also`.
pub fn read_interrupts(root: &Root, host: &mut Host, also: &[PciAddress]) {
    let devices: BTreeMap<PciAddress, &Text> =
        host.devices.iter().rev().filter_map(|(name, device)| Some((device.pci?, name))).collect();
    let driver = |pci: &PciAddress| (*pci, function_dir(root, *pci).link_name("driver"));
    let functions: Functions = devices.keys().chain(also).map(driver).collect();

    let read = listing(root).map(|listing| {
        let mut listing = listing?;
        claim_rows(root, &functions, &mut listing.rows);
        listing.into_interrupts(Some(&functions))
    });
    let mut interrupts = match read {
        None => return,
        Some(Ok(interrupts)) => interrupts,
        Some(Err(error)) => {
            let how = "Copy /proc/interrupts again.";
            return host.gaps.push(Gap::new("Interrupts", error.to_string(), how));
        }
    };

    for adapter in &mut interrupts.adapters {
        let device = adapter.pci.and_then(|pci| devices.get(&pci).copied());
        adapter.device = device.cloned().or(adapter.device.take());
        place(root, host, adapter);
        adapter.irqs.iter_mut().for_each(|irq| read_cpus(root, irq));
    }
    if !interrupts.adapters.is_empty() {
        read_topology(&root.dir("sys/devices/system/cpu"), &mut interrupts.cpus);
        interrupts.irqbalance = irqbalance::read(root, &interrupts.adapters);
    }
    host.interrupts = Some(interrupts);
}

/// Reads the counts and CPUs again, `elapsed` after the last time, and records how the counts rose.
pub fn read_again(root: &Root, host: &mut Host, elapsed: Duration) {
    let Some(interrupts) = &mut host.interrupts else { return };
    let rows = listing(root).and_then(Result::ok).map(|listing| listing.rows).unwrap_or_default();
    let later: HashMap<_, _> = rows.iter().map(|row| (row.irq.number, &row.irq)).collect();
    for irq in interrupts.adapters.iter_mut().flat_map(|adapter| &mut adapter.irqs) {
        let later = later.get(&irq.number).filter(|later| later.name == irq.name);
        let rise = later.and_then(|later| rise(irq.count, later.count));
        irq.per_second = rise.map(|rise| (rise as f64 / elapsed.as_secs_f64()).round() as u64);
        irq.count = later.map_or(irq.count, |later| later.count);
        read_cpus(root, irq);
    }
}

fn read_cpus(root: &Root, irq: &mut Irq) {
    irq.allowed = masks::allowed(root, irq.number);
    irq.effective = masks::effective(root, irq.number);
}

/// Each CPU's count has 32 bits. A fall that no wrap explains is a reset or a CPU taken offline.
fn rise(before: u64, after: u64) -> Option<u64> {
    let wrapped = after.saturating_add(1 << 32).checked_sub(before).filter(|rise| *rise < 1 << 30);
    after.checked_sub(before).or(wrapped)
}

/// The PCI function with this address, or behind this network interface.
pub fn function_called(root: &Root, name: &str) -> Option<PciAddress> {
    name.parse().ok().or_else(|| {
        // A virtio device lies one level below its function.
        let device = root.dir("sys/class/net").dir(name).dir("device").real_path()?;
        device.iter().rev().find_map(|part| part.to_str()?.parse().ok())
    })
}

pub(super) fn function_dir(root: &Root, pci: PciAddress) -> SysDir {
    root.dir("sys/bus/pci/devices").dir(pci.to_string())
}

pub(super) fn listing(root: &Root) -> Option<Result<Listing, import::Error>> {
    Some(Listing::of(&Paste::new(&root.dir("proc").bytes("interrupts")?)))
}

/// Names are hints; `msi_irqs` says whose an IRQ is.
fn claim_rows(root: &Root, functions: &Functions, rows: &mut [Row]) {
    let irqs_of = |pci: &PciAddress| {
        let (pci, listed) = (*pci, function_dir(root, *pci).dir("msi_irqs").children());
        listed.into_iter().filter_map(move |(number, _)| Some((number.parse::<u32>().ok()?, pci)))
    };
    let owners: HashMap<_, _> = functions.keys().flat_map(irqs_of).collect();
    for row in rows {
        let Some(owner) = owners.get(&row.irq.number) else { continue };
        let dir = root.dir("sys/kernel/irq").dir(row.irq.number.to_string());
        let index = || {
            let chip = dir.string("chip_name").unwrap_or_else(|| "PCI-MSI".into());
            msi_index(&chip, dir.parse("hwirq")?)
        };
        row.pci = Some(*owner);
        row.msi_index = index().or(row.msi_index);
    }
}

fn place(root: &Root, host: &Host, adapter: &mut Adapter) {
    let Some(pci) = adapter.pci else { return };
    let interfaces = function_dir(root, pci).dir("net").children();
    if !interfaces.is_empty() {
        adapter.netdevs = interfaces.into_iter().map(|(name, _)| name.into()).collect();
    }
    let Some(function) = host.pci_device(pci) else { return };
    let of_node = || host.system.numa_nodes.as_ref()?.get(&function.numa_node?).cloned();
    adapter.numa_node = function.numa_node;
    // With no node the kernel calls every CPU local, which on a NUMA machine says nothing.
    let nodes = host.system.numa_nodes.as_ref().map_or(1, BTreeMap::len);
    let local = function.local_cpus.clone().filter(|_| function.numa_node.is_some() || nodes == 1);
    adapter.local_cpus = local.or_else(of_node).filter(|cpus| !cpus.is_empty());
}

fn read_topology(dir: &SysDir, cpus: &mut Cpus) {
    let kept_free = ["isolated", "nohz_full"].map(|file| dir.parse::<CpuSet>(file));
    cpus.isolated = kept_free.iter().flatten().flat_map(CpuSet::iter).collect();
    let is_sibling = |cpu: &u32| {
        let threads = dir.parse::<CpuSet>(&format!("cpu{cpu}/topology/thread_siblings_list"));
        threads.is_some_and(|threads| threads.iter().any(|thread| thread < *cpu))
    };
    cpus.siblings = cpus.online.iter().filter(is_sibling).collect();
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_count_may_wrap_and_a_reset_gives_no_rate() {
        assert_eq!(super::rise(100, 130), Some(30));
        assert_eq!(super::rise((1 << 32) + 40, 60), Some(20));
        assert_eq!(super::rise(5_000_000, 60), None);
    }
}
