//! Every hop between two hosts, and the one that limits them.

mod endings;
mod hops;
mod pcie;

use std::collections::HashSet;

use itertools::Itertools;
use model::bandwidth::Range;
use model::fabric::{Ending, Names, OneWay, PathTrace, Routing, Terminal, Traces};
use model::text::count;
use model::{Fabric, Gap, Host};
use schema::path::{Direction, Narrowest, PathEnd, Place, Rail};

use super::Review;
use crate::{Case, Expectations, Judgement, Wording};

pub(super) use endings::RULES;

#[derive(Debug, Clone)]
pub struct PathReport {
    /// One, unless an end is a host of several adapters.
    pub rails: Vec<Rail>,
    pub is_by_rail: bool,
    pub judgement: Judgement,
}

impl PathReport {
    /// Of `hosts`, those that hold an end of a trace add their PCIe paths; the first to match counts.
    pub fn of(fabric: &Fabric, hosts: &[Host], traces: &Traces) -> Self {
        let wording = Wording::of(fabric);
        let dead =
            traces.paths.iter().flat_map(PathTrace::directions).filter_map(|one_way| match one_way
                .ending
            {
                Ending::Dead(port) => Some(port),
                _ => None,
            });
        let crossed: HashSet<_> = traces.ports().chain(dead).collect();
        let mut judgement = Judgement::default();
        traces
            .paths
            .iter()
            .for_each(|it| judgement.add(endings::judge(fabric, wording.names(), it)));
        let mut of_fabric = Review::new(fabric, &Expectations::default()).into_cases();
        of_fabric.findings.retain(|case| {
            case.is_among(fabric, |link| link.ends().any(|end| crossed.contains(&end.id)))
        });
        judgement.add(of_fabric);

        let rails =
            traces.paths.iter().map(|it| rail(fabric, wording.names(), hosts, it, &mut judgement));
        let rails = rails.collect_vec();
        let directions = rails.iter().flat_map(|rail| [&rail.there].into_iter().chain(&rail.back));
        if directions.flat_map(|direction| &direction.hops).any(|hop| hop.rate.is_none()) {
            judgement.not_checked.push(Gap::new(
                "The rate of some hops",
                "it is not in the input, so the pair may reach less",
                "Give the output of a newer ibnetdiscover, or read the live subnet.",
            ));
        }
        let gaps =
            judgement.not_checked.into_iter().chain(traces.gaps.iter().cloned()).unique().collect();
        let judgement = Judgement { not_checked: gaps, ..judgement }.folded(&wording);
        Self { rails, is_by_rail: traces.is_by_rail, judgement }
    }

    /// The first of those that carry least.
    pub fn slowest(&self) -> &Rail {
        let slowest = self.rails.iter().min_by(|a, b| both_ways(a).total_cmp(&both_ways(b)));
        slowest.expect("there is a trace")
    }

    pub fn json(&self, simulated: bool) -> schema::path::Report {
        let Rail { source, destination, routing, there, back } = self.slowest().clone();
        let rails = if self.is_by_rail { self.rails.clone() } else { Vec::new() };
        let judgement = (&self.judgement).into();
        schema::path::Report {
            simulated,
            source,
            destination,
            routing,
            there,
            back,
            rails,
            judgement,
        }
    }

    /// The most that the pair can reach, and what sets it.
    pub fn conclusion(&self) -> String {
        let (slowest, all) = (self.slowest(), count(self.rails.len(), "rail"));
        if !self.is_by_rail {
            conclusion(slowest)
        } else if self.rails.iter().all(|rail| both_ways(rail) == both_ways(slowest)) {
            format!("Each of {all} is as the first. {}", conclusion(slowest))
        } else {
            format!(
                "The slowest of {all} is that of {}. {}",
                slowest.source.name,
                conclusion(slowest)
            )
        }
    }
}

/// Less than nothing for a rail that does not arrive.
fn both_ways(rail: &Rail) -> f64 {
    let each =
        [&rail.there].into_iter().chain(&rail.back).map(|direction| match direction.arrives {
            true => direction.ceiling_gbps.map_or(f64::MAX, |ceiling| ceiling.0),
            false => -1.0,
        });
    each.fold(f64::MAX, f64::min)
}

fn rail(
    fabric: &Fabric,
    names: &Names,
    hosts: &[Host],
    trace: &PathTrace,
    judgement: &mut Judgement<Case>,
) -> Rail {
    let [source, destination] =
        [trace.source, trace.destination].map(|end| path_end(fabric, names, hosts, end, judgement));
    let there = direction(fabric, names, &trace.there, [&source, &destination]);
    let back = trace.back.as_ref().map(|it| direction(fabric, names, it, [&destination, &source]));
    Rail { source, destination, routing: trace.routing, there, back }
}

fn conclusion(rail: &Rail) -> String {
    let (from, to) = (&rail.source.name, &rail.destination.name);
    let back = rail.back.as_ref();
    if !rail.there.arrives {
        return format!("The path from {from} does not reach {to}, as far as it can be followed.");
    } else if back.is_some_and(|back| !back.arrives) {
        return format!("The path back from {to} does not reach {from}, and RDMA needs both.");
    }
    let Some(there) = limit(&rail.there) else { return "No hop's rate is known.".into() };
    let differs = |back: &&Direction| back.ceiling_gbps != rail.there.ceiling_gbps;
    let guessed = if rail.routing == Routing::Shortest { " on this shortest path" } else { "" };
    match back.filter(differs).and_then(limit) {
        Some(back) => format!("At most {there}; back, {back}."),
        None => format!("At most {there}{guessed}."),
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
