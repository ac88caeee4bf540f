//! What SMPs tell of one port, and how they change it.

use enumset::EnumSet;
use model::fabric::Masks;
use model::{Lid, LinkSpeed, LinkWidth, PhysicalState, PortNum, PortState};

use super::speeds::LinkBits;
use super::{Hidden, MKey};

layout! {
    pub struct PortInfo = 0x0015 {
        /// All that was read, so that a Set gives back the fields not named here as they were.
        as_read: Hidden = 0, 512;
        m_key: MKey = 0, 64;
        gid_prefix: u64 = 64, 64;
        lid: Lid = 128, 16;
        sm_lid: Lid = 144, 16;
        capabilities: u32 = 160, 32;
        diag_code: u16 = 192, 16;
        m_key_lease_period: u16 = 208, 16;
        local_port: PortNum = 224, 8;
        width_enabled: u8 = 232, 8;
        width_supported: u8 = 240, 8;
        width_active: u8 = 248, 8;
        speed_supported: u8 = 256, 4;
        state: u8 = 260, 4;
        physical_state: u8 = 264, 4;
        link_down_default: u8 = 268, 4;
        m_key_protection: u8 = 272, 2;
        lmc: u8 = 277, 3;
        speed_active: u8 = 280, 4;
        speed_enabled: u8 = 284, 4;
        neighbor_mtu: u8 = 288, 4;
        sm_service_level: u8 = 292, 4;
        vl_capability: u8 = 296, 4;
        init_type: u8 = 300, 4;
        vl_high_limit: u8 = 304, 8;
        vl_arbitration_high_capacity: u8 = 312, 8;
        vl_arbitration_low_capacity: u8 = 320, 8;
        init_type_reply: u8 = 328, 4;
        mtu_capability: u8 = 332, 4;
        vl_stall_count: u8 = 336, 3;
        hoq_life: u8 = 339, 5;
        operational_vls: u8 = 344, 4;
        enforces_partitions_inbound: bool = 348, 1;
        enforces_partitions_outbound: bool = 349, 1;
        filters_raw_inbound: bool = 350, 1;
        filters_raw_outbound: bool = 351, 1;
        m_key_violations: u16 = 352, 16;
        p_key_violations: u16 = 368, 16;
        q_key_violations: u16 = 384, 16;
        guid_capacity: u8 = 400, 8;
        client_reregister: bool = 408, 1;
        multicast_trap_suppression: u8 = 409, 2;
        subnet_timeout: u8 = 411, 5;
        response_time: u8 = 419, 5;
        local_physical_errors: u8 = 424, 4;
        overrun_errors: u8 = 428, 4;
        max_credit_hint: u16 = 432, 16;
        extended2_active: u8 = 449, 2;
        extended2_supported: u8 = 451, 2;
        extended2_enabled: u8 = 453, 3;
        round_trip_latency: u32 = 456, 24;
        capabilities2: u16 = 480, 16;
        extended_active: u8 = 496, 4;
        extended_supported: u8 = 500, 4;
        extended_enabled: u8 = 507, 5;
    }
}

impl PortInfo {
    pub const IS_SM: u32 = 1 << 1;
    pub const HAS_SL_MAPPING: u32 = 1 << 6;
    /// The port has no SMI, as a virtual function has none.
    pub const IS_SM_DISABLED: u32 = 1 << 10;
    pub const HAS_EXTENDED_SPEEDS: u32 = 1 << 14;
    pub const HAS_CAPABILITIES2: u32 = 1 << 15;
    pub const HAS_CLIENT_REREGISTER: u32 = 1 << 25;
    pub const HAS_MULTICAST_TOP: u32 = 1 << 30;
    /// In `capabilities2`.
    pub const HAS_EXTENDED_SPEEDS2: u16 = 1 << 11;
    pub const HAS_PORT_INFO_EXTENDED: u16 = 1 << 1;
    pub const HAS_2X: u16 = 1 << 4;
    pub const HAS_HDR: u16 = 1 << 5;

