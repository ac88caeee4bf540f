//! Traffic, clears, reboots, new LIDs, loss, crashes and restarts in a seeded order, against the truth
//! that the simulator keeps.
//!
//! Every total that is served must be at or above the last, and at or below the truth. After each
//! round of trouble comes one undisturbed sweep, in which a total must have kept up with the truth
//! unless the hardware lost what it had counted.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::time::Duration;

use enumset::EnumSet;
use fastrand::Rng;
use ibscope_monitor::{Monitor, Settings, Store, Wire};
use mad::wire::Capabilities;
use mad::{Address, Arrival, Mad, Transport};
use model::Counter::{self, *};
use model::fabric::PortId;
use sim::{Faults, Faulty, Subnet};

use crate::{SWEEP_TIME, calendar, key};

const SEEDS: u64 = 24;
const ROUNDS: usize = 30;
const COUNTERS: [Counter; 6] =
    [SymbolErrors, LinkDowned, LinkIntegrityErrors, XmitWait, XmitData, RcvPackets];

/// A transport whose process dies after so many MADs.
struct Crashing {
    faulty: Faulty<Subnet>,
    mads_left: Option<usize>,
}

impl Transport for Crashing {
    fn now(&self) -> Duration {
        self.faulty.now()
    }

    fn send(&mut self, to: &Address, mad: &Mad, timeout: Duration) -> io::Result<()> {
        if let Some(left) = &mut self.mads_left {
            *left = left.checked_sub(1).ok_or(io::ErrorKind::Interrupted)?;
        }
        self.faulty.send(to, mad, timeout)
    }

    fn receive(&mut self, deadline: Duration) -> io::Result<Option<Arrival>> {
        self.faulty.receive(deadline)
    }
}

/// One counter of one port, as of the last undisturbed sweep.
#[derive(Default)]
struct Cell {
    truth: u64,
    total: u64,
    shown: u64,
    /// The highest total that has been served, in any sweep.
    served: u64,
    was_cleared: bool,
    was_cleared_unread: bool,
}

struct Trial {
    monitor: Monitor<Wire<Crashing>>,
    cells: BTreeMap<(PortId, Counter), Cell>,
}

#[derive(Debug, Default)]
struct Seen {
    exact_rises: usize,
    exact_through_foreign_clears: usize,
    exact_past_the_maximum: usize,
    crashes: usize,
}

fn start(mut subnet: Subnet, clear: bool, folder: &Path, seed: u64) -> Monitor<Wire<Crashing>> {
    // The kernel does not give one process's replies to the next.
    while subnet.receive(subnet.now() + Duration::from_secs(1)).unwrap().is_some() {}
    let faulty = Faulty::new(subnet, Faults { seed, ..Faults::default() });
    let settings = Settings { clear, ..Settings::default() };
    let wire = Wire::new(Crashing { faulty, mads_left: None }, &settings);
    Monitor::new(wire, settings, Store::open(folder).unwrap()).unwrap()
}

/// Ends the monitor with no last save, as `kill -9` does.
fn subnet_of(monitor: Monitor<Wire<Crashing>>) -> Subnet {
    monitor.source.client.transport.faulty.inner
}

fn maximum(subnet: &Subnet, port: PortId, counter: Counter) -> u64 {
    let is_wide = Capabilities::from(subnet[port.node].counters).extended.contains(counter);
    counter.basic_maximum().filter(|_| !is_wide).unwrap_or(1 << 50)
}

impl Trial {
    fn subnet(&mut self) -> &mut Subnet {
        &mut self.monitor.source.client.transport.faulty.inner
    }

    fn restart(self, folder: &Path, chance: &mut Rng) -> Self {
        let clear = self.monitor.settings().clear;
        let subnet = subnet_of(self.monitor);
        Self { monitor: start(subnet, clear, folder, chance.u64(..)), cells: self.cells }
    }

    fn disturb(&mut self, chance: &mut Rng) {
        let ports = Vec::from_iter(self.cells.keys().map(|(port, _)| *port));
        let (port, counter) = (ports[chance.usize(..ports.len())], COUNTERS[chance.usize(..6)]);
        match chance.u8(..20) {
            0 => {
                self.subnet().reboot(port.node);
                self.note_clear(|(other, _)| other.node == port.node);
            }
            1..4 => {
                let cleared = if chance.bool() { EnumSet::all() } else { counter.into() };
                self.subnet().clear(port, cleared);
                self.note_clear(|(other, counter)| *other == port && cleared.contains(*counter));
            }
            4 => {
                let subnet = self.subnet();
                (subnet["node02"].lid, subnet["node03"].lid) =
                    (subnet["node03"].lid, subnet["node02"].lid);
                subnet.start_manager();
            }
            _ => {
                let most =
                    maximum(self.subnet(), port, counter) >> chance.choice([1, 1, 2, 6]).unwrap();
                self.subnet().count(port, counter, chance.u64(1..=most.max(1)));
            }
        }
    }

