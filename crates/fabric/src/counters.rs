//! Reads ports' counters, each from the widest attribute that holds it. It never clears one.

use std::io;
use std::time::Duration;

use enumset::EnumSet;
use mad::wire::{Capabilities, ClassPortInfo, CounterAttribute};
use mad::{Client, Failure};
use model::fabric::{ALL_PORTS, NodeId, PortId, Silence, Unreachable};
use model::{Counter, Counters, Fabric, Lid, PortCounters, PortNum, PortState};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// Only [`Counter::errors`]. A switch whose sum of them is zero is not asked port by port.
    Errors,
    Everything,
}

impl Scope {
    pub fn counters(self) -> EnumSet<Counter> {
        match self {
            Self::Errors => Counter::errors(),
            Self::Everything => Counter::all(),
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Reading {
    pub counters: Counters,
    /// The counters that came from PortCountersExtended. The others came from PortCounters.
    pub extended: EnumSet<Counter>,
    /// When the first of its answers came, by the transport's clock.
    pub at: Option<Duration>,
    /// Why some or all of the counters are missing.
    pub failure: Option<Failure>,
}

/// Reads counters by LID, and remembers what each node's agent can do.
#[derive(Debug, Default)]
pub struct CounterReader {
    capabilities: FxHashMap<Lid, Capabilities>,
}

impl CounterReader {
    /// One reading for each port, in order. [`ALL_PORTS`] gives a node's sum.
    pub fn read(
        &mut self,
        client: &mut Client,
        ports: &[(Lid, PortNum)],
        wanted: EnumSet<Counter>,
    ) -> io::Result<Vec<Reading>> {
        let failures = self.learn_capabilities(client, ports.iter().map(|(lid, _)| *lid))?;

        let asked = Vec::from_iter(ports.iter().map(|port| (*port, wanted)));
        let mut readings = self.read_each(client, &asked)?;
        for ((lid, _), reading) in ports.iter().zip(&mut readings) {
            reading.failure = reading.failure.or(failures.get(lid).copied());
        }
        Ok(readings)
    }

    /// As [`CounterReader::read`], with the counters wanted of each port. Nothing is asked of a node
    /// whose capabilities are not known.
    pub fn read_each(
        &mut self,
        client: &mut Client,
        ports: &[((Lid, PortNum), EnumSet<Counter>)],
    ) -> io::Result<Vec<Reading>> {
        let mut readings = vec![Reading::default(); ports.len()];
        self.read_attribute::<true>(client, ports, &mut readings)?;
        self.read_attribute::<false>(client, ports, &mut readings)?;
        Ok(readings)
    }

    /// As [`CounterReader::read`] for the error counters, with one query for a node that has none.
    /// A node's ports must be next to each other.
    pub fn read_errors(
        &mut self,
        client: &mut Client,
        ports: &[(Lid, PortNum)],
    ) -> io::Result<Vec<Reading>> {
        let nodes = ports.chunk_by(|a, b| a.0 == b.0).filter(|ports| ports.len() > 1);
        let lids = nodes.map(|ports| ports[0].0);
        self.learn_capabilities(client, lids.clone())?;
        let summing = lids.filter(|lid| self.capabilities(*lid).is_some_and(|can| can.all_ports));
        let sums = Vec::from_iter(summing.map(|lid| (lid, ALL_PORTS)));
        let clean: FxHashMap<Lid, Reading> = (sums.iter().map(|(lid, _)| *lid))
            .zip(self.read(client, &sums, Counter::errors())?)
            .filter(|(_, sum)| sum.failure.is_none() && sum.counters.iter().all(|(_, n)| n == 0))
            .collect();

        let others =
            Vec::from_iter(ports.iter().copied().filter(|(lid, _)| !clean.contains_key(lid)));
        let mut others = self.read(client, &others, Counter::errors())?.into_iter();
        Ok(ports
            .iter()
            .filter_map(|(lid, _)| clean.get(lid).copied().or_else(|| others.next()))
            .collect())
    }

    /// Known once the node has been read.
    pub fn capabilities(&self, node: Lid) -> Option<Capabilities> {
        self.capabilities.get(&node).copied()
    }

    /// For when a LID has gone to another node.
    pub fn forget(&mut self, node: Lid) {
        self.capabilities.remove(&node);
    }

    /// Takes this for what the node can do, so that it is not asked.
    pub fn assume(&mut self, node: Lid, capabilities: Capabilities) {
        self.capabilities.insert(node, capabilities);
    }

    /// Gives the nodes that did not answer.
    pub fn learn_capabilities(
        &mut self,
        client: &mut Client,
        nodes: impl Iterator<Item = Lid>,
    ) -> io::Result<FxHashMap<Lid, Failure>> {
        let mut unknown = Vec::from_iter(nodes.filter(|lid| !self.capabilities.contains_key(lid)));
        unknown.sort_unstable();
        unknown.dedup();
        let mut failures = FxHashMap::default();
        for answer in client.ask(unknown.into_iter().map(|lid| (lid, ClassPortInfo::get(lid))))? {
            match answer.result {
                // A node that will not say still has PortCounters, which is mandatory.
                Ok(_) | Err(Failure::Refused(_)) => {
                    self.capabilities
                        .insert(answer.about, answer.result.unwrap_or_default().into());
                }
                Err(failure) => drop(failures.insert(answer.about, failure)),
            }
        }
        Ok(failures)
    }

    fn read_attribute<const WIDE: bool>(
        &mut self,
        client: &mut Client,
        ports: &[((Lid, PortNum), EnumSet<Counter>)],
        readings: &mut [Reading],
    ) -> io::Result<()> {
        let queries = ports.iter().enumerate().filter_map(|(n, &((lid, port), wanted))| {
            let can = self.capabilities(lid)?;
            let held = wanted & if WIDE { can.extended } else { can.basic - can.extended };
            (!held.is_empty()).then(|| ((n, held), CounterAttribute::<WIDE>::get(lid, port)))
        });
        for answer in client.ask(queries)? {
            let (n, held) = answer.about;
            let ((lid, port), reading) = (ports[n].0, &mut readings[n]);
            match answer.result {
                Ok(found) if found.port == port => {
                    reading.at.get_or_insert(answer.at);
                    reading.take(&found.values, held, WIDE);
                }
                // Some agents offer PortCountersExtended and then do not have it.
                Err(Failure::Refused(status))
                    if WIDE && status.is_unsupported() && port != ALL_PORTS =>
                {
                    self.capabilities.entry(lid).and_modify(|can| can.extended.clear());
                }
                other => reading.failure = Some(other.err().unwrap_or(Failure::Timeout)),
            }
        }
        Ok(())
    }
}

impl Reading {
    fn take(&mut self, values: &Counters, held: EnumSet<Counter>, extended: bool) {
        for (counter, value) in values.iter().filter(|(counter, _)| held.contains(*counter)) {
            match values.saturated().contains(counter) {
                true => self.counters.set_at_least(counter, value),
                false => self.counters.set(counter, value),
            }
        }
        if extended {
            self.extended |= held;
        }
    }
}

/// The ports whose counters can be asked for, each with its LID: a subnet manager has made the way
/// to it active, and no other node has that LID. A switch's port 0 has no cable, and is left out.
pub fn counted_ports(fabric: &Fabric) -> Vec<(PortId, Lid)> {
    let is_active =
        |id: PortId| id.port.0 != 0 && fabric.link(id).state() == Some(PortState::Active);
    let active_nodes: FxHashSet<NodeId> =
        fabric.ports().filter(|(id, _)| is_active(*id)).map(|(id, _)| id.node).collect();
    let is_reached = |id: PortId| match fabric[id.node].is_switch() {
        true => active_nodes.contains(&id.node),
        false => is_active(id),
    };
    if !fabric.origin.is_none_or(is_reached) {
        return Vec::new();
    }
    let mut holders: FxHashMap<Lid, usize> = FxHashMap::default();
    fabric
        .ports()
        .filter_map(|(_, port)| port.lid)
        .for_each(|lid| *holders.entry(lid).or_default() += 1);
    let ports = fabric.ports().map(|(id, _)| id);
    let ports = ports.filter(|id| id.port.0 != 0 && is_reached(*id));
    let addressed = ports.filter_map(|id| Some((id, fabric[id.node].lid(id.port)?)));
    addressed.filter(|(_, lid)| holders[lid] == 1).collect()
}

/// Puts the counters of `ports`, which come from [`counted_ports`], into the fabric. With an interval
/// they are read twice, that far apart, and so have a rise.
pub fn read_counters(
    client: &mut Client,
    fabric: &mut Fabric,
    ports: &[(PortId, Lid)],
    scope: Scope,
    interval: Option<Duration>,
) -> io::Result<()> {
    let addresses = Vec::from_iter(ports.iter().map(|(id, lid)| (*lid, id.port)));
    let mut reader = CounterReader::default();
    let mut read = |client: &mut Client| match scope {
        Scope::Errors => reader.read_errors(client, &addresses),
        Scope::Everything => reader.read(client, &addresses, Counter::all()),
    };
    let first = read(client)?;
    let started = first.iter().filter_map(|reading| reading.at).min();
    let mut second = Vec::new();
    if let Some((started, interval)) = started.zip(interval) {
        client.wait_until(started + interval)?;
        second = read(client)?;
    }
    for (n, (&(port, _), first)) in ports.iter().zip(&first).enumerate() {
        fabric.port_mut(port).counters = combine(first, second.get(n)).map(Box::new);
        if first.failure.or(second.get(n).and_then(|second| second.failure)).is_some() {
            let unreachable = &mut fabric.walk.get_or_insert_default().unreachable;
            unreachable.push(Unreachable { port, silence: Silence::Counters });
        }
    }
    Ok(())
}

fn combine(first: &Reading, second: Option<&Reading>) -> Option<PortCounters> {
    let mut port = PortCounters::from(first.counters);
    if let Some(second) = second {
        // A narrow counter and its wide twin are different counts.
        let in_both = first.counters.known() & second.counters.known();
        let comparable = in_both.is_disjoint(first.extended ^ second.extended);
        if let Some((from, to)) = first.at.zip(second.at).filter(|_| comparable) {
            port.advance(second.counters, (to - from).as_secs_f64());
        }
        port.totals = first.counters;
        port.totals.update(&second.counters);
    }
    (!port.totals.known().is_empty()).then_some(port)
}
