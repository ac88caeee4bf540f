//! Counters that a performance manager can no longer follow.

use enumset::EnumSet;
use itertools::Itertools;
use model::fabric::Port;
use model::{Counter, Fabric};

use crate::{Case, Seen, Severity};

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
pub fn judge_stuck(fabric: &Fabric, clearing: bool) -> Vec<Case> {
    let summary = "Counters have stuck at their maximum, so their totals are \"at least\".";
    let fix = if clearing {
        "They are being cleared. If they fill again, shorten --sweep-time."
    } else {
        SATURATED.fix
    };
    let stuck = fabric.ports().filter(|(_, port)| !saturated(port).is_empty());
    let cases = stuck.map(|(id, _)| Case {
        seen: Seen::Each(|end| Some(saturated(end.port).iter().map(Counter::name).join(", "))),
        ..SATURATED.case(Severity::Note, fabric.end(id), summary).fix(fix).always_folded()
    });
    cases.collect()
}

fn saturated(port: &Port) -> EnumSet<Counter> {
    port.counters.as_ref().map(|counters| counters.totals.saturated()).unwrap_or_default()
}
