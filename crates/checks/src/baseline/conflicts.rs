//! Where a plan contradicts itself.

use indexmap::IndexMap;
use itertools::Itertools;
use model::fabric::{CablingPlan, PlannedCable, PlannedEnd, PlannedPort};
use model::finding::Part;
use model::text::listed;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::CONFLICT;
use crate::{Case, Severity};

/// The cables that can be judged, each once; and a case for each port that has several.
pub fn split(plan: &CablingPlan) -> (Vec<&PlannedCable>, Vec<Case>) {
    // A saved fabric has no lines, and no conflicts.
    if plan.cables.iter().all(|cable| cable.line.is_none()) {
        return (plan.cables.iter().collect(), Vec::new());
    }
    let mut uses = IndexMap::<&PlannedEnd, Vec<(&PlannedEnd, usize)>, FxBuildHasher>::default();
    for (place, PlannedCable { ends: [one, other], .. }) in plan.cables.iter().enumerate() {
        for (end, far) in [(one, other), (other, one)] {
            if end.port != PlannedPort::Unnamed {
                uses.entry(end).or_default().push((far, place));
            }
        }
    }
    let (mut dropped, mut told, mut cases) =
        (FxHashSet::default(), FxHashSet::default(), Vec::new());
    for (end, uses) in uses.iter().filter(|(_, uses)| uses.len() > 1) {
        let places = uses.iter().map(|(_, place)| *place).dedup().collect_vec();
        let mut rates = places.iter().filter_map(|place| plan.cables[*place].rate);
        if uses.iter().map(|(far, _)| far).all_equal() && rates.all_equal() {
            dropped.extend(places.into_iter().skip(1));
            continue;
        }
        dropped.extend(places.iter().copied());
        if !told.insert(places) {
            continue;
        }
        let lines = uses.iter().map(|(far, place)| {
            let PlannedCable { rate, line, .. } = &plan.cables[*place];
            let rate = rate.map(|rate| format!(" at {rate}")).unwrap_or_default();
            format!("line {} to {}{rate}", line.unwrap_or_default(), plan.name_of(far))
        });
        let name = plan.name_of(end);
        let evidence = format!("{name}: {}", listed(lines, 6));
        let summary = "The plan has more than one cable, or more than one rate, for a port.";
        let case = CONFLICT.case(Severity::Warning, Part::Planned(vec![name]), summary);
        cases.push(case.evidence([evidence]).always_folded());
    }
    let kept = plan.cables.iter().enumerate().filter(|(place, _)| !dropped.contains(place));
    (kept.map(|(_, cable)| cable).collect(), cases)
}