    fn note_clear(&mut self, was_cleared: impl Fn(&(PortId, Counter)) -> bool) {
        let subnet = &self.monitor.source.client.transport.faulty.inner;
        for ((port, counter), cell) in self.cells.iter_mut().filter(|(at, _)| was_cleared(at)) {
            cell.was_cleared = true;
            cell.was_cleared_unread |= subnet.truth(*port, *counter) > cell.truth;
        }
    }

    /// Gives whether the process survived.
    fn sweep(&mut self, faults: Faults, mads_left: Option<usize>) -> bool {
        let transport = &mut self.monitor.source.client.transport;
        (transport.faulty.faults, transport.mads_left) = (faults, mads_left);
        transport.faulty.inner.pass(SWEEP_TIME);
        let now = calendar(transport.now());
        if let Err(error) = self.monitor.sweep(now) {
            return !matches!(error, ibscope_monitor::SweepError::Transport(_));
        }
        let (view, subnet) =
            (self.monitor.view(), &self.monitor.source.client.transport.faulty.inner);
        for ((port, counter), cell) in &mut self.cells {
            let total = view.port_totals(key(subnet, *port)).unwrap().totals.get(*counter).unwrap();
            assert!(
                total >= cell.served,
                "{port:?} {counter:?} fell from {} to {total}",
                cell.served
            );
            assert!(total <= subnet.truth(*port, *counter), "{port:?} {counter:?} counted twice");
            cell.served = total;
        }
        true
    }

    fn settle(&mut self, seen: &mut Seen) {
        assert!(self.sweep(Faults::default(), None));
        let (view, subnet) =
            (self.monitor.view(), &self.monitor.source.client.transport.faulty.inner);
        for (&(port, counter), cell) in &mut self.cells {
            let (truth, total) = (subnet.truth(port, counter), cell.served);
            let (rise, most) = (truth - cell.truth, maximum(subnet, port, counter));
            let may_have_stuck = cell.shown + rise > most;
            let hid_its_clear = cell.was_cleared && cell.shown > 0 && rise >= cell.shown;
            if !(may_have_stuck || hid_its_clear || cell.was_cleared_unread) {
                assert_eq!(total - cell.total, rise, "{port:?} {counter:?}");
                seen.exact_rises += usize::from(rise > 0);
                seen.exact_through_foreign_clears +=
                    usize::from(cell.was_cleared && cell.shown > 0);
                seen.exact_past_the_maximum +=
                    usize::from(rise > 0 && total == truth && total > most);
            }
            let shown = view.port_totals(key(subnet, port)).unwrap().shown.get(counter).unwrap();
            *cell = Cell { truth, total, shown, served: total, ..Cell::default() };
        }
    }
}

fn run(seed: u64, seen: &mut Seen) {
    let (mut chance, folder) = (Rng::with_seed(seed), tempfile::tempdir().unwrap());
    let mut subnet = Subnet::fat_tree(2, 1, 2);
    let (wide, narrow) = (subnet.node("leaf2"), subnet.node("node04"));
    subnet[wide].counters.has_extended_errors = true;
    subnet[narrow].counters.has_extended = false;
    subnet.start_manager();
    let ports = subnet.ports().filter(|port| port.port.0 != 0);
    let cells = ports.flat_map(|port| COUNTERS.map(|c| ((port, c), Cell::default()))).collect();
    let mut trial =
        Trial { cells, monitor: start(subnet, !seed.is_multiple_of(3), folder.path(), seed) };
    trial.settle(seen);

    for _ in 0..ROUNDS {
        for _ in 0..chance.usize(1..3) {
            (0..chance.usize(..12)).for_each(|_| trial.disturb(&mut chance));
            let loss = chance.choice([0.0, 0.1, 0.3]).unwrap();
            let faults = Faults {
                lost_requests: loss / 2.0,
                lost_replies: loss,
                duplicated: loss,
                busy: loss / 4.0,
                delay: Duration::from_millis(50),
                ..Faults::default()
            };
            let dies_after = (chance.u8(..3) == 0).then(|| chance.usize(..80));
            let survived = trial.sweep(faults, dies_after);
            seen.crashes += usize::from(!survived);
            if !survived || chance.u8(..8) == 0 {
                trial = trial.restart(folder.path(), &mut chance);
            }
        }
        trial.settle(seen);
    }
}

#[test]
fn no_total_falls_or_exceeds_the_truth_and_each_is_exact_where_the_hardware_allows() {
    let seeds = std::env::var("IBSCOPE_SEEDS").map_or(SEEDS, |more| more.parse().unwrap());
    let mut seen = Seen::default();
    for seed in 0..seeds {
        println!("seed {seed}");
        run(seed, &mut seen);
    }
    println!("{seen:?}");
    assert!(seen.exact_rises > 1000 && seen.crashes > 50, "{seen:?}");
    assert!(
        seen.exact_through_foreign_clears > 100 && seen.exact_past_the_maximum > 10,
        "{seen:?}"
    );
}
