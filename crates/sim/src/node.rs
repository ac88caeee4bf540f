//! The hardware. Public fields can be changed at any time; those that bear on a link's rate take
//! effect when it next trains.

use std::collections::BTreeMap;
use std::time::Duration;

use enumset::EnumSet;
use mad::MKey;
use mad::wire::{
    ClassPortInfo, MulticastBlock, PKeyBlock, PortInfo, SlToVlTable, SwitchInfo, VlArbitrationBlock,
};
use model::fabric::{Masks, NodeKind, PortId};
use model::{Guid, Lid, LinkRate, LinkSpeed, LinkWidth, PortNum, PortState};

use crate::counters::Meter;
use crate::traps::Trap;

const MTU_4096: u8 = 5;
const EIGHT_VLS: u8 = 4;

#[derive(Debug, Clone)]
pub struct Node {
    pub kind: NodeKind,
    /// Also that of its first port. An adapter's other ports count on from it.
    pub guid: Guid,
    pub description: String,
    pub vendor_id: u32,
    pub device_id: u16,
    /// What its performance agent offers.
    pub counters: ClassPortInfo,
    /// The queue pair to which its performance agent redirects.
    pub redirects_to: Option<u32>,
    /// With a key, it ignores Sets that do not carry it.
    pub m_key: Option<MKey>,
    /// What a Get without the key gets: at 0 everything, at 1 all but the key, from 2 no answer.
    pub m_key_protection: u8,
    /// How long its agent takes over each request. Others wait meanwhile.
    pub delay: Duration,
    /// How many requests can wait for its agent. More are dropped.
    pub queue_length: Option<u32>,
    /// When its agent will have answered all that waits.
    pub busy_until: Duration,
    /// The share of the MADs to it or through it that it drops. At 1 it is dead, though its links are up.
    pub loss: f64,
    /// It refuses every Set of this attribute.
    pub refuses: Option<u16>,
    pub switch_info: SwitchInfo,
    /// A switch's output port for each LID, of which those up to its `forwarding_top` count.
    pub forwarding: Vec<u8>,
    /// By block and by position.
    pub multicast: BTreeMap<(u16, u8), MulticastBlock>,
    /// By input port and output port.
    pub sl_to_vl: BTreeMap<(PortNum, PortNum), SlToVlTable>,
    /// By port and block.
    pub vl_arbitration: BTreeMap<(PortNum, u16), VlArbitrationBlock>,
    /// By number. Only a switch has a use for port 0.
    pub ports: Vec<Port>,
}

impl Node {
    /// The size of each port's P_Key table.
    pub const P_KEYS: u16 = 64;

    /// An HDR adapter whose error counters are narrow.
    pub fn adapter(description: &str, guid: Guid, ports: u8) -> Self {
        let counters = ClassPortInfo {
            base_version: 1,
            class_version: 1,
            has_extended: true,
            has_xmit_wait: true,
            ..ClassPortInfo::default()
        };
        Self {
            kind: NodeKind::Ca,
            guid,
            description: description.into(),
            vendor_id: 0x2c9,
            device_id: 0x101b,
            counters,
            redirects_to: None,
            m_key: None,
            m_key_protection: 2,
            delay: Duration::ZERO,
            queue_length: None,
            busy_until: Duration::ZERO,
            loss: 0.0,
            refuses: None,
            switch_info: SwitchInfo {
                forwarding_capacity: 0xc000,
                multicast_capacity: 1024,
                partition_enforcement_capacity: Self::P_KEYS,
                can_enforce_inbound: true,
                can_enforce_outbound: true,
                enhanced_port0: true,
                ..SwitchInfo::default()
            },
            forwarding: Vec::new(),
            multicast: BTreeMap::new(),
            sl_to_vl: BTreeMap::new(),
            vl_arbitration: BTreeMap::new(),
            ports: vec![Port::default(); usize::from(ports) + 1],
        }
    }

    /// An HDR switch, which can sum its ports' counters.
    pub fn switch(description: &str, guid: Guid, ports: u8) -> Self {
        let adapter = Self::adapter(description, guid, ports);
        let counters = ClassPortInfo { has_all_ports: true, ..adapter.counters };
        Self { kind: NodeKind::Switch, device_id: 0xd2f0, counters, ..adapter }
    }

