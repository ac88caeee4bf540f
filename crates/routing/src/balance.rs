//! Moves routes from crowded links to others that are as short, one entry at a time.

use rustc_hash::FxHashMap;

use crate::column::{Column, entry};
use crate::net::{NONE, Net};
use crate::ranking::Ranking;
use crate::ways::Ways;

/// A link is crowded above this multiple of its fair share.
const SLACK: f64 = 1.02;

/// The work of all passes, in switches times hosts. The first two passes are always made.
const MAX_WORK: usize = 60_000_000;
const MAX_PASSES: usize = 40;

/// What it costs to put `flow` more routes on a link. It rises so steeply that the busiest link
/// on a path decides.
pub fn price(net: &Net, loads: &[i64], link: u32, flow: i64) -> f64 {
    let (load, cost) = (loads[link as usize], net.links[link as usize].cost);
    strain(load + flow, cost) - strain(load, cost)
}

fn strain(load: i64, cost: f32) -> f64 {
    (0..4).fold(load as f64 * f64::from(cost), |power, _| power * power)
}

/// The most routes on a link, weighed by its slowness.
pub fn busiest(net: &Net, loads: &[i64]) -> f64 {
    let weighed = loads.iter().zip(&net.links).map(|(n, link)| *n as f64 * f64::from(link.cost));
    weighed.fold(0.0, f64::max)
}

/// By link: the most routes that it may carry before it is crowded. Its fair share is that of the
/// links between the same tiers, or more at a switch whose own hosts need more.
pub fn limits(net: &Net, ranking: &Ranking, loads: &[i64]) -> Vec<i64> {
    let tiers = &ranking.shape.tiers;
    let class = |from: usize, link: usize| (tiers[from], tiers[net.to(link as u32)]);
    let speed = |link: usize| 1.0 / f64::from(net.links[link].cost);
    let mut sums = FxHashMap::<_, [f64; 2]>::default();
    for switch in net.all() {
        for link in net.links_of(switch) {
            let [routes, speeds] = sums.entry(class(switch, link)).or_default();
            *routes += loads[link] as f64;
            *speeds += speed(link);
        }
    }
    let all_hosts: i64 = net.hosts.iter().sum();
    let floor = |switch: usize| {
        let routes = net.hosts[switch] * (all_hosts - net.hosts[switch]);
        routes as f64 / net.links_of(switch).map(speed).sum::<f64>()
    };
    let floors = Vec::from_iter(net.all().map(floor));
    let links = net.all().flat_map(|switch| net.links_of(switch).map(move |link| (switch, link)));
    let limits = links.map(|(switch, link)| {
        let [routes, speeds] = sums[&class(switch, link)];
        let share = (routes / speeds * SLACK).max(floors[switch]).max(floors[net.to(link as u32)]);
        (share * speed(link)).ceil() as i64
    });
    limits.collect()
}

/// Every entry must be one of its switch's exits in [`Ways`].
pub fn balance(net: &Net, ranking: &Ranking, rows: &mut [Vec<u8>], loads: &mut [i64]) {
    let limits = limits(net, ranking, loads);
    let hosts = || (0..net.targets.len()).filter(|target| net.targets[*target].is_host());
    let work = net.len() * hosts().map(|target| net.lids_of(target).count()).sum::<usize>();
    let total = |loads: &[i64]| -> f64 {
        loads.iter().zip(&net.links).map(|(load, link)| strain(*load, link.cost)).sum()
    };
    let (mut ways, mut column) = (Ways::new(net, ranking), Column::new(net));
    for _ in 0..(MAX_WORK / work.max(1)).clamp(2, MAX_PASSES) {
        if loads.iter().zip(&limits).all(|(load, limit)| load <= limit) {
            break;
        }
        let before = total(loads);
        for index in hosts() {
            let target = &net.targets[index];
            for lid in net.lids_of(index) {
                column.read(net, rows, lid);
                column.trace(net, target);
                column.count(net, &net.hosts, |_, _| ());
                // A host's LIDs stay spread over a switch's ports.
                let others = |switch: usize, port: u8| {
                    let lids = target.lids.clone().filter(|other| *other != lid);
                    lids.filter(|other| entry(&rows[switch], *other) == port).count()
                };
                for switch in improve(&mut ways, &mut column, loads, Some(&limits), others) {
                    rows[switch][usize::from(lid)] = column.ports[switch];
                }
            }
        }
        if total(loads) > 0.98 * before {
            break;
        }
    }
}

/// Gives each switch whose routes cross a crowded link its cheapest exit, and returns those that
/// changed. The column must be traced and counted, and be part of `loads`. With no limits, every
/// link counts as crowded. `others` counts the target's other LIDs on a switch's port.
pub fn improve(
    ways: &mut Ways,
    column: &mut Column,
    loads: &mut [i64],
    limits: Option<&[i64]>,
    others: impl Fn(usize, u8) -> usize,
) -> Vec<usize> {
    let (net, ranking) = (ways.net, ways.ranking);
    let mut changed = Vec::new();
    for place in (1..column.order.len()).rev() {
        let switch = column.order[place] as usize;
        let (flow, present) = (column.flows[switch], column.links[switch]);
        let is_crowded =
            |link: u32| limits.is_none_or(|limits| loads[link as usize] > limits[link as usize]);
        if flow == 0 || !column.path(net, switch).any(is_crowded) {
            continue;
        }
        ways.search(column.order[0] as usize);
        if ways.exits(switch, true).len() < 2 {
            continue;
        }
        let sends_down_here = |peer: usize| {
            ranking.is_up(switch, peer)
                && column.links[peer] != NONE
                && net.to(column.links[peer]) == switch
        };
        let may_climb =
            ranking.is_up(switch, net.to(present)) || !net.peers(switch).any(sends_down_here);
        carry(net, column, loads, switch, -flow);
        let cost = |first: u32, bound: f64| {
            let mut sum = price(net, loads, first, flow);
            for link in column.path(net, net.to(first)) {
                if sum >= bound {
                    break;
                }
                sum += price(net, loads, link, flow);
            }
            sum
        };
        let (mut best, mut least) = (present, cost(present, f64::INFINITY));
        let shared = others(switch, column.ports[switch]);
        for exit in ways.exits(switch, may_climb) {
            let (next, onward) = (exit.to as usize, column.links[exit.to as usize]);
            let climbs_later = !exit.is_up && onward != NONE && ranking.is_up(next, net.to(onward));
            if climbs_later || others(switch, net.links[exit.link as usize].port) > shared {
                continue;
            }
            let cost = cost(exit.link, least);
            if cost < least {
                (best, least) = (exit.link, cost);
            }
        }
        if best != present {
            column.set(net, switch, best);
            changed.push(switch);
        }
        carry(net, column, loads, switch, flow);
    }
    changed
}

/// Adds routes to the links and switches after `at`, whose packets must arrive.
pub fn carry(net: &Net, column: &mut Column, loads: &mut [i64], mut at: usize, flow: i64) {
    while column.links[at] != NONE {
        loads[column.links[at] as usize] += flow;
        at = net.to(column.links[at]);
        column.flows[at] += flow;
    }
}
