//! Follows every route between hosts, whoever made the tables.

mod credit_loop;
mod verdict;

use std::collections::BTreeMap;

use model::fabric::{Exit, ForwardingTable, Graph, NodeId, PortId};
use model::{Fabric, Lid, PortNum};
use rayon::prelude::*;

use self::credit_loop::Turns;
pub use self::verdict::{Fault, FaultKind, Scope, Verdict};
use crate::column::{Column, NO_ROUTE, entry};
use crate::net::{NONE, Net, Target};

/// Judges the tables in the switches' `forwarding`.
pub fn judge(fabric: &Fabric, graph: &Graph, scope: &Scope) -> Verdict {
    judge_rows(fabric, graph, scope, |node| match &fabric[node].forwarding {
        Some(table) => table.ports().map_or(Row::Partial(table), Row::Whole),
        None => Row::Unknown,
    })
}

/// A switch's table.
pub enum Row<'a> {
    Whole(&'a [u8]),
    Partial(&'a ForwardingTable),
    Unknown,
}

impl Row<'_> {
    /// `None` if it was not read.
    fn port(&self, lid: u16) -> Option<u8> {
        match self {
            Self::Whole(ports) => Some(entry(ports, lid)),
            Self::Partial(table) => match table.exit(Lid(lid)) {
                Exit::Port(port) => Some(port.0),
                Exit::NoRoute => Some(NO_ROUTE),
                Exit::Unknown => None,
            },
            Self::Unknown => None,
        }
    }
}

pub fn judge_rows<'a>(
    fabric: &Fabric,
    graph: &Graph,
    scope: &Scope,
    row: impl Fn(NodeId) -> Row<'a>,
) -> Verdict {
    let net = &Net::of(fabric, graph, scope.active_only);
    let is_chosen =
        |target: &Target| scope.hosts.as_ref().is_none_or(|all| all.contains(&target.id));
    let mut hosts = vec![0; net.len()];
    for target in net.targets.iter().filter(|target| target.is_host() && is_chosen(target)) {
        hosts[target.switch as usize] += 1;
    }
    let rows = net.nodes.iter().copied().map(row).collect();
    let judge = Judge { net, graph, rows, all_hosts: hosts.iter().sum(), hosts };
    let some = net.len().div_ceil(8 * rayon::current_num_threads()).max(16);
    let sums = net.all().into_par_iter().with_min_len(some).fold(
        || (Column::new(net), Sums::new(net)),
        |(mut column, mut sums), last| {
            let shortest = if judge.hosts[last] > 0 { net.distances([last]) } else { Vec::new() };
            for target in net.targets[net.targets_of(last)].iter().filter(|to| is_chosen(to)) {
                judge.follow(target, &shortest, &mut column, &mut sums);
            }
            (column, sums)
        },
    );
    let sums = sums.map(|(_, sums)| sums).reduce_with(Sums::merge);
    let Sums { mut verdict, loads, turns, faults } = sums.unwrap_or_else(|| Sums::new(net));
    verdict.hosts = judge.all_hosts as u64;
    verdict.faults = faults.into_values().collect();
    verdict.faults.sort_by_key(|fault| std::cmp::Reverse(fault.routes));
    verdict.credit_loop = turns.ring(net).into_iter().map(|link| net.start_of(link)).collect();
    verdict.loads = (0..).zip(loads).map(|(link, n)| (net.start_of(link), n as u64)).collect();
    verdict.busiest = verdict.loads.iter().map(|(_, routes)| *routes).max().unwrap_or(0);
    verdict.idle = verdict.loads.iter().filter(|(_, routes)| *routes == 0).count() as u64;
    verdict
}

struct Judge<'a> {
    net: &'a Net,
    graph: &'a Graph,
    rows: Vec<Row<'a>>,
    /// By switch: those in the scope.
    hosts: Vec<i64>,
    all_hosts: i64,
}

struct Sums {
    verdict: Verdict,
    loads: Vec<i64>,
    turns: Turns,
    /// By the switch at fault.
    faults: BTreeMap<(u32, FaultKind), Fault>,
}

impl Sums {
    fn new(net: &Net) -> Self {
        let (loads, turns) = (vec![0; net.links.len()], Turns::new(net));
        Self { verdict: Verdict::default(), loads, turns, faults: BTreeMap::new() }
    }

