//! Ties together what several sources say, once all of them have been read.

use std::collections::HashMap;

use itertools::Itertools;

use crate::fabric::{End, TableMismatch, short_host_name};
use crate::host::{HostPort, RdmaDevice};
use crate::measurement::Address;
use crate::{Fabric, Guid, Host, Lid, LinkLayer, Snapshot, Text, differ};

impl Snapshot {
    /// Makes one host of those that share an adapter, and gives each test to the host that ran it.
    pub fn joined(mut self) -> Self {
        self.hosts = merge_times(self.hosts);
        if let Some(fabric) = &self.fabric {
            add_tested_ports(&mut self.hosts, fabric);
        }
        place_runs(&mut self.hosts);
        let tables = std::mem::take(&mut self.tables);
        if !tables.is_empty()
            && let Err(why) = self
                .fabric
                .as_mut()
                .map_or(Err(TableMismatch::NoTopology), |it| it.add_tables(tables))
        {
            let how = "Give them with the output of `ibnetdiscover` from the same time.";
            self.gaps.push(crate::Gap::new(crate::fabric::TABLES, why.to_string(), how));
        }
        self
    }
}

impl Host {
    /// The one device that has this address.
    pub fn device_at(&self, address: &Address) -> Option<&Text> {
        let has_it = |device: &RdmaDevice| device.ports.values().any(|port| address.is_of(port));
        let found = self.devices.iter().filter(|(_, device)| has_it(device));
        found.map(|(name, _)| name).exactly_one().ok()
    }

    fn guids(&self) -> impl Iterator<Item = Guid> {
        let of_ports = self.devices.values().flat_map(|it| it.ports.values()).map(|port| port.guid);
        let all = self.devices.values().map(|device| device.node_guid).chain(of_ports);
        all.flatten().filter(|guid| *guid != Guid(0))
    }
}

impl Address {
    fn is_of(&self, port: &HostPort) -> bool {
        let by_lid = self.lid.is_some() && port.link_layer != Some(LinkLayer::Ethernet);
        (by_lid && self.lid == port.lid) || (self.gid.is_some() && self.guid() == port.guid)
    }
}

impl End<'_> {
    /// Whether it is this port of a host: by its GUID or, where either is unknown, by its LID.
    pub fn is(&self, port: &HostPort) -> bool {
        let has_lid =
            port.lid.is_some_and(Lid::is_assigned) && port.link_layer != Some(LinkLayer::Ethernet);
        let is_same = match self.port.guid.zip(port.guid) {
            Some((ours, theirs)) => ours == theirs,
            None => has_lid && self.port.lid == port.lid,
        };
        is_same && !self.node.is_switch()
    }
}

/// Equal GUIDs are one adapter at two times, unless the hosts have different names. The later stands.
fn merge_times(all: Vec<Host>) -> Vec<Host> {
    let (mut hosts, mut places) = (Vec::<Host>::new(), HashMap::<Guid, usize>::new());
    for mut host in all {
        let is_same = |place: &usize| {
            let known = &hosts[*place];
            !differ(&known.name, &host.name) && known.alike.is_empty() && host.alike.is_empty()
        };
        let place = host.guids().filter_map(|guid| places.get(&guid).copied()).find(is_same);
        places.extend(host.guids().map(|guid| (guid, place.unwrap_or(hosts.len()))));
        let Some(place) = place else {
            hosts.push(host);
            continue;
        };
        let mut earlier = std::mem::take(&mut hosts[place]);
        host.take_counters_of(&mut earlier);
        note_changes(&mut earlier, &mut host);
        host.merge(earlier);
        hosts[place] = host;
    }
    hosts
}

