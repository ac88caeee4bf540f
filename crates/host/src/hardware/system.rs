//! The machine around the adapters: its make, its kernel and the settings that bear on RDMA.

use std::collections::BTreeMap;

use itertools::Itertools;
use model::host::{Iommu, Memlock, System};
use model::pci::PciDevice;
use model::{CpuSet, Text};

use crate::{Root, SysDir};

pub fn read(root: &Root, pci: &[PciDevice]) -> System {
    let (proc, dmi) = (root.dir("proc"), root.dir("sys/class/dmi/id"));
    let joined = |files: [&str; 2]| {
        let text = files.iter().filter_map(|file| dmi.string(file)).join(" ");
        (!text.is_empty()).then(|| text.into())
    };
    let cpuinfo = proc.string("cpuinfo").unwrap_or_default();
    let status = proc.string("self/status").unwrap_or_default();
    let cpus = root.dir("sys/devices/system/cpu");
    System {
        kernel: proc.text("sys/kernel/osrelease"),
        product: joined(["sys_vendor", "product_name"]),
        board: joined(["board_vendor", "board_name"]),
        bios: joined(["bios_version", "bios_date"]),
        cpu: field(&cpuinfo, "model name").map(Text::from),
        virtual_machine: field(&cpuinfo, "flags")
            .map(|flags| flags.split(' ').contains("hypervisor")),
        uptime_seconds: proc.string("uptime").and_then(|text| text.split('.').next()?.parse().ok()),
        numa_nodes: numa_nodes(&root.dir("sys/devices/system/node")),
        governors: governors(&cpus),
        frequency_driver: cpus.text("cpu0/cpufreq/scaling_driver"),
        iommu: iommu(root, pci),
        memlock: proc.string("self/limits").as_deref().and_then(memlock),
        read_as_root: field(&status, "Uid")
            .and_then(|ids| Some(ids.split_whitespace().nth(1)? == "0")),
    }
}

/// The value of the first `name: value` line with this name.
fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    fields.find(|(found, _)| found.trim() == name).map(|(_, value)| value.trim())
}

/// The entries called `prefix` and a number.
fn numbered(dir: &SysDir, prefix: &str) -> impl Iterator<Item = (u32, SysDir)> {
    let entries = dir.children().into_iter();
    entries.filter_map(move |(name, dir)| Some((name.strip_prefix(prefix)?.parse().ok()?, dir)))
}

fn numa_nodes(dir: &SysDir) -> Option<BTreeMap<u32, CpuSet>> {
    let cpus = |node: &SysDir| {
        node.parse("cpulist").or_else(|| CpuSet::from_mask(&node.string("cpumap")?).ok())
    };
    let nodes = numbered(dir, "node").filter_map(|(number, node)| Some((number, cpus(&node)?)));
    Some(nodes.collect::<BTreeMap<_, _>>()).filter(|nodes| !nodes.is_empty())
}

fn governors(dir: &SysDir) -> Option<BTreeMap<Text, CpuSet>> {
    let cpus = numbered(dir, "cpu").filter(|(number, _)| *number < CpuSet::CAPACITY);
    let each =
        cpus.filter_map(|(number, cpu)| Some((cpu.text("cpufreq/scaling_governor")?, number)));
    let sets =
        each.into_group_map().into_iter().map(|(name, cpus)| (name, CpuSet::from_iter(cpus)));
    Some(sets.collect::<BTreeMap<_, _>>()).filter(|sets| !sets.is_empty())
}

/// The kernel's domain types are the truth. Before they were in sysfs, the command line must do.
fn iommu(root: &Root, pci: &[PciDevice]) -> Option<Iommu> {
    let domains = || pci.iter().filter_map(|device| device.iommu_domain.as_deref());
    if domains().any(|domain| domain.starts_with("DMA")) {
        return Some(Iommu::Translating);
    } else if domains().contains("identity") {
        return Some(Iommu::Passthrough);
    }
    let command_line = root.dir("proc").string("cmdline").unwrap_or_default();
    let given = |options: &[&str]| command_line.split(' ').any(|word| options.contains(&word));
    let groups = root.dir("sys/kernel/iommu_groups");
    if groups.is_dir() && groups.children().is_empty() {
        Some(Iommu::Off)
    } else if given(&["iommu=pt", "iommu.passthrough=1"]) {
        Some(Iommu::Passthrough)
    } else if given(&["iommu=off", "intel_iommu=off", "amd_iommu=off"]) {
        Some(Iommu::Off)
    } else {
        (groups.is_dir() || given(&["intel_iommu=on"])).then_some(Iommu::Translating)
    }
}

fn memlock(limits: &str) -> Option<Memlock> {
    let row = limits.lines().find_map(|row| row.strip_prefix("Max locked memory"))?;
    match row.split_whitespace().next()? {
        "unlimited" => Some(Memlock::Unlimited),
        bytes => bytes.parse().ok().map(Memlock::Bytes),
    }
}
