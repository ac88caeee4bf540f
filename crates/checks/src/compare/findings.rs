//! The findings of a comparison.

use itertools::Itertools;
use model::finding::Subject;
use model::text::listed;

use super::{Comparison, Difference, Split, Verdict};
use crate::{Case, Finding, Severity, Wording, fold};

rules! {
    DIFFERS = "compare.differs" {
        meaning: "Some hosts differ from the others in a way that costs them bandwidth or in a setting that RoCE needs alike, or the slow \
                  hosts share a value that the fast ones lack, more often than chance explains.",
        fix: "Give one of these hosts the others' value and measure again. Where the difference has \
              a cost, `ibscope check` on that host says how to fix it.",
    }
    SLOWER = "compare.slower" {
        meaning: "In the same test, some hosts measure clearly less than the others.",
        fix: "Give `ibscope check` a slow host's snapshot and result. If that explains nothing, \
              follow the path to its peer with `ibscope path`.",
    }
}

/// RoCE works well only where both ends have these alike.
const MUST_AGREE: [&str; 6] =
    ["roce.pfc", "roce.trust", "roce.dscp_map", "roce.tos", "roce.version", "roce.interface_mtu"];

/// Each difference that costs something or must not be, and the one that separates the groups best.
pub(super) fn of(comparison: &Comparison) -> Vec<Finding> {
    let is_lead = |place| place == 0 && comparison.verdict == Verdict::Separated;
    let differences = comparison.differences.iter().enumerate();
    let relevant = differences.filter(|(place, found)| {
        is_lead(*place) || found.loss().is_some() || MUST_AGREE.contains(&&*found.parameter)
    });
    // A missing adapter is also a missing port.
    let once = relevant.unique_by(|(_, it)| (&it.hosts, it.loss().map(|loss| loss.0.to_bits())));
    once.flat_map(|(_, found)| of_difference(comparison, found)).collect()
}

pub(super) fn slower(hosts: &[String], split: Split) -> Vec<Finding> {
    let (slow, fast) = (split.slow_up_to_gbps, split.fast_from_gbps);
    let summary = format!("The result is at most {slow}, against {fast} or more elsewhere.");
    for_hosts(hosts, |host| SLOWER.case(Severity::Warning, host, summary.clone()).cost(fast - slow))
}

fn for_hosts(hosts: &[String], case: impl Fn(Subject) -> Case) -> Vec<Finding> {
    let cases = hosts.iter().map(|host| case(Subject::host(host.as_str()))).collect_vec();
    fold(&cases, &Wording::without_fabric())
}

fn of_difference(comparison: &Comparison, found: &Difference) -> Vec<Finding> {
    let Difference { label, bad, .. } = found;
    let good = found.good.as_ref().unwrap_or(bad);
    let (hosts, theirs, others) = if found.good_is_slower {
        (&comparison.good_hosts, good, bad)
    } else {
        (&found.hosts, bad, good)
    };
    // Among many hosts, the better value is the odd one: nothing is wrong with those that have it.
    let (severity, hosts, summary) = if found.good_is_slower && comparison.verdict != Verdict::Pair
    {
        let summary = format!("{label}: {bad}, which allows more than the others' {good}.");
        let is_proven = comparison.verdict == Verdict::Separated;
        (if is_proven { Severity::Warning } else { Severity::Note }, &found.hosts, summary)
    } else {
        (Severity::Warning, hosts, format!("{label}: {theirs}, against {others} elsewhere."))
    };
    let alike = comparison
        .differences
        .iter()
        .filter(|other| found.cannot_be_told_from.contains(&other.parameter));
    let alike = alike.map(|other| &other.label).collect_vec();
    let caveat = (!alike.is_empty()).then(|| {
        format!(
            "These hosts differ in {} too; the sample cannot say which matters.",
            listed(alike, 6)
        )
    });
    let fix = match found.loss() {
        None if MUST_AGREE.contains(&&*found.parameter) => {
            "Set it alike on all hosts of a job, and on their switches."
        }
        Some(_) => "`ibscope check` on the slower host says why, and how to fix it.",
        None => {
            "Give one of these hosts the others' value and measure again: a shared value is a \
                 lead, not yet a cause."
        }
    };
    let context = found.evidence().into_iter().chain(caveat).collect_vec();
    let cost = found.loss().filter(|_| severity == Severity::Warning);
    for_hosts(hosts, |host| {
        DIFFERS.case(severity, host, summary.clone()).fix(fix).context(&context).cost(cost)
    })
}
