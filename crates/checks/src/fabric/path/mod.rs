//! Every hop between two hosts, and the one that limits them.

mod endings;
mod hops;
mod pcie;

use std::collections::HashSet;

use model::bandwidth::Range;
use model::fabric::{Ending, Names, OneWay, PathTrace, Routing, Terminal};
use model::{Fabric, Gap, Gbps, Guid, Host, Lid, PortNum};
use serde::Serialize;

use super::Review;
use crate::{Case, Expectations, Judgement, Wording};

pub(super) use endings::RULES;
pub use hops::{Hop, HopEnd};
pub use pcie::{PcieHop, PciePath};

#[derive(Debug, Clone, Serialize)]
pub struct PathReport {
    pub source: PathEnd,
    pub destination: PathEnd,
    pub routing: Routing,
    /// From the source to the destination.
    #[serde(flatten)]
    pub there: Direction,
    /// `None` if the destination is not in sight.
    pub back: Option<Direction>,
    #[serde(flatten)]
    pub judgement: Judgement,
}

#[derive(Debug, Clone, Serialize)]
pub struct PathEnd {
    pub name: String,
    pub guid: Option<Guid>,
    pub port: Option<PortNum>,
    pub lid: Option<Lid>,
    pub pcie: Option<PciePath>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Direction {
    pub hops: Vec<Hop>,
    pub arrives: bool,
    /// The least of the hops' MTUs.
    pub mtu: Option<u16>,
    /// This and the next two are unknown unless the way arrives.
    pub ceiling_gbps: Option<Gbps>,
    pub conservative_gbps: Option<Gbps>,
    pub narrowest: Option<Narrowest>,
}

/// The first of the hops that carry least.
#[derive(Debug, Clone, Serialize)]
pub struct Narrowest {
    /// The hop in words.
    pub name: String,
    /// How many hops carry as little, this one included.
    pub equals: usize,
    #[serde(flatten)]
    pub place: Place,
}

#[derive(Debug, Clone, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Place {
    Link(Box<Hop>),
    Pcie {
        host: String,
        adapter: String,
        #[serde(flatten)]
        hop: PcieHop,
    },
}

impl PathReport {
    /// Of `hosts`, those that hold an end of the trip add their PCIe paths; the first to match counts.
    pub fn of(fabric: &Fabric, hosts: &[Host], trip: &PathTrace) -> Self {
        let wording = Wording::of(fabric);
        let names = wording.names();
        let dead = trip.legs().filter_map(|leg| match leg.ending {
            Ending::Dead(port) => Some(port),
            _ => None,
        });
        let crossed: HashSet<_> = trip.ports().chain(dead).collect();
        let mut judgement = endings::judge(fabric, names, trip);
        let mut of_fabric = Review::new(fabric, &Expectations::default()).into_cases();
        of_fabric.findings.retain(|case| {
            case.link(fabric).is_none_or(|link| link.ends().any(|end| crossed.contains(&end.id)))
        });
        judgement.add(of_fabric);

        let [source, destination] = [trip.source, trip.destination]
            .map(|end| PathEnd::new(fabric, names, hosts, end, &mut judgement));
        let there = Direction::new(fabric, names, &trip.there, [&source, &destination]);
        let back = (trip.back.as_ref())
            .map(|leg| Direction::new(fabric, names, leg, [&destination, &source]));
        if there.hops.iter().chain(back.iter().flat_map(|b| &b.hops)).any(|hop| hop.rate.is_none())
        {
            judgement.not_checked.push(Gap::new(
                "The rate of some hops",
                "it is not in the input, so the pair may reach less",
                "Give the output of a newer ibnetdiscover, or read the live subnet.",
            ));
        }
        let judgement = judgement.folded(&wording);
        Self { source, destination, routing: trip.routing, there, back, judgement }
    }

    /// One sentence: the most that the pair can reach, and what sets it.
    pub fn conclusion(&self) -> String {
        let (from, to) = (&self.source.name, &self.destination.name);
        let back = self.back.as_ref();
        if !self.there.arrives {
            return format!(
                "The way from {from} does not reach {to}, as far as it can be followed."
            );
        } else if back.is_some_and(|back| !back.arrives) {
            return format!("The way back from {to} does not reach {from}, and RDMA needs both.");
        }
        let Some(there) = self.there.limit() else { return "No hop's rate is known.".into() };
        let differs = |back: &&Direction| back.ceiling_gbps != self.there.ceiling_gbps;
        let guessed = if self.routing == Routing::Shortest { " on this shortest path" } else { "" };
        match back.filter(differs).and_then(Direction::limit) {
            Some(back) => format!("At most {there}; back, {back}."),
            None => format!("At most {there}{guessed}."),
        }
    }
}

impl PathEnd {
    fn new(
        fabric: &Fabric,
        names: &Names,
        hosts: &[Host],
        end: Terminal,
        judgement: &mut Judgement<Case>,
    ) -> Self {
        let Some(id) = end.port else {
            let name = end.lid.map(|lid| format!("LID {lid}")).unwrap_or_default();
            return Self { name, guid: None, port: None, lid: end.lid, pcie: None };
        };
        let (node, name) = (&fabric[id.node], names.node(id.node));
        let pcie = (!node.is_switch()).then(|| pcie::path(node, &name, hosts, judgement)).flatten();
        Self { name, guid: node.any_guid(), port: Some(id.port), lid: end.lid, pcie }
    }
}

impl Direction {
    fn new(fabric: &Fabric, names: &Names, leg: &OneWay, [from, to]: [&PathEnd; 2]) -> Self {
        let mtu = leg.cables.iter().flatten().filter_map(|port| fabric[*port].mtu).min();
        let hops =
            Vec::from_iter(leg.cables.iter().map(|ends| Hop::new(fabric, names, *ends, mtu)));
        let arrives = leg.ending == Ending::Arrived;
        let cables = hops.iter().filter_map(|hop| Some((hop.range(mtu)?, hop.narrowest()?)));
        let [first, last] = [from, to].map(|end| end.pcie.as_ref().and_then(PciePath::narrowest));
        let limits: Vec<(Range, Narrowest)> =
            first.into_iter().chain(cables).chain(last).filter(|_| arrives).collect();
        let range = limits.iter().map(|(range, _)| *range).reduce(Range::min);
        let ceiling_gbps = range.map(|range| range.ceiling);
        let mut least = limits.into_iter().filter(|(range, _)| Some(range.ceiling) == ceiling_gbps);
        let narrowest = least.next().map(|(_, hop)| Narrowest { equals: 1 + least.count(), ..hop });
        let conservative_gbps = range.map(|range| range.conservative);
        Self { hops, arrives, mtu, ceiling_gbps, conservative_gbps, narrowest }
    }

    fn limit(&self) -> Option<String> {
        let (ceiling, Narrowest { name, equals, place }) =
            (self.ceiling_gbps?, self.narrowest.as_ref()?);
        Some(match (place, equals) {
            (_, 1) => format!("{ceiling}, set by {name}"),
            (Place::Link(hop), _) if *equals == self.hops.len() => {
                format!("{ceiling}, set by all {equals} links alike, at {}", hop.rate?)
            }
            _ => format!("{ceiling}, set by {name} and {} more like it", equals - 1),
        })
    }
}
