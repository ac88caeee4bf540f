//! Every hop between two hosts, and the one that limits them.

mod endings;
mod hops;
mod pcie;

use std::collections::HashSet;

use model::bandwidth::Range;
use model::fabric::{Ending, Names, OneWay, PathTrace, Routing, Terminal};
use model::{Fabric, Gap, Host};
use schema::path::{Direction, Narrowest, PathEnd, Place};

use super::Review;
use crate::{Case, Expectations, Judgement, Wording};

pub(super) use endings::RULES;

#[derive(Debug, Clone)]
pub struct PathReport {
    pub source: PathEnd,
    pub destination: PathEnd,
    pub routing: Routing,
    /// From the source to the destination.
    pub there: Direction,
    /// `None` if the destination was not found.
    pub back: Option<Direction>,
    pub judgement: Judgement,
}

impl PathReport {
    /// Of `hosts`, those that hold an end of the trace add their PCIe paths; the first to match counts.
    pub fn of(fabric: &Fabric, hosts: &[Host], trace: &PathTrace) -> Self {
        let wording = Wording::of(fabric);
        let names = wording.names();
        let dead = trace.directions().filter_map(|one_way| match one_way.ending {
            Ending::Dead(port) => Some(port),
            _ => None,
        });
        let crossed: HashSet<_> = trace.ports().chain(dead).collect();
        let mut judgement = endings::judge(fabric, names, trace);
        let mut of_fabric = Review::new(fabric, &Expectations::default()).into_cases();
        of_fabric.findings.retain(|case| {
            case.link(fabric).is_none_or(|link| link.ends().any(|end| crossed.contains(&end.id)))
        });
        judgement.add(of_fabric);

        let [source, destination] = [trace.source, trace.destination]
            .map(|end| path_end(fabric, names, hosts, end, &mut judgement));
        let there = direction(fabric, names, &trace.there, [&source, &destination]);
        let back = (trace.back.as_ref())
            .map(|one_way| direction(fabric, names, one_way, [&destination, &source]));
        if there.hops.iter().chain(back.iter().flat_map(|b| &b.hops)).any(|hop| hop.rate.is_none())
        {
            judgement.not_checked.push(Gap::new(
                "The rate of some hops",
                "it is not in the input, so the pair may reach less",
                "Give the output of a newer ibnetdiscover, or read the live subnet.",
            ));
        }
        let judgement = judgement.folded(&wording);
        Self { source, destination, routing: trace.routing, there, back, judgement }
    }

    pub fn json(&self, simulated: bool) -> schema::path::Report {
        schema::path::Report {
            simulated,
            source: self.source.clone(),
            destination: self.destination.clone(),
            routing: self.routing,
            there: self.there.clone(),
            back: self.back.clone(),
            judgement: (&self.judgement).into(),
        }
    }

    /// One sentence: the most that the pair can reach, and what sets it.
    pub fn conclusion(&self) -> String {
        let (from, to) = (&self.source.name, &self.destination.name);
        let back = self.back.as_ref();
        if !self.there.arrives {
            return format!(
                "The path from {from} does not reach {to}, as far as it can be followed."
            );
        } else if back.is_some_and(|back| !back.arrives) {
            return format!("The path back from {to} does not reach {from}, and RDMA needs both.");
        }
        let Some(there) = limit(&self.there) else { return "No hop's rate is known.".into() };
        let differs = |back: &&Direction| back.ceiling_gbps != self.there.ceiling_gbps;
        let guessed = if self.routing == Routing::Shortest { " on this shortest path" } else { "" };
        match back.filter(differs).and_then(limit) {
            Some(back) => format!("At most {there}; back, {back}."),
            None => format!("At most {there}{guessed}."),
        }
    }
}

fn path_end(
    fabric: &Fabric,
    names: &Names,
    hosts: &[Host],
    end: Terminal,
    judgement: &mut Judgement<Case>,
) -> PathEnd {
    let Some(id) = end.port else {
        let name = end.lid.map(|lid| format!("LID {lid}")).unwrap_or_default();
        return PathEnd { name, guid: None, port: None, lid: end.lid, pcie: None };
    };
    let (node, name) = (&fabric[id.node], names.node(id.node));
    let pcie = (!node.is_switch()).then(|| pcie::path(node, &name, hosts, judgement)).flatten();
    PathEnd { name, guid: node.any_guid(), port: Some(id.port), lid: end.lid, pcie }
}

fn direction(
    fabric: &Fabric,
    names: &Names,
    one_way: &OneWay,
    [from, to]: [&PathEnd; 2],
) -> Direction {
    let mtu = one_way.cables.iter().flatten().filter_map(|port| fabric[*port].mtu).min();
    let hops =
        Vec::from_iter(one_way.cables.iter().map(|ends| hops::hop(fabric, names, *ends, mtu)));
    let arrives = one_way.ending == Ending::Arrived;
    let cables =
        hops.iter().filter_map(|hop| Some((hops::range(hop, mtu)?, hops::as_narrowest(hop)?)));
    let [first, last] = [from, to].map(|end| end.pcie.as_ref().and_then(pcie::narrowest));
    let limits: Vec<(Range, Narrowest)> =
        first.into_iter().chain(cables).chain(last).filter(|_| arrives).collect();
    let range = limits.iter().map(|(range, _)| *range).reduce(Range::min);
    let ceiling_gbps = range.map(|range| range.ceiling);
    let mut least = limits.into_iter().filter(|(range, _)| Some(range.ceiling) == ceiling_gbps);
    let narrowest = least.next().map(|(_, hop)| Narrowest { equals: 1 + least.count(), ..hop });
    let conservative_gbps = range.map(|range| range.conservative);
    Direction { hops, arrives, mtu, ceiling_gbps, conservative_gbps, narrowest }
}

fn limit(direction: &Direction) -> Option<String> {
    let (ceiling, Narrowest { name, equals, place }) =
        (direction.ceiling_gbps?, direction.narrowest.as_ref()?);
    Some(match (place, equals) {
        (_, 1) => format!("{ceiling}, set by {name}"),
        (Place::Link(hop), _) if *equals == direction.hops.len() => {
            format!("{ceiling}, set by all {equals} links alike, at {}", hop.rate?)
        }
        _ => format!("{ceiling}, set by {name} and {} more like it", equals - 1),
    })
}
