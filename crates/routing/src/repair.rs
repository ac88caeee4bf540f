//! Fits tables to a changed fabric. After a loss it looks only at the LIDs that the loss touches.

use std::collections::BTreeMap;
use std::mem;

use itertools::Itertools;
use model::fabric::Graph;

use crate::balance::{balance, improve};
use crate::column::{self, Column, NO_ROUTE, entry};
use crate::detour::Detour;
use crate::mend::{self, NeedsNewRanking};
use crate::net::{NONE, Net};
use crate::ranking::Ranking;
use crate::shape::Shape;
use crate::ways::Ways;
use crate::{Routes, Update, choose, compute, writes};

/// The fabric before and after, and which switches and links are the same.
struct Change<'a> {
    old: &'a Routes,
    net: &'a Net,
    /// By new switch: the old one.
    was: Vec<Option<usize>>,
    /// By old switch: the new one.
    is: Vec<Option<usize>>,
    /// By old link: the new one, or `NONE`.
    links: Vec<u32>,
}

/// By LID: the switches whose entry changes, with the new port.
type Columns = BTreeMap<u16, Vec<(usize, u8)>>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Touched {
    No,
    /// Only this switch's entry names a lost cable.
    At(usize),
    All,
}

pub fn repair(routes: &mut Routes, net: Net, graph: &Graph) -> Update {
    let change = Change::between(routes, &net);
    let length = usize::from(net.top.max(routes.net.top)) + 1;
    let update;
    if change.adds_capacity() {
        let ranking = change.best_ranking(graph);
        let mut rows = vec![vec![NO_ROUTE; length]; net.len()];
        for (switch, row) in rows.iter_mut().enumerate() {
            let owned = (0..=net.top).filter(|lid| net.owner(*lid).is_some());
            owned.for_each(|lid| row[usize::from(lid)] = change.old_entry(switch, lid));
        }
        let mut loads = compute::spread(&net, &ranking, &mut rows);
        balance(&net, &ranking, &mut rows, &mut loads);
        let before = |switch, block: u16| {
            Some(std::array::from_fn(|n| change.old_entry(switch, block * 64 + n as u16)))
        };
        let changes = writes::differences(&rows, length as u16 - 1, before);
        update = writes::plan(&net, &rows, changes, |_, _| false);
        *routes = Routes { net, rows, ranking, loads: Some(loads) };
    } else {
        let is_checked = routes.loads.is_some();
        let kept = change.kept_ranking().filter(|_| is_checked);
        let mended = kept.and_then(|kept| Some((change.mend(&kept, false).ok()?, kept)));
        let ((mut columns, loads), ranking) = mended.unwrap_or_else(|| {
            let ranking = change.best_ranking(graph);
            let mended = change.mend(&ranking, true).ok();
            (mended.expect("a new ranking joins all switches"), ranking)
        });
        let was = change.was;
        let mut rows =
            Vec::from_iter(was.iter().flatten().map(|s| mem::take(&mut routes.rows[*s])));
        rows.iter_mut().for_each(|row| row.resize(length, NO_ROUTE));
        for (lid, ports) in &mut columns {
            for (switch, port) in ports {
                mem::swap(&mut rows[*switch][usize::from(*lid)], port);
            }
        }
        update = writes::plan(&net, &rows, columns.into_iter(), |_, _| false);
        *routes = Routes { net, rows, ranking, loads: Some(loads) };
    }
    routes.rows.iter_mut().for_each(|row| row.truncate(usize::from(routes.net.top) + 1));
    update
}

impl<'a> Change<'a> {
    fn between(old: &'a Routes, net: &'a Net) -> Self {
        let mut known = old.net.keys.iter().copied().zip(0..old.net.len()).rev().into_group_map();
        let was = Vec::from_iter(net.keys.iter().map(|key| known.get_mut(key)?.pop()));
        let mut is = vec![None; old.net.len()];
        for (new, old) in was.iter().enumerate() {
            old.iter().for_each(|old| is[*old] = Some(new));
        }
        let mut links = Vec::with_capacity(old.net.links.len());
        for switch in old.net.all() {
            links.extend(old.net.links[old.net.links_of(switch)].iter().map(|link| {
                let new = is[switch].map_or(NONE, |switch| net.link_at(switch, link.port));
                let is_same = new != NONE && is[link.to as usize] == Some(net.to(new));
                if is_same { new } else { NONE }
            }));
        }
        Self { old, net, was, is, links }
    }

