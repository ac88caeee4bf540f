//! What subnet managers tell each other, and what nodes tell them.

use model::{Guid, Lid};

use super::{Hidden, SmKey};

layout! {
    pub struct SmInfo = 0x0020 {
        guid: Guid = 0, 64;
        sm_key: SmKey = 64, 64;
        /// ActCount: it rises while the manager works.
        activity: u32 = 128, 32;
        priority: u8 = 160, 4;
        state: u8 = 164, 4;
    }
}

impl SmInfo {
    pub const NOT_ACTIVE: u8 = 0;
    pub const DISCOVERING: u8 = 1;
    pub const STANDBY: u8 = 2;
    pub const MASTER: u8 = 3;

    // The modifiers of a Set.
    pub const HAND_OVER: u32 = 1;
    pub const ACKNOWLEDGE: u32 = 2;
    pub const DISABLE: u32 = 3;
    pub const STAND_BY: u32 = 4;
    pub const DISCOVER: u32 = 5;

    /// The higher priority wins, and then the lower GUID.
    pub fn outranks(&self, other: &Self) -> bool {
        (self.priority, other.guid) > (other.priority, self.guid)
    }
}

layout! {
    /// The content of a trap.
    pub struct Notice = 0x0002 {
        is_generic: bool = 0, 1;
        kind: u8 = 1, 7;
        /// The NodeType of its sender or, if it is not generic, a vendor's id.
        producer: u32 = 8, 24;
        trap: u16 = 32, 16;
        issuer_lid: Lid = 48, 16;
        toggle: bool = 64, 1;
        count: u16 = 65, 15;
        /// Each trap has its own layout here. One of them holds an M_Key.
        details: Hidden<54> = 80, 432;
    }
}

impl Notice {
    pub const URGENT: u8 = 1;
    pub const INFORMATIONAL: u8 = 4;

    /// A port of a switch has gone down or come up.
    pub const LINK_STATE_CHANGE: u16 = 128;
    /// A port's CapabilityMask or description has changed, as when a subnet manager starts on it.
    pub const LOCAL_CHANGE: u16 = 144;
    pub const BAD_M_KEY: u16 = 256;

    pub fn link_state_change(switch: Lid) -> Self {
        let mut notice = Self::generic(Self::URGENT, 2, Self::LINK_STATE_CHANGE, switch);
        notice.details.0[..2].copy_from_slice(&switch.0.to_be_bytes());
        notice
    }

    pub fn local_change(node_type: u8, port: Lid, capabilities: u32) -> Self {
        let mut notice = Self::generic(Self::INFORMATIONAL, node_type, Self::LOCAL_CHANGE, port);
        notice.details.0[2..4].copy_from_slice(&port.0.to_be_bytes());
        notice.details.0[6..10].copy_from_slice(&capabilities.to_be_bytes());
        notice
    }

    pub fn generic(kind: u8, producer: u8, trap: u16, issuer_lid: Lid) -> Self {
        let producer = producer.into();
        Self { is_generic: true, kind, producer, trap, issuer_lid, ..Self::default() }
    }

    /// The port that has changed, for the two traps that tell of a change.
    pub fn lid(&self) -> Option<Lid> {
        let at = match self.trap {
            Self::LINK_STATE_CHANGE if self.is_generic => 0,
            Self::LOCAL_CHANGE if self.is_generic => 2,
            _ => return None,
        };
        Some(Lid(u16::from_be_bytes([self.details.0[at], self.details.0[at + 1]])))
    }
}

#[cfg(test)]
mod tests {
    use super::super::golden::assert_golden;
    use super::*;

    #[test]
    fn golden_bytes() {
        assert_golden(
            "0002 c903 0000 0001 0000 0000 0000 0001 0000 024e 53",
            SmInfo {
                guid: Guid(0x0002_c903_0000_0001),
                sm_key: SmKey::new(1),
                activity: 590,
                priority: 5,
                state: SmInfo::MASTER,
            },
        );
        assert_golden("8100 0002 0080 0006 0000 0006", Notice::link_state_change(Lid(6)));
    }
}
