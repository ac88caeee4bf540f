//! The CPUs of an IRQ, from `proc/irq`.

use model::CpuSet;

use crate::{Root, SysDir};

pub fn allowed(root: &Root, irq: u32) -> Option<CpuSet> {
    cpus_in(&irq_dir(root, irq), "smp_affinity")
}

pub fn effective(root: &Root, irq: u32) -> Option<CpuSet> {
    cpus_in(&irq_dir(root, irq), "effective_affinity")
}

pub fn irq_dir(root: &Root, irq: u32) -> SysDir {
    root.dir("proc/irq").dir(irq.to_string())
}

/// Archives keep the mask, the list, or both.
fn cpus_in(dir: &SysDir, file: &str) -> Option<CpuSet> {
    let mask = dir.string(file).and_then(|mask| CpuSet::from_mask(&mask).ok());
    mask.or_else(|| dir.parse(&format!("{file}_list"))).filter(|cpus| !cpus.is_empty())
}
