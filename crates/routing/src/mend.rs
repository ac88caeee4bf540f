//! Fixes one LID's entries after a loss, and changes as few as it can.

use std::collections::VecDeque;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::balance::{carry, price};
use crate::column::Column;
use crate::net::{NONE, Net, Target};
use crate::ways::Ways;

/// Cables join two hosts, but the ranking allows no route between them.
pub struct NeedsNewRanking;

/// Gives every host a legal route to the target, and adds all the routes to `loads`.
/// `old_hops` tells how far a switch was before the loss.
pub fn host_routes(
    ways: &mut Ways,
    column: &mut Column,
    target: &Target,
    loads: &mut [i64],
    old_hops: impl Fn(usize) -> u32,
) -> Result<(), NeedsNewRanking> {
    let (net, ranking, last) = (ways.net, ways.ranking, target.switch as usize);
    let mut broken = Vec::new();
    column.flows.fill(0);
    let add = |column: &mut Column, loads: &mut [i64], switch: usize| {
        column.flows[switch] += net.hosts[switch];
        carry(net, column, loads, switch, net.hosts[switch]);
    };
    for switch in net.all().filter(|at| net.hosts[*at] > 0 && net.parts[*at] == net.parts[last]) {
        match ranking.legal_hops(net, column, [switch, last], true) {
            Some(_) => add(column, loads, switch),
            None => broken.push(switch),
        }
    }
    for switch in broken {
        let flow = net.hosts[switch];
        // A neighbour as near as the lost one saves the search.
        let as_near = net.links_of(switch).map(|link| link as u32).filter(|link| {
            let next = net.to(*link);
            let hops = ranking.legal_hops(net, column, [next, last], ranking.is_up(switch, next));
            hops.is_some_and(|hops| hops.checked_add(1) == Some(old_hops(switch)))
        });
        let is_cut = column.links[switch] == NONE;
        match is_cut.then(|| cheapest(net, column, loads, flow, as_near)).flatten() {
            Some(link) => column.set(net, switch, link),
            None => {
                ways.search(last);
                if ways.levels[switch] == NONE {
                    return Err(NeedsNewRanking);
                }
                reroute(ways, column, loads, switch, flow);
            }
        }
        add(column, loads, switch);
    }
    Ok(())
}

/// Follows shortest ways from `at` until it joins a legal route.
fn reroute(ways: &Ways, column: &mut Column, loads: &mut [i64], mut at: usize, flow: i64) {
    let (net, ranking, last) = (ways.net, ways.ranking, ways.order[0] as usize);
    let mut may_climb = true;
    // A switch that turns from climbing to descending takes its routes along. They stay legal.
    let mut moved = Vec::new();
    while ranking.legal_hops(net, column, [at, last], may_climb).is_none() {
        let exits = ways.exits(at, may_climb);
        let is_ready = |link: &u32| {
            let next = net.to(*link);
            ranking.legal_hops(net, column, [next, last], ranking.is_up(at, next)).is_some()
        };
        let links = exits.iter().map(|exit| exit.link);
        let present = links.clone().find(|link| *link == column.links[at]);
        let link = present
            .or_else(|| cheapest(net, column, loads, flow, links.clone().filter(is_ready)))
            .or_else(|| links.min_by_key(|link| loads[*link as usize]))
            .expect("a switch that a way leads through has an exit");
        let through = column.flows[at];
        if through != 0 {
            carry(net, column, loads, at, -through);
            moved.push((at, through));
        }
        column.set(net, at, link);
        may_climb = ranking.is_up(at, net.to(link));
        at = net.to(link);
    }
    for (switch, through) in moved {
        carry(net, column, loads, switch, through);
    }
}

fn cheapest(
    net: &Net,
    column: &Column,
    loads: &[i64],
    flow: i64,
    links: impl Iterator<Item = u32>,
) -> Option<u32> {
    let priced = links.map(|first| {
        let path = [first].into_iter().chain(column.path(net, net.to(first)));
        (path.map(|link| price(net, loads, link, flow)).sum::<f64>(), first)
    });
    priced.min_by(|one, other| one.0.total_cmp(&other.0)).map(|(_, link)| link)
}

/// Leads each dead end and loop to the nearest switch whose packets arrive. Only management packets
/// use these entries, so the ranking does not bind them.
pub fn other_routes(net: &Net, column: &mut Column, target: &Target) {
    column.trace(net, target);
    if column.order.len() == net.len() {
        return;
    }
    let part = net.parts[target.switch as usize];
    let lost = net.all().filter(|switch| column.hops[*switch] == NONE);
    let (near, cut_off): (Vec<_>, Vec<_>) = lost.partition(|switch| net.parts[*switch] == part);
    cut_off.into_iter().for_each(|switch| column.set(net, switch, NONE));
    for end in Vec::from_iter(near.into_iter().map(|at| column.ends[at] as usize).unique()) {
        let mut came_by = FxHashMap::from_iter([(end, None)]);
        let mut queue = VecDeque::from([end]);
        while let Some(at) = queue.pop_front() {
            let links = net.links_of(at).map(|link| link as u32);
            let nearest = links.clone().min_by_key(|link| column.hops[net.to(*link)]);
            if let Some(link) = nearest.filter(|link| column.hops[net.to(*link)] != NONE) {
                let back = std::iter::successors(Some((at, link)), |(at, _)| came_by[at]);
                back.for_each(|(switch, link)| column.set(net, switch, link));
                break;
            }
            for link in links {
                came_by.entry(net.to(link)).or_insert_with(|| {
                    queue.push_back(net.to(link));
                    Some((at, link))
                });
            }
        }
    }
}
