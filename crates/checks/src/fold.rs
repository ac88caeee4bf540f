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
pub(crate) fn split_by_cause(cases: &[&Case]) -> (Vec<usize>, FxHashMap<usize, Vec<usize>>) {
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

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use model::finding::Severity::{self, *};
    use model::finding::Subject;

    use super::*;
    use crate::rule::Rule;

    const RULES: [Rule; 3] = [rule("a"), rule("b"), rule("c")];

    const fn rule(id: &'static str) -> Rule {
        Rule { id, meaning: "", fix: "" }
    }

    fn case(rule: usize, severity: Severity, host: &str) -> Case {
        let rules: &'static [Rule] = &RULES;
        rules[rule].case(severity, Subject::host(host), "It is so.")
    }

    fn folded(cases: &[Case]) -> String {
        let one = |finding: &Finding| format!("{} of {}", finding.id, finding.subject);
        let all = |finding: &Finding| finding.and_consequences().map(|(it, _)| one(it)).join(" > ");
        fold(cases, &Wording::without_fabric()).iter().map(all).join("; ")
    }

    #[test]
    fn a_consequence_goes_under_the_cause_on_its_own_host() {
        let (on_h1, on_h2) = (case(0, Warning, "h1"), case(1, Warning, "h2"));
        let effect = |host| case(2, Warning, host);
        let effects = [effect("h1").caused_by(&on_h1), effect("h2").caused_by(&on_h2)];
        let cases = [&effects[..], &[on_h1, on_h2, effect("h3")]].concat();
        assert_eq!(folded(&cases), "a of h1 > c of h1; b of h2 > c of h2; c of h3");
    }

    #[test]
    fn a_chain_goes_under_its_first_cause() {
        let first = case(0, Error, "h");
        let second = case(1, Warning, "h").caused_by(&first);
        let third = case(2, Note, "h").caused_by(&second);
        assert_eq!(folded(&[first, second, third]), "a of h > b of h > c of h");
    }

    #[test]
    fn nothing_is_hidden_by_a_cause_that_is_milder_absent_or_circular() {
        let (note, warning) = (case(0, Note, "h"), case(0, Warning, "h"));
        let effect = case(1, Warning, "h").caused_by(&note);
        assert_eq!(folded(&[note, effect.clone()]), "a of h; b of h");
        assert_eq!(folded(std::slice::from_ref(&effect)), "b of h");
        assert_eq!(folded(&[warning.caused_by(&effect), effect]), "a of h; b of h");
    }
}
