//! Does the PCIe path run at the adapter's ability, and can it carry what the ports can?

use itertools::Itertools;
use model::Gbps;
use model::pci::{PciDevice, PcieLink};
use model::text::listed;

use super::{describe, warning_if, warning_if_it_costs};
use crate::card::{Card, Hop, Tuning};
use crate::{Case, Rule, Severity};

rules! {
    WIDTH_REDUCED = "pcie.width-reduced" {
        meaning: "A PCIe link between the adapter and the processor has fewer lanes than the adapter can use. Either the slot has no more, or the link trained badly.",
        fix: "Move the adapter to a slot with enough lanes. If its slot has them, reseat the adapter and any riser, and check the slot's bifurcation in the BIOS.",
    }
    SPEED_REDUCED = "pcie.speed-reduced" {
        meaning: "A PCIe link between the adapter and the processor runs at an older generation's speed than the adapter can use. Either the slot is older, or the link trained badly.",
        fix: "Move the adapter to a slot of its own generation. If its slot is one, set the slot's speed to auto in the BIOS, and reseat the adapter and any riser.",
    }
    LIMITS_LINK = "pcie.limits-link" {
        meaning: "The active ports can carry more than the PCIe link that they share. It is a note when the path runs at the adapter's full ability, as with most two-port cards.",
        fix: "The link is as fast as the adapter allows. For more bandwidth, spread the traffic over adapters in separate slots.",
    }
}

/// The two ways in which a link can fall short.
#[derive(Clone, Copy)]
enum Shortfall {
    Width,
    Speed,
}

impl Shortfall {
    fn is_below(self, link: PcieLink, ability: PcieLink) -> bool {
        self.repaired(link, ability) != link
    }

    fn repaired(self, link: PcieLink, ability: PcieLink) -> PcieLink {
        match self {
            Self::Width => PcieLink { lanes: link.lanes.max(ability.lanes), ..link },
            Self::Speed => PcieLink { generation: link.generation.max(ability.generation), ..link },
        }
    }

    fn of(self, link: PcieLink) -> String {
        match self {
            Self::Width => format!("x{}", link.lanes),
            Self::Speed => {
                format!("{} ({} GT/s)", link.generation, link.generation.gigatransfers())
            }
        }
    }

    fn rule(self) -> &'static Rule {
        match self {
            Self::Width => &WIDTH_REDUCED,
            Self::Speed => &SPEED_REDUCED,
        }
    }

    fn other(self) -> Self {
        match self {
            Self::Width => Self::Speed,
            Self::Speed => Self::Width,
        }
    }
}

pub fn judge(cards: &[Card]) -> Vec<Case> {
    let mut cases = Vec::new();
    for card in cards {
        let shortfalls = [Shortfall::Width, Shortfall::Speed];
        let reduced = shortfalls
            .into_iter()
            .filter_map(|it| reduced(card, it).or_else(|| downgraded(card, it)))
            .collect_vec();
        let costliest = reduced.iter().reduce(|a, b| if b.cost > a.cost { b } else { a });
        let limit = limits_link(card, costliest);
        cases.extend(reduced.into_iter().chain(limit));
    }
    cases.extend(shared_uplinks(cards));
    cases
}

/// A hop further up can have half the lanes at twice the speed, so what it carries decides.
fn carries_less(link: PcieLink, ability: PcieLink) -> bool {
    link.data() < ability.data() * 0.9
}

fn reduced(card: &Card, shortfall: Shortfall) -> Option<Case> {
    let (ability, now) = (card.function()?.link_capability?, card.tuning()?);
    let short_hops =
        card.hops.iter().enumerate().filter_map(|(place, hop)| Some((place, hop, hop.link()?)));
    let (place, hop, link) = short_hops
        .filter(|(.., link)| carries_less(*link, ability) && shortfall.is_below(*link, ability))
        .min_by(|a, b| a.2.data().0.total_cmp(&b.2.data().0))?;

    let repair = |tuning: &Tuning, shortfall: Shortfall| {
        let mut repaired = tuning.clone();
        repaired.links.iter_mut().for_each(|link| *link = shortfall.repaired(*link, ability));
        repaired
    };
    let gain = |from: &Tuning| card.gain(from.ceiling(), repair(from, shortfall).ceiling());
    // Two faults on different hops hide each other's cost.
    let cost = Some(gain(&now))
        .filter(|cost| cost.0 > 0.0)
        .unwrap_or_else(|| gain(&repair(&now, shortfall.other())));

    let which = match hop.logged() {
        Some(logged) => format!("The PCIe link at {}, on the adapter's path,", logged.at),
        None if place == 0 => "The adapter's PCIe link".into(),
        None => "A PCIe link above the adapter".into(),
    };
    let (cause, fix) = cause_and_fix(hop, place == 0, shortfall, link, ability);
    let harmless = if cost.0 > 0.0 { "" } else { " The ports in use do not need more." };
    let summary = format!(
        "{which} runs at {}, and the adapter can do {}. {cause}{harmless}",
        shortfall.of(link),
        shortfall.of(ability)
    );
    let ends = hop
        .ends()
        .filter_map(|end| Some(format!("{} can do {}", describe(end), end.link_capability?)));
    let evidence = format!("The link runs at {link}; {}", ends.format("; "));
    Some(
        shortfall
            .rule()
            .case(warning_if_it_costs(cost), card.subject(), summary)
            .evidence([evidence])
            .cost(cost)
            .fix(fix),
    )
}

