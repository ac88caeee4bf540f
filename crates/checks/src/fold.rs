//! The one place where cases become findings: consequences go under their causes, and subjects
//! with the same fault share a finding.

use std::cmp::Reverse;

use indexmap::IndexMap;
use model::Gbps;
use model::finding::Finding;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::case::Case;
use crate::wording::Wording;

/// Up to this many links, nodes or addresses may each have a cause of their own. More with the
/// same fault share a finding.
pub const FEW: usize = 5;

/// The findings are in the order of their first cases.
pub fn fold<'a>(cases: impl IntoIterator<Item = &'a Case>, wording: &Wording) -> Vec<Finding> {
    let cases = Vec::from_iter(cases);
    let (causes, consequences) = split_by_cause(&cases);
    let with_consequences = |group: Vec<usize>| {
        let following = group.iter().filter_map(|cause| consequences.get(cause)).flatten();
        let following = groups(&cases, following.copied());
        let consequences = following.iter().map(|group| finding(&cases, group, wording)).collect();
        Finding { consequences, ..finding(&cases, &group, wording) }
    };
    groups(&cases, causes).into_iter().map(with_consequences).collect()
}

/// The indices of the cases that stand alone, and for each of them those that follow from it.
///
/// A case stands alone if its cause was left out, or is less severe: a note must not hide a warning.
fn split_by_cause(cases: &[&Case]) -> (Vec<usize>, FxHashMap<usize, Vec<usize>>) {
    let named = cases.iter().filter_map(|case| case.cause.as_deref());
    let mut found: FxHashMap<_, Option<usize>> =
        named.map(|cause| ((cause.id, &cause.subject), None)).collect();
    for (index, case) in cases.iter().enumerate() {
        if let Some(slot) = found.get_mut(&(case.rule.id, &case.subject)) {
            slot.get_or_insert(index);
        }
    }
    let cause_of = |index: &usize| {
        let cause = cases[*index].cause.as_deref()?;
        let cause = found[&(cause.id, &cause.subject)]?;
        (cases[cause].severity >= cases[*index].severity).then_some(cause)
    };

    let (mut alone, mut consequences) = (Vec::new(), FxHashMap::<_, Vec<_>>::default());
    for index in 0..cases.len() {
        // A chain that is longer than the number of causes is a circle, and has no first cause.
        let mut chain = std::iter::successors(cause_of(&index), cause_of).take(found.len());
        match chain.find(|cause| cause_of(cause).is_none()) {
            Some(first_cause) => consequences.entry(first_cause).or_default().push(index),
            None => alone.push(index),
        }
    }
    (alone, consequences)
}

/// The indices of the cases that share each finding.
fn groups(cases: &[&Case], indices: impl IntoIterator<Item = usize>) -> Vec<Vec<usize>> {
    let mut alike: IndexMap<_, Vec<usize>, FxBuildHasher> = IndexMap::default();
    for index in indices {
        let case = cases[index];
        alike.entry((case.rule.id, case.severity, &case.summary)).or_default().push(index);
    }
    let mut groups = Vec::new();
    for mut group in alike.into_values() {
        group.sort_by_key(|index| Reverse(cases[*index].weight));
        if group.len() > FEW || cases[group[0]].always_folded {
            groups.push(group);
        } else {
            groups.extend(group.into_iter().map(|index| vec![index]));
        }
    }
    groups
}

fn finding(all: &[&Case], group: &[usize], wording: &Wording) -> Finding {
    let cases = Vec::from_iter(group.iter().map(|index| all[*index]));
    let ports = cases.iter().flat_map(|case| {
        let own = case.subject.ports().filter_map(|port| port.key);
        own.chain(case.other_ports.iter().copied())
    });
    let [summary, summary_of_one] = wording.summaries(&cases);
    Finding {
        id: cases[0].rule.id,
        severity: cases[0].severity,
        subjects: cases.iter().map(|case| case.subject.clone()).collect(),
        ports: ports.collect(),
        // A sum over subjects that no one transfer crosses would mean nothing.
        cost_gbps: cases.iter().filter_map(|case| case.cost).reduce(Gbps::max),
        consequences: Vec::new(),
        subject: wording.subject(&cases),
        summary,
        summary_of_one,
        evidence: wording.evidence(&cases),
        fix: wording.fix(&cases),
    }
}
