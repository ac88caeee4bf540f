//! Clears the counters that near their maximum: the only Sets that the daemon sends.
//!
//! A port is read just before its clear, so that little is lost between them, and just after. The
//! reply to the clear is not believed, nor missed if it is lost: the second reading tells.

use std::io;

use enumset::EnumSet;
use mad::Transport;
use mad::wire::{PortCounters, PortCountersExtended};
use model::{Counter, Lid};
use rustc_hash::FxHashMap;

use super::{Identity, Target, Wire};
use crate::{Cost, FabricTotals, PortTotals};

/// Few enough to keep the time from a port's reading to its clear short.
const PORTS_AT_A_TIME: usize = 256;

impl<T: Transport + 'static> Wire<T> {
    pub(super) fn clear_nearly_full(
        &mut self,
        totals: &mut FabricTotals,
        cost: &mut Cost,
    ) -> io::Result<usize> {
        let is_due =
            |port_totals: &PortTotals| port_totals.is_read && !port_totals.nearly_full().is_empty();
        let due = self.targets.iter().filter(|t| totals.port(t.key).is_some_and(is_due));
        let mut cleared = 0;
        for batch in Vec::from_iter(due.copied()).chunks(PORTS_AT_A_TIME) {
            let unverified = self.read_again(batch, totals, cost)?;
            let verified = batch.iter().filter(|target| !unverified.contains_key(&target.lid));
            let ports = verified.filter_map(|target| Some((*target, totals.port(target.key)?)));
            let ports = Vec::from_iter(ports.filter(|(_, port_totals)| !port_totals.is_silent));
            let selected = |wide: bool| {
                ports.iter().filter_map(move |(target, port_totals)| {
                    let held = if wide { port_totals.extended } else { !port_totals.extended };
                    let full: EnumSet<Counter> = port_totals.nearly_full() & held;
                    (!full.is_empty()).then_some((target.lid, target.key.port, full))
                })
            };
            self.client.ask(selected(false).map(|(l, p, c)| ((), PortCounters::clear(l, p, c))))?;
            let wide = selected(true).map(|(l, p, c)| ((), PortCountersExtended::clear(l, p, c)));
            self.client.ask(wide)?;

            let targets = Vec::from_iter(ports.into_iter().map(|(target, _)| target));
            self.read_again(&targets, totals, cost)?;
            cleared += targets.len();
        }
        Ok(cleared)
    }

    fn read_again(
        &mut self,
        targets: &[Target],
        totals: &mut FabricTotals,
        cost: &mut Cost,
    ) -> io::Result<FxHashMap<Lid, Identity>> {
        for target in targets {
            self.sums.remove(&target.lid);
        }
        let asked = targets.iter().map(|target| ((target.lid, target.key.port), Counter::all()));
        let readings = self.reader.read_each(&mut self.client, &Vec::from_iter(asked))?;
        self.enter(targets, &readings, totals, cost)
    }
}
