//! The tables that OpenSM's `qos` keys give a port.

use fabric::Subnet;
use import::fabric::sm_conf::{Qos, SmConf};
use mad::wire::{PortInfo, SlToVlTable, VlArbitrationBlock};
use model::fabric::{NodeKind, PortId};

/// The VL of an SL whose packets are dropped.
pub const DROP: u8 = 15;
const ENTRIES_IN_BLOCK: usize = 32;

/// `None` without `qos TRUE`, and for a switch's port 0 that has no tables.
pub fn of(keys: &SmConf, subnet: &Subnet, id: PortId) -> Option<Qos> {
    let node = &subnet.fabric[id.node];
    let kind = match node.kind.filter(|_| keys.qos)? {
        NodeKind::Ca => "ca_",
        NodeKind::Router => "rtr_",
        NodeKind::Switch if id.port.0 != 0 => "swe_",
        NodeKind::Switch => node.enhanced_port0?.then_some("sw0_")?,
    };
    Some(keys.qos_for(kind))
}

/// As in OpenSM, a VL that the link lacks is folded onto one that it has.
fn folded(lane: u8, port: &PortInfo) -> u8 {
    lane & ((1 << port.operational_vls.clamp(1, 5).saturating_sub(1)) - 1)
}

pub fn lanes(qos: &Qos, port: &PortInfo) -> SlToVlTable {
    SlToVlTable {
        lanes: qos.sl2vl.map(|lane| if lane == DROP { DROP } else { folded(lane, port) }),
    }
}

/// With their numbers. A port with one VL has none.
pub fn arbitration(
    qos: &Qos,
    port: &PortInfo,
) -> impl Iterator<Item = (u8, VlArbitrationBlock)> + use<> {
    let tables = [
        (1, &qos.vlarb_low, port.vl_arbitration_low_capacity),
        (3, &qos.vlarb_high, port.vl_arbitration_high_capacity),
    ];
    let mut blocks = Vec::new();
    for (first, entries, capacity) in tables.into_iter().filter(|_| port.vl_capability > 1) {
        let capacity = usize::from(capacity).min(2 * ENTRIES_IN_BLOCK);
        for block in 0..capacity.div_ceil(ENTRIES_IN_BLOCK) {
            let entry = |n| {
                let place = Some(block * ENTRIES_IN_BLOCK + n).filter(|place| *place < capacity);
                let [lane, weight] =
                    place.and_then(|it| entries.get(it)).copied().unwrap_or_default();
                [folded(lane, port), weight]
            };
            blocks.push((
                first + block as u8,
                VlArbitrationBlock { entries: std::array::from_fn(entry) },
            ));
        }
    }
    blocks.into_iter()
}
