//! `bandwidth`, and the figures that other outputs share with it.

use model::Gbps;
use model::bandwidth::{self, LARGE_MESSAGE, Limit, PcieBudget, WireBudget};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    #[serde(flatten)]
    pub ceiling: Ceiling,
    #[serde(flatten)]
    pub waterfall: Waterfall,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Ceiling {
    /// What no measurement can exceed.
    pub ceiling_gbps: Option<Gbps>,
    /// What a healthy system should reach.
    pub conservative_gbps: Option<Gbps>,
    /// Null unless both PCIe and the link are known.
    pub limited_by: Option<Limit>,
}

impl From<bandwidth::Ceiling> for Ceiling {
    fn from(ceiling: bandwidth::Ceiling) -> Self {
        Self {
            ceiling_gbps: ceiling.gbps(),
            conservative_gbps: ceiling.range().map(|range| range.conservative),
            limited_by: ceiling.limited_by(),
        }
    }
}

/// Where the bandwidth goes, from the signalling rate to what an application sees.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Waterfall {
    /// Null stands for large messages.
    pub message_bytes: Option<u32>,
    pub pcie: Option<PcieBudget>,
    /// One for each active port.
    pub links: Vec<WireBudget>,
    /// What was not given, and the value taken for it.
    pub assumed: Vec<String>,
}

impl Waterfall {
    pub fn size(message_bytes: Option<u32>) -> u32 {
        message_bytes.unwrap_or(LARGE_MESSAGE)
    }
}
