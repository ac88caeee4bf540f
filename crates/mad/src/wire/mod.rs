//! The bytes of MADs. Each attribute is a plain value, declared once with its fields' places.

#[macro_use]
mod layout;

mod codes;
mod counters;
mod dr_path;
#[cfg(test)]
mod golden;
mod header;
mod keys;
mod manager;
mod message;
mod node;
mod physical;
mod port;
mod records;
mod speeds;
mod switch;
mod tables;

pub use codes::{Class, Method, Status};
pub use counters::{
    Capabilities, ClassPortInfo, CounterAttribute, PortCounters, PortCountersExtended,
};
pub use dr_path::DrPath;
pub use header::{DirectedHeader, Header, RmppHeader, SaHeader, SmpHeader};
pub use keys::{MKey, SmKey};
pub use layout::{Hidden, Record};
pub use manager::{Notice, SmInfo};
pub use message::{Mad, PERMISSIVE_LID};
pub use node::{NodeDescription, NodeInfo};
pub use physical::{PortExtendedSpeedsCounters, PortInfoExtended, VendorCableInfo};
pub use port::{PortInfo, VendorPortInfo};
pub use records::{
    Gid, InformInfo, McMemberRecord, MultiPathRecord, PathRecord, SaClassPortInfo, Selected,
    Selector, ServiceRecord,
};
pub use speeds::LinkBits;
pub use switch::{ForwardingBlock, MulticastBlock, SwitchInfo};
pub use tables::{GuidBlock, PKeyBlock, SlToVlTable, VlArbitrationBlock};

/// The part of a MAD that follows its headers: at least 192 bytes, of which SMPs use 64.
pub type Data = [u8];

/// Something that a node can be asked for. Any bytes parse: codes that mean nothing are kept as
/// numbers, and read as `None` where they are given a meaning.
pub trait Attribute: Sized {
    const ID: u16;

    fn parse(data: &Data) -> Self;

    fn emit(&self, data: &mut Data);
}

/// Runs every decoder over these bytes, for fuzzing. Panics if a value, written onto zeros, reads
/// back as another.
pub fn decode_all(bytes: &[u8]) {
    fn round_trip<A: Attribute + PartialEq>(mad: &Mad) -> A {
        let (value, mut blank) = (mad.attribute::<A>(), [0; Mad::SIZE]);
        value.emit(&mut blank);
        assert!(A::parse(&blank) == value, "attribute {:#06x} changed", A::ID);
        value
    }

    let mad = Mad::from_bytes(bytes);
    let _ = (mad.route(), mad.return_route(), mad.payload(), mad.without_keys());
    assert!(mad.response(Status::OK).header().method.is_response());
    let port: PortInfo = round_trip(&mad);
    let _ = (port.speed(&port), port.enabled(&port), port.supported(&port), port.mtu());
    let _ = round_trip::<NodeDescription>(&mad).text();
    let _ = round_trip::<NodeInfo>(&mad).kind();
    let _ = round_trip::<Notice>(&mad).lid();
    let _ = Capabilities::from(round_trip::<ClassPortInfo>(&mad));
    let _ = round_trip::<PortInfoExtended>(&mad).fec();
    round_trip::<PortExtendedSpeedsCounters>(&mad);
    round_trip::<VendorCableInfo>(&mad);
    round_trip::<SwitchInfo>(&mad);
    round_trip::<SmInfo>(&mad);
    round_trip::<VendorPortInfo>(&mad);
    round_trip::<ForwardingBlock>(&mad);
    round_trip::<MulticastBlock>(&mad);
    round_trip::<GuidBlock>(&mad);
    round_trip::<PKeyBlock>(&mad);
    round_trip::<SlToVlTable>(&mad);
    round_trip::<VlArbitrationBlock>(&mad);
    round_trip::<PathRecord>(&mad);
    round_trip::<MultiPathRecord>(&mad);
    round_trip::<McMemberRecord>(&mad);
    round_trip::<ServiceRecord>(&mad);
    round_trip::<InformInfo>(&mad);
    round_trip::<SaClassPortInfo>(&mad);
    round_trip::<PortCounters>(&mad);
    round_trip::<PortCountersExtended>(&mad);
}
