//! What SMPs tell of a whole node.

use model::fabric::NodeKind;
use model::{Guid, Lid, PortNum, Text};

layout! {
    pub struct NodeDescription = 0x0010 {
        bytes: [u8; 64] = 0, 512;
    }
}

impl NodeDescription {
    /// Cut to the 64 bytes that there is room for.
    pub fn new(text: &str) -> Self {
        Self { bytes: std::array::from_fn(|n| text.as_bytes().get(n).copied().unwrap_or(0)) }
    }

    pub fn text(&self) -> Text {
        let written = self.bytes.split(|byte| *byte == 0).next().unwrap_or_default();
        // `echo name > node_desc` leaves its newline there.
        String::from_utf8_lossy(written).trim_end().into()
    }
}

layout! {
    pub struct NodeInfo = 0x0011 {
        base_version: u8 = 0, 8;
        class_version: u8 = 8, 8;
        node_type: u8 = 16, 8;
        port_count: u8 = 24, 8;
        system_guid: Guid = 32, 64;
        guid: Guid = 96, 64;
        port_guid: Guid = 160, 64;
        device_id: u16 = 240, 16;
        /// The port by which the query came in.
        local_port: PortNum = 288, 8;
        vendor_id: u32 = 296, 24;
    }
}

impl NodeInfo {
    const KINDS: [(u8, NodeKind); 3] =
        [(1, NodeKind::Ca), (2, NodeKind::Switch), (3, NodeKind::Router)];

    pub fn of_kind(kind: NodeKind) -> Self {
        let node_type = Self::KINDS.iter().find(|(_, k)| *k == kind).map_or(0, |(code, _)| *code);
        Self { base_version: 1, class_version: 1, node_type, ..Self::default() }
    }

    pub fn kind(&self) -> Option<NodeKind> {
        Self::KINDS.iter().find(|(code, _)| *code == self.node_type).map(|(_, kind)| *kind)
    }
}

layout! {
    pub struct SwitchInfo = 0x0012 {
        /// How many LIDs the linear forwarding table has room for.
        forwarding_capacity: u16 = 0, 16;
        /// The highest LID that it forwards.
        forwarding_top: Lid = 48, 16;
        enhanced_port0: bool = 132, 1;
    }
}

layout! {
    /// One block of a switch's LinearForwardingTable.
    pub struct ForwardingBlock = 0x0019 {
        ports: [u8; 64] = 0, 512;
    }
}

impl ForwardingBlock {
    pub const LIDS: u16 = 64;
    pub const NO_ROUTE: u8 = 0xff;

    /// The number of the block that holds `lid`.
    pub fn number_for(lid: Lid) -> u16 {
        lid.0 / Self::LIDS
    }

    /// The port by which `lid` leaves, if this is its block.
    pub fn port_for(&self, lid: Lid) -> Option<PortNum> {
        let port = self.ports[usize::from(lid.0 % Self::LIDS)];
        (port != Self::NO_ROUTE).then_some(PortNum(port))
    }
}

layout! {
    /// The SM_Key, at bit 64, is left unread.
    pub struct SmInfo = 0x0020 {
        guid: Guid = 0, 64;
        priority: u8 = 160, 4;
        state: u8 = 164, 4;
    }
}

impl SmInfo {
    pub const STANDBY: u8 = 2;
    pub const MASTER: u8 = 3;
}
