//! Hosts, fabrics, counters, units and the bandwidth arithmetic: plain data, with no I/O.
//!
//! A value that could not be read is `None`, never zero or a default.
#![forbid(unsafe_code)]

/// Stores a type as the text that its `Display` writes and its `FromStr` reads.
macro_rules! serde_as_text {
    ($($type:ty),+) => {$(
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                serde_with::As::<serde_with::DisplayFromStr>::deserialize(deserializer)
            }
        }

        impl schemars::JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({ "type": "string" })
            }
        }
    )+};
}

/// Declares a record that sources fill piece by piece: every field is optional, an absent one is
/// not stored, and `fill` takes from another record what this one lacks.
macro_rules! partial {
    ($(#[$doc:meta])* pub struct $name:ident { $($(#[$about:meta])* $field:ident: $type:ty,)+ }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        pub struct $name {$(
            $(#[$about])*
            #[serde(skip_serializing_if = "Option::is_none")]
            pub $field: Option<$type>,
        )+}

        impl $name {
            /// Takes from `other` each value that is absent here.
            pub fn fill(&mut self, other: Self) {
                $(self.$field = self.$field.take().or(other.$field);)+
            }
        }
    };
}

/// Takes from `$other` each listed value that `$into` lacks, and leaves the fields after `but` in
/// variables of their names. A field that is in neither list does not compile.
macro_rules! fill {
    ($into:ident from $other:ident: $($field:ident)+; but $($rest:ident)+) => {
        let Self { $($field,)+ $($rest,)+ } = $other;
        $($into.$field = $into.$field.take().or($field);)+
    };
}

pub mod bandwidth;
pub mod cable;
pub mod catalogue;
pub mod counters;
pub mod fabric;
pub mod finding;
pub mod gpu;
pub mod health;
pub mod host;
pub mod irq;
pub mod measurement;
pub mod nccl;
pub mod nodeset;
pub mod pci;
pub mod qp;
pub mod roce;
pub mod survey;
pub mod text;
pub mod time;

mod baseline;
mod cpu_set;
mod growth;
mod host_ports;
mod ids;
mod join;
mod link;
mod port_key;
mod since;
mod snapshot;
mod units;

pub use baseline::Baseline;
pub use counters::{Counter, CounterClass, Counters, PortCounters, Rise};
pub use cpu_set::CpuSet;
pub use fabric::Fabric;
pub use host::Host;
pub use ids::{Guid, Lid, PortNum};
pub use join::HostIndex;
pub use link::{LinkLayer, LinkRate, LinkSpeed, LinkWidth, PhysicalState, PortState};
pub use pci::PciAddress;
pub use port_key::PortKey;
pub use snapshot::{Gap, Snapshot, SnapshotBuilder, Unread};
pub use text::Text;
pub use units::Gbps;

/// Whether both values are known, and differ.
fn differ<T: PartialEq>(one: &Option<T>, other: &Option<T>) -> bool {
    one.is_some() && other.is_some() && one != other
}

/// Text that is not the value it was meant to be.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{found:?} is not {expected}")]
pub struct ParseError {
    found: String,
    expected: &'static str,
}

impl ParseError {
    /// `expected` completes the sentence "… is not", and should give an example.
    pub fn new(found: &str, expected: &'static str) -> Self {
        Self { found: found.chars().take(80).collect(), expected }
    }
}
