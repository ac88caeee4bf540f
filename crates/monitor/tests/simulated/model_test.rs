//! Traffic, clears, reboots, new LIDs, loss, failed saves, crashes and restarts in a seeded order,
//! against the truth that the simulator keeps.
//!
//! Every total that is served must be at or above the last, and at or below the truth. After each
//! round of trouble comes one undisturbed sweep, in which a total must have kept up with the truth
//! unless the hardware lost what it had counted. Our own clears excuse no loss: where nobody else
//! cleared, a total is exact or is marked as a lower bound.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::time::Duration;

use enumset::EnumSet;
use fastrand::Rng;
use ibscope_monitor::{Mode, Monitor, Settings, Store, Wire};
use mad::wire::{Capabilities, Method};
use mad::{Address, Arrival, Mad, Transport};
use model::Counter::{self, *};
use model::fabric::PortId;
use rusqlite::Connection;
use sim::{Faults, Faulty, Subnet};

use crate::{SWEEP_TIME, calendar, key};

const SEEDS: u64 = 24;
const ROUNDS: usize = 30;
const COUNTERS: [Counter; 6] =
    [SymbolErrors, LinkDowned, LinkIntegrityErrors, XmitWait, XmitData, RcvPackets];

/// Makes the daemon's saves fail, from a second connection to its database.
struct Disk {
    database: Connection,
    is_full: bool,
}

impl Disk {
    fn set_full(&mut self, is_full: bool) {
        let fill =
            "CREATE TRIGGER full BEFORE UPDATE ON daemon BEGIN SELECT RAISE(FAIL, 'full'); END";
        if self.is_full != is_full {
            self.database.execute_batch(if is_full { fill } else { "DROP TRIGGER full" }).unwrap();
            self.is_full = is_full;
        }
    }
}

/// When the disk fills up, in one sweep.
#[derive(Clone, Copy, PartialEq)]
enum Fills {
    Never,
    AfterMads(usize),
    AtTheFirstClear,
}

/// A transport whose process dies, and whose disk fills up, after so many MADs.
struct Crashing {
    faulty: Faulty<Subnet>,
    mads_left: Option<usize>,
    disk: Disk,
    fills: Fills,
}

impl Transport for Crashing {
    fn now(&self) -> Duration {
        self.faulty.now()
    }

    fn send(&mut self, to: &Address, mad: &Mad, timeout: Duration) -> io::Result<()> {
        if let Some(left) = &mut self.mads_left {
            *left = left.checked_sub(1).ok_or(io::ErrorKind::Interrupted)?;
        }
        let is_clear = mad.header().is(Method::Set);
        match &mut self.fills {
            Fills::Never => {}
            Fills::AfterMads(0) => self.disk.set_full(true),
            Fills::AfterMads(left) => *left -= 1,
            Fills::AtTheFirstClear if is_clear => self.disk.set_full(true),
            Fills::AtTheFirstClear => {}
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
    /// The highest that has been served while saves succeeded.
    saved: u64,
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
    restarts_while_not_saving: usize,
    exact_through_our_clears: usize,
}

fn start(mut subnet: Subnet, clear: bool, folder: &Path, seed: u64) -> Monitor<Wire<Crashing>> {
    // The kernel does not give one process's replies to the next.
    while subnet.receive(subnet.now() + Duration::from_secs(1)).unwrap().is_some() {}
    let faulty = Faulty::new(subnet, Faults { seed, ..Faults::default() });
    let settings = Settings { clear, ..Settings::default() };
    let store = Store::open(folder, Mode::Demo).unwrap();
    let database = Connection::open(folder.join("state.db")).unwrap();
    database.execute_batch("PRAGMA synchronous = OFF; DROP TRIGGER IF EXISTS full").unwrap();
    let disk = Disk { database, is_full: false };
    let wire =
        Wire::new(Crashing { faulty, mads_left: None, disk, fills: Fills::Never }, &settings);
    Monitor::new(wire, settings, store).unwrap()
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

    fn restart(mut self, folder: &Path, chance: &mut Rng, seen: &mut Seen) -> Self {
        if self.monitor.status.save_error.is_some() {
            // Until its port is read again, a total is the last one that was saved.
            self.cells.values_mut().for_each(|cell| cell.served = cell.saved);
            seen.restarts_while_not_saving += 1;
        }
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
            // A few counters fill again and again, so that our clears meet the other troubles.
            5..8 => {
                let port = ports[chance.usize(..4) * COUNTERS.len()];
                let most = maximum(self.subnet(), port, counter);
                self.subnet().count(port, counter, most - most / 4);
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
    fn sweep(&mut self, faults: Faults, mads_left: Option<usize>, fills: Fills) -> bool {
        let transport = &mut self.monitor.source.client.transport;
        (transport.faulty.faults, transport.mads_left) = (faults, mads_left);
        transport.disk.set_full(false);
        transport.fills = fills;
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
            if self.monitor.status.save_error.is_none() {
                cell.saved = total;
            }
        }
        true
    }

    fn settle(&mut self, seen: &mut Seen) {
        assert!(self.sweep(Faults::default(), None, Fills::Never));
        assert_eq!(self.monitor.status.save_error, None);
        let (view, subnet) =
            (self.monitor.view(), &self.monitor.source.client.transport.faulty.inner);
        for (&(port, counter), cell) in &mut self.cells {
            let (truth, total) = (subnet.truth(port, counter), cell.served);
            let (rise, most) = (truth - cell.truth, maximum(subnet, port, counter));
            let may_have_stuck = cell.shown + rise > most;
            let hid_its_clear = cell.was_cleared && cell.shown > 0 && rise >= cell.shown;
            let port_totals = view.port_totals(key(subnet, port)).unwrap();
            if !cell.was_cleared && !port_totals.totals.saturated().contains(counter) {
                assert_eq!(total - cell.total, rise, "{port:?} {counter:?} lost counts unmarked");
                seen.exact_through_our_clears +=
                    usize::from(port_totals.shown.get(counter) < Some(cell.shown + rise));
            }
            if !(may_have_stuck || hid_its_clear || cell.was_cleared_unread) {
                assert_eq!(total - cell.total, rise, "{port:?} {counter:?}");
                seen.exact_rises += usize::from(rise > 0);
                seen.exact_through_foreign_clears +=
                    usize::from(cell.was_cleared && cell.shown > 0);
                seen.exact_past_the_maximum +=
                    usize::from(rise > 0 && total == truth && total > most);
            }
            let shown = port_totals.shown.get(counter).unwrap();
            *cell = Cell { truth, total, shown, served: total, saved: total, ..Cell::default() };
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
            let fills = match chance.u8(..8) {
                0 => Fills::AfterMads(0),
                1 => Fills::AfterMads(chance.usize(..80)),
                2 => Fills::AtTheFirstClear,
                _ => Fills::Never,
            };
            let survived = trial.sweep(faults, dies_after, fills);
            let is_saving = trial.monitor.status.save_error.is_none();
            seen.crashes += usize::from(!survived);
            if !survived || chance.u8(..if is_saving { 8 } else { 2 }) == 0 {
                trial = trial.restart(folder.path(), &mut chance, seen);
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
    assert!(seen.restarts_while_not_saving > 50 && seen.exact_through_our_clears > 50, "{seen:?}");
    assert!(seen.exact_rises > 1000 && seen.crashes > 50, "{seen:?}");
    assert!(
        seen.exact_through_foreign_clears > 100 && seen.exact_past_the_maximum > 10,
        "{seen:?}"
    );
}