/// Where the input says that the link is below the adapter's ability, but not what that is.
fn downgraded(card: &Card, shortfall: Shortfall) -> Option<Case> {
    let function = card.function().filter(|function| function.link_capability.is_none())?;
    let (link, tuning) = (function.link?, card.tuning()?);
    match shortfall {
        Shortfall::Width => function.width_downgraded?,
        Shortfall::Speed => function.speed_downgraded?,
    };
    let is_needed =
        !card.is_idle() && card.demand().is_none_or(|ports| ports.ceiling > tuning.ceiling());
    let summary = format!(
        "The adapter's PCIe link runs at {}, and the adapter can do more. The input does not say how much more, so the cost is unknown.",
        shortfall.of(link)
    );
    let evidence = format!("The link runs at {link}, and is marked as below its capability");
    Some(shortfall.rule().case(warning_if(is_needed), card.subject(), summary).evidence([evidence]))
}

fn cause_and_fix(
    hop: &Hop,
    is_own: bool,
    shortfall: Shortfall,
    link: PcieLink,
    ability: PcieLink,
) -> (&'static str, String) {
    let can_do_more = |end: &PciDevice| Some(shortfall.is_below(link, end.link_capability?));
    let better_slot = format!(
        "the adapter to a slot that gives {} all the way to the processor",
        shortfall.of(ability)
    );
    let setting = match shortfall {
        Shortfall::Width => "check in the BIOS that the slot's lanes are not split (bifurcation)",
        Shortfall::Speed => "set the slot's speed to auto in the BIOS",
    };
    let retrain = format!("reseat the adapter and any riser with the power off, and {setting}");
    let capped = hop.upper.and_then(|upper| upper.target_speed) == Some(link.generation);
    match (can_do_more(hop.lower), hop.upper.and_then(can_do_more)) {
        (_, Some(false)) if is_own => ("The slot is the limit.", format!("Move {better_slot}.")),
        (Some(false), _) | (_, Some(false)) => {
            ("That link can do no more: the slot is the limit.", format!("Move {better_slot}."))
        }
        (_, Some(true)) if capped && matches!(shortfall, Shortfall::Speed) => (
            "Both ends can do more, but the slot is set to this speed.",
            "Set the slot's speed to auto in the BIOS.".into(),
        ),
        (_, Some(true)) => (
            "Both ends can do more, so the link trained badly.",
            format!("First {retrain}. If it stays, try another slot."),
        ),
        (_, None) => (
            "Either the slot is the limit or the link trained badly; the input does not show the slot.",
            format!("Move {better_slot}. If it is in one, {retrain}."),
        ),
    }
}

/// `reduced` is the fault that keeps the card's path below its ability, if there is one.
fn limits_link(card: &Card, reduced: Option<&Case>) -> Option<Case> {
    let (tuning, ports) = (card.tuning()?, card.demand()?.ceiling);
    let cost = Some(card.gain(tuning.ceiling(), ports)).filter(|cost| cost.0 > 0.0)?;
    let ability = card.function()?.link_capability;
    let active =
        card.ports().filter_map(|port| Some(format!("{} at {}", port.name(), port.rate()?)));
    let evidence = format!("PCIe {} carries {}", tuning.narrowest(), listed(active, 4));
    let summary = format!("PCIe can carry {}, and the active ports {ports}.", tuning.ceiling());
    let case = match ability.filter(|ability| carries_less(tuning.narrowest(), *ability)) {
        Some(ability) => LIMITS_LINK
            .case(Severity::Warning, card.subject(), summary)
            .fix(format!("Bring the PCIe path up to the adapter's {ability}.")),
        None => LIMITS_LINK.case(Severity::Note, card.subject(), summary),
    };
    let case = case.evidence([evidence]).cost(cost);
    Some(match reduced {
        Some(cause) => case.caused_by(cause),
        None => case,
    })
}

/// Cards behind one PCIe switch share its link to the processor.
fn shared_uplinks(cards: &[Card]) -> Vec<Case> {
    let uplinks = cards
        .iter()
        .flat_map(|card| card.hops.iter().skip(1).map(move |hop| (hop.lower.address, (hop, card))));
    let shared = uplinks.into_group_map().into_iter().sorted_by_key(|(address, _)| *address);
    let cases = shared.filter_map(|(_, users)| {
        let (hop, first) = users[0];
        let mut tuning = first.tuning()?;
        tuning.links = vec![hop.link()?];
        let busy = users.iter().filter_map(|(_, card)| Some((card, card.demand()?.ceiling.min(card.tuning()?.ceiling()))));
        let (cards, each): (Vec<&&Card>, Vec<Gbps>) = busy.unzip();
        let together: Gbps = each.into_iter().sum();
        (cards.len() > 1 && together > tuning.ceiling() * 1.01).then(|| {
            let summary = format!(
                "These adapters share a PCIe switch whose link to the processor carries {}, and together they can carry {together}. Traffic to a GPU on the same switch does not cross that link.",
                tuning.ceiling()
            );
            let uplink = format!("{} runs at {}", describe(hop.lower), tuning.narrowest());
            let case = |card: &&&Card| {
                LIMITS_LINK
                    .case(Severity::Note, card.subject(), summary.clone())
                    .evidence([&uplink])
                    .cost(together - tuning.ceiling())
            };
            cards.iter().map(case).collect_vec()
        })
    });
    cases.flatten().collect()
}
