//! The monitor over the simulated subnet, on virtual time.

mod damage;
mod following;
mod memory;
mod model_test;
mod queries;
mod state;
mod torn_walks;

use std::path::Path;
use std::time::Duration;

use checks::FabricPort;
use ibscope_monitor::{About, EventKind, Mode, Monitor, Settings, Store, Wire};
use jiff::Timestamp;
use mad::wire::{Attribute, Class, Method};
use mad::{Mad, Transport};
use model::Counter;
use model::fabric::PortId;
use sim::{Recorded, Subnet};

const SWEEP_TIME: Duration = Duration::from_secs(30);

fn tree() -> Subnet {
    let mut subnet = Subnet::fat_tree(2, 2, 4);
    subnet.start_manager();
    subnet
}

fn key(subnet: &Subnet, port: PortId) -> FabricPort {
    FabricPort { guid: subnet[port.node].guid, port: port.port }
}

fn calendar(clock: Duration) -> Timestamp {
    Timestamp::constant(1_800_000_000, 0) + clock
}

struct Rig(Monitor<Wire<Recorded<Subnet>>>);

impl Rig {
    /// It has made its first sweep.
    fn new(subnet: Subnet, settings: Settings) -> Self {
        Self::with_store(subnet, settings, Store::temporary().unwrap())
    }

    fn in_folder(subnet: Subnet, folder: &Path) -> Self {
        Self::with_store(subnet, Settings::default(), Store::open(folder, Mode::Demo).unwrap())
    }

    fn with_store(subnet: Subnet, settings: Settings, store: Store) -> Self {
        let wire = Wire::new(Recorded::new(subnet), &settings);
        let mut rig = Self(Monitor::new(wire, settings, store).unwrap());
        rig.sweep();
        rig
    }

    fn stop(self) -> Subnet {
        self.0.source.client.transport.inner
    }

    fn subnet(&mut self) -> &mut Subnet {
        &mut self.0.source.client.transport.inner
    }

    fn key(&mut self, port: &str) -> FabricPort {
        let subnet = self.subnet();
        key(subnet, subnet.port(port))
    }

    /// Does something to a port that is named as for [`Subnet::port`].
    fn at(&mut self, port: &str, action: impl FnOnce(&mut Subnet, PortId)) {
        let port = self.subnet().port(port);
        action(self.subnet(), port);
    }

    fn count(&mut self, port: &str, counter: Counter, events: u64) {
        self.at(port, |subnet, port| subnet.count(port, counter, events));
    }

    fn sweep(&mut self) {
        self.sweep_after(SWEEP_TIME);
    }

    fn sweep_after(&mut self, time: Duration) {
        self.0.source.client.transport.sent.clear();
        self.subnet().pass(time);
        let now = calendar(self.subnet().now());
        self.0.sweep(now).unwrap();
        self.0.after_sweep();
    }

    /// The MADs of the last sweep.
    fn sent(&self) -> impl Iterator<Item = &Mad> {
        self.0.source.client.transport.sent.iter().map(|(_, _, mad)| mad)
    }

    fn asked<A: Attribute>(&self) -> usize {
        let performance = self.sent().map(Mad::header).filter(|h| h.class == Class::Performance);
        performance.filter(|header| header.attribute == A::ID).count()
    }

    fn sets(&self) -> usize {
        self.sent().filter(|mad| mad.header().is(Method::Set)).count()
    }

    fn walks(&self) -> u64 {
        self.0.status.last_sweep.unwrap().cost.discoveries
    }

    fn total(&mut self, port: &str, counter: Counter) -> Option<u64> {
        let port = self.key(port);
        self.0.view().port_totals(port)?.totals.get(counter)
    }

    /// Such as `warning link.errors`, ranked.
    fn findings(&self) -> Vec<String> {
        self.0.view().findings().iter().map(|it| format!("{} {}", it.severity, it.id)).collect()
    }

    /// The oldest first, without those about findings.
    fn events(&self) -> Vec<String> {
        let events = self.0.store().lock().unwrap().events(About::Anything, 1000).unwrap();
        let is_change = |kind| !matches!(kind, EventKind::FindingStarted | EventKind::FindingEnded);
        let changes = events.into_iter().rev().filter(|event| is_change(event.kind));
        changes.map(|event| format!("{} {}", event.subject, event.summary)).collect()
    }
}
