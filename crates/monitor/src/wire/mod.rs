//! A subnet's counters, read by MADs.
//!
//! Counters are asked for by LID, and a reply does not say whose they are. So a reading counts only
//! if its LID led to the same node before and after it. That check also notices nodes that have
//! gone or moved, and the subnet is walked again only when something has.

mod changes;
mod clear;
mod fec;
mod read;
mod stoppable;
mod torn;

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use checks::FabricPort;
use fabric::{CounterReader, Reading, Subnet, TraceError, Tracer};
use itertools::Itertools;
use mad::{Address, Client, Transport};
use model::fabric::{Node, PortId, Traces};
use model::{Counter, Counters, Fabric, Lid, PortNum, PortState};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Cost, FabricTotals, Settings, Source, SweepError};
use changes::Identity;

pub use stoppable::Stoppable;

/// Some changes show in no cheap check: a new description, or a new standby subnet manager.
const WALK_AT_LEAST_EVERY: Duration = Duration::from_secs(600);
/// A node that stays silent is looked for this often, and not in every sweep.
const RETRY_SILENT_EVERY: Duration = Duration::from_secs(60);

pub struct Wire<T> {
    pub client: Client<T>,
    /// While it is master, its picture of the subnet takes the place of a walk.
    pub manager: Option<sm::Handle>,
    manager_version: Option<u64>,
    reader: CounterReader,
    fec: fec::FecReader,
    tracer: Tracer,
    subnet: Subnet,
    fabric: Arc<Fabric>,
    /// The watched ports. Those of one LID are next to each other.
    targets: Arc<[Target]>,
    /// `None` when a walk is wanted.
    walked_at: Option<Duration>,
    /// The LIDs that did not answer in the last sweep.
    silent: FxHashSet<Lid>,
    /// For each switch, a sum of its error counters that its ports' last readings agree with.
    sums: FxHashMap<Lid, Counters>,
    /// The switch ports whose errors or waiting rose in the last sweep.
    rising: FxHashSet<(Lid, PortNum)>,
    sweeps: usize,
}

#[derive(Debug, Clone, Copy)]
struct Target {
    id: PortId,
    key: FabricPort,
    lid: Lid,
    is_down: bool,
}

fn by_lid(targets: &[Target]) -> impl Iterator<Item = &[Target]> {
    targets.chunk_by(|a, b| a.lid == b.lid)
}

/// A lost reply must not rename a node in every label and log.
fn keep_descriptions(new: &mut Fabric, old: &Fabric) {
    let known: FxHashMap<_, _> = old.nodes.iter().map(|it| (it.guid, &it.description)).collect();
    for node in new.nodes.iter_mut().filter(|node| node.description.is_none()) {
        node.description = known.get(&node.guid).and_then(|&description| description.clone());
    }
}

