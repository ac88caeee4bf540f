//! Where no masks are known, a link is judged by comparable links.

use model::fabric::{End, Link, LinkPolicy, PortId};
use model::text::grouped;
use model::{Fabric, LinkRate, LinkSpeed, LinkWidth};

use super::dimension::{Dimension, WIDTH_REDUCED};
use super::rates_in_use::{RateCounts, RatesInUse};
use crate::Severity::{Note, Warning};
use crate::fold::FEW;
use crate::{Action, Case, Seen, Summary};

rules! {
    ODD_ONE_OUT = "link.odd-one-out" {
        meaning: "No masks are known, as in a saved topology, and a link is slower than the \
                  others between the same kinds of hardware, or its two ends give different rates.",
        fix: "Unless an end or the cable is an older model, reseat the cable and retrain the \
              link. If it stays slow, replace the cable.",
    }
}

/// A Quantum switch has more ports than this only when it is set up for split cables.
const MAX_UNSPLIT_PORTS: u8 = 65;

pub fn case(fabric: &Fabric, link: Link, policy: &LinkPolicy, in_use: &RatesInUse) -> Option<Case> {
    let has_masks = link.ends().any(|end| end.port.enabled.is_some());
    if has_masks || link.far.is_none() || LinkSpeed::ceiling(link).is_some() {
        return None;
    }
    let rate = link.rate()?;
    let mut claimed = link.ends().filter_map(|end| end.port.rate());
    if let Some(better) = claimed.find(|claimed| claimed.data() > rate.data()) {
        let says = format!("has ends that disagree: one runs at {rate}, the other at {better}");
        return Some(short_of(better, link, rate, says));
    }

    let (others, usual) = standard(link, rate, policy, in_use)?;
    let (same, faster) = (others.count(|r| r == rate), others.count(|r| r.data() >= usual.data()));
    let [some, all] = [faster, others.count(|_| true)].map(|links| grouped(links as u64));
    let says = format!("runs at {rate}, while others like it run at {usual}");
    let case = short_of(usual, link, rate, says.clone())
        .context([format!("{some} of {all} comparable links run at {usual} or better")]);
    let is_rare = same <= FEW && faster >= 3 * same;
    let is_by_design = |end| is_slower_switch(fabric, end, rate) || is_split(end, rate);
    Some(if has_lost_lanes(rate, usual) {
        case.fix(WIDTH_REDUCED.fix)
    } else if is_rare && !link.ends().any(is_by_design) {
        case
    } else {
        let says = format!("{says}; older hardware or a split cable would explain it");
        Case { severity: Note, summary: Summary::OfLink(says.into()), always_folded: true, ..case }
    })
}

fn short_of(better: LinkRate, link: Link, rate: LinkRate, says: String) -> Case {
    Case {
        seen: Seen::Alike(|end| Some(format!("runs at {}", end.port.rate()?))),
        cost: Some(better.data() - rate.data()),
        action: Action::RETRAIN,
        ..ODD_ONE_OUT.link_case(Warning, link, says)
    }
}

/// The links that this one falls short of, and the rate that they set.
fn standard<'a>(
    link: Link,
    rate: LinkRate,
    policy: &LinkPolicy,
    in_use: &'a RatesInUse,
) -> Option<(&'a RateCounts, LinkRate)> {
    let (like, all) = (in_use.like(link), in_use.all());
    let widened = all.usual().filter(|usual| has_lost_lanes(rate, *usual));
    let widened = widened.map(|usual| (all, LinkRate { width: usual.width, ..rate }));
    let is_allowed = |usual: &LinkRate| {
        let allowed = policy.allowed();
        allowed.widths.contains(usual.width) && allowed.speeds.contains(usual.speed)
    };
    let mut standards = like.usual().map(|usual| (like, usual)).into_iter().chain(widened);
    standards.find(|(_, usual)| usual.data() > rate.data() && is_allowed(usual))
}

/// No one builds a single lane among wider links, whatever the hardware.
fn has_lost_lanes(rate: LinkRate, usual: LinkRate) -> bool {
    rate.width == LinkWidth::X1 && usual.width > rate.width
}

/// A switch with several links, none of them faster, is of an older generation.
fn is_slower_switch(fabric: &Fabric, end: End, rate: LinkRate) -> bool {
    let ports = end.node.ports.iter().map(|port| PortId { port: port.number, ..end.id });
    let mut rates = ports.filter_map(|id| fabric.link(id).rate());
    end.node.is_switch()
        && rates.clone().count() > 1
        && rates.all(|other| other.speed <= rate.speed && other.width <= rate.width)
}

fn is_split(end: End, rate: LinkRate) -> bool {
    rate.width == LinkWidth::X2 && end.node.port_count > Some(MAX_UNSPLIT_PORTS)
}
