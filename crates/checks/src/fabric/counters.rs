//! Links that damage or drop packets, or wait.

use model::Counter::{self, LinkDowned, XmitData, XmitWait};
use model::fabric::{End, Link, PortId};
use model::text::{duration, grouped};
use model::{Counters, Fabric, Gbps, PortCounters, PortState, Rise};

use crate::Severity::{Note, Warning};
use crate::port_errors::{self, Assessment, DAMAGE};
use crate::{Action, Case, Seen};

rules! {
    ERRORS = "link.errors" {
        meaning: "A link damages or drops packets. Counts that rise are a warning; a count of \
                  unknown age is a note unless it is large.",
        fix: "Clean and reseat both ends of the cable, then watch the counters. If they still \
              rise, replace the cable.",
    }
    CONGESTED = "link.congested" {
        meaning: "A port has data to send and waits for the other end to make room (PortXmitWait).",
        fix: "Follow the waiting ports downstream to where they end: a slow link, a host whose \
              PCIe path is slower than its link, or many senders to one receiver.",
    }
}

/// A tick of PortXmitWait is a few nanoseconds, by a clock that differs between devices. These
/// rates are about a tenth of the time, and about a two-thousandth.
const TICKS_PER_SECOND_FOR_WARNING: f64 = 25e6;
const TICKS_PER_SECOND_FOR_NOTE: f64 = 1e5;

/// An estimate from 0 to 1, for colouring and ranking.
pub fn share_of_time_waiting(ticks_per_second: f64) -> f64 {
    (ticks_per_second / TICKS_PER_SECOND_FOR_WARNING / 10.0).min(1.0)
}

/// Whether no rule about counters has anything to say of a port. Most ports are so, and the rules
/// need not look at their links.
pub fn is_quiet(totals: &Counters, rise: Option<&Rise>) -> bool {
    port_errors::is_clean(totals, rise) && !waits(totals, rise) && totals.saturated().is_empty()
}

pub fn judge_waiting(fabric: &Fabric) -> Vec<Case> {
    let links = links_with(fabric, |port| waits(&port.totals, port.rise.as_ref()));
    links.filter_map(congested).collect()
}

/// Each link with such counters at an end, once.
pub(super) fn links_with(
    fabric: &Fabric,
    is_wanted: impl Fn(&PortCounters) -> bool,
) -> impl Iterator<Item = Link<'_>> {
    let first_end = |id: PortId, peer: Option<PortId>| match peer {
        Some(peer) if peer < id && fabric[peer].peer == Some(id) => peer,
        _ => id,
    };
    let ports = fabric.ports().filter(|(_, port)| port.counters.as_deref().is_some_and(&is_wanted));
    let mut ends = Vec::from_iter(ports.map(|(id, port)| first_end(id, port.peer)));
    ends.sort_unstable();
    ends.dedup();
    ends.into_iter().map(|id| fabric.link(id))
}

fn rise(end: End<'_>) -> Option<&Rise> {
    end.port.counters.as_ref()?.rise.as_ref()
}

pub(super) fn risen(end: End, counter: Counter) -> Option<u64> {
    rise(end)?.counts.get(counter).filter(|count| *count > 0)
}

pub(super) fn rise_in_words(end: End, counter: Counter) -> Option<String> {
    let (count, seconds) = (grouped(risen(end, counter)?), rise(end)?.seconds);
    Some(format!("{} +{count} in {}", counter.name(), duration(seconds)))
}

/// A rise of LinkDowned is left to the rule about drops.
fn assess(end: End) -> Option<Assessment> {
    let counters = end.port.counters.as_deref()?;
    if risen(end, LinkDowned).is_none() {
        return port_errors::assess(counters);
    }
    let PortCounters { mut totals, mut rise } = counters.clone();
    totals.set(LinkDowned, 0);
    rise.as_mut()?.counts.set(LinkDowned, 0);
    port_errors::assess(&PortCounters { totals, rise })
}

