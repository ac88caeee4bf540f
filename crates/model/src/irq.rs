//! An adapter's interrupts and the CPUs that serve them.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::text::count;
use crate::{CpuSet, PciAddress, Text};

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Interrupts {
    pub cpus: Cpus,
    pub adapters: Vec<Adapter>,
    pub irqbalance: Option<Irqbalance>,
}

impl Interrupts {
    pub fn irqs(&self) -> impl Iterator<Item = &Irq> {
        self.adapters.iter().flat_map(|adapter| &adapter.irqs)
    }

    pub fn by_number(&self) -> HashMap<u32, &Irq> {
        self.irqs().map(|irq| (irq.number, irq)).collect()
    }

    /// The adapter behind an RDMA device such as `mlx5_0`.
    pub fn of_device(&self, device: &str) -> Option<&Adapter> {
        self.adapters.iter().find(|adapter| adapter.device.as_deref() == Some(device))
    }

    /// Whether the two cannot be one machine at one time. Two pastes with other counts are taken
    /// for two hosts, since like hosts have like names.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        let ours = self.by_number();
        let mut shared = other.irqs().filter_map(|irq| Some((ours.get(&irq.number)?, irq)));
        self.cpus.online.len() != other.cpus.online.len()
            || shared.any(|(ours, theirs)| {
                let pasted = ours.allowed.is_none() && theirs.allowed.is_none();
                ours.name != theirs.name || (pasted && ours.count != theirs.count)
            })
    }

    /// Adds what another source says about the same host. One that has read `/proc/irq` prevails.
    pub fn merge(&mut self, mut other: Self) {
        let has_affinity = |source: &Self| source.irqs().any(|irq| irq.allowed.is_some());
        if has_affinity(&other) && !has_affinity(self) {
            std::mem::swap(self, &mut other);
        }
        let Self { cpus, adapters, irqbalance } = other;
        self.cpus.fill(cpus);
        self.irqbalance = self.irqbalance.take().or(irqbalance);
        let known: BTreeSet<u32> = self.irqs().map(|irq| irq.number).collect();
        for mut adapter in adapters {
            adapter.irqs.retain(|irq| !known.contains(&irq.number));
            match self.adapters.iter_mut().find(|ours| ours.is_called(&adapter.name())) {
                Some(ours) => ours.fill(adapter),
                None if adapter.irqs.is_empty() => {}
                None => self.adapters.push(adapter),
            }
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cpus {
    pub online: CpuSet,
    /// Those known to be kept for applications, by `isolcpus` or `nohz_full`.
    pub isolated: CpuSet,
    /// Those known to be a core's second or later thread.
    pub siblings: CpuSet,
}

impl Cpus {
    fn fill(&mut self, other: Self) {
        let Self { online, isolated, siblings } = other;
        let ours = [&mut self.online, &mut self.isolated, &mut self.siblings];
        for (ours, theirs) in ours.into_iter().zip([online, isolated, siblings]) {
            if ours.is_empty() {
                *ours = theirs;
            }
        }
    }

    /// Those that interrupts may be given to.
    pub fn usable(&self) -> CpuSet {
        self.online.without(&self.isolated)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Irqbalance {
    NotRunning,
    Running {
        /// The adapters' IRQs that its options tell it to leave alone.
        banned: BTreeSet<u32>,
        /// A script, which ibscope does not run, may ban others.
        policy_script: bool,
    },
}

/// One PCI function's interrupts. A paste may give no more of it than one of its names.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Adapter {
    /// The RDMA device, such as `mlx5_0`.
    pub device: Option<Text>,
    pub netdevs: Vec<Text>,
    pub pci: Option<PciAddress>,
    /// The family of drivers: `mlx4`, `mlx5`, `mthca`, `irdma`, `efa`, `bnxt_re`, `hfi1` or `qib`.
    pub driver: Option<Text>,
    pub numa_node: Option<u32>,
    pub local_cpus: Option<CpuSet>,
    pub irqs: Vec<Irq>,
}

impl Adapter {
    fn fill(&mut self, other: Self) {
        fill!(self from other: device pci driver numa_node local_cpus; but netdevs irqs);
        if self.netdevs.is_empty() {
            self.netdevs = netdevs;
        }
        self.irqs.extend(irqs);
    }

    /// What it goes by, the most familiar first.
    fn names(&self) -> impl Iterator<Item = String> {
        let names = self.device.iter().chain(&self.netdevs).map(Text::to_string);
        names.chain(self.pci.map(|pci| pci.to_string()))
    }

    pub fn name(&self) -> String {
        self.names().next().unwrap_or_else(|| self.driver.as_deref().unwrap_or("adapter").into())
    }

    /// Whether this is its RDMA device, one of its network interfaces or its PCI address.
    pub fn is_called(&self, name: &str) -> bool {
        self.name() == name
            || self.names().any(|known| known == name)
            || name.parse().is_ok_and(|address| self.pci == Some(address))
    }

    /// Whether it is an RDMA device whose driver's names for its IRQs are not known. Then `irqs`
    /// are all of its PCI function's, and those of the Ethernet queues may be among them.
    pub fn has_unknown_driver(&self) -> bool {
        self.device.is_some() && self.driver.is_none()
    }

    /// The IRQs that signal completed work, which are those that traffic makes busy.
    pub fn completion_irqs(&self) -> impl Iterator<Item = &Irq> + Clone {
        self.irqs.iter().filter(|irq| !irq.control)
    }

    /// Whether the IRQ goes to CPUs on the adapter's NUMA node; `None` if unknown or to both kinds.
    pub fn is_local(&self, irq: &Irq) -> Option<bool> {
        let local = self.local_cpus.as_ref()?;
        irq.cpus()?.iter().map(|cpu| local.contains(cpu)).all_equal_value().ok()
    }

    /// Such as `16 IRQs on 16 CPUs, all local`. It holds no number of an IRQ or CPU and no count,
    /// so hosts that are set up alike read alike. `None` if no IRQ's place is known.
    pub fn placement(&self) -> Option<String> {
        let irqs = self.completion_irqs();
        let places: Vec<CpuSet> = irqs.clone().filter_map(Irq::cpus).collect();
        let cpus: CpuSet = places.iter().flat_map(CpuSet::iter).collect();
        let with = |local| irqs.clone().filter(|irq| self.is_local(irq) == Some(local)).count();
        let total = irqs.clone().count();
        let locality = match (with(true), with(false)) {
            (local, _) if local == total => ", all local".to_owned(),
            (_, remote) if remote == total => ", all remote".to_owned(),
            (_, 0) => String::new(),
            (_, remote) => format!(", {remote} remote"),
        };
        let some = if places.len() < total { format!("{} of ", places.len()) } else { "".into() };
        let (irqs, on) = (count(total, "IRQ"), count(cpus.len(), "CPU"));
        (!cpus.is_empty()).then(|| format!("{some}{irqs} on {on}{locality}"))
    }
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Irq {
    pub number: u32,
    pub name: Text,
    /// It carries firmware commands and events, and no completions.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub control: bool,
    /// The `comp_vector` that leads a CQ to this IRQ.
    pub vector: Option<u32>,
    /// Interrupts on all CPUs since the driver asked for the IRQ.
    pub count: u64,
    /// Absent until the first interrupt.
    pub busiest: Option<Busiest>,
    /// Measured between two readings.
    pub per_second: Option<u64>,
    pub allowed: Option<CpuSet>,
    pub effective: Option<CpuSet>,
}

/// The CPU that has taken most of an IRQ's interrupts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Busiest {
    pub cpu: u32,
    pub count: u64,
}

impl Irq {
    /// The kernel finishes a move at the next interrupt, and until then names the old CPU.
    pub fn is_moving(&self) -> bool {
        self.allowed.iter().zip(&self.effective).any(|(allowed, now)| !now.is_subset(allowed))
    }

    /// Where its interrupts go from now on, as closely as is known.
    pub fn cpus(&self) -> Option<CpuSet> {
        let possible = self.effective.as_ref().filter(|_| !self.is_moving());
        let possible = possible.or(self.allowed.as_ref());
        let usual = self.busiest.filter(|busiest| busiest.count >= self.count - self.count / 10);
        match usual.filter(|usual| possible.is_none_or(|cpus| cpus.contains(usual.cpu))) {
            Some(usual) => Some(CpuSet::from_iter([usual.cpu])),
            None => possible.cloned(),
        }
    }

    /// The one CPU that serves it, if it is known to have just one.
    pub fn cpu(&self) -> Option<u32> {
        self.cpus()?.iter().exactly_one().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn irq(number: u32, allowed: &str, effective: &str) -> Irq {
        let cpus = |list: &str| list.parse().ok().filter(|cpus: &CpuSet| !cpus.is_empty());
        let (allowed, effective) = (cpus(allowed), cpus(effective));
        let busiest = Some(Busiest { cpu: 1, count: 95 });
        Irq { number, count: 100, busiest, allowed, effective, ..Irq::default() }
    }

    fn host(irqs: Vec<Irq>) -> Interrupts {
        let adapter = Adapter { device: Some("mlx5_0".into()), irqs, ..Adapter::default() };
        Interrupts { adapters: vec![adapter], ..Interrupts::default() }
    }

    #[test]
    fn affinity_says_more_than_old_counts() {
        assert_eq!(irq(0, "", "").cpu(), Some(1));
        assert_eq!(irq(0, "0-7", "").cpu(), Some(1));
        assert_eq!(irq(0, "0-7", "5").cpu(), Some(5));
        assert_eq!(irq(0, "4-7", "").cpu(), None);
        assert_eq!(Irq { count: 200, ..irq(0, "", "") }.cpus(), None);

        let moving = irq(0, "6", "1");
        assert_eq!((moving.is_moving(), moving.cpu()), (true, Some(6)));
    }

    #[test]
    fn a_placement_is_one_line() {
        let placement = |cpus: &[&str]| {
            let irqs = cpus.iter().map(|cpu| irq(0, cpu, cpu)).collect();
            Adapter { local_cpus: "0-3".parse().ok(), irqs, ..Adapter::default() }.placement()
        };
        assert_eq!(placement(&["0", "2"]).unwrap(), "2 IRQs on 2 CPUs, all local");
        assert_eq!(placement(&["4", "4"]).unwrap(), "2 IRQs on 1 CPU, all remote");
        assert_eq!(placement(&["0", "0", "5"]).unwrap(), "3 IRQs on 2 CPUs, 1 remote");
        assert_eq!(placement(&[]), None);
    }

    #[test]
    fn a_paste_adds_to_a_tree_in_either_order() {
        let (tree, paste) =
            (host(vec![irq(7, "2", "2")]), host(vec![irq(7, "", ""), irq(8, "", "")]));
        for (mut first, second) in [(tree.clone(), paste.clone()), (paste, tree)] {
            assert!(!first.conflicts_with(&second));
            first.merge(second);
            assert_eq!(first, host(vec![irq(7, "2", "2"), irq(8, "", "")]));
        }
    }

    #[test]
    fn a_merge_keeps_what_only_the_second_source_knows() {
        let mut second = host(vec![irq(7, "2", "2")]);
        second.cpus.isolated = "3".parse().unwrap();
        second.adapters[0].numa_node = Some(1);
        let mut first = host(vec![irq(7, "2", "2")]);
        first.merge(second.clone());
        assert_eq!(first, second);
    }

    #[test]
    fn two_pastes_with_other_counts_are_two_hosts() {
        let one = host(vec![irq(7, "", "")]);
        assert!(!one.conflicts_with(&one));
        assert!(one.conflicts_with(&host(vec![Irq { count: 101, ..irq(7, "", "") }])));
    }
}