    /// Whether there is a new switch, a new cable, or a cable with another rate.
    fn adds_capacity(&self) -> bool {
        let pairs = self.links.iter().zip(&self.old.net.links).filter(|(new, _)| **new != NONE);
        let same = pairs.filter(|(new, old)| self.net.links[**new as usize].cost == old.cost);
        self.was.contains(&None) || same.count() < self.net.links.len()
    }

    fn old_entry(&self, switch: usize, lid: u16) -> u8 {
        self.was[switch].map_or(NO_ROUTE, |old| entry(&self.old.rows[old], lid))
    }

    /// `None` if there is a new switch.
    fn kept_ranking(&self) -> Option<Ranking> {
        let old = &self.old.ranking;
        let carried = |values: &[u32]| -> Option<Vec<u32>> {
            self.was.iter().map(|old| Some(values[(*old)?])).collect()
        };
        let (ranks, tiers) = (carried(&old.ranks)?, carried(&old.shape.tiers)?);
        // With no gaps, as a search for a better ranking expects.
        let sorted = Vec::from_iter(ranks.iter().copied().sorted_unstable());
        let ranks = ranks.iter().map(|rank| sorted.partition_point(|other| other < rank) as u32);
        Some(Ranking { ranks: ranks.collect(), shape: Shape::of(self.net, tiers) })
    }

    fn best_ranking(&self, graph: &Graph) -> Ranking {
        let kept = self.kept_ranking().filter(|kept| kept.joins_all(self.net));
        let first = kept.into_iter().chain([Ranking::of(self.net, graph)]);
        choose::rankings(self.net, first.collect()).swap_remove(0)
    }

    fn has_same_owner(&self, lid: u16) -> bool {
        let old = self.old.net.owner(lid).map(|old| (self.is[old.switch as usize], old.port));
        old == self.net.owner(lid).map(|new| (Some(new.switch as usize), new.port))
    }

    fn has_lost_only_cables(&self) -> bool {
        self.net.hosts == self.old.net.hosts
            && self.was.iter().enumerate().all(|(new, old)| *old == Some(new))
    }

    /// By LID: how much of it may have to change.
    fn touched(&self, all: bool) -> Vec<Touched> {
        let (old, net) = (&self.old.net, self.net);
        // Entries that only management packets used are not known to be legal.
        let has_first_host = |switch: usize| {
            net.hosts[switch] > 0 && self.was[switch].is_none_or(|s| old.hosts[s] == 0)
        };
        let (all, is_local) = (all || net.all().any(has_first_host), self.has_lost_only_cables());
        let moved = |lid| if all || !self.has_same_owner(lid) { Touched::All } else { Touched::No };
        let mut touched = Vec::from_iter((0..=net.top.max(old.top)).map(moved));
        for switch in old.all().filter(|switch| self.is[*switch].is_some()) {
            for link in old.links_of(switch).filter(|link| self.links[*link] == NONE) {
                let entries = touched.iter_mut().zip(&self.old.rows[switch]);
                for (touched, _) in entries.filter(|(_, port)| **port == old.links[link].port) {
                    let is_first = is_local && *touched == Touched::No;
                    *touched = if is_first { Touched::At(switch) } else { Touched::All };
                }
            }
        }
        touched
    }

