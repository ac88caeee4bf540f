//! What RoCE depends on: a port's GIDs, and the settings and counters of its Ethernet interface.

pub mod counters;
mod interface;

use std::net::{Ipv4Addr, Ipv6Addr};

use serde::{Deserialize, Serialize};

use crate::Text;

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
