//! Links that go down and come back.

use std::cell::LazyCell;

use model::Counter::LinkDowned;
use model::fabric::{End, Hosts, Link, PortId};
use model::{Fabric, PortState};
use rustc_hash::{FxHashMap, FxHashSet};

use super::counters::{self, links_with, rise_in_words};
use crate::Severity::{Note, Warning};
use crate::case::{by_port, put_under};
use crate::port_errors::{drops_stand_out, is_clean, listed, median};
use crate::{Action, Case, Seen, Summary};

rules! {
    FLAPPING = "link.flapping" {
        meaning: "A link went down between two readings. Once is a note, since a reboot does \
                  that; more is a warning. So are 20 drops where other links have a tenth of \
                  that, and in `serve` three drops in a day, or ten on a host's only link.",
        fix: "Unless an end was restarting, reseat or replace the cable, and disable the port \
              until then: every drop makes the subnet manager route again.",
    }
}

/// The links that go down, or that damage or drop packets.
pub fn judge_errors(fabric: &Fabric) -> Vec<Case> {
    let links = links_with(fabric, |port| !is_clean(&port.totals, port.rise.as_ref()));
    let each = links.flat_map(|link| risen(link).into_iter().chain(counters::errors(link)));
    let mut cases = Vec::from_iter(each);
    excuse_restarts(fabric, &mut cases);
    cases
}

pub(super) const KEEPS_DROPPING: &str = "keeps going down and coming back";
/// Firmware, the boot loader and the driver may each reset an adapter.
const MAX_DROPS_IN_A_RESTART: u64 = 4;
/// Fewer links than this do not show what is usual.
const ENOUGH_TO_COMPARE: usize = 4;

pub(super) fn risen(link: Link) -> Option<Case> {
    let drops = link.ends().filter_map(|end| counters::risen(end, LinkDowned)).max()?;
    let (severity, says) = match drops {
        1 => (Note, "went down once while it was watched"),
        _ => (Warning, KEEPS_DROPPING),
    };
    let (seen, action) = (Seen::Each(|end| rise_in_words(end, LinkDowned)), Action::Watch);
    Some(Case { seen, weight: drops, action, ..FLAPPING.link_case(severity, link, says) })
}

/// The host's other links, if it has any.
pub(super) fn other_rails(fabric: &Fabric, hosts: &Hosts, link: Link) -> Vec<PortId> {
    let host = link.near.node.host().and_then(|name| hosts.get(name));
    host.into_iter().flat_map(|it| it.rails(fabric)).filter(|id| *id != link.near.id).collect()
}

/// A few drops on all of a host's rails are the host's doing, and not a cable's.
pub(super) fn excuse_restarts(fabric: &Fabric, cases: &mut [Case]) {
    let hosts = LazyCell::new(|| Hosts::of(fabric));
    let of_drops = cases.iter().filter(|case| case.breaks(&FLAPPING));
    let drops: FxHashMap<_, _> =
        of_drops.flat_map(|case| case.ports().map(|id| (id, case.weight))).collect();
    for case in cases.iter_mut().filter(|it| it.breaks(&FLAPPING) && it.subject.host.is_some()) {
        let Some(link) = case.link(fabric) else { continue };
        let others = other_rails(fabric, &hosts, link);
        let are_all_hit = !others.is_empty() && others.iter().all(|id| drops.contains_key(id));
        if are_all_hit && case.weight <= MAX_DROPS_IN_A_RESTART {
            let says = "went down with all other links of its host, as in a restart";
            (case.severity, case.always_folded) = (Note, true);
            case.summary = Summary::OfLink(says.into());
        }
    }
}

/// Links with far more drops than the others. It takes the counters of all ports, and adds to the
/// `cases` of [`judge_errors`].
pub(super) fn add_outliers(fabric: &Fabric, cases: &mut Vec<Case>) {
    let total = |end: End| end.port.counters.as_ref()?.totals.get(LinkDowned);
    let drops = |link: Link| link.ends().filter_map(total).max();
    let is_high = |drops: u64| drops_stand_out(drops, 0);
    let high = links_with(fabric, |port| port.totals.get(LinkDowned).is_some_and(is_high));
    // A socket that is empty now has only the history of its last cable.
    let is_in_use = |link: &Link| link.state() != Some(PortState::Down) && link.near.is_socket();
    let high = Vec::from_iter(high.filter(is_in_use));
    if high.is_empty() {
        return;
    }
    // Hosts restart far more often than switches do.
    let is_of_host = |link: &Link| link.ends().any(|end| !end.node.is_switch());
    let usual_of = |is_like: &dyn Fn(&Link) -> bool| {
        let counts =
            Vec::from_iter(fabric.links().filter(is_in_use).filter(is_like).filter_map(drops));
        (counts.len() >= ENOUGH_TO_COMPARE).then(|| median(counts)).flatten()
    };
    let usual = [false, true].map(|of_host| {
        usual_of(&|link| is_of_host(link) == of_host).or_else(|| usual_of(&|_| true))
    });
    let hosts = Hosts::of(fabric);
    let mut found = Vec::new();
    for link in high {
        let rails = other_rails(fabric, &hosts, link);
        let of_rails = median(rails.iter().filter_map(|id| drops(fabric.link(*id))).collect());
        let Some((count, usual)) = drops(link).zip(usual[usize::from(is_of_host(&link))]) else {
            continue;
        };
        if drops_stand_out(count, usual.max(of_rails.unwrap_or(0))) {
            let says = "has gone down far more often than the others";
            let seen = Seen::Each(|end| {
                let totals = &end.port.counters.as_ref()?.totals;
                let counts = listed(totals, LinkDowned.into(), "");
                (totals.get(LinkDowned)? > 0).then(|| counts + " since last cleared")
            });
            let case = FLAPPING.link_case(Warning, link, says);
            let case = case.context([format!("The median of like links is {usual}")]);
            found.push(Case { seen, weight: count, action: Action::Watch, ..case });
        }
    }
    let warned = cases.iter().filter(|case| case.severity == Warning && case.breaks(&FLAPPING));
    let warned: FxHashSet<_> = warned.flat_map(Case::ports).collect();
    found.retain(|case| !case.ports().any(|id| warned.contains(&id)));
    put_under(&found, cases.iter_mut(), by_port);
    cases.extend(found);
}