    /// The old loads on the new links. For LIDs that are not touched, the routes of hosts that came
    /// or went are added or taken off.
    fn carried_loads(&self, touched: &[Touched]) -> Vec<i64> {
        let (old, rows) = (&self.old.net, &self.old.rows);
        let mut loads = self.old.loads.clone().unwrap_or_else(|| column::loads(old, rows));
        for switch in old.all() {
            let more = self.is[switch].map_or(0, |new| self.net.hosts[new]) - old.hosts[switch];
            let lids = (0..=old.top).filter(|lid| touched[usize::from(*lid)] == Touched::No);
            for lid in lids.take_while(|_| more != 0) {
                let next = |at: usize| Some(old.link_at(at, entry(&rows[at], lid)));
                let path = std::iter::successors(next(switch), |link| {
                    old.links.get(*link as usize).and_then(|link| next(link.to as usize))
                });
                if old.owner(lid).is_some_and(|target| target.is_host()) {
                    path.filter(|link| *link != NONE).for_each(|link| loads[link as usize] += more);
                }
            }
        }
        let mut carried = vec![0; self.net.links.len()];
        for (new, load) in self.links.iter().zip(loads).filter(|(new, _)| **new != NONE) {
            carried[*new as usize] = load;
        }
        carried
    }

    /// The columns that change, and the new loads.
    fn mend(&self, ranking: &Ranking, all: bool) -> Result<(Columns, Vec<i64>), NeedsNewRanking> {
        let (old, net) = (&self.old.net, self.net);
        let touched = self.touched(all);
        let mut loads = self.carried_loads(&touched);
        let (mut before, mut column) = (Column::new(old), Column::new(net));
        let mut ways = Ways::new(net, ranking);
        let mut columns = Columns::new();
        let lids =
            (0..touched.len() as u16).filter(|lid| touched[usize::from(*lid)] != Touched::No);
        // By target, so that one search serves all of a switch's hosts.
        for lid in lids.sorted_by_key(|lid| net.owners.get(usize::from(*lid))) {
            if let Touched::At(cut) = touched[usize::from(lid)] {
                let detour = Detour { old, net, ranking, rows: &self.old.rows, lid };
                if let Some(port) = detour.around(cut, &mut loads) {
                    columns.insert(lid, vec![(cut, port)]);
                    continue;
                }
            }
            before.read(old, &self.old.rows, lid);
            if let Some(target) = old.owner(lid).filter(|target| target.is_host()) {
                before.trace(old, target);
                before.count(old, &old.hosts, |link, flow| {
                    if let Some(load) = loads.get_mut(self.links[link] as usize) {
                        *load -= flow;
                    }
                });
            }
            let old_port = |switch: usize| self.was[switch].map_or(NO_ROUTE, |s| before.ports[s]);
            column.fill(net, old_port);
            match net.owner(lid) {
                None => column.ports.fill(NO_ROUTE),
                Some(target) if self.has_same_owner(lid) && column.delivers(target) => {
                    if target.is_host() {
                        let old_hops = |at: usize| self.was[at].map_or(NONE, |s| before.hops[s]);
                        mend::host_routes(&mut ways, &mut column, target, &mut loads, old_hops)?;
                    }
                    mend::other_routes(net, &mut column, target);
                }
                Some(_) => add(&mut ways, &mut column, lid, &mut loads)?,
            }
            let ports = column.ports.iter().copied().enumerate();
            columns
                .insert(lid, ports.filter(|(switch, port)| *port != old_port(*switch)).collect());
        }
        Ok((columns, loads))
    }
}

/// Routes a LID that is new, or whose port has moved.
fn add(
    ways: &mut Ways,
    column: &mut Column,
    lid: u16,
    loads: &mut [i64],
) -> Result<(), NeedsNewRanking> {
    let net = ways.net;
    let index = net.owners[usize::from(lid)] as usize;
    let target = &net.targets[index];
    ways.spread(column, index, lid);
    if target.is_host() {
        let part = net.parts[target.switch as usize];
        let is_left_out = |at: usize| net.parts[at] == part && ways.levels[at] == NONE;
        if net.all().any(|switch| net.hosts[switch] > 0 && is_left_out(switch)) {
            return Err(NeedsNewRanking);
        }
        column.trace(net, target);
        column.count(net, &net.hosts, |link, flow| loads[link] += flow);
        // With an LMC, the formula is what keeps the host's LIDs apart.
        if target.lids.len() == 1 {
            improve(ways, column, loads, None, |_, _| 0);
        }
    }
    mend::other_routes(net, column, target);
    Ok(())
}