impl<T: Transport + 'static> Wire<T> {
    pub fn new(transport: T, settings: &Settings) -> Self {
        Self {
            client: Client::new(transport, settings.mad),
            manager: None,
            manager_version: None,
            reader: CounterReader::default(),
            fec: fec::FecReader::default(),
            tracer: Tracer::default(),
            subnet: Subnet::default(),
            fabric: Arc::default(),
            targets: Arc::default(),
            walked_at: None,
            silent: FxHashSet::default(),
            sums: FxHashMap::default(),
            rising: FxHashSet::default(),
            sweeps: 0,
        }
    }

    fn walk(
        &mut self,
        totals: &mut FabricTotals,
        settings: &Settings,
        cost: &mut Cost,
    ) -> Result<(), SweepError> {
        self.walked_at = None;
        self.manager_version = self.manager.as_ref().and_then(sm::Handle::version);
        let mut subnet = match self.manager.as_ref().and_then(sm::Handle::subnet) {
            Some(subnet) => subnet,
            None => self.discover(cost)?,
        };
        // Every other node has not left; we have.
        if subnet.fabric.nodes.len() < 2 {
            return Err(SweepError::CutOff);
        }
        keep_descriptions(&mut subnet.fabric, &self.fabric);
        settings.names.apply(&mut subnet.fabric);
        let fabric = &subnet.fabric;

        // Nodes with one GUID would share their totals, and take each other's counts for clears.
        let duplicates: FxHashSet<_> =
            fabric.nodes.iter().map(|node| node.guid).duplicates().collect();
        let watched = |node: &Node| {
            node.guid.filter(|_| settings.watches(node) && !duplicates.contains(&node.guid))
        };
        totals.follow(fabric.nodes.iter().filter_map(|node| Some((watched(node)?, node))));
        let targets = fabric::counted_ports(fabric).into_iter().filter_map(|(id, lid)| {
            let key = FabricPort { guid: watched(&fabric[id.node])?, port: id.port };
            Some(Target { id, key, lid, is_down: fabric[id].state == Some(PortState::Down) })
        });
        let targets: Arc<[Target]> = targets.collect();

        let holder = |ports: &[Target]| (ports[0].lid, ports[0].key);
        let holders: FxHashSet<_> = by_lid(&targets).map(holder).collect();
        for old in by_lid(&self.targets.clone()).filter(|old| !holders.contains(&holder(old))) {
            self.forget(old[0].lid);
        }
        let ports = Vec::from_iter(targets.iter().map(|target| (target.id, target.lid)));
        self.fec.ports = self.rediscovering(cost, |wire| {
            fabric::read_fec(&mut wire.client, &mut subnet.fabric, &ports)
        })?;
        if *self.fabric != subnet.fabric {
            self.fabric = Arc::new(subnet.fabric.clone());
        }
        (self.subnet, self.targets, self.walked_at) = (subnet, targets, Some(self.clock()));
        Ok(())
    }

    /// Drops what was learnt of whichever node had this LID.
    fn forget(&mut self, lid: Lid) {
        self.reader.forget(lid);
        self.sums.remove(&lid);
        self.client.redirections().remove(&lid);
    }

    /// Enters the readings that are proved to be their ports', and gives the other LIDs.
    fn enter(
        &mut self,
        targets: &[Target],
        readings: &[Reading],
        totals: &mut FabricTotals,
        cost: &mut Cost,
    ) -> io::Result<FxHashMap<Lid, Identity>> {
        let unverified = self.rediscovering(cost, |wire| wire.check_identities(targets))?;
        let unanswered = Reading { failure: Some(mad::Failure::Timeout), ..Reading::default() };
        let mut rest = readings;
        for node in by_lid(targets) {
            let mismatch = unverified.get(&node[0].lid);
            let readings = rest.split_off(..node.len()).expect("each target has a reading");
            let ports = node.iter().map(|target| target.key.port).zip(readings);
            let accepted =
                |(port, read)| (port, if mismatch.is_some() { &unanswered } else { read });
            totals.record(node[0].key.guid, ports.map(accepted));
            if mismatch.is_some() {
                self.forget(node[0].lid);
            }
        }
        Ok(unverified)
    }

    fn sweep(
        &mut self,
        totals: &mut FabricTotals,
        settings: &Settings,
        cost: &mut Cost,
    ) -> Result<(), SweepError> {
        self.sweeps += 1;
        let since_walk = self.walked_at.map_or(Duration::MAX, |at| self.clock() - at);
        let version = self.manager.as_ref().and_then(sm::Handle::version);
        let is_due = since_walk >= WALK_AT_LEAST_EVERY || version != self.manager_version;
        if is_due {
            self.walk(totals, settings, cost)?;
        }
        let targets = self.targets.clone();
        let unverified = self.read_ports(&targets, totals, settings, cost)?;

        let is_change = |(lid, identity): (&Lid, &Identity)| match identity {
            Identity::Other => true,
            Identity::Silent if is_due => false,
            Identity::Silent => !self.silent.contains(lid) || since_walk >= RETRY_SILENT_EVERY,
        };
        let mut has_changed = unverified.iter().any(is_change);
        self.silent = unverified.into_keys().collect();
        if !has_changed && !is_due && version.is_none() {
            let fell = |t: &&Target| totals.errors.contains_key(&(t.key, Counter::LinkDowned));
            let bounced = Vec::from_iter(targets.iter().filter(fell).map(|target| target.id));
            has_changed = self.rediscovering(cost, |wire| {
                Ok::<_, io::Error>(
                    wire.links_have_changed(&bounced)? || wire.managers_have_changed()?,
                )
            })?;
        }
        if has_changed {
            self.walk(totals, settings, cost)?;
            let is_unread = |t: &Target| totals.port(t.key).is_none_or(|it| !it.is_read);
            let unread = by_lid(&self.targets).filter(|node| node.iter().all(is_unread));
            let unread = Vec::from_iter(unread.flatten().copied());
            self.silent = self.read_ports(&unread, totals, settings, cost)?.into_keys().collect();
        }
        Ok(self.fec.read_if_due(&mut self.client, &self.fabric)?)
    }

    /// Runs `work`, and counts its MADs and time as rediscovery.
    fn rediscovering<R>(&mut self, cost: &mut Cost, work: impl FnOnce(&mut Self) -> R) -> R {
        let (sent, started) = (self.client.stats().sent, self.clock());
        let result = work(self);
        cost.discovery_mads += self.client.stats().sent - sent;
        cost.discovery_seconds += (self.clock() - started).as_secs_f64();
        result
    }

    /// Runs `work`, and counts the MADs that it sent for counters, and all that were lost.
    fn counting<R>(&mut self, cost: &mut Cost, work: impl FnOnce(&mut Self, &mut Cost) -> R) -> R {
        let (before, for_discovery) = (self.client.stats(), cost.discovery_mads);
        let result = work(self, cost);
        let after = self.client.stats();
        cost.performance_mads += after.sent - before.sent - (cost.discovery_mads - for_discovery);
        cost.lost_mads += after.lost - before.lost;
        result
    }
}