    /// In a Set's modifier: the sender knows of extended speeds, and means that field.
    pub const KNOWS_EXTENDED_SPEEDS: u32 = 1 << 31;

    /// `extended_enabled` when none is. Zero there would mean "no change".
    pub const NO_EXTENDED_SPEEDS: u8 = 30;

    pub fn state(&self) -> Option<PortState> {
        PortState::from_repr(self.state)
    }

    pub fn physical_state(&self) -> Option<PhysicalState> {
        PhysicalState::from_repr(self.physical_state)
    }

    /// Whether SMPs can cross the port's cable.
    pub fn has_link(&self) -> bool {
        self.state() > Some(PortState::Down) || self.physical_state() == Some(PhysicalState::LinkUp)
    }

    pub fn mtu(&self) -> Option<u16> {
        mtu_bytes(self.neighbor_mtu)
    }

    pub fn max_mtu(&self) -> Option<u16> {
        mtu_bytes(self.mtu_capability)
    }

    pub fn width(&self) -> Option<LinkWidth> {
        LinkBits::WIDTH.one(self.width_active)
    }

    /// The speed in effect, where FDR10 reads as QDR.
    ///
    /// `owner` holds the capabilities: it is port 0 on a switch, and elsewhere the port itself.
    pub fn speed(&self, owner: &Self) -> Option<LinkSpeed> {
        if owner.has_extended_speeds2() && self.extended2_active != 0 {
            LinkBits::EXTENDED2.one(self.extended2_active)
        } else if owner.has_extended_speeds() && self.extended_active != 0 {
            LinkBits::EXTENDED.one(self.extended_active)
        } else {
            LinkBits::BASE.one(self.speed_active)
        }
    }

    pub fn enabled(&self, owner: &Self) -> Masks {
        let extended = Some(self.extended_enabled).filter(|bits| *bits != Self::NO_EXTENDED_SPEEDS);
        let speeds = [self.speed_enabled, extended.unwrap_or(0), self.extended2_enabled];
        owner.masks(self.width_enabled, speeds)
    }

    pub fn supported(&self, owner: &Self) -> Masks {
        let speeds = [self.speed_supported, self.extended_supported, self.extended2_supported];
        owner.masks(self.width_supported, speeds)
    }

    /// The value that a Set can carry and change nothing: what was read, with "no change" in each
    /// field that would otherwise act. Fill in what is to change.
    pub fn unchanged(&self) -> Self {
        Self {
            state: 0,
            physical_state: 0,
            link_down_default: 0,
            width_enabled: 0,
            speed_enabled: 0,
            extended_enabled: 0,
            extended2_enabled: 0,
            client_reregister: false,
            ..*self
        }
    }

    pub fn has_extended_speeds(&self) -> bool {
        self.capabilities & Self::HAS_EXTENDED_SPEEDS != 0
    }

    fn has_extended_speeds2(&self) -> bool {
        self.has_extended_speeds()
            && self.capabilities & Self::HAS_CAPABILITIES2 != 0
            && self.capabilities2 & Self::HAS_EXTENDED_SPEEDS2 != 0
    }

    fn masks(&self, widths: u8, [base, extended, extended2]: [u8; 3]) -> Masks {
        let offered = |offered, speeds| if offered { speeds } else { EnumSet::empty() };
        let speeds = LinkBits::BASE.set(base)
            | offered(self.has_extended_speeds(), LinkBits::EXTENDED.set(extended))
            | offered(self.has_extended_speeds2(), LinkBits::EXTENDED2.set(extended2));
        Masks { widths: LinkBits::WIDTH.set(widths), speeds }
    }
}

fn mtu_bytes(code: u8) -> Option<u16> {
    (1..=5).contains(&code).then(|| 128 << code)
}

