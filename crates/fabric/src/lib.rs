//! Discovery, counters and routes over a MAD transport. Only [`change`] sends a Set.
#![forbid(unsafe_code)]

pub mod change;

mod counters;
mod depth;
mod discover;
mod dr_paths;
mod physical;
mod port_info;
mod routes;
mod subnet;

pub use counters::{CounterReader, Reading, Scope, counted_ports, read_counters};
pub use depth::Depth;
pub use discover::{Detail, DiscoverError, Discovery, discover};
pub use physical::{FecPort, FecReading, read_fec, read_fec_counts, read_modules};
pub use routes::{TraceError, Tracer, read_routes};

pub use subnet::{Attributes, Subnet};
