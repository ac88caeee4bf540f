//! irqbalance, which moves every IRQ that it has not been told to leave alone.

use itertools::Itertools;
use model::finding::Part;
use model::irq::{Interrupts, Irq, Irqbalance};

use super::{named, warning_if};
use crate::{Case, Finding, Severity, Wording, fold};

rules! {
    IRQBALANCE_RUNNING = "irq.irqbalance-running" {
        meaning: "irqbalance may move an adapter's IRQs at any time. That is the default on most \
                  systems and a note, until you place IRQs yourself, which it would undo.",
        fix: "If you pin IRQs, ban them in irqbalance's options, or stop irqbalance.",
    }
}

const IRQBALANCE: Part = Part::Setting("irqbalance");

pub fn judge<'a>(interrupts: &Interrupts, irqs: impl Iterator<Item = &'a Irq>) -> Option<Case> {
    let (exposed, _) = exposed(interrupts, irqs)?;
    let summary = "irqbalance may move the adapters' IRQs at any time, which matters only if you \
                   pin them.";
    let case = IRQBALANCE_RUNNING.case(Severity::Note, IRQBALANCE, summary);
    let fix =
        "Before pinning, ban them in irqbalance. This prints the options:\n$ ibscope irq plan";
    Some(case.evidence([format!("no option bans {}", named(exposed))]).fix(fix))
}

/// The finding for IRQs that are being pinned.
pub fn would_undo<'a>(
    interrupts: &Interrupts,
    irqs: impl Iterator<Item = &'a Irq>,
) -> Option<Finding> {
    let (exposed, policy_script) = exposed(interrupts, irqs)?;
    let options = exposed.iter().map(|irq| format!("--banirq={}", irq.number)).join(" ");
    let unless = if policy_script { ", unless its policy script bans them" } else { "" };
    let summary = format!("irqbalance is running and will move these IRQs again{unless}.");
    let case = IRQBALANCE_RUNNING.case(warning_if(!policy_script), IRQBALANCE, summary);
    let case = case.evidence([format!("no option bans {}", named(exposed))]).fix(format!(
        "Add these to IRQBALANCE_ARGS in /etc/default/irqbalance or /etc/sysconfig/irqbalance, and \
         restart it. IRQ numbers can change at a boot.\n\
         {options}\n\
         Or leave all IRQs where they are put:\n\
         $ sudo systemctl disable --now irqbalance"
    ));
    fold([&case], &Wording::without_fabric()).pop()
}

/// Those of the IRQs that irqbalance may move, if any, and whether a script has a say in that.
fn exposed<'a>(
    interrupts: &Interrupts,
    irqs: impl Iterator<Item = &'a Irq>,
) -> Option<(Vec<&'a Irq>, bool)> {
    let Some(Irqbalance::Running { banned, policy_script }) = &interrupts.irqbalance else {
        return None;
    };
    let exposed = irqs.filter(|irq| !banned.contains(&irq.number)).collect_vec();
    (!exposed.is_empty()).then_some((exposed, *policy_script))
}

/// For `irq plan`, which folds what [`would_undo`] says of several hosts.
impl From<Finding> for Case {
    fn from(found: Finding) -> Self {
        let case = IRQBALANCE_RUNNING.case(found.severity, IRQBALANCE, found.summary);
        case.evidence(found.evidence).fix(found.fix)
    }
}
