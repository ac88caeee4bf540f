//! Widths, speeds and states of a port, on a host or on a switch.

use std::fmt;
use std::str::FromStr;

use enumset::EnumSetType;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, FromRepr};

use crate::{Gbps, ParseError};

/// Lanes of an InfiniBand link, ordered by what they carry, unlike their bits on the wire.
#[derive(Debug, PartialOrd, Ord, Hash, EnumSetType, Display, EnumString)]
#[enumset(serialize_repr = "list")]
#[strum(ascii_case_insensitive)]
pub enum LinkWidth {
    #[strum(to_string = "1X")]
    X1,
    #[strum(to_string = "2X")]
    X2,
    #[strum(to_string = "4X")]
    X4,
    #[strum(to_string = "8X")]
    X8,
    #[strum(to_string = "12X")]
    X12,
}

impl LinkWidth {
    pub fn lanes(self) -> u8 {
        match self {
            Self::X1 => 1,
            Self::X2 => 2,
            Self::X4 => 4,
            Self::X8 => 8,
            Self::X12 => 12,
        }
    }
}

/// The speed of one lane, ordered by what it carries. Base, FDR10 and extended speeds are one scale.
#[derive(Debug, PartialOrd, Ord, Hash, EnumSetType, Display, EnumString)]
#[enumset(serialize_repr = "list")]
#[strum(ascii_case_insensitive, serialize_all = "UPPERCASE")]
pub enum LinkSpeed {
    Sdr,
    Ddr,
    Qdr,
    Fdr10,
    Fdr,
    Edr,
    Hdr,
    Ndr,
    Xdr,
}

serde_as_text!(LinkWidth, LinkSpeed);

impl LinkSpeed {
    /// What one lane signals, encoding included.
    pub fn signal(self) -> Gbps {
        Gbps(match self {
            Self::Sdr => 2.5,
            Self::Ddr => 5.0,
            Self::Qdr => 10.0,
            Self::Fdr10 => 10.3125,
            Self::Fdr => 14.0625,
            Self::Edr => 25.78125,
            Self::Hdr => 53.125,
            Self::Ndr => 106.25,
            Self::Xdr => 212.5,
        })
    }

    /// What one lane carries after encoding and error correction.
    pub fn data(self) -> Gbps {
        self.signal()
            * match self {
                Self::Sdr | Self::Ddr | Self::Qdr => 8.0 / 10.0,
                Self::Fdr10 | Self::Fdr | Self::Edr => 64.0 / 66.0,
                Self::Hdr | Self::Ndr | Self::Xdr => 16.0 / 17.0,
            }
    }

    /// The speed that tools print as so many Gbps a lane, whether signalled (`53.125`) or nominal
    /// (`50.0`). `10.0` gives QDR, though some tools print it for FDR10 too.
    pub fn from_lane_gbps(printed: f64) -> Option<Self> {
        let near = |rate: Gbps| (rate.0 - printed).abs() < 0.1;
        let mut speeds = enumset::EnumSet::<Self>::all().iter();
        speeds.find(|speed| near(speed.signal()) || (*speed >= Self::Edr && near(speed.data())))
    }
}

/// A width and a speed, written `4xEDR`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct LinkRate {
    pub width: LinkWidth,
    pub speed: LinkSpeed,
}

serde_as_text!(LinkRate);

impl LinkRate {
    pub fn signal(self) -> Gbps {
        self.speed.signal() * f64::from(self.width.lanes())
    }

    pub fn data(self) -> Gbps {
        self.speed.data() * f64::from(self.width.lanes())
    }
}

impl fmt::Display for LinkRate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.width.lanes(), self.speed)
    }
}

impl FromStr for LinkRate {
    type Err = ParseError;

    /// `4xEDR` or `4X EDR`.
    fn from_str(text: &str) -> Result<Self, ParseError> {
        let parse = || {
            let (width, speed) = text.split_at(text.find(['x', 'X'])? + 1);
            Some(Self { width: width.trim().parse().ok()?, speed: speed.trim().parse().ok()? })
        };
        parse().ok_or_else(|| ParseError::new(text, "a width and speed such as 4xEDR"))
    }
}

/// The logical state of a port. The numbers are those of PortInfo and sysfs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(JsonSchema)]
#[derive(Display, EnumString, FromRepr)]
#[serde(rename_all = "snake_case")]
#[strum(ascii_case_insensitive)]
#[repr(u8)]
pub enum PortState {
    Down = 1,
    #[strum(to_string = "Initialize", serialize = "Init", serialize = "Initializing")]
    Initialize = 2,
    Armed = 3,
    Active = 4,
}

/// The state of a port's cable. The numbers are those of PortInfo and sysfs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[derive(Display, EnumString, FromRepr)]
#[serde(rename_all = "snake_case")]
#[strum(ascii_case_insensitive)]
#[repr(u8)]
pub enum PhysicalState {
    Sleep = 1,
    Polling = 2,
    Disabled = 3,
    #[strum(to_string = "Training", serialize = "PortConfigurationTraining")]
    Training = 4,
    LinkUp = 5,
    LinkErrorRecovery = 6,
    PhyTest = 7,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, Display, EnumString)]
#[derive(JsonSchema)]
#[serde(rename_all = "lowercase")]
#[strum(ascii_case_insensitive)]
pub enum LinkLayer {
    #[strum(to_string = "InfiniBand", serialize = "IB")]
    InfiniBand,
    Ethernet,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_rates_follow_the_encoding() {
        let data = |rate: &str| format!("{}", rate.parse::<LinkRate>().unwrap().data());
        assert_eq!(data("4xQDR"), "32.00 Gb/s");
        assert_eq!(data("4X fdr10"), "40.00 Gb/s");
        assert_eq!(data("4xFDR"), "54.55 Gb/s");
        assert_eq!(data("2xHDR"), "100.00 Gb/s");
        assert_eq!(data("4xXDR"), "800.00 Gb/s");
    }

    #[test]
    fn lane_rates_are_known_in_both_spellings() {
        for (printed, speed) in [
            (10.0, LinkSpeed::Qdr),
            (10.3125, LinkSpeed::Fdr10),
            (14.0, LinkSpeed::Fdr),
            (25.0, LinkSpeed::Edr),
            (53.125, LinkSpeed::Hdr),
            (100.0, LinkSpeed::Ndr),
        ] {
            assert_eq!(LinkSpeed::from_lane_gbps(printed), Some(speed));
        }
        assert_eq!(LinkSpeed::from_lane_gbps(0.0), None);
    }
}