layout! {
    /// Mellanox's ExtendedPortInfo, the only place where FDR10 shows.
    pub struct VendorPortInfo = 0xff90 {
        /// All that was read. Real ports keep their FEC and retransmission modes here too.
        as_read: Hidden = 0, 512;
        /// In a Set: `fdr10_enabled` is meant.
        change: bool = 31, 1;
        fdr10_supported: bool = 63, 1;
        fdr10_enabled: bool = 95, 1;
        fdr10_active: bool = 127, 1;
    }
}

impl VendorPortInfo {
    /// Whether a device is known to have the attribute. To another, its id may mean anything.
    pub fn is_known_to(vendor_id: u32, device_id: u16) -> bool {
        const BULL: u32 = 0x119f;
        let switch =
            matches!(device_id, 0xc738..=0xc73b | 0xc839 | 0xcb20 | 0xcf08 | 0xcf09 | 0xd2f0);
        let adapter = matches!(device_id, 0x1003..=0x101b | 0xa2d2);
        let bull_switch = matches!(device_id, 0x1b02 | 0x1b50 | 0x1ba0 | 0x1bd0..=0x1bd5 | 0x1bf0);
        let bull_adapter = matches!(
            device_id,
            0x1b33 | 0x1b40 | 0x1b41 | 0x1b60 | 0x1b61 | 0x1b73 | 0x1b83 | 0x1b93 | 0x1b94
        ) || matches!(device_id, 0x1bb4 | 0x1bb5 | 0x1bc4..=0x1bc6);
        switch || adapter || (vendor_id == BULL && (bull_switch || bull_adapter))
    }
}

#[cfg(test)]
mod tests {
    use super::super::golden::assert_golden;
    use super::*;

    #[test]
    fn golden_bytes() {
        use {LinkSpeed::*, LinkWidth::*};
        let port = PortInfo {
            gid_prefix: 0xfe80 << 48,
            lid: Lid(5),
            sm_lid: Lid(1),
            capabilities: 0x50c048,
            m_key_lease_period: 4089,
            local_port: PortNum(1),
            width_enabled: LinkBits::WIDTH.bits(X1 | X4),
            width_supported: LinkBits::WIDTH.bits(X1 | X2 | X4 | X8 | X12),
            width_active: LinkBits::WIDTH.bits(X4),
            speed_supported: LinkBits::BASE.bits(Sdr | Ddr | Qdr),
            state: PortState::Active as u8,
            physical_state: PhysicalState::LinkUp as u8,
            link_down_default: PhysicalState::Polling as u8,
            speed_active: LinkBits::BASE.bits(Qdr),
            speed_enabled: LinkBits::BASE.bits(Sdr | Ddr | Qdr),
            neighbor_mtu: 4,
            vl_capability: 4,
            vl_arbitration_high_capacity: 8,
            vl_arbitration_low_capacity: 8,
            mtu_capability: 4,
            vl_stall_count: 7,
            operational_vls: 4,
            guid_capacity: 32,
            subnet_timeout: 31,
            capabilities2: 0x30,
            extended_active: LinkBits::EXTENDED.bits(Hdr),
            extended_supported: LinkBits::EXTENDED.bits(Fdr | Edr | Hdr),
            extended_enabled: LinkBits::EXTENDED.bits(Fdr | Edr | Hdr),
            ..PortInfo::default()
        };
        assert_eq!((port.mtu(), port.speed(&port)), (Some(2048), Some(Hdr)));
        assert_golden(
            "0000 0000 0000 0000 fe80 0000 0000 0000 0005 0001 0050 c048 0000 0ff9 0103 1f02
             7452 0047 4040 0008 0804 e040 0000 0000 0000 201f 0000 0000 0000 0000 0030 4707",
            port,
        );
        assert_golden(
            "0000 0000 0000 0001 0000 0001 0000 0001",
            VendorPortInfo {
                fdr10_supported: true,
                fdr10_enabled: true,
                fdr10_active: true,
                ..VendorPortInfo::default()
            },
        );
    }
}
