//! What SMPs tell of a whole node.

use model::fabric::NodeKind;
use model::{Guid, PortNum, Text};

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
        /// PartitionCap: how many P_Keys a port that has a LID has room for.
        partition_capacity: u16 = 224, 16;
        device_id: u16 = 240, 16;
        revision: u32 = 256, 32;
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

#[cfg(test)]
mod tests {
    use super::super::golden::assert_golden;
    use super::*;

    #[test]
    fn golden_bytes() {
        assert_golden("4831 206d 6c78 355f 30", NodeDescription::new("H1 mlx5_0"));
        assert_golden(
            "0101 0101 0002 c903 0000 0002 0002 c903 0000 0002 0002 c903 0000 0003 0040 101b
             0000 00a1 0100 02c9",
            NodeInfo {
                port_count: 1,
                system_guid: Guid(0x0002_c903_0000_0002),
                guid: Guid(0x0002_c903_0000_0002),
                port_guid: Guid(0x0002_c903_0000_0003),
                partition_capacity: 64,
                device_id: 0x101b,
                revision: 0xa1,
                local_port: PortNum(1),
                vendor_id: 0x2c9,
                ..NodeInfo::of_kind(NodeKind::Ca)
            },
        );
    }
}
