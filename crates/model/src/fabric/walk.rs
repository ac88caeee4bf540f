//! What discovery met besides nodes and cables.

use serde::{Deserialize, Serialize};

use super::PortId;
use crate::Guid;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Walk {
    pub unreachable: Vec<Unreachable>,
    pub duplicate_guids: Vec<DuplicateGuid>,
    /// Every port that says that it runs a subnet manager.
    pub subnet_managers: Vec<SubnetManager>,
}

impl Walk {
    /// The ports about which there was this kind of silence.
    pub fn silent(&self, silence: Silence) -> impl Iterator<Item = PortId> {
        self.unreachable.iter().filter(move |u| u.silence == silence).map(|u| u.port)
    }

    pub(super) fn port_ids(&self) -> impl Iterator<Item = PortId> {
        let unreachable = self.unreachable.iter().map(|unreachable| unreachable.port);
        let duplicates = self.duplicate_guids.iter().flat_map(|duplicate| duplicate.behind.clone());
        unreachable.chain(duplicates).chain(self.subnet_managers.iter().map(|sm| sm.port))
    }
}

/// A query that got no usable answer, after every retry.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unreachable {
    pub port: PortId,
    pub silence: Silence,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Silence {
    /// The port has a link, but the node at its other end did not say who it is.
    Peer,
    /// The port's own node did not describe the port.
    PortInfo,
    /// The port's own node did not give the port's counters.
    Counters,
    /// The node at the other end lies past the 63 hops that a directed route can take.
    TooFar,
}

/// Several nodes that claim one GUID.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct DuplicateGuid {
    pub guid: Guid,
    /// For each claimant, a port that faces it.
    pub behind: Vec<PortId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct SubnetManager {
    pub port: PortId,
    /// From SMInfo; `None` if it did not answer.
    pub is_master: Option<bool>,
}
