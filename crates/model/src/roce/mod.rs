//! What RoCE depends on: a port's GIDs, and the settings and counters of its Ethernet interface.

pub mod counters;
mod growth;
mod interface;

use std::collections::HashMap;
use std::net::{Ipv4Addr, Ipv6Addr};

use serde::{Deserialize, Serialize};

use crate::host::HostPort;
use crate::{Host, LinkLayer, Text};

pub use interface::{Address, Arp, Buffers, Ecn, GlobalPause, Interface, Priorities, Trust};

/// What an interface is called where the input does not give its name.
pub const UNNAMED: &str = "interface";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Version {
    V1,
    V2,
}

impl Version {
    /// From `RoCE v2`, `IB/RoCE v1` or `v2`.
    pub fn from_printed(text: &str) -> Option<Self> {
        match text.rsplit(' ').next()? {
            "v1" | "V1" => Some(Self::V1),
            "v2" | "V2" => Some(Self::V2),
            _ => None,
        }
    }
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Gid {
    pub index: u16,
    pub address: Ipv6Addr,
    pub version: Option<Version>,
    /// The port's own interface, or one above it such as a VLAN.
    pub interface: Option<Text>,
}

impl Gid {
    pub fn ipv4(&self) -> Option<Ipv4Addr> {
        self.address.to_ipv4_mapped()
    }

    /// Version 1 and `fe80::` do not cross a router.
    pub fn is_routable(&self) -> bool {
        self.version != Some(Version::V1) && !self.address.is_unicast_link_local()
    }
}

impl HostPort {
    /// Where no tool gives the link layer, the interface's name or the counters may tell it.
    pub fn is_roce(&self) -> bool {
        let by_interface = || Some(!self.netdev.as_ref()?.starts_with("ib"));
        let by_counters = || self.hw_counters.as_ref().is_some_and(counters::are_of_roce);
        match self.link_layer {
            Some(layer) => layer == LinkLayer::Ethernet,
            None => by_interface().unwrap_or_else(by_counters),
        }
    }

    /// A listing may have been cut to some of the entries.
    pub(crate) fn gids_conflict_with(&self, other: &Self) -> bool {
        let ours: HashMap<_, _> =
            self.gids.iter().flatten().map(|it| (it.index, it.address)).collect();
        other
            .gids
            .iter()
            .flatten()
            .any(|it| ours.get(&it.index).is_some_and(|ours| *ours != it.address))
    }

    /// Its interface, and those that its GIDs are on. A name may come more than once.
    pub fn interface_names(&self) -> impl Iterator<Item = &Text> {
        let of_gids = self.gids.iter().flatten().filter_map(|gid| gid.interface.as_ref());
        self.netdev.iter().chain(of_gids)
    }
}

impl Host {
    /// Whether it holds an interface or a driver's log, which are judged even with no adapter known.
    pub fn has_interface_or_log(&self) -> bool {
        // A live host's log is read whether or not an adapter has written to it.
        let is_pasted = self.system == Default::default();
        let has_log = self.kernel_log.as_ref().is_some_and(|it| is_pasted || !it.is_empty());
        has_log || !self.interfaces.is_empty()
    }

    /// The interfaces whose cables carry a port's traffic: its own, or the members of its bond.
    pub fn wired_interfaces(&self, port: &HostPort) -> Vec<(&Text, &Interface)> {
        let known = |name: &Text| self.interfaces.get_key_value(name);
        let Some(own) = port.netdev.as_ref().and_then(known) else { return Vec::new() };
        match &own.1.members {
            Some(members) => members.iter().filter_map(known).collect(),
            None => vec![own],
        }
    }
}
