//! Where no masks are known, a link is judged by the links like it.

use model::fabric::{End, Link, LinkPolicy, PortId};
use model::text::grouped;
use model::{Fabric, LinkRate, LinkSpeed, LinkWidth};

use super::case::{Case, FEW, Seen};
use super::dimension::Dimension;
use super::likeness::Likeness;
use crate::Severity::{Note, Warning};

rules! {
    ODD_ONE_OUT = "link.odd-one-out" {
        meaning: "No masks are known, as in a saved topology, and a link is slower than the \
                  others between the same kinds of hardware, or its two ends give different rates.",
        fix: "Unless an end or the cable is an older model, reseat the cable and retrain the \
              link. If it stays slow, replace the cable.",
    }
}

/// A Quantum switch has more ports than this only when it is set up for split cables.
const MOST_UNSPLIT_PORTS: u8 = 65;

pub fn case<'f>(
    fabric: &Fabric,
    link: Link<'f>,
    policy: &LinkPolicy,
    likeness: &Likeness,
) -> Option<Case<'f>> {
    let has_masks = link.ends().any(|end| end.port.enabled.is_some());
    if has_masks || link.far.is_none() || LinkSpeed::ceiling(link).is_some() {
        return None;
    }
    let rate = link.rate()?;
    let case = |severity, better: LinkRate, says: String| Case {
        seen: Seen::Alike(|end| Some(format!("runs at {}", end.port.rate()?))),
        cost: Some(better.data() - rate.data()),
        ..Case::new(&ODD_ONE_OUT, severity, link, says)
    };
    let mut claimed = link.ends().filter_map(|end| end.port.rate());
    if let Some(better) = claimed.find(|claimed| claimed.data() > rate.data()) {
        let says = format!("has ends that disagree: one runs at {rate}, the other at {better}");
        return Some(case(Warning, better, says));
    }

    let is_better = |usual: &LinkRate| {
        let allowed = policy.allowed();
        let is_allowed =
            allowed.widths.contains(usual.width) && allowed.speeds.contains(usual.speed);
        usual.data() > rate.data() && is_allowed
    };
    // No one builds a single lane among wider links, whatever the hardware.
    let is_one_lane = |usual: &LinkRate| rate.width == LinkWidth::X1 && usual.width > rate.width;
    let like = likeness.like(link);
    let (others, usual) =
        like.usual().filter(is_better).map(|usual| (like, usual)).or_else(|| {
            let usual = likeness.all().usual().filter(is_one_lane)?;
            Some((likeness.all(), LinkRate { width: usual.width, ..rate }))
                .filter(|(_, r)| is_better(r))
        })?;

    let (same, faster) = (others.count(|r| r == rate), others.count(|r| r.data() >= usual.data()));
    let is_rare = same <= FEW && faster >= 3 * same;
    let by_design =
        link.ends().any(|end| is_slower_switch(fabric, end, rate) || is_split(end, rate));
    let context = Some(format!(
        "{} of {} comparable links run at {usual} or better",
        grouped(faster as u64),
        grouped(others.count(|_| true) as u64)
    ));
    let says = format!("runs at {rate}, while most like it run at {usual}");
    Some(if is_one_lane(&usual) || (is_rare && !by_design) {
        Case { context, ..case(Warning, usual, says) }
    } else {
        let says = format!("{says}; older hardware or a split cable would explain it");
        Case { context, always_shared: true, ..case(Note, usual, says) }
    })
}

/// A switch with several links, none of them faster, is of an older generation.
fn is_slower_switch(fabric: &Fabric, end: End, rate: LinkRate) -> bool {
    let ports = end.node.ports.iter().map(|port| PortId { port: port.number, ..end.id });
    let rates = ports.filter_map(|id| fabric.link(id).rate());
    end.node.is_switch()
        && rates.clone().count() > 1
        && rates.into_iter().all(|r| r.speed <= rate.speed && r.width <= rate.width)
}

fn is_split(end: End, rate: LinkRate) -> bool {
    rate.width == LinkWidth::X2 && end.node.port_count > Some(MOST_UNSPLIT_PORTS)
}
