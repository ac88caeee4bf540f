//! The subnet as the master last published it. The SA answers from this.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use fabric::Subnet;
use mad::DrPath;
use mad::wire::{Gid, PortInfo};
use model::fabric::PortId;
use model::{Fabric, Guid, Lid, PortNum};
use routing::Routes;
use rustc_hash::FxHashMap;

use crate::partitions::{Partitions, can_talk, is_same_partition};

/// As many as a directed route can have. More is a loop.
const MAX_HOPS: usize = 64;

/// A port that has a LID: an adapter's or a router's, or port 0 of a switch.
#[derive(Debug, Clone)]
pub struct EndPort {
    pub id: PortId,
    pub guid: Guid,
    pub lid: Lid,
    pub lmc: u8,
    pub keys: Arc<[u16]>,
}

impl EndPort {
    pub fn lids(&self) -> Range<u16> {
        self.lid.0..self.lid.0 + (1 << self.lmc)
    }

    pub fn is_in(&self, partition: u16) -> bool {
        self.keys.iter().any(|key| is_same_partition(*key, partition))
    }

    /// Its keys with which it can talk to the other port.
    pub fn keys_to<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = u16> + 'a {
        self.keys.iter().copied().filter(|key| other.keys.iter().any(|it| can_talk(*key, *it)))
    }

    pub fn sees(&self, other: &Self) -> bool {
        self.guid == other.guid || self.keys_to(other).next().is_some()
    }
}

#[derive(Debug)]
pub struct View {
    pub subnet: Subnet,
    pub routes: Arc<Routes>,
    pub partitions: Arc<Partitions>,
    pub prefix: u64,
    /// In the order of their LIDs.
    pub ends: Vec<EndPort>,
    /// The P_Key tables as the ports hold them.
    pub p_keys: BTreeMap<PortId, Arc<[u16]>>,
    by_guid: FxHashMap<Guid, usize>,
}

impl View {
    pub fn new(
        (subnet, routes): (Subnet, Arc<Routes>),
        (partitions, prefix): (Arc<Partitions>, u64),
        mut ends: Vec<EndPort>,
        p_keys: BTreeMap<PortId, Arc<[u16]>>,
    ) -> Self {
        ends.sort_by_key(|end| end.lid);
        let by_guid = ends.iter().map(|end| end.guid).zip(0..).collect();
        Self { subnet, routes, partitions, prefix, ends, p_keys, by_guid }
    }

    pub fn with_lid(&self, lid: Lid) -> Option<&EndPort> {
        let place = self.ends.partition_point(|end| end.lid <= lid).checked_sub(1)?;
        Some(&self.ends[place]).filter(|end| end.lids().contains(&lid.0))
    }

    pub fn with_guid(&self, guid: Guid) -> Option<&EndPort> {
        self.by_guid.get(&guid).map(|place| &self.ends[*place])
    }

    pub fn is_local(&self, gid: Gid) -> bool {
        [self.prefix, Gid::LINK_LOCAL_PREFIX].contains(&gid.prefix())
    }

    pub fn with_gid(&self, gid: Gid) -> Option<&EndPort> {
        self.with_guid(gid.guid()).filter(|_| self.is_local(gid))
    }

    /// The one that a port belongs to.
    pub fn owner(&self, port: PortId) -> Option<&EndPort> {
        let owner = self.subnet.owner(port);
        self.with_guid(self.subnet.fabric.port(owner)?.guid?).filter(|end| end.id == owner)
    }

    pub fn gid(&self, end: &EndPort) -> Gid {
        Gid::new(self.prefix, end.guid)
    }

    /// The manager's own port.
    pub fn own(&self) -> Option<&EndPort> {
        self.owner(self.subnet.fabric.origin?)
    }

    /// Where a directed route ends, or else the switch at which it takes an unknown cable.
    pub fn end_of(&self, route: &DrPath) -> Option<Result<&EndPort, &EndPort>> {
        let mut at = self.subnet.fabric.origin?;
        for exit in route.hops() {
            match self.subnet.fabric[at.node].port(PortNum(*exit))?.peer {
                Some(peer) => at = peer,
                None => return self.owner(at).map(Err),
            }
        }
        self.owner(at).map(Ok)
    }

    /// A port, and the one that holds its capabilities.
    pub fn infos(&self, port: PortId) -> Option<[&PortInfo; 2]> {
        Some([self.subnet.port_info(port)?, self.subnet.port_info(self.subnet.owner(port))?])
    }
}

/// Follows the tables from one end port to a LID of another, and shows `visit` every port between
/// the two. `None` if packets do not arrive.
pub fn follow(
    (fabric, routes): (&Fabric, &Routes),
    [from, to]: [PortId; 2],
    lid: Lid,
    mut visit: impl FnMut(PortId),
) -> Option<()> {
    let mut at = from;
    for _ in 0..MAX_HOPS {
        if at == to {
            return Some(());
        }
        if let Some(ports) = routes.ports(at.node) {
            at.port = PortNum(*ports.get(usize::from(lid.0))?);
            if at == to {
                return Some(());
            }
        } else if at != from {
            return None;
        }
        let peer = fabric.port(at)?.peer?;
        [at, peer].into_iter().for_each(&mut visit);
        at = peer;
    }
    None
}
