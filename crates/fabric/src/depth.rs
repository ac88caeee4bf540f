//! Reads a subnet to a chosen depth.

use std::time::Duration;

use mad::Client;
use model::Fabric;

use crate::{Detail, DiscoverError, Scope};

/// How much to ask the subnet for. Each level includes those before it.
#[derive(Clone, Copy)]
pub enum Depth {
    /// Nodes, cables, names, LIDs and rates.
    Topology,
    /// Every port's state and masks, and the subnet managers.
    Ports,
    /// Every port's counters; with an interval, read twice that far apart.
    Counters(Option<Duration>),
}

impl Depth {
    pub fn read(self, client: &mut Client) -> Result<Fabric, DiscoverError> {
        let detail = if matches!(self, Self::Topology) { Detail::Topology } else { Detail::Ports };
        let mut fabric = crate::discover(client, detail)?.fabric;
        if let Self::Counters(interval) = self {
            let ports = crate::counted_ports(&fabric);
            crate::read_counters(client, &mut fabric, &ports, Scope::Everything, interval)?;
        }
        Ok(fabric)
    }
}
