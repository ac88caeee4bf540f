//! A switch's own settings, and its forwarding tables.

use model::{Lid, PortNum};

use super::Hidden;

layout! {
    pub struct SwitchInfo = 0x0012 {
        /// All that was read, so that a Set gives back the fields not named here as they were.
        as_read: Hidden = 0, 512;
        /// LinearFDBCap: how many LIDs the linear forwarding table has room for.
        forwarding_capacity: u16 = 0, 16;
        random_capacity: u16 = 16, 16;
        multicast_capacity: u16 = 32, 16;
        /// LinearFDBTop: the highest LID that it forwards.
        forwarding_top: Lid = 48, 16;
        default_port: u8 = 64, 8;
        default_multicast_primary_port: u8 = 72, 8;
        default_multicast_other_port: u8 = 80, 8;
        life_time: u8 = 88, 5;
        /// A port has gone down or come up. A Set that has it set clears it.
        port_state_change: bool = 93, 1;
        optimized_sl_to_vl: u8 = 94, 2;
        lids_per_port: u16 = 96, 16;
        /// How many P_Keys each port can enforce.
        partition_enforcement_capacity: u16 = 112, 16;
        can_enforce_inbound: bool = 128, 1;
        can_enforce_outbound: bool = 129, 1;
        can_filter_raw_inbound: bool = 130, 1;
        can_filter_raw_outbound: bool = 131, 1;
        enhanced_port0: bool = 132, 1;
        multicast_top: Lid = 144, 16;
    }
}

impl SwitchInfo {
    /// The value that a Set can carry and change nothing. Fill in what is to change.
    pub fn unchanged(&self) -> Self {
        Self { port_state_change: false, ..*self }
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
    /// One block of a switch's MulticastForwardingTable: 32 multicast LIDs by 16 ports.
    pub struct MulticastBlock = 0x001b {
        port_masks: [u16; 32] = 0, 512;
    }
}

impl MulticastBlock {
    pub const LIDS: u16 = 32;
    pub const PORTS: u8 = 16;

    /// The modifier of this block, for the 16 ports at this position.
    pub fn modifier(block: u16, position: u8) -> u32 {
        u32::from(position) << 28 | u32::from(block)
    }
}

#[cfg(test)]
mod tests {
    use super::super::golden::assert_golden;
    use super::*;

    #[test]
    fn golden_bytes() {
        assert_golden(
            "7800 0000 0400 000e 0000 0090 0000 0040 38",
            SwitchInfo {
                forwarding_capacity: 30720,
                multicast_capacity: 1024,
                forwarding_top: Lid(14),
                life_time: 18,
                partition_enforcement_capacity: 64,
                can_filter_raw_inbound: true,
                can_filter_raw_outbound: true,
                enhanced_port0: true,
                ..SwitchInfo::default()
            },
        );

        let mut ports = [ForwardingBlock::NO_ROUTE; 64];
        ports[1..=14].copy_from_slice(&[1, 0, 3, 4, 2, 3, 3, 3, 3, 4, 3, 4, 3, 4]);
        let hex = "ff01 0003 0402 0303 0303 0403 0403 04ff".to_owned() + &"ff".repeat(48);
        assert_golden(&hex, ForwardingBlock { ports });

        // 0xc000 leaves by ports 2 and 3.
        let mut block = MulticastBlock::default();
        block.port_masks[0] = 1 << 2 | 1 << 3;
        assert_golden("000c", block);
    }
}
