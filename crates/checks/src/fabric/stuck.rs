//! Counters that a performance manager can no longer follow.

use itertools::Itertools;
use model::Fabric;
use model::fabric::{End, Names};
use model::text::count;

use super::case::fabric_port;
use crate::{Finding, Severity};

rules! {
    SATURATED = "counter.saturated" {
        meaning: "`serve` watches a counter that has stuck at its maximum. Its total is a lower \
                  bound, and errors or waiting that it would count go unseen.",
        fix: "With --clear, `ibscope serve` sets each counter to zero on its port as it nears its \
              maximum, and keeps the total. First turn off any other performance manager, such as \
              OpenSM's perfmgr, which would count twice after a clear.",
    }
}

/// `clearing` is whether counters that near their maximum are being cleared.
pub fn judge_stuck(fabric: &Fabric, clearing: bool) -> Option<Finding> {
    let stuck = |end: &End| end.port.counters.as_ref().map(|it| it.totals.saturated());
    let ends = fabric.ports().map(|(id, _)| fabric.end(id));
    let ends = ends.filter_map(|end| Some((end, stuck(&end).filter(|it| !it.is_empty())?)));
    let (ends, names) = (ends.collect_vec(), Names::of(fabric));
    let subject = match &ends[..] {
        [] => return None,
        [(only, _)] => names.port(only.id),
        many => count(many.len(), "port"),
    };
    let evidence = ends.iter().map(|(end, counters)| {
        format!("{}: {}", names.port(end.id), counters.iter().map(|it| it.name()).join(", "))
    });
    let summary = "Counters have stuck at their maximum, so their totals are \"at least\".";
    let finding = (SATURATED.finding(Severity::Note, subject, summary))
        .evidence(evidence)
        .ports(ends.iter().filter_map(|(end, _)| fabric_port(*end)));
    Some(match clearing {
        true => finding.fix("They are being cleared. If they fill again, shorten --sweep-time."),
        false => finding,
    })
}