    /// With every port supporting and having enabled all up to `rate`, such as `4xNDR`.
    pub fn capable_of(mut self, rate: &str) -> Self {
        self.ports
            .iter_mut()
            .for_each(|port| (port.supported, port.enabled) = (up_to(rate), up_to(rate)));
        self
    }

    pub fn is_switch(&self) -> bool {
        self.kind == NodeKind::Switch
    }
}

#[derive(Debug, Clone)]
pub struct Port {
    pub supported: Masks,
    pub enabled: Masks,
    /// The most that a damaged cable lets the link train to.
    pub cable_carries: Option<LinkRate>,
    pub lid: Lid,
    pub lmc: u8,
    pub sm_lid: Lid,
    /// The fields of PortInfo that have no effect here, as they were last written.
    pub settings: PortInfo,
    pub p_keys: [PKeyBlock; Node::P_KEYS as usize / 32],
    pub state: PortState,
    /// How many Sets have had ClientReregister.
    pub reregistrations: u32,
    /// The state that the built-in subnet manager on this port reports, such as `SmInfo::MASTER`.
    pub manager: Option<u8>,
    /// Whether an attached program has claimed the port as a subnet manager.
    pub(crate) is_sm: bool,
    pub(crate) trap: Option<Trap>,
    pub(crate) peer: Option<PortId>,
    pub(crate) rate: Option<LinkRate>,
    pub(crate) disabled: bool,
    /// When the training that is under way will end.
    pub(crate) trained_at: Option<Duration>,
    pub(crate) meter: Meter,
    pub(crate) fec: Option<crate::physical::FecMeter>,
    /// The memory of the module in it. Empty if there is none.
    pub module: Vec<u8>,
}

impl Default for Port {
    fn default() -> Self {
        let masks = masks_up_to(LinkRate { width: LinkWidth::X4, speed: LinkSpeed::Hdr });
        let mut p_keys = [PKeyBlock::default(); Node::P_KEYS as usize / 32];
        p_keys[0].keys[0] = 0xffff;
        Self {
            supported: masks,
            enabled: masks,
            cable_carries: None,
            lid: Lid(0),
            lmc: 0,
            sm_lid: Lid(0),
            settings: PortInfo {
                neighbor_mtu: MTU_4096,
                mtu_capability: MTU_4096,
                vl_capability: EIGHT_VLS,
                operational_vls: EIGHT_VLS,
                vl_arbitration_high_capacity: 8,
                vl_arbitration_low_capacity: 8,
                guid_capacity: 1,
                capabilities: PortInfo::HAS_SL_MAPPING | PortInfo::HAS_CLIENT_REREGISTER,
                ..PortInfo::default()
            },
            p_keys,
            is_sm: false,
            reregistrations: 0,
            trap: None,
            state: PortState::Down,
            manager: None,
            peer: None,
            rate: None,
            disabled: false,
            trained_at: None,
            meter: Meter::default(),
            fec: None,
            module: Vec::new(),
        }
    }
}

impl Port {
    pub fn peer(&self) -> Option<PortId> {
        self.peer
    }

    pub fn is_disabled(&self) -> bool {
        self.disabled
    }

    /// Whether `lid` is among its 2^LMC LIDs.
    pub fn answers_to(&self, lid: Lid) -> bool {
        self.lid.is_assigned() && self.lid.0 >> self.lmc == lid.0 >> self.lmc
    }

    /// `None` without a link.
    pub fn rate(&self) -> Option<LinkRate> {
        self.rate
    }
}

/// Every width and speed up to those of `rate`, such as `4xEDR`. Panics if that is no rate.
pub fn up_to(rate: &str) -> Masks {
    masks_up_to(rate.parse().unwrap_or_else(|error| panic!("{error}")))
}

pub(crate) fn masks_up_to(rate: LinkRate) -> Masks {
    Masks {
        widths: EnumSet::<LinkWidth>::all().iter().filter(|width| *width <= rate.width).collect(),
        speeds: EnumSet::<LinkSpeed>::all().iter().filter(|speed| *speed <= rate.speed).collect(),
    }
}