/// A port that has changed keeps a note of what it was, and none of its earlier values.
fn note_changes(earlier: &mut Host, later: &mut Host) {
    for (name, device) in &mut later.devices {
        let Some(before) = earlier.devices.get_mut(name) else { continue };
        for (number, now) in &mut device.ports {
            let Some(then) = before.ports.get(number) else { continue };
            if differ(&then.state, &now.state)
                || differ(&then.nominal_rate, &now.nominal_rate)
                || differ(&then.mtu, &now.mtu)
            {
                let then = before.ports.remove(number);
                now.earlier = then.map(|then| Box::new(HostPort { earlier: None, ..then }));
            }
        }
    }
}

/// Where no tool has listed the adapters, a fabric's listing tells the port that a test ran on.
fn add_tested_ports(hosts: &mut [Host], fabric: &Fabric) {
    let [Host { devices, measurements, .. }] = hosts else { return };
    if !devices.is_empty() {
        return;
    }
    let tested = measurements.iter().filter_map(|it| Some((it.local.as_ref()?.lid?, &it.device)));
    for (lid, device) in tested.unique() {
        let port = HostPort { lid: Some(lid), ..HostPort::default() };
        let found = fabric.ports().map(|(id, _)| fabric.end(id)).filter(|end| end.is(&port));
        let Ok(End { node, port: listed, .. }) = found.exactly_one() else { continue };
        let name = device.clone().unwrap_or_else(|| node.name().as_ref().into());
        let port = HostPort {
            state: listed.state,
            link_layer: Some(LinkLayer::InfiniBand),
            width: listed.width,
            speed: listed.speed,
            guid: listed.guid,
            ..port
        };
        devices.entry(name).or_default().ports.insert(listed.number, port);
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Lid(Lid),
    Guid(Guid),
    Name(String),
}

impl Key {
    /// `node3` names `node3.cluster` too.
    fn name(name: &Text) -> Self {
        Self::Name(short_host_name(name).to_ascii_lowercase())
    }
}

/// Finds hosts by the addresses that tests print. One that several hosts have leads to none.
pub struct HostIndex(HashMap<Key, Option<usize>>);

impl HostIndex {
    pub fn of(hosts: &[Host]) -> Self {
        let mut index = HashMap::new();
        for (place, host) in hosts.iter().enumerate().filter(|(_, host)| host.alike.is_empty()) {
            let ports = host.devices.values().flat_map(|device| device.ports.values());
            let keys = ports.flat_map(|port| {
                let lid = port.lid.filter(|_| port.link_layer != Some(LinkLayer::Ethernet));
                [lid.map(Key::Lid), port.guid.map(Key::Guid)]
            });
            for key in keys.chain([host.name.as_ref().map(Key::name)]).flatten() {
                index.entry(key).or_insert(Some(place)).take_if(|known| *known != place);
            }
        }
        Self(index)
    }

    /// The host's place among those that it was made of.
    pub fn find(&self, address: &Address) -> Option<usize> {
        let keys = [
            address.lid.map(Key::Lid),
            address.guid().map(Key::Guid),
            address.host.as_ref().map(Key::name),
        ];
        keys.into_iter().flatten().find_map(|key| *self.0.get(&key)?)
    }
}

/// Tests that stand under no host's name go to the host that has their local address.
fn place_runs(hosts: &mut Vec<Host>) {
    let is_loose = |host: &Host| host.name.is_none() && host.has_runs();
    let loose = hosts.iter().positions(is_loose).filter(|_| hosts.len() > 1).collect_vec();
    let index = HostIndex::of(if loose.is_empty() { &[] } else { hosts });
    for from in loose {
        let home =
            |local: &Option<Address>| local.as_ref().and_then(|it| index.find(it)).unwrap_or(from);
        for result in std::mem::take(&mut hosts[from].measurements) {
            let home = home(&result.local);
            hosts[home].measurements.push(result);
        }
        for run in std::mem::take(&mut hosts[from].other_runs) {
            let home = home(&run.local);
            hosts[home].other_runs.push(run);
        }
    }
    if hosts.len() > 1 {
        hosts.retain(|host| *host != Host::default());
    }
}
