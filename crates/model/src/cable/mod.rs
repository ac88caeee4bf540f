//! The physical layer: the module in a port, its link's FEC, and the errors before and after it.

mod fec;
mod memory;
mod module;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

pub use fec::{BitErrors, Fec, FecCounts};
pub use memory::{Memory, Span};
pub use module::{Gauge, Limits, Medium, Module, dbm};

use crate::bandwidth::Wire;
use crate::{Counters, Text, differ};

/// No host has more, and comparing all of a longer list would take quadratic time.
const MAX_PORTS: usize = 256;

/// What one port knows of its cable.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Phy {
    /// The port's label on its switch, such as `1/3/2`, where that is not its number.
    pub label: Option<Text>,
    pub module: Option<Box<Module>>,
    pub fec: Option<Fec>,
    /// Since they were last cleared.
    pub fec_counts: Option<FecCounts>,
    pub bit_errors: Option<BitErrors>,
}

impl Phy {
    /// Takes from `other` each value that is absent here. Two modules are never mixed.
    pub fn fill(&mut self, other: Self) {
        fill!(self from other: label fec fec_counts bit_errors; but module);
        match (&mut self.module, module) {
            (Some(known), Some(more)) if !differ(&known.serial, &more.serial) => known.fill(*more),
            (known, more) => *known = known.take().or(more),
        }
    }

    pub fn serial(&self) -> Option<&Text> {
        self.module.as_ref()?.serial.as_ref()
    }
}

/// A host's end of a cable. Tools that read one seldom say which RDMA device it belongs to.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CableEnd {
    /// What the tool was asked about: an interface, an RDMA device or a PCI address.
    pub name: Option<Text>,
    pub is_up: Option<bool>,
    /// Whether someone has switched the port off.
    pub is_disabled: Option<bool>,
    pub wire: Option<Wire>,
    pub lanes: Option<u8>,
    /// The fastest that the port has enabled, and that the port takes the cable to support.
    pub best_enabled: Option<Wire>,
    pub best_of_cable: Option<Wire>,
    pub status: Option<FirmwareStatus>,
    /// The adapter's PCI device id.
    pub part_id: Option<u16>,
    pub counters: Option<Counters>,
    pub phy: Phy,
}

/// What a Mellanox adapter's firmware says of its link.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FirmwareStatus {
    pub opcode: u16,
    pub recommendation: Option<Text>,
}

impl CableEnd {
    /// Adds a later reading to a host's, where it takes the place of one of the same port.
    pub fn add_to(mut self, known: &mut Vec<Self>) {
        let is_same = |it: &&mut Self| {
            **it == self
                || (self.name.is_some() && it.name == self.name && !it.conflicts_with(&self))
        };
        match known.iter_mut().rev().take(MAX_PORTS).find(is_same) {
            Some(place) => {
                self.fill(std::mem::take(place));
                *place = self;
            }
            None => known.push(self),
        }
    }

    /// Whether one name has two different modules, as it has on two hosts.
    pub fn any_conflict(ours: &[Self], theirs: &[Self]) -> bool {
        let [ours, theirs] = [ours, theirs].map(|ends| ends.iter().take(MAX_PORTS));
        ours.cartesian_product(theirs).any(|(one, other)| one.conflicts_with(other))
    }

    fn conflicts_with(&self, other: &Self) -> bool {
        self.name.is_some()
            && self.name == other.name
            && differ(&self.phy.serial(), &other.phy.serial())
    }

    fn fill(&mut self, other: Self) {
        fill!(self from other: name is_up is_disabled wire lanes best_enabled best_of_cable status
            part_id counters; but phy);
        self.phy.fill(phy);
    }
}
