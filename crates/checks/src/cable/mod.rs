//! Rules about one end of a cable. A host's end and a switch's are judged alike.

mod bit_errors;
mod fault;
mod light;
pub(crate) mod listing;
mod module;
mod naming;
pub(crate) mod speed;

pub use bit_errors::{CLIMBING, rate_in_words};
pub(crate) use fault::{Fault, Side, Strength};
pub(crate) use naming::{cable_in_brief, cable_in_full};

use crate::{Case, Rule, Severity};

pub fn rules() -> impl Iterator<Item = &'static Rule> {
    [light::RULES, module::RULES, bit_errors::RULES, speed::RULES].into_iter().flatten()
}

/// Causes come before what they can cause.
pub(crate) fn faults(side: Side) -> impl Iterator<Item = Fault> {
    let of_module = [light::fault(side), module::hot(side), module::out_of_limits(side)];
    let is_uncertain = side.module().is_some_and(|module| module.is_uncertain == Some(true));
    let of_module = of_module.into_iter().flatten().map(move |it| it.doubted_if(is_uncertain));
    of_module.chain(bit_errors::faults(side))
}

/// Ties together the cases of one link. `found` are this family's, causes first, and `symptoms`
/// are other rules' that a bad cable explains. A symptom confirms a cause that was a suspect.
pub(crate) fn settle(mut found: Vec<(Strength, Case)>, symptoms: Vec<&mut Case>) -> Vec<Case> {
    if let Some(first) = found.iter().position(|(strength, _)| *strength > Strength::Remark) {
        let (before, after) = found.split_at_mut(first + 1);
        let cause = &mut before[first].1;
        let own = after.iter_mut().map(|(_, case)| case);
        let mut effects = Vec::from_iter(own.filter(|case| bit_errors::RULES.contains(case.rule)));
        effects.extend(symptoms);
        for effect in effects {
            cause.severity = cause.severity.max(effect.severity.min(Severity::Warning));
            *effect = effect.clone().caused_by(cause);
        }
    }
    found.into_iter().map(|(_, case)| case).collect()
}
