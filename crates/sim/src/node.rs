//! The hardware. Public fields can be changed at any time; those that bear on a link's rate take
//! effect when it next trains.

use std::time::Duration;

use enumset::EnumSet;
use mad::MKey;
use mad::wire::ClassPortInfo;
use model::fabric::{Masks, NodeKind, PortId};
use model::{Guid, Lid, LinkRate, LinkSpeed, LinkWidth, PortState};

use crate::counters::Meter;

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
    /// With a key, it ignores SMPs that do not carry it.
    pub m_key: Option<MKey>,
    /// The share of the MADs to it or through it that it drops. At 1 it is dead, though its links are up.
    pub loss: f64,
    /// A switch's way out for each LID.
    pub forwarding: Vec<u8>,
    /// By number. Only a switch has a use for port 0.
    pub ports: Vec<Port>,
}

impl Node {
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
            loss: 0.0,
            forwarding: Vec::new(),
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
    pub sm_lid: Lid,
    pub state: PortState,
    /// The state that the subnet manager on this port reports, such as `SmInfo::MASTER`.
    pub manager: Option<u8>,
    pub(crate) peer: Option<PortId>,
    pub(crate) rate: Option<LinkRate>,
    pub(crate) disabled: bool,
    /// When the training that is under way will end.
    pub(crate) trained_at: Option<Duration>,
    pub(crate) meter: Meter,
}

impl Default for Port {
    fn default() -> Self {
        let masks = masks_up_to(LinkRate { width: LinkWidth::X4, speed: LinkSpeed::Hdr });
        Self {
            supported: masks,
            enabled: masks,
            cable_carries: None,
            lid: Lid(0),
            sm_lid: Lid(0),
            state: PortState::Down,
            manager: None,
            peer: None,
            rate: None,
            disabled: false,
            trained_at: None,
            meter: Meter::default(),
        }
    }
}

impl Port {
    pub fn peer(&self) -> Option<PortId> {
        self.peer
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
