//! The rules about cables, applied to a fabric's links.

use model::cable::Phy;
use model::fabric::{End, Link, Names, PortId};
use model::{Counter, Fabric, LinkRate, LinkSpeed, PhysicalState, PortState};
use rustc_hash::FxHashMap;

use super::counters::ERRORS;
use super::dimension::{Dimension, SPEED_REDUCED, WIDTH_REDUCED};
use super::drops::FLAPPING;
use super::odd_one_out::ODD_ONE_OUT;
use super::states::NOT_ACTIVE;
use crate::cable::speed::SPEED;
use crate::cable::{self, Fault, Side, Strength};
use crate::port_errors::{self, DAMAGE};
use crate::{Case, Severity};

/// Adds the cases about cables, and makes them the causes of those in `cases` that they explain.
pub fn judge_cables(fabric: &Fabric, cases: &mut Vec<Case>) {
    let mut links =
        fabric.links().filter(|link| link.ends().any(|end| end.port.phy.is_some())).peekable();
    if links.peek().is_none() {
        return;
    }
    let mut symptoms = FxHashMap::<PortId, Vec<&mut Case>>::default();
    for case in cases.iter_mut() {
        if let Some(link) = case.link(fabric).filter(|link| is_symptom(case, *link)) {
            symptoms.entry(first_end(link)).or_default().push(case);
        }
    }
    let (names, mut found) = (Names::of(fabric), Vec::new());
    for link in links {
        let mut symptoms = symptoms.remove(&first_end(link)).unwrap_or_default();
        if let Some(place) = symptoms.iter().position(|case| case.breaks(&SPEED_REDUCED))
            && let Some(cause) = too_slow(link, symptoms[place])
        {
            let effect = symptoms.remove(place);
            *effect = effect.clone().caused_by(&cause);
            found.push(cause);
        }
        found.extend(cable::settle(of_link(link, &names), symptoms));
    }
    cases.extend(found);
}

/// For the daemon: FEC corrects errors at `rate` on this port, where it used to at `usual`.
pub fn climbing(end: End, link: Link, [usual, rate]: [f64; 2], names: &Names) -> Case {
    let is_documented = phy(end).and_then(|it| it.fec).is_some_and(|fec| fec.has_known_counters());
    let severity = if is_documented { Severity::Warning } else { Severity::Note };
    let [usual, rate] = [usual, rate].map(cable::rate_in_words);
    let case = cable::CLIMBING.link_case(
        severity,
        link,
        "needs far more correction by FEC than it used to",
    );
    let seen = format!("{}: raw BER {rate}, where {usual} was usual", names.port(end.id));
    Case { culprit: Some(end.id), ..case.evidence([seen]) }
}

/// Whether a case is about a cable, or about what a bad one does to its link.
pub fn is_physical(case: &Case, fabric: &Fabric) -> bool {
    case.link(fabric).is_some_and(|link| case.rule.family() == "cable" || is_symptom(case, link))
}

fn first_end(link: Link) -> PortId {
    link.far.map_or(link.near.id, |far| far.id.min(link.near.id))
}

fn is_symptom(case: &Case, link: Link) -> bool {
    // Packets are also dropped when there is no room, which says nothing of the cable.
    let is_damaged = |end: End| {
        let found = end.port.counters.as_deref().and_then(port_errors::assess);
        found.is_some_and(|found| !found.counters.is_disjoint(DAMAGE | Counter::LinkDowned))
    };
    let always = [&FLAPPING, &SPEED_REDUCED, &WIDTH_REDUCED, &ODD_ONE_OUT];
    always.iter().any(|rule| case.breaks(rule))
        || (case.breaks(&ERRORS) && link.ends().any(is_damaged))
        || (case.breaks(&NOT_ACTIVE) && link.state() == Some(PortState::Down))
}

fn phy<'a>(end: End<'a>) -> Option<&'a Phy> {
    end.port.phy.as_deref()
}

/// What both ends show of one rule is one case.
fn of_link(link: Link, names: &Names) -> Vec<(Strength, Case)> {
    let is = |state| link.ends().any(|end| end.port.physical_state == Some(state));
    let by_state = link.state().map(|state| state != PortState::Down);
    let is_linked = is(PhysicalState::LinkUp) || link.far.is_some();
    let mut faults = Vec::<(End, Fault)>::new();
    for (end, far) in [(Some(link.near), link.far), (link.far, Some(link.near))] {
        let Some((end, phy)) = end.zip(end.and_then(phy)) else { continue };
        let side = Side {
            phy,
            far: far.and_then(self::phy),
            // A port that is not known to have a link may be unused.
            is_up: by_state.or(Some(is_linked)),
            is_disabled: is(PhysicalState::Disabled),
            speed: link.rate().map(|rate| rate.speed),
        };
        faults.extend(cable::faults(side).map(|fault| (end, fault)));
    }
    let place = |fault: &Fault| cable::rules().position(|rule| rule == fault.rule);
    faults.sort_by_key(|(_, fault)| {
        (place(fault), std::cmp::Reverse((fault.strength, fault.weight)))
    });
    let case = |alike: &[(End, Fault)]| {
        let (end, worst) = &alike[0];
        let seen =
            alike.iter().map(|(end, fault)| format!("{}: {}", names.port(end.id), fault.seen));
        let case = worst.rule.link_case(worst.severity(), link, worst.says.clone());
        let always_folded = worst.strength == Strength::Remark;
        let case = Case { culprit: Some(end.id), weight: worst.weight, always_folded, ..case };
        (worst.strength, case.evidence(seen).fix(worst.fix))
    };
    faults.chunk_by(|(_, a), (_, b)| a.rule == b.rule).map(case).collect()
}

/// `reduced` says that both ends have a better speed enabled, so the rating is not the only ground.
fn too_slow(link: Link, reduced: &Case) -> Option<Case> {
    let rated = |end| phy(end)?.module.as_ref()?.speeds?.iter().max();
    let LinkRate { speed, .. } = link.rate()?;
    (link.ends().filter_map(rated).min()? == speed).then_some(())?;
    let best = LinkSpeed::enabled_at_both(link).and_then(|both| both.iter().max());
    let best = best.or(LinkSpeed::ceiling(link))?;
    let says = format!("has a cable that is rated for {speed}, between ports that can do {best}");
    Some(SPEED.link_case(Severity::Warning, link, says).cost(reduced.cost))
}
