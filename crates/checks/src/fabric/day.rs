//! Drops and errors that are too rare to show in ten minutes, and too many for a day.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use enumset::EnumSet;
use itertools::Itertools;
use model::Counter::{self, *};
use model::fabric::{Hosts, Link, Names, PortId};
use model::{Counters, Fabric};
use rustc_hash::FxHashSet;

use super::counters::ERRORS;
use super::drops::{FLAPPING, KEEPS_DROPPING, other_rails};
use crate::Severity::Warning;
use crate::port_errors::{DAMAGE, above, listed};
use crate::{Action, Case};

/// What a daemon has seen of one port.
#[derive(Debug, Clone, Default)]
pub struct Day {
    /// How far its error counters rose in the last day.
    pub counts: Counters,
    /// How often its link was found down, whatever LinkDowned says: in ten minutes, and in a day.
    pub found_down: [u64; 2],
}

/// Beyond those that the host's other rails share.
const DROPS_FOR_WARNING: u64 = 3;
/// A host's only link drops with every restart.
const DROPS_OF_ONLY_LINK: u64 = 10;

/// Adds to the `cases` of the last ten minutes, in place of their notes.
pub fn add_day(fabric: &Fabric, ports: &BTreeMap<PortId, Day>, cases: &mut Vec<Case>) {
    let (hosts, names) = (LazyCell::new(|| Hosts::of(fabric)), Names::of(fabric));
    let days = |link: Link| {
        link.ends().filter_map(|end| Some((end.id, ports.get(&end.id)?))).collect_vec()
    };
    let drops = |link: Link| {
        let each =
            days(link).into_iter().map(|(_, Day { counts, found_down: [lately, today] })| {
                [*lately, counts.get(LinkDowned).unwrap_or(0).max(*today)]
            });
        each.fold([0, 0], |most, it| [most[0].max(it[0]), most[1].max(it[1])])
    };
    let flapping = |link: Link| {
        let [lately, today] = Some(drops(link)).filter(|[_, today]| *today > 1)?;
        let rails = other_rails(fabric, &hosts, link).into_iter().map(|id| drops(fabric.link(id)));
        let shared = rails.reduce(|least, it| [least[0].min(it[0]), least[1].min(it[1])]);
        let is_too_often = match shared {
            Some(shared) => lately >= shared[0] + 2 || today >= shared[1] + DROPS_FOR_WARNING,
            None if link.near.node.is_switch() => lately >= 2 || today >= DROPS_FOR_WARNING,
            None => lately >= 2 || today >= DROPS_OF_ONLY_LINK,
        };
        let case = is_too_often.then(|| FLAPPING.link_case(Warning, link, KEEPS_DROPPING))?;
        let case = case.evidence([format!("went down {today} times in the last day")]);
        Some(Case { weight: today, action: Action::Watch, ..case })
    };
    let errors = |link: Link| {
        let high = days(link).into_iter().map(|(id, day)| (id, &day.counts, too_many(&day.counts)));
        let high = high.filter(|(.., counters)| !counters.is_empty()).collect_vec();
        let (culprit, counts, counters) = high.first()?;
        let weight = counters.iter().filter_map(|counter| counts.get(counter)).max()?;
        let lines = high.iter().map(|(id, counts, counters)| {
            format!("{}: {} in the last day", names.port(*id), listed(counts, *counters, "+"))
        });
        let case = ERRORS.link_case(Warning, link, "has damaged many packets in the last day");
        Some(Case {
            weight,
            culprit: Some(*culprit),
            action: Action::Watch,
            ..case.evidence(lines)
        })
    };

    let key = |case: &Case| (case.rule.id, case.ports().min());
    let warned: FxHashSet<_> = cases.iter().filter(|it| it.severity == Warning).map(key).collect();
    let links = ports
        .keys()
        .map(|id| fabric.link(*id))
        .unique_by(|link| link.ends().map(|end| end.id).min());
    let found = links.flat_map(|link| [flapping(link), errors(link)]).flatten();
    let found = found.filter(|case| !warned.contains(&key(case))).collect_vec();
    let replaced: FxHashSet<_> = found.iter().map(key).collect();
    cases.retain(|case| !replaced.contains(&key(case)));
    cases.extend(found);
}

/// More than plugging a cable in once or twice raises, or than a bit error in 10^12 does.
fn too_many(counts: &Counters) -> EnumSet<Counter> {
    above(counts, DAMAGE, |counter| match counter {
        SymbolErrors => 24 * 120,
        LinkErrorRecovery => 10,
        _ => 100,
    })
}
