//! Clears counters: the only Sets that the daemon sends.

use std::io;

use checks::FabricPort;
use mad::Transport;
use mad::wire::{PortCounters, PortCountersExtended};
use model::Counter;
use rustc_hash::FxHashSet;

use super::{Target, Wire};
use crate::{Cost, FabricTotals};

impl<T: Transport + 'static> Wire<T> {
    fn targets_of(&self, ports: &[FabricPort]) -> Vec<Target> {
        let wanted = FxHashSet::from_iter(ports);
        self.targets.iter().filter(|target| wanted.contains(&target.key)).copied().collect()
    }

    pub(super) fn send_clears(
        &mut self,
        ports: &[FabricPort],
        totals: &FabricTotals,
    ) -> io::Result<()> {
        let (mut basic, mut extended) = (Vec::new(), Vec::new());
        for Target { key, lid, .. } in self.targets_of(ports) {
            let Some(port) = totals.port(key) else { continue };
            let (narrow, wide) = (port.clearing - port.extended, port.clearing & port.extended);
            if !narrow.is_empty() {
                basic.push(((), PortCounters::clear(lid, key.port, narrow)));
            }
            if !wide.is_empty() {
                extended.push(((), PortCountersExtended::clear(lid, key.port, wide)));
            }
        }
        self.client.ask(basic)?;
        self.client.ask(extended)?;
        Ok(())
    }

    /// Gives the ports that answered in full, from the LID that is theirs.
    pub(super) fn read_in_full(
        &mut self,
        ports: &[FabricPort],
        totals: &mut FabricTotals,
        cost: &mut Cost,
    ) -> io::Result<Vec<FabricPort>> {
        let targets = self.targets_of(ports);
        for target in &targets {
            self.sums.remove(&target.lid);
        }
        let asked = targets.iter().map(|target| ((target.lid, target.key.port), Counter::all()));
        let readings = self.reader.read_each(&mut self.client, &Vec::from_iter(asked))?;
        let unverified = self.enter(&targets, &readings, totals, cost)?;
        let answered = targets.iter().zip(&readings).filter(|(target, reading)| {
            reading.at.is_some()
                && reading.failure.is_none()
                && !unverified.contains_key(&target.lid)
        });
        Ok(answered.map(|(target, _)| target.key).collect())
    }
}
