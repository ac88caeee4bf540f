//! One end of a cable, as that end describes itself.

use enumset::EnumSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::PortId;
use crate::cable::Phy;
use crate::{
    Guid, Lid, LinkRate, LinkSpeed, LinkWidth, PhysicalState, PortCounters, PortNum, PortState,
};

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Port {
    pub number: PortNum,
    /// The number on a chassis's front panel.
    pub external_number: Option<u16>,
    pub guid: Option<Guid>,
    pub lid: Option<Lid>,
    pub lmc: Option<u8>,
    pub sm_lid: Option<Lid>,
    pub capability_mask: Option<u32>,
    /// Only where `capability_mask` says that the port has it.
    pub capability_mask2: Option<u16>,
    pub state: Option<PortState>,
    pub physical_state: Option<PhysicalState>,
    /// The active width; `None` on a port that is down, where it means nothing.
    pub width: Option<LinkWidth>,
    /// The speed in effect: the extended one if active, else FDR10 if active, else the base one.
    pub speed: Option<LinkSpeed>,
    pub enabled: Option<Masks>,
    pub supported: Option<Masks>,
    /// The best that both ends support, by iblinkinfo: its "Could be", or else the active value.
    pub could_be_width: Option<LinkWidth>,
    pub could_be_speed: Option<LinkSpeed>,
    /// NeighborMTU, in bytes.
    pub mtu: Option<u16>,
    /// MTUCap, in bytes.
    pub max_mtu: Option<u16>,
    pub peer: Option<PortId>,
    pub counters: Option<Box<PortCounters>>,
    pub phy: Option<Box<Phy>>,
}

impl Port {
    pub fn rate(&self) -> Option<LinkRate> {
        Some(LinkRate { width: self.width?, speed: self.speed? })
    }

    /// Whether `lid` is among the 2^LMC LIDs of this port.
    pub fn answers_to(&self, lid: Lid) -> bool {
        let offset =
            self.lid.filter(|base| base.is_assigned()).and_then(|base| lid.0.checked_sub(base.0));
        offset.is_some_and(|offset| offset >> self.lmc.unwrap_or(0).min(7) == 0)
    }
}

/// The widths and speeds that a port supports or has enabled.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Masks {
    #[schemars(with = "Vec<LinkWidth>")]
    pub widths: EnumSet<LinkWidth>,
    /// The base mask, the vendor's FDR10 bit, and the extended masks where the port offers them.
    #[schemars(with = "Vec<LinkSpeed>")]
    pub speeds: EnumSet<LinkSpeed>,
}
