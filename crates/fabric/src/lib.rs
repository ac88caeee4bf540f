//! Discovery, counters and routes over a MAD transport. Only [`change`] sends a Set.
#![forbid(unsafe_code)]

pub mod change;

mod counters;
mod depth;
mod discover;
mod dr_paths;
mod physical;
mod routes;

use mad::DrPath;
use model::Fabric;
use model::fabric::PortId;

pub use counters::{CounterReader, Reading, Scope, counted_ports, read_counters};
pub use depth::Depth;
pub use discover::{Detail, DiscoverError, Discovery, discover};
pub use physical::{FecPort, FecReading, read_fec, read_fec_counts};
pub use routes::{TraceError, Tracer, read_routes};

/// A discovered fabric, with a directed route to each of its nodes.
#[derive(Debug, Clone, Default)]
pub struct Subnet {
    pub fabric: Fabric,
    /// For each node, one of the shortest routes.
    routes: Vec<DrPath>,
}

impl Subnet {
    /// The directed route for SMPs about a port. A switch has one for all its ports; an adapter's
    /// port is reached through its own cable.
    pub fn route_to(&self, port: PortId) -> Option<DrPath> {
        if self.fabric[port.node].is_switch() || self.fabric.origin == Some(port) {
            Some(self.routes[port.node.0 as usize])
        } else {
            self.route_through(self.fabric.port(port)?.peer?)
        }
    }

    /// The route to whatever is at the other end of a port's cable.
    fn route_through(&self, port: PortId) -> Option<DrPath> {
        self.routes[port.node.0 as usize].then(port.port)
    }
}
