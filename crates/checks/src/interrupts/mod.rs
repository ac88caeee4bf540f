//! Rules about an adapter's interrupts and the queue pairs behind them, and where IRQs should go.

mod crowding;
mod irqbalance;
mod load;
mod placement;
mod plan;

use model::finding::Device;
use model::irq::{Adapter, Irq};
use model::text::listed;
use model::{Gap, Host};

pub use irqbalance::would_undo;
pub use plan::{Plan, plan};

use crate::{Case, Judgement, Rule, Severity};

pub fn rules() -> impl Iterator<Item = &'static Rule> {
    [placement::RULES, irqbalance::RULES, crowding::RULES].into_iter().flatten()
}

pub fn judge(host: &Host) -> Judgement<Case> {
    let crowded = judge_queue_pairs(host);
    let mut judgement = judge_irqs(host);
    // A crowded vector is the cause of its busy CPU, and one cause gives one finding.
    judgement.findings.retain(|case| {
        let is_explained = || crowded.iter().any(|cause| cause.subject == case.subject);
        !(placement::is_one_busy_vector(case) && is_explained())
    });
    judgement.findings.extend(crowded);
    judgement
}

pub fn judge_irqs(host: &Host) -> Judgement<Case> {
    let Some(interrupts) = &host.interrupts else {
        let has_adapter = host.devices.values().any(|device| device.software != Some(true));
        let how = "Add the host's /proc/interrupts, or a snapshot.";
        let gap = has_adapter.then(|| Gap::new("Interrupts", "the input does not hold them", how));
        return Judgement { findings: Vec::new(), not_checked: Vec::from_iter(gap) };
    };
    let placed = interrupts
        .adapters
        .iter()
        .flat_map(|adapter| placement::judge(&load::Loads::of(host, adapter), &interrupts.cpus));
    let all_irqs = interrupts.adapters.iter().flat_map(Adapter::completion_irqs);
    let unplaced = interrupts.adapters.iter().any(|adapter| adapter.local_cpus.is_none());
    let gap = Gap::new(
        "Whether IRQs are on their adapter's NUMA node",
        "the node is not known",
        "A snapshot taken on the host has it, if the firmware tells the kernel.",
    );
    Judgement {
        findings: placed.chain(irqbalance::judge(interrupts, all_irqs)).collect(),
        not_checked: Vec::from_iter(unplaced.then_some(gap)),
    }
}

pub fn judge_queue_pairs(host: &Host) -> Vec<Case> {
    let Some((interrupts, queue_pairs)) = host.interrupts.as_ref().zip(host.queue_pairs.as_ref())
    else {
        return Vec::new();
    };
    let loads = interrupts.adapters.iter().map(|adapter| load::Loads::of(host, adapter));
    loads.filter_map(|loads| crowding::judge(&loads, queue_pairs)).collect()
}

/// An adapter goes by one name here, which is also what `--device` takes.
fn subject(adapter: &Adapter) -> Device {
    let name = adapter.device.as_ref().or(adapter.netdevs.first());
    let name = name.cloned().or_else(|| adapter.pci.map(|pci| pci.to_string().into()));
    Device { names: Vec::from_iter(name), pci: None, model: adapter.driver.clone() }
}

fn warning_if(it_matters: bool) -> Severity {
    if it_matters { Severity::Warning } else { Severity::Note }
}

/// `IRQ 155 (ens1-0)`, or `IRQs 155, 156 and 14 more`.
fn named<'a>(irqs: impl IntoIterator<Item = &'a Irq>) -> String {
    match Vec::from_iter(irqs)[..] {
        [irq] => format!("IRQ {} ({})", irq.number, irq.name),
        ref several => format!("IRQs {}", listed(several.iter().map(|irq| irq.number), 4)),
    }
}
