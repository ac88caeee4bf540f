//! Reads every watched port with as few MADs as its node allows.
//!
//! Most switches keep traffic in one attribute and errors in another. If the sum of a switch's
//! error counters has not moved, none of its ports is asked for them.

use std::io;

use enumset::EnumSet;
use fabric::Reading;
use mad::Transport;
use mad::wire::ClassPortInfo;
use model::fabric::ALL_PORTS;
use model::{Counter, Lid, PortNum};
use rustc_hash::FxHashMap;

use super::{Identity, Target, Wire, by_lid};
use crate::{Cost, FabricTotals, NodeTotals, Settings};

/// A switch's sum is trusted for this many sweeps. One port's clear can hide another's rise.
const MAX_TRUSTED_SWEEPS: usize = 64;

/// A batch of this size stays in the processor's cache, and still has nodes enough to fill a window.
const PORTS_AT_A_TIME: usize = 4096;

fn events() -> EnumSet<Counter> {
    Counter::all() - Counter::traffic()
}

fn address(target: &Target) -> (Lid, PortNum) {
    (target.lid, target.key.port)
}

impl<T: Transport + 'static> Wire<T> {
    /// Reads whole nodes into the totals, and gives the LIDs that did not prove to be theirs.
    pub(super) fn read_ports(
        &mut self,
        mut targets: &[Target],
        totals: &mut FabricTotals,
        settings: &Settings,
        cost: &mut Cost,
    ) -> io::Result<FxHashMap<Lid, Identity>> {
        let mut unverified = FxHashMap::default();
        while !targets.is_empty() {
            let mut ends = by_lid(targets).scan(0, |end, node| {
                *end += node.len();
                Some(*end)
            });
            let end = ends.find(|end| *end >= PORTS_AT_A_TIME).unwrap_or(targets.len());
            let (batch, rest) = targets.split_at(end);
            unverified.extend(self.read_batch(batch, totals, settings, cost)?);
            targets = rest;
        }
        Ok(unverified)
    }

    fn read_batch(
        &mut self,
        targets: &[Target],
        totals: &mut FabricTotals,
        settings: &Settings,
        cost: &mut Cost,
    ) -> io::Result<FxHashMap<Lid, Identity>> {
        let lids = by_lid(targets).map(|node| node[0].lid);
        let mut failures = FxHashMap::default();
        match settings.perfmgr.query_cpi {
            true => failures = self.reader.learn_capabilities(&mut self.client, lids)?,
            false => lids.for_each(|lid| self.reader.assume(lid, ClassPortInfo::default().into())),
        }
        // Sums come first, so that whatever happens after one shows in the next.
        let sums = self.read_sums(targets)?;
        let quiet = |lid: &Lid| {
            let is_audited = (usize::from(lid.0) + self.sweeps).is_multiple_of(MAX_TRUSTED_SWEEPS);
            sums.get(lid).filter(|sum| !is_audited && self.sums.get(lid) == Some(&sum.counters))
        };
        let quiet: FxHashMap<Lid, &Reading> =
            sums.keys().filter_map(|lid| Some((*lid, quiet(lid)?))).collect();

        let wanted = |target: &Target| match quiet.contains_key(&target.lid) {
            _ if failures.contains_key(&target.lid) => EnumSet::empty(),
            // Had it carried traffic and gone down again, LinkDowned would have moved the sum.
            true if target.is_down => EnumSet::empty(),
            true => Counter::traffic(),
            false => Counter::all(),
        };
        let asked = Vec::from_iter(targets.iter().map(|target| (address(target), wanted(target))));
        let mut readings = self.reader.read_each(&mut self.client, &asked)?;
        let mut read = asked.iter().zip(&mut readings);
        for node in by_lid(targets) {
            let (failure, sum) = (failures.get(&node[0].lid).copied(), quiet.get(&node[0].lid));
            let node_totals = totals.node(node[0].key.guid);
            for (((_, port), asked), reading) in read.by_ref().take(node.len()) {
                reading.failure = reading.failure.or(failure);
                if let Some((sum, port_totals)) =
                    sum.zip(node_totals.and_then(|node_totals| node_totals.port(*port)))
                {
                    port_totals.repeat(!*asked, reading);
                    reading.at = reading.at.or(sum.at);
                }
            }
        }
        let unverified = self.enter(targets, &readings, totals, cost)?;

        for node in by_lid(targets) {
            let (lid, node_totals) = (node[0].lid, totals.node(node[0].key.guid));
            match sums
                .get(&lid)
                .filter(|sum| node_totals.is_some_and(|node_totals| agrees_with(node_totals, sum)))
            {
                Some(sum) => self.sums.insert(lid, sum.counters),
                None => self.sums.remove(&lid),
            };
        }
        Ok(unverified)
    }

    /// The sums of the switches for which one can save queries, unless they are stuck.
    fn read_sums(&mut self, targets: &[Target]) -> io::Result<FxHashMap<Lid, Reading>> {
        let can_save = |lid: &Lid| {
            self.reader.capabilities(*lid).is_some_and(|can| {
                can.all_ports && !can.extended.is_empty() && can.extended.is_disjoint(events())
            })
        };
        let lids = by_lid(targets).filter(|node| node.len() > 1).map(|node| node[0].lid);
        let asked = Vec::from_iter(lids.filter(can_save).map(|lid| (lid, ALL_PORTS)));
        let sums = self.reader.read(&mut self.client, &asked, events())?;
        let is_telling =
            |sum: &Reading| sum.failure.is_none() && sum.counters.saturated().is_empty();
        Ok(asked.iter().map(|(lid, _)| *lid).zip(sums).filter(|(_, sum)| is_telling(sum)).collect())
    }
}

/// Whether every port was read, and together they show no more than the sum. They show more if
/// they moved since it was read, or if the switch cannot add.
fn agrees_with(node_totals: &NodeTotals, sum: &Reading) -> bool {
    let ports = || node_totals.ports.iter();
    let together = |counter| ports().filter_map(|port| port.shown.get(counter)).sum::<u64>();
    ports().all(|port| port.is_read && !port.is_silent && port.extended.is_disjoint(events()))
        && sum.counters.iter().all(|(counter, sum)| together(counter) <= sum)
}
