//! Which CPUs serve an adapter's interrupts.

use itertools::Itertools;
use model::CpuSet;
use model::irq::{Cpus, Irq};
use model::text::{count, shell_word};

use super::load::Loads;
use super::{named, subject, warning_if};
use crate::{Case, Rule, Severity};

rules! {
    REMOTE_NUMA = "irq.remote-numa" {
        meaning: "An adapter's IRQs are served by CPUs on another NUMA node, while CPUs on its own \
                  node have none. It is a warning when those IRQs carry most of a real load.",
        fix: "Give each IRQ a CPU on the adapter's node: `ibscope irq plan`, then `irq apply`.",
    }
    ONE_CPU = "irq.one-cpu" {
        meaning: "All of an adapter's IRQs are served by one CPU, which then limits how many \
                  completions the host can handle. It is a warning when they are in use.",
        fix: "Give each IRQ its own CPU: `ibscope irq plan`, then `irq apply`.",
    }
    IMBALANCED = "irq.imbalanced" {
        meaning: "One CPU takes far more than its share of an adapter's interrupts. It is a \
                  warning when several IRQs share that CPU, and a note when one IRQ is the cause.",
        fix: "Spread the IRQs with `ibscope irq apply`, or the CQs with `ibscope run --vectors all`.",
    }
}

const ONE_VECTOR: &str = "One IRQ takes nearly all of the adapter's interrupts. That is usual \
    for a single stream, and a limit if many connections are behind it.";

/// With fewer IRQs, sharing a CPU may be chance.
const MIN_IRQS: usize = 3;
const NEARLY_ALL: f64 = 0.9;

pub fn judge(loads: &Loads, cpus: &Cpus) -> impl Iterator<Item = Case> + use<> {
    let remote = remote(loads, cpus);
    let stacked = one_cpu(loads, cpus).or_else(|| stacked(loads, cpus));
    let imbalanced = stacked.or_else(|| one_vector(loads));
    remote.into_iter().chain(imbalanced)
}

/// An imbalance is a note only when one IRQ is its cause.
pub fn is_one_busy_vector(case: &Case) -> bool {
    case.breaks(&IMBALANCED) && case.severity == Severity::Note
}

/// Drivers give every CPU of a host an IRQ, so remote ones are wrong only beside a free local CPU.
fn remote(loads: &Loads, cpus: &Cpus) -> Option<Case> {
    let adapter = loads.adapter;
    let with =
        |local| adapter.completion_irqs().filter(move |i| adapter.is_local(i) == Some(local));
    let local_cores =
        adapter.local_cpus.as_ref()?.intersection(&cpus.usable()).without(&cpus.siblings);
    let remote = with(false).collect_vec();
    let load = loads.sum(remote.iter().copied());
    let matters = loads.is_in_use(load) && loads.share(load) > 0.5;
    let all_remote = !remote.is_empty() && with(true).next().is_none();
    if with(true).count() >= local_cores.len() || !(matters || all_remote) {
        return None;
    }

    let serving: CpuSet = remote
        .iter()
        .filter_map(|irq| irq.cpus())
        .flat_map(|cpus| cpus.iter().collect_vec())
        .collect();
    let node = adapter.numa_node.map(|node| format!("node {node}, with ")).unwrap_or_default();
    let summary = "Interrupts are served on another NUMA node than the adapter's, so every \
                   completion crosses between processors.";
    Some(movable(&REMOTE_NUMA, loads, warning_if(matters), summary).evidence([
        format!("{} on CPU {serving}: {}", named(remote), loads.describe(load)),
        format!("{} is on {node}CPUs {}", adapter.name(), adapter.local_cpus.as_ref()?),
    ]))
}

fn one_cpu(loads: &Loads, cpus: &Cpus) -> Option<Case> {
    let irqs = loads.adapter.completion_irqs();
    // An IRQ that has never fired has no place in a paste, and no load.
    let placed = irqs.filter(|irq| irq.count > 0 || irq.cpu().is_some()).collect_vec();
    let cpu = placed.iter().map(|irq| irq.cpu()).all_equal_value().ok()??;
    if placed.len() < MIN_IRQS || cpus.usable().len() < 2 {
        return None;
    }
    let summary = "One CPU serves all of the adapter's interrupts, and limits how many completions \
                   the host can handle.";
    let seen = format!(
        "{} of {} on CPU {cpu}: {}",
        count(placed.len(), "IRQ"),
        loads.adapter.name(),
        loads.describe(loads.total())
    );
    Some(
        movable(&ONE_CPU, loads, warning_if(loads.is_in_use(loads.total())), summary)
            .evidence([seen]),
    )
}

/// A CPU with a third of the load or more, and twice what spreading the IRQs would leave it.
fn stacked(loads: &Loads, cpus: &Cpus) -> Option<Case> {
    let irqs = loads.adapter.completion_irqs();
    let by_cpu = irqs.clone().filter_map(|irq| Some((irq.cpu()?, irq))).into_group_map();
    let load_of = |irqs: &[&Irq]| loads.sum(irqs.iter().copied());
    let (cpu, sharing) = by_cpu.into_iter().max_by_key(|(cpu, irqs)| (load_of(irqs), *cpu))?;
    let load = load_of(&sharing);

    let local = loads.adapter.local_cpus.as_ref().map(|local| local.intersection(&cpus.usable()));
    let room = local.filter(|local| !local.is_empty()).unwrap_or_else(|| cpus.usable()).len();
    let spread = irqs.map(|irq| loads.sum([irq])).max()?.max(loads.total() / room.max(1) as u64);
    if !loads.is_in_use(load) || loads.share(load) < 1.0 / 3.0 || load / 2 < spread {
        return None;
    }
    let summary = "Several busy IRQs share one CPU while other CPUs have little to do.";
    let seen = format!("{} on CPU {cpu}: {}", named(sharing), loads.describe(load));
    Some(movable(&IMBALANCED, loads, Severity::Warning, summary).evidence([seen]))
}

fn one_vector(loads: &Loads) -> Option<Case> {
    let irqs = loads.adapter.completion_irqs();
    let busiest = irqs.clone().max_by_key(|irq| loads.sum([*irq]))?;
    let load = loads.sum([busiest]);
    if irqs.count() < MIN_IRQS || !loads.is_in_use(load) || loads.share(load) < NEARLY_ALL {
        return None;
    }
    let case = IMBALANCED.case(Severity::Note, subject(loads.adapter), ONE_VECTOR);
    Some(case.evidence([format!("{}: {}", named([busiest]), loads.describe(load))]).fix(format!(
        "See which queue pairs are behind it; `ibscope run --vectors all` spreads a program's.\n\
         $ sudo ibscope qp --irq {}",
        busiest.number
    )))
}

/// A case that moving the IRQs fixes.
fn movable(rule: &'static Rule, loads: &Loads, severity: Severity, summary: &'static str) -> Case {
    let name = loads.adapter.name();
    let device = shell_word(&name);
    let caution = if loads.adapter.has_unknown_driver() {
        " The driver is not known, so this moves its Ethernet IRQs too."
    } else {
        ""
    };
    rule.case(severity, subject(loads.adapter), summary).fix(format!(
        "Give each IRQ a CPU of its own on the adapter's node; `irq undo` takes that back.{caution}\n\
         $ ibscope irq plan --device {device}\n\
         $ sudo ibscope irq apply --device {device}"
    ))
}
