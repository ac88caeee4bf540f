//! The SA's own records. Its other records are an SMP's attribute after a LID.

use std::fmt;
use std::net::Ipv6Addr;

use model::{Guid, Lid};

use super::Hidden;
use super::layout::Field;

/// A port's subnet prefix and GUID, or the name of a multicast group.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Gid(pub u128);

impl Gid {
    pub const LINK_LOCAL_PREFIX: u64 = 0xfe80 << 48;

    pub fn new(prefix: u64, guid: Guid) -> Self {
        Self(u128::from(prefix) << 64 | u128::from(guid.0))
    }

    pub fn prefix(self) -> u64 {
        (self.0 >> 64) as u64
    }

    pub fn guid(self) -> Guid {
        Guid(self.0 as u64)
    }

    pub fn is_multicast(self) -> bool {
        self.0 >> 120 == 0xff
    }
}

impl fmt::Display for Gid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ipv6Addr::from_bits(self.0).fmt(f)
    }
}

impl Field for Gid {
    fn read(bytes: &[u8], first: usize, bits: usize) -> Self {
        Self(u128::from_be_bytes(Hidden::read(bytes, first, bits).0))
    }

    fn write(self, bytes: &mut [u8], first: usize, bits: usize) {
        Hidden(self.0.to_be_bytes()).write(bytes, first, bits);
    }
}

/// The code of an MTU, a rate or a lifetime, and how a query means it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Selected {
    pub selector: Selector,
    pub code: u8,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Selector {
    Above,
    Below,
    Exactly,
    Best,
}

impl Selected {
    pub fn exactly(code: u8) -> Self {
        Self { selector: Selector::Exactly, code }
    }
}

impl Field for Selected {
    fn read(bytes: &[u8], first: usize, _: usize) -> Self {
        use Selector::*;
        let byte = bytes[first / 8];
        Self { selector: [Above, Below, Exactly, Best][usize::from(byte >> 6)], code: byte & 0x3f }
    }

    fn write(self, bytes: &mut [u8], first: usize, _: usize) {
        bytes[first / 8] = (self.selector as u8) << 6 | self.code & 0x3f;
    }
}

layout! {
    pub struct PathRecord = 0x0035 {
        service_id: u64 = 0, 64;
        dgid: Gid = 64, 128;
        sgid: Gid = 192, 128;
        dlid: Lid = 320, 16;
        slid: Lid = 336, 16;
        flow_label: u32 = 356, 20;
        hop_limit: u8 = 376, 8;
        traffic_class: u8 = 384, 8;
        reversible: bool = 392, 1;
        /// NumbPath: the most paths that a query wants between two ports.
        paths: u8 = 393, 7;
        p_key: u16 = 400, 16;
        qos_class: u16 = 416, 12;
        service_level: u8 = 428, 4;
        mtu: Selected = 432, 8;
        rate: Selected = 440, 8;
        life_time: Selected = 448, 8;
        preference: u8 = 456, 8;
    }
}

layout! {
    /// The GIDs of the sources, and then of the destinations, follow from byte 24.
    pub struct MultiPathRecord = 0x003a {
        reversible: bool = 40, 1;
        paths: u8 = 41, 7;
        p_key: u16 = 48, 16;
        service_level: u8 = 76, 4;
        mtu: Selected = 80, 8;
        rate: Selected = 88, 8;
        life_time: Selected = 96, 8;
        sources: u8 = 120, 8;
        destinations: u8 = 128, 8;
    }
}

layout! {
    pub struct McMemberRecord = 0x0038 {
        mgid: Gid = 0, 128;
        port_gid: Gid = 128, 128;
        q_key: u32 = 256, 32;
        mlid: u16 = 288, 16;
        mtu: Selected = 304, 8;
        traffic_class: u8 = 312, 8;
        p_key: u16 = 320, 16;
        rate: Selected = 336, 8;
        life_time: Selected = 344, 8;
        service_level: u8 = 352, 4;
        flow_label: u32 = 356, 20;
        hop_limit: u8 = 376, 8;
        scope: u8 = 384, 4;
        join_state: u8 = 388, 4;
        is_proxy: bool = 392, 1;
    }
}

layout! {
    pub struct ServiceRecord = 0x0031 {
        id: u64 = 0, 64;
        gid: Gid = 64, 128;
        p_key: u16 = 192, 16;
        /// In seconds. All ones is for ever.
        lease: u32 = 224, 32;
        key: Hidden<16> = 256, 128;
        name_and_data: Hidden<128> = 384, 1024;
    }
}

layout! {
    /// A subscription to notices. In most fields, all ones means any.
    pub struct InformInfo = 0x0003 {
        gid: Gid = 0, 128;
        first_lid: Lid = 128, 16;
        last_lid: Lid = 144, 16;
        is_generic: u8 = 176, 8;
        subscribe: u8 = 184, 8;
        kind: u16 = 192, 16;
        trap: u16 = 208, 16;
        qp: u32 = 224, 24;
        response_time: u8 = 251, 5;
        producer: u32 = 264, 24;
    }
}

layout! {
    /// ClassPortInfo as the SA gives it.
    pub struct SaClassPortInfo = 0x0001 {
        base_version: u8 = 0, 8;
        class_version: u8 = 8, 8;
        capabilities: u16 = 16, 16;
        capabilities2: u32 = 32, 27;
        response_time: u8 = 59, 5;
        redirect_qp: u32 = 264, 24;
        redirect_q_key: u32 = 288, 32;
        trap_q_key: u32 = 544, 32;
    }
}
