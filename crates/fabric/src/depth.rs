//! Reads a subnet to a chosen depth.

use std::time::Duration;

use mad::Client;
use model::Fabric;

use rustc_hash::FxHashMap;

use crate::{Detail, DiscoverError, Scope, physical};

/// How much to ask the subnet for. Each level includes those before it.
#[derive(Clone, Copy)]
pub enum Depth {
    /// Nodes, cables, names, LIDs and rates.
    Topology,
    /// Every port's state and masks, and the subnet managers.
    Ports,
    /// Every port's counters; with an interval, read twice that far apart.
    Counters(Option<Duration>),
    /// The modules too, by a vendor's attribute.
    Modules(Option<Duration>),
}

impl Depth {
    pub fn read(self, client: &mut Client) -> Result<Fabric, DiscoverError> {
        let detail = if matches!(self, Self::Topology) { Detail::Topology } else { Detail::Ports };
        let mut fabric = crate::discover(client, detail)?.fabric;
        let (Self::Counters(interval) | Self::Modules(interval)) = self else { return Ok(fabric) };
        let ports = crate::counted_ports(&fabric);
        let with_fec = physical::read_fec(client, &mut fabric, &ports)?;
        let first = physical::read_fec_counts(client, &with_fec)?;
        crate::read_counters(client, &mut fabric, &ports, Scope::Everything, interval)?;
        let second =
            physical::read_fec_counts(client, if interval.is_some() { &with_fec } else { &[] })?;
        let mut second: FxHashMap<_, _> = second.into_iter().map(|it| (it.port.id, it)).collect();
        for first in first {
            let phy = fabric.port_mut(first.port.id).phy.get_or_insert_default();
            let second = second.remove(&first.port.id);
            phy.bit_errors = second.as_ref().map(|second| second.since(&first));
            phy.fec_counts = Some(second.unwrap_or(first).counts);
        }
        if let Self::Modules(_) = self {
            physical::read_modules(client, &mut fabric, &ports)?;
        }
        Ok(fabric)
    }
}