    fn merge(mut self, other: Self) -> Self {
        let (all, some) = (&mut self.verdict, other.verdict);
        all.routes += some.routes;
        all.unreachable += some.unreachable;
        all.unreachable_all += some.unreachable_all;
        all.unknown += some.unknown;
        all.detours += some.detours;
        all.longest = all.longest.max(some.longest);
        self.loads.iter_mut().zip(other.loads).for_each(|(all, some)| *all += some);
        self.turns.merge(&other.turns);
        other.faults.into_iter().for_each(|((switch, _), fault)| self.blame(switch, fault));
        self
    }

    fn blame(&mut self, switch: u32, fault: Fault) {
        let known = self.faults.entry((switch, fault.kind));
        let known = known.or_insert(Fault { routes: 0, entries: 0, ..fault });
        known.routes += fault.routes;
        known.entries += fault.entries;
    }
}

impl Judge<'_> {
    fn follow(&self, target: &Target, shortest: &[u32], column: &mut Column, sums: &mut Sums) {
        let net = self.net;
        let is_alone = |lid| self.graph.ports_with_lid(Lid(lid)).count() == 1;
        let count = target.lids.len().max(1);
        let is_usable = !target.lids.is_empty()
            && usize::from(target.lids.start) % count == 0
            && target.lids.clone().all(is_alone);
        let routes = if target.is_host() { (self.all_hosts - 1) as u64 * count as u64 } else { 0 };
        sums.verdict.routes += routes;
        if !is_usable {
            sums.verdict.unreachable += routes;
            sums.verdict.unreachable_all +=
                (self.all_hosts as u64 + net.len() as u64 - 1) * count as u64;
            if routes > 0 {
                let (lid, switch) = (target.lids.start, target.switch as usize);
                let fault = self.fault(FaultKind::BadLid, target, lid, [switch; 2], routes);
                sums.blame(target.switch, fault);
            }
            return;
        }
        for lid in target.lids.clone() {
            column.fill(net, |switch| self.rows[switch].port(lid).unwrap_or(NO_ROUTE));
            column.trace(net, target);
            if column.order.len() < net.len() {
                self.find_faults(target, lid, column, sums);
            }
            if !target.is_host() {
                continue;
            }
            column.count(net, &self.hosts, |link, flow| sums.loads[link] += flow);
            for switch in column.order.iter().map(|switch| *switch as usize) {
                if column.flows[switch] == 0 {
                    continue;
                }
                let hops = column.hops[switch];
                sums.verdict.longest = sums.verdict.longest.max(hops + 2);
                if hops > shortest[switch] {
                    sums.verdict.detours += self.hosts[switch] as u64;
                }
                if hops > 1 {
                    let link = column.links[switch];
                    sums.turns.add(link, column.ports[net.to(link)]);
                }
            }
        }
    }

    fn find_faults(&self, target: &Target, lid: u16, column: &Column, sums: &mut Sums) {
        let net = self.net;
        // By the switch at fault: a switch that sends to it, and the routes.
        let mut ends = BTreeMap::new();
        for switch in net.all().filter(|switch| column.hops[*switch] == NONE) {
            let is_own = i64::from(switch == target.switch as usize);
            let end = column.ends[switch] as usize;
            let is_known = self.rows[end].port(lid).is_some();
            if is_known {
                sums.verdict.unreachable_all += (self.hosts[switch] + 1 - is_own) as u64;
            }
            if !target.is_host() || self.hosts[switch] == is_own {
                continue;
            }
            let routes = (self.hosts[switch] - is_own) as u64;
            if is_known {
                ends.entry(end).or_insert((switch, 0)).1 += routes;
            } else {
                sums.verdict.unknown += routes;
            }
        }
        for (end, (source, routes)) in ends {
            let port = column.ports[end];
            let kind = if column.links[end] != NONE {
                FaultKind::Loop
            } else if port == NO_ROUTE {
                FaultKind::NoEntry
            } else if net.targets[net.targets_of(end)].iter().any(|other| other.port == port) {
                FaultKind::WrongPort(PortNum(port))
            } else {
                FaultKind::DeadPort(PortNum(port))
            };
            sums.verdict.unreachable += routes;
            sums.blame(end as u32, self.fault(kind, target, lid, [source, end], routes));
        }
    }

    fn fault(
        &self,
        kind: FaultKind,
        target: &Target,
        lid: u16,
        [source, end]: [usize; 2],
        routes: u64,
    ) -> Fault {
        let [from, switch] = [source, end].map(|switch| self.net.nodes[switch]);
        let to: PortId = target.id;
        Fault { switch, kind, routes, entries: 1, lid: Lid(lid), from, to }
    }
}
