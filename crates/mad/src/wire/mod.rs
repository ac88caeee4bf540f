//! The bytes of MADs. Each attribute is a plain value, declared once with its fields' places.

#[macro_use]
mod layout;

mod counters;
mod dr_path;
mod header;
mod node;
mod port;
mod speeds;

pub use counters::{
    Capabilities, ClassPortInfo, CounterAttribute, PortCounters, PortCountersExtended,
};
pub use dr_path::DrPath;
pub(crate) use header::PERMISSIVE_LID;
pub use header::{Class, Header, MKey, Mad, Method, Status};
pub use layout::Hidden;
pub use node::{ForwardingBlock, NodeDescription, NodeInfo, SmInfo, SwitchInfo};
pub use port::{PortInfo, VendorPortInfo};
pub use speeds::LinkBits;

/// The part of a MAD that follows its headers. SMPs use the first 64 bytes.
pub type Data = [u8; 192];

/// Something that a node can be asked for. Any bytes parse: codes that mean nothing are kept as
/// numbers, and read as `None` where they are given a meaning.
pub trait Attribute: Sized {
    const ID: u16;

    fn parse(data: &Data) -> Self;

    fn emit(&self, data: &mut Data);
}
