//! Which changes to a subnet are for the worse.

use itertools::Itertools;
use model::fabric::Change;
use model::finding::Part;
use model::text::count;

use crate::{Finding, Severity, Wording, fold};

rules! {
    CHANGED = "fabric.changed" {
        meaning: "The subnet differs from an earlier topology. What was lost, moved or slowed \
                  down is a warning; what was added, renamed or became faster is a note.",
        fix: "If the change was intended, save the subnet again as the one to compare with.",
    }
}

/// One finding for the changes for the worse, and one for the others.
pub fn judge_changes(changes: &[Change], describe: impl Fn(&Change) -> String) -> Vec<Finding> {
    let (worse, harmless): (Vec<_>, Vec<_>) = changes.iter().partition(|change| match change {
        Change::NodeWent { .. } | Change::CableWent { .. } | Change::CableMoved { .. } => true,
        Change::RateChanged { from, to, .. } => to.data() < from.data(),
        Change::NodeCame { .. } | Change::NodeRenamed { .. } | Change::CableCame { .. } => false,
    });
    let kinds = [
        (worse, Severity::Warning, "Nodes or cables went, moved or slowed down."),
        (harmless, Severity::Note, "Nodes or cables came, were renamed or became faster."),
    ];
    let found = kinds.into_iter().filter(|(changes, ..)| !changes.is_empty());
    let case = |(changes, severity, summary): (Vec<&Change>, _, _)| {
        let subject = Part::Other(count(changes.len(), "change").into());
        CHANGED.case(severity, subject, summary).evidence(changes.into_iter().map(&describe))
    };
    fold(&found.map(case).collect_vec(), &Wording::without_fabric())
}
