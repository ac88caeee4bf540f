//! Chooses one CPU for each IRQ.

use std::collections::BTreeMap;

use itertools::Itertools;
use model::irq::{Adapter, Cpus, Irq};
use model::text::shell_word;
use model::{CpuSet, Gap};

pub struct Plan<'a> {
    pub adapters: Vec<Planned<'a>>,
}

pub struct Planned<'a> {
    pub adapter: &'a Adapter,
    /// Each IRQ with its CPU.
    pub irqs: Vec<(&'a Irq, u32)>,
    /// Why they could not be kept to the adapter's NUMA node, or why there are none.
    pub gap: Option<Gap>,
}

impl<'a> Plan<'a> {
    /// Adds an adapter whose driver is unknown, and says why none of its IRQs moves.
    pub fn leave_alone(&mut self, adapter: &'a Adapter) {
        let name = adapter.name();
        let gap = Gap::new(
            format!("The IRQs of {name}"),
            "its driver is not known, so its RDMA IRQs cannot be told from its Ethernet ones",
            format!("To move them all, add --device={}.", shell_word(&name)),
        );
        self.adapters.push(Planned { adapter, irqs: Vec::new(), gap: Some(gap) });
    }

    pub fn irqs(&self) -> impl Iterator<Item = (&'a Adapter, &'a Irq, u32)> {
        self.adapters
            .iter()
            .flat_map(|own| own.irqs.iter().map(|(irq, cpu)| (own.adapter, *irq, *cpu)))
    }
}

/// Places the IRQs on `chosen`, or else on each adapter's own NUMA node and off isolated CPUs.
///
/// Adapters take turns, vector by vector, since low vectors are the most used. Each takes a CPU
/// that it has used least, of those one that all have used least, and cores before their siblings.
pub fn plan<'a>(adapters: &[&'a Adapter], cpus: &Cpus, chosen: Option<&CpuSet>) -> Plan<'a> {
    let (pools, mut gaps): (Vec<_>, Vec<_>) = adapters
        .iter()
        .map(|adapter| chosen.map_or_else(|| pool(adapter, cpus), |chosen| (chosen.clone(), None)))
        .unzip();

    let turns = adapters.iter().enumerate().flat_map(|(adapter, own)| {
        own.irqs.iter().enumerate().map(move |(place, irq)| (irq.control, place, adapter))
    });
    let mut unused = vec![Vec::<u32>::new(); adapters.len()];
    let mut uses = vec![0_u32; CpuSet::CAPACITY as usize];
    let mut places = BTreeMap::new();
    for (_, place, adapter) in turns.sorted() {
        let unused = &mut unused[adapter];
        if unused.is_empty() {
            unused.extend(pools[adapter].iter().sorted_by_key(|cpu| cpus.siblings.contains(*cpu)));
        }
        if let Some(best) = unused.iter().position_min_by_key(|cpu| uses[**cpu as usize]) {
            let cpu = unused.remove(best);
            uses[cpu as usize] += 1;
            places.insert((adapter, place), cpu);
        }
    }

    let placed = adapters.iter().enumerate().map(|(adapter, own)| {
        let irqs = own.irqs.iter().enumerate();
        let irqs = irqs.filter_map(|(at, irq)| Some((irq, *places.get(&(adapter, at))?))).collect();
        Planned { adapter: own, irqs, gap: gaps[adapter].take() }
    });
    Plan { adapters: placed.collect() }
}

fn pool(adapter: &Adapter, cpus: &Cpus) -> (CpuSet, Option<Gap>) {
    let why = match adapter.local_cpus.as_ref().map(|local| local.intersection(&cpus.usable())) {
        Some(local) if !local.is_empty() => return (local, None),
        Some(_) => "all of its CPUs are isolated or offline, so the plan uses other nodes",
        None => "it is not known, so the plan uses every CPU",
    };
    let what = format!("The NUMA node of {}", adapter.name());
    (cpus.usable(), Some(Gap::new(what, why, "Choose the CPUs with --cpus.")))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two nodes of four cores, whose siblings are their neighbours. Core 0 is isolated.
    fn cpus() -> Cpus {
        Cpus {
            online: (0..16).collect(),
            isolated: (0..2).collect(),
            siblings: (1..16).step_by(2).collect(),
        }
    }

    fn adapter(irqs: usize, local: &str) -> Adapter {
        let local_cpus = Some(local).filter(|list| !list.is_empty()).map(|l| l.parse().unwrap());
        Adapter { irqs: vec![Irq::default(); irqs], local_cpus, ..Adapter::default() }
    }

    fn planned(adapters: &[Adapter], chosen: Option<&str>) -> (Vec<Vec<u32>>, usize) {
        let chosen = chosen.map(|list| list.parse().unwrap());
        let plan = plan(&adapters.iter().collect_vec(), &cpus(), chosen.as_ref());
        let each = plan.adapters.iter().map(|own| own.irqs.iter().map(|(_, cpu)| *cpu).collect());
        (each.collect(), plan.adapters.iter().flat_map(|own| &own.gap).count())
    }

    #[test]
    fn cores_come_before_siblings_and_isolated_cpus_are_left_alone() {
        assert_eq!(planned(&[adapter(8, "0-7")], None), (vec![vec![2, 4, 6, 3, 5, 7, 2, 4]], 0));
    }

    #[test]
    fn adapters_on_one_node_keep_apart() {
        let (cpus, _) = planned(&[adapter(3, "8-15"), adapter(3, "8-15"), adapter(1, "0-7")], None);
        assert_eq!(cpus, [vec![8, 12, 9], vec![10, 14, 11], vec![2]]);
    }

    #[test]
    fn each_adapter_uses_every_cpu_before_any_twice() {
        let (cpus, _) = planned(&[adapter(8, "8-15"), adapter(8, "8-15")], None);
        assert!(cpus.iter().all(|own| own.iter().all_unique()), "{cpus:?}");
        assert!(cpus[0].iter().zip(&cpus[1]).all(|(one, other)| one != other), "{cpus:?}");
    }

    #[test]
    fn chosen_cpus_are_used_even_if_isolated_or_remote() {
        assert_eq!(planned(&[adapter(3, "8-15")], Some("0-1")), (vec![vec![0, 1, 0]], 0));
    }

    #[test]
    fn leaving_the_node_is_said() {
        assert_eq!(planned(&[adapter(2, "0-1")], None), (vec![vec![2, 4]], 1));
        assert_eq!(planned(&[adapter(2, "")], None), (vec![vec![2, 4]], 1));
    }
}
