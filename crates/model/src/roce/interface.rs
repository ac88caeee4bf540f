//! An Ethernet interface under a RoCE port.

use std::collections::BTreeMap;
use std::fmt;
use std::net::Ipv4Addr;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::counters::{Counts, Direction};
use crate::{Text, differ};

partial! {
    pub struct Interface {
        is_up: bool,
        mtu: u32,
        is_vlan: bool,
        /// The bond, bridge or VRF that it belongs to.
        master: Text,
        /// Those of a bond.
        members: Vec<Text>,
        /// The priorities with priority flow control.
        pfc: Priorities,
        /// The same of the switch's port, where DCBX has told it.
        peer_pfc: Priorities,
        trust: Trust,
        /// The priority of each DSCP that has an entry.
        dscp_priorities: BTreeMap<u8, u8>,
        buffers: Buffers,
        global_pause: GlobalPause,
        ecn: Ecn,
        /// The DSCP of congestion notifications.
        cnp_dscp: u8,
        addresses: Vec<Address>,
        arp: Arp,
        /// The driver's counters, by their names in `ethtool -S`.
        statistics: Counts,
        /// The growth of each that was read twice.
        statistics_rise: Counts,
        /// The time between those readings.
        statistics_seconds: f64,
    }
}

impl Interface {
    /// The priorities with PFC. mlx5 has a priority's pause counters only while PFC is on for it.
    pub fn lossless(&self) -> Option<Priorities> {
        self.pfc.or_else(|| {
            let has = |name: &str| self.has_pause_counter(name);
            let named = Priorities::ALL.iter().filter(|it| has(&format!("prio{it}")));
            Some(named.collect()).filter(|it: &Priorities| !it.is_empty() || has("global"))
        })
    }

    pub fn has_global_pause(&self) -> Option<bool> {
        let by_counters = || self.has_pause_counter("global").then_some(true);
        self.global_pause.map(|pause| pause.rx || pause.tx).or_else(by_counters)
    }

    fn has_pause_counter(&self, class: &str) -> bool {
        let has = |name: String| self.statistics.as_ref().is_some_and(|it| it.contains_key(&*name));
        Direction::BOTH.into_iter().any(|way| has(format!("{way}_{class}_pause")))
    }

    /// The priority of packets with this ToS byte, where the DSCP decides it.
    pub fn priority_of(&self, tos: u8) -> Option<u8> {
        (self.trust == Some(Trust::Dscp)).then_some(())?;
        self.dscp_priorities.as_ref()?.get(&(tos >> 2)).copied()
    }

    /// `default`, or the entries that differ from DSCP ÷ 8, such as `30 to 6`.
    pub fn dscp_map(&self) -> Option<String> {
        let entries = self.dscp_priorities.as_ref()?.iter();
        let mut moved = entries.filter(|(dscp, priority)| **dscp / 8 != **priority).peekable();
        Some(match moved.peek() {
            Some(_) => moved.map(|(dscp, priority)| format!("{dscp} to {priority}")).join(", "),
            None => "default".into(),
        })
    }

    /// Whether the two cannot be one interface, read in this order with nothing changed.
    pub fn conflicts_with(&self, later: &Self) -> bool {
        differ(&self.is_up, &later.is_up)
            || differ(&self.pfc, &later.pfc)
            || differ(&self.trust, &later.trust)
            || differ(&self.dscp_map(), &later.dscp_map())
            || differ(&self.global_pause, &later.global_pause)
            || super::counters::any_fell(self.statistics.as_ref(), later.statistics.as_ref())
    }
}

/// A set of Ethernet's eight priorities, stored as a mask.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Priorities(pub u8);

impl Priorities {
    pub const ALL: Self = Self(0xff);

    pub fn contains(self, priority: u8) -> bool {
        self.iter().contains(&priority)
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn iter(self) -> impl Iterator<Item = u8> {
        (0..8).filter(move |priority| self.0 & (1 << priority) != 0)
    }
}

impl FromIterator<u8> for Priorities {
    fn from_iter<T: IntoIterator<Item = u8>>(priorities: T) -> Self {
        let bits = priorities.into_iter().filter_map(|priority| 1_u8.checked_shl(priority.into()));
        Self(bits.fold(0, |mask, bit| mask | bit))
    }
}

/// `off`, `priority 3`, `priorities 3,4` or `all priorities`.
impl fmt::Display for Priorities {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.count_ones() {
            0 => f.write_str("off"),
            1 => write!(f, "priority {}", self.0.trailing_zeros()),
            8 => f.write_str("all priorities"),
            _ => write!(f, "priorities {}", self.iter().format(",")),
        }
    }
}

/// Which field of a packet gives its priority.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
pub enum Trust {
    /// The priority bits of the VLAN tag.
    Pcp,
    Dscp,
}

/// The port's receive buffers.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Buffers {
    pub of_priority: [u8; 8],
    pub bytes: [u32; 8],
}

impl Buffers {
    /// The number and the size of a priority's buffer.
    pub fn of(&self, priority: u8) -> Option<(u8, u32)> {
        let buffer = *self.of_priority.get(usize::from(priority))?;
        Some((buffer, *self.bytes.get(usize::from(buffer))?))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct GlobalPause {
    pub rx: bool,
    pub tx: bool,
}

/// The priorities on which each half of congestion control is on.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Ecn {
    /// As receiver, it answers marked packets with congestion notifications.
    pub notifies: Priorities,
    /// As sender, it slows down when it gets one.
    pub reacts: Priorities,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Address {
    pub ip: Ipv4Addr,
    pub prefix: u8,
    /// The interface that the routing tables choose from this address to a peer in its subnet.
    pub routed_by: Option<Text>,
}

impl Address {
    /// The first address of its subnet.
    pub fn network(&self) -> Ipv4Addr {
        let hosts = u32::MAX.checked_shr(self.prefix.into()).unwrap_or(0);
        Ipv4Addr::from_bits(self.ip.to_bits() & !hosts)
    }
}

/// The sysctl values in effect: of `all` and the interface's own, the larger.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Arp {
    pub arp_ignore: u8,
    pub arp_filter: u8,
    pub arp_announce: u8,
    pub rp_filter: u8,
}
