//! From signalling rate to the payload that an application sees. `docs/bandwidth.md` has the method.

mod pcie;
mod wire;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use pcie::{PcieBudget, PcieSetup};
pub use wire::{Wire, WireBudget, WireSetup};

use crate::Gbps;

/// Large enough that what a message costs once no longer shows.
pub const LARGE_MESSAGE: u32 = 1 << 23;

/// What is left after one more cost.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    pub after: String,
    pub gbps: Gbps,
}

/// The range in which a healthy system measures.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Range {
    /// What no measurement can exceed.
    #[serde(rename = "ceiling_gbps")]
    pub ceiling: Gbps,
    /// What a healthy system should reach.
    #[serde(rename = "conservative_gbps")]
    pub conservative: Gbps,
}

impl Range {
    pub fn min(self, other: Self) -> Self {
        Self {
            ceiling: self.ceiling.min(other.ceiling),
            conservative: self.conservative.min(other.conservative),
        }
    }

    pub fn max(self, other: Self) -> Self {
        Self {
            ceiling: self.ceiling.max(other.ceiling),
            conservative: self.conservative.max(other.conservative),
        }
    }
}

impl std::ops::Add for Range {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            ceiling: self.ceiling + other.ceiling,
            conservative: self.conservative + other.conservative,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Limit {
    #[strum(to_string = "PCIe")]
    Pcie,
    #[strum(to_string = "the link")]
    Link,
}

/// PCIe and the link in series. Either may be unknown, and then the other gives a bound.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Ceiling {
    pub pcie: Option<Range>,
    pub link: Option<Range>,
}

impl Ceiling {
    pub fn range(self) -> Option<Range> {
        self.pcie.into_iter().chain(self.link).reduce(Range::min)
    }

    pub fn gbps(self) -> Option<Gbps> {
        self.range().map(|range| range.ceiling)
    }

    /// `None` unless both are known.
    pub fn limited_by(self) -> Option<Limit> {
        Some(if self.pcie?.ceiling < self.link?.ceiling { Limit::Pcie } else { Limit::Link })
    }
}

/// The bytes that carry `size` in packets of at most `payload`, which are padded to whole words.
fn with_headers(size: u32, payload: u32, header: u32) -> f64 {
    f64::from(size.div_ceil(4)) * 4.0 + f64::from(size.div_ceil(payload)) * f64::from(header)
}