pub(super) fn errors(link: Link) -> Option<Case> {
    let assessed = link.ends().filter_map(|end| Some((end, assess(end)?)));
    let is_damage = |found: &Assessment| !found.counters.is_disjoint(DAMAGE | LinkDowned);
    let (end, worst) = assessed.max_by_key(|(_, a)| (a.severity, a.rising, is_damage(a)))?;
    let (says, fix) = match (is_damage(&worst), worst.rising) {
        (true, true) => ("is damaging packets now", ERRORS.fix),
        (false, true) => (
            "is dropping packets that it cannot send",
            "Look for a receiver downstream that has stalled, or a link there that is down.",
        ),
        (_, false) => (
            "has counted errors, but the count does not tell when",
            "See whether the counts still rise. If they do, reseat or replace the cable.",
        ),
    };
    // Pulling a cable leaves large counts behind, and what is still sent to it is discarded.
    let is_history = !(worst.rising && is_damage(&worst)) && link.state() == Some(PortState::Down);
    let severity = if is_history { Note } else { worst.severity };
    let counters = end.port.counters.as_ref()?;
    let rise = counters.rise.as_ref().filter(|_| worst.rising);
    let counts = rise.map_or(&counters.totals, |rise| &rise.counts);
    Some(Case {
        seen: Seen::Each(|end| Some(assess(end)?.evidence(end.port.counters.as_ref()?))),
        culprit: Some(end.id),
        weight: worst.counters.iter().filter_map(|counter| counts.get(counter)).max()?,
        always_folded: severity == Note,
        fix: fix.into(),
        action: Action::Watch,
        ..ERRORS.link_case(severity, link, says)
    })
}

fn congested(link: Link) -> Option<Case> {
    let waiting = link.ends().filter_map(|end| Some((end, ticks_per_second(rise(end)?)?)));
    let case = match waiting.max_by(|(_, a), (_, b)| a.total_cmp(b)) {
        Some((end, ticks)) => {
            let (severity, says) = match ticks >= TICKS_PER_SECOND_FOR_WARNING {
                true => (Warning, "spends much of its time waiting for room at the other end"),
                false => (Note, "waits now and then for room at the other end"),
            };
            let case = CONGESTED.link_case(severity, link, says);
            Case {
                seen: Seen::Each(wait_and_traffic),
                culprit: Some(end.id),
                weight: ticks as u64,
                ..case
            }
        }
        None => {
            let end = link.ends().find(|end| long_wait(*end).is_some())?;
            let says = "has waited long to send, but the count does not tell when";
            let fix = "A busy fabric does this. See whether the count still rises.";
            let case = CONGESTED.link_case(Note, link, says);
            Case { seen: Seen::Each(long_wait), culprit: Some(end.id), ..case.fix(fix) }
        }
    };
    // Congestion spreads upstream from one cause.
    Some(Case { always_folded: true, action: Action::Watch, ..case })
}

fn waits(totals: &Counters, rise: Option<&Rise>) -> bool {
    rise.and_then(ticks_per_second).is_some() || long_wait_ticks(totals, rise).is_some()
}

fn ticks_per_second(rise: &Rise) -> Option<f64> {
    rise.per_second(XmitWait).filter(|ticks| *ticks >= TICKS_PER_SECOND_FOR_NOTE)
}

fn wait_and_traffic(end: End) -> Option<String> {
    let wait = ticks_per_second(rise(end)?).and_then(|_| rise_in_words(end, XmitWait))?;
    Some(match rise(end)?.per_second(XmitData) {
        Some(bytes) => format!("{wait}, while sending {}", Gbps::from_bytes_per_second(bytes)),
        None => wait,
    })
}

/// A total that fills the 32-bit counter, unless it was seen to stand nearly still.
fn long_wait_ticks(totals: &Counters, rise: Option<&Rise>) -> Option<u64> {
    let was_watched = rise.is_some_and(|rise| rise.counts.get(XmitWait).is_some());
    totals.get(XmitWait).filter(|ticks| !was_watched && Some(*ticks) >= XmitWait.basic_maximum())
}

fn long_wait(end: End) -> Option<String> {
    let totals = &end.port.counters.as_ref()?.totals;
    let ticks = long_wait_ticks(totals, rise(end))?;
    let stuck = if totals.saturated().contains(XmitWait) { " or more" } else { "" };
    Some(format!("PortXmitWait {}{stuck} since last cleared", grouped(ticks)))
}
