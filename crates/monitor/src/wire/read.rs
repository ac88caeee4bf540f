//! Reads every watched port with as few MADs as its node allows.
//!
//! Most switches keep traffic in one attribute and errors in another. If the sum of a switch's
//! error counters has not moved, none of its ports is asked for them. If it has, the ports
//! where they rose last time are asked first, and the others only if those do not explain it.

use std::io;

use enumset::EnumSet;
use fabric::Reading;
use mad::Transport;
use mad::wire::ClassPortInfo;
use model::fabric::ALL_PORTS;
use model::{Counter, Lid, PortNum};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Identity, Target, Wire, by_lid};
use crate::{Cost, FabricTotals, NodeTotals, Settings};

/// A switch's sum is trusted for this many sweeps. One port's clear can hide another's rise.
const MAX_TRUSTED_SWEEPS: usize = 64;

/// A batch of this size stays in the processor's cache, and still has nodes enough to fill a window.
const PORTS_AT_A_TIME: usize = 4096;

type Sums = FxHashMap<Lid, Reading>;

/// Why not all ports of a switch are asked for their errors.
#[derive(Clone, Copy, PartialEq)]
enum Trust {
    Unmoved,
    /// The sum has moved, and probably on the ports where it did before.
    SamePorts,
}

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
        let mut trusted = self.trust(targets, &sums);

        let wanted = |target: &Target| match trusted.get(&target.lid) {
            _ if failures.contains_key(&target.lid) => EnumSet::empty(),
            // Had it carried traffic and gone down again, LinkDowned would have moved the sum.
            Some(Trust::Unmoved) if target.is_down => EnumSet::empty(),
            Some(Trust::SamePorts) if self.rising.contains(&address(target)) => Counter::all(),
            Some(_) => Counter::traffic(),
            None => Counter::all(),
        };
        let asked = Vec::from_iter(targets.iter().map(|target| (address(target), wanted(target))));
        let mut readings = self.reader.read_each(&mut self.client, &asked)?;
        let mut read = asked.iter().zip(&mut readings);
        for node in by_lid(targets) {
            let lid = node[0].lid;
            let known = totals.node(node[0].key.guid).filter(|_| trusted.contains_key(&lid));
            for (((_, port), asked), reading) in read.by_ref().take(node.len()) {
                reading.failure = reading.failure.or(failures.get(&lid).copied());
                if let Some(port_totals) = known.and_then(|known| known.port(*port)) {
                    port_totals.repeat(!*asked, reading);
                    reading.at = reading.at.or(sums[&lid].at);
                }
            }
        }
        trusted.retain(|_, trust| *trust == Trust::SamePorts);
        let unexplained = self.unexplained(targets, &readings, &sums, &trusted)?;
        self.read_events_of(&unexplained, targets, &mut readings)?;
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
            for port in node_totals.iter().filter(|_| node.len() > 1).flat_map(|it| &it.ports) {
                if port.rise.is_some_and(|rise| rise.counts.has_any(events())) {
                    self.rising.insert((lid, port.port));
                } else if !self.rising.is_empty() {
                    self.rising.remove(&(lid, port.port));
                }
            }
        }
        Ok(unverified)
    }

    fn trust(&self, targets: &[Target], sums: &Sums) -> FxHashMap<Lid, Trust> {
        let trust = |node: &[Target]| {
            let (lid, sum) = (node[0].lid, sums.get(&node[0].lid)?);
            if (usize::from(lid.0) + self.sweeps).is_multiple_of(MAX_TRUSTED_SWEEPS) {
                None
            } else if self.sums.get(&lid) == Some(&sum.counters) {
                Some((lid, Trust::Unmoved))
            } else {
                let has_rising = node.iter().any(|port| self.rising.contains(&address(port)));
                has_rising.then_some((lid, Trust::SamePorts))
            }
        };
        by_lid(targets).filter_map(trust).collect()
    }

    /// Those of the `doubted` switches whose ports do not add up to their sum. Errors must do so
    /// exactly. Waiting goes on while it is read, so it must lie between this sum and a second one:
    /// what other ports may have waited in that moment shows once it has grown past it.
    fn unexplained(
        &mut self,
        targets: &[Target],
        mut readings: &[Reading],
        sums: &Sums,
        doubted: &FxHashMap<Lid, Trust>,
    ) -> io::Result<FxHashSet<Lid>> {
        let (mut unexplained, mut waited_on) = (FxHashSet::default(), Vec::new());
        for node in by_lid(targets) {
            let (lid, ports) = (node[0].lid, readings.split_off(..node.len()).unwrap_or_default());
            if !doubted.contains_key(&lid) {
                continue;
            }
            for (counter, sum) in sums[&lid].counters.iter() {
                let each = ports.iter().map(|port| port.counters.get(counter));
                match each.sum::<Option<u64>>() {
                    Some(together) if together == sum => {}
                    Some(together) if together > sum && counter == Counter::XmitWait => {
                        waited_on.push((lid, together));
                    }
                    _ => drop(unexplained.insert(lid)),
                }
            }
        }
        let asked = Vec::from_iter(waited_on.iter().map(|(lid, _)| (*lid, ALL_PORTS)));
        let later = self.reader.read(&mut self.client, &asked, Counter::XmitWait.into())?;
        for ((lid, together), sum) in waited_on.into_iter().zip(later) {
            if sum.counters.get(Counter::XmitWait) < Some(together) {
                unexplained.insert(lid);
            }
        }
        Ok(unexplained)
    }

    /// Replaces what was repeated for these switches' ports by what the ports say.
    fn read_events_of(
        &mut self,
        switches: &FxHashSet<Lid>,
        targets: &[Target],
        readings: &mut [Reading],
    ) -> io::Result<()> {
        let ports = targets.iter().zip(readings).filter(|(port, _)| switches.contains(&port.lid));
        let (asked, readings): (Vec<_>, Vec<_>) =
            ports.map(|(port, reading)| ((address(port), events()), reading)).unzip();
        let answers = self.reader.read_each(&mut self.client, &asked)?;
        for (reading, answer) in readings.into_iter().zip(answers) {
            reading.counters = reading.counters.only(Counter::traffic());
            reading.counters.update(&answer.counters);
            reading.failure = reading.failure.or(answer.failure);
        }
        Ok(())
    }

    /// The sums of the switches for which one can save queries, unless they are stuck.
    fn read_sums(&mut self, targets: &[Target]) -> io::Result<Sums> {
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