impl<T: Transport + 'static> Source for Wire<T> {
    fn clock(&self) -> Duration {
        self.client.transport.now()
    }

    fn read(
        &mut self,
        totals: &mut FabricTotals,
        settings: &Settings,
        cost: &mut Cost,
    ) -> Result<Arc<Fabric>, SweepError> {
        self.counting(cost, |wire, cost| wire.sweep(totals, settings, cost))?;
        Ok(self.fabric.clone())
    }

    fn read_again(
        &mut self,
        ports: &[FabricPort],
        totals: &mut FabricTotals,
        cost: &mut Cost,
    ) -> Result<Vec<FabricPort>, SweepError> {
        Ok(self.counting(cost, |wire, cost| wire.read_in_full(ports, totals, cost))?)
    }

    fn clear(
        &mut self,
        ports: &[FabricPort],
        totals: &FabricTotals,
        cost: &mut Cost,
    ) -> Result<(), SweepError> {
        Ok(self.counting(cost, |wire, _| wire.send_clears(ports, totals))?)
    }

    fn configure(&mut self, settings: &Settings) {
        self.client.configure(settings.mad);
        (self.reader, self.sums, self.walked_at) = Default::default();
    }

    fn redirections(&mut self) -> Option<&mut BTreeMap<Lid, Address>> {
        Some(self.client.redirections())
    }

    fn trace(&mut self, fabric: &Fabric, ends: [&str; 2]) -> Option<Result<Traces, TraceError>> {
        Some(Traces::between(fabric, ends, |from, to| {
            self.tracer.trace(&mut self.client, fabric, from, to)
        }))
    }

    fn client(&mut self) -> Option<&mut Client> {
        Some(&mut self.client)
    }

    fn take_bit_errors(&mut self) -> Option<BTreeMap<FabricPort, model::cable::BitErrors>> {
        self.fec.rates.take()
    }

    fn manager(&self) -> Option<&sm::Handle> {
        self.manager.as_ref()
    }

    fn sees_subnet(&self) -> bool {
        true
    }
}
