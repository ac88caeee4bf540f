//! What the master has read or written that discovery does not give, by GUID.

use std::sync::Arc;

use model::fabric::ForwardingTable;
use model::{Guid, Lid, PortKey};
use rustc_hash::FxHashMap;

#[derive(Debug, Default)]
pub struct Memory {
    pub switches: FxHashMap<Guid, SwitchMemory>,
    pub ports: FxHashMap<PortKey, PortMemory>,
}

/// It is dropped when the switch shows that it has started again.
#[derive(Debug, Default)]
pub struct SwitchMemory {
    /// The blocks that it is known to hold.
    pub table: Option<ForwardingTable>,
    /// Whether it has had a whole table, so that its links may carry traffic.
    pub is_routed: bool,
    /// LinearFDBTop and the LID, as it last gave them after our Sets.
    pub top: Option<Lid>,
    pub lid: Option<Lid>,
    /// The settings that it last acknowledged.
    pub written: Option<(Lid, Lid, u8)>,
}

/// It is dropped when the port's link has been down.
#[derive(Debug, Default)]
pub struct PortMemory {
    pub p_keys: Option<Arc<[u16]>>,
    /// A hash of the settings that it last acknowledged, and the addresses that it then showed. Not
    /// every port keeps every field, so its reading alone would have it written for ever.
    pub written: Option<(u64, [u16; 3])>,
    pub has_qos: bool,
    pub has_link_settings: bool,
    pub was_armed: bool,
}
