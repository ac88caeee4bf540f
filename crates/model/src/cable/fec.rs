//! Forward error correction, and the rates of errors before and after it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Gbps;

/// The code that a link runs with. PLR sends again what the code could not correct.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Fec {
    #[strum(to_string = "no FEC")]
    Off,
    Firecode,
    #[strum(to_string = "RS(528,514)")]
    Rs528,
    /// RS(271,257), or RS(272,258).
    #[strum(to_string = "low-latency RS")]
    LowLatency,
    #[strum(to_string = "RS(544,514)")]
    Rs544,
    #[strum(to_string = "RS(544,514) + PLR")]
    Rs544Plr,
    #[strum(to_string = "low-latency RS + PLR")]
    LowLatencyPlr,
}

impl Fec {
    /// From FECModeActive. Codes from 8 on are Mellanox's.
    pub fn from_code(code: u16) -> Option<Self> {
        Some(match code {
            0 => Self::Off,
            1 => Self::Firecode,
            2 => Self::Rs528,
            3 => Self::LowLatency,
            4 => Self::Rs544,
            13 => Self::Rs544Plr,
            14 => Self::LowLatencyPlr,
            _ => return None,
        })
    }

    /// From any of the spellings of mlxlink and ibdiagnet.
    pub fn from_name(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase().replace(['_', '-'], " ");
        let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        let (is_strong, is_short) = (has(&["544", "546"]), has(&["271", "272", "ll rs"]));
        Some(match has(&["plr"]) {
            true if is_strong => Self::Rs544Plr,
            true if is_short => Self::LowLatencyPlr,
            _ if is_strong => Self::Rs544,
            _ if is_short => Self::LowLatency,
            _ if has(&["528", "std rs"]) => Self::Rs528,
            _ if has(&["firecode"]) => Self::Firecode,
            _ if has(&["no fec"]) => Self::Off,
            _ => return None,
        })
    }

    pub fn retransmits(self) -> bool {
        matches!(self, Self::Rs544Plr | Self::LowLatencyPlr)
    }

    /// Whether it is documented what PortExtendedSpeedsCounters holds under this code.
    pub fn has_known_counters(self) -> bool {
        matches!(self, Self::Firecode | Self::Rs528 | Self::Rs544)
    }
}

/// One reading of PortExtendedSpeedsCounters. A counter sticks at [`FecCounts::STUCK`].
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FecCounts {
    /// Symbols under a Reed-Solomon code, and blocks under Firecode.
    pub corrected: u32,
    pub uncorrectable_blocks: u32,
    pub corrected_by_lane: Vec<u32>,
}

impl FecCounts {
    pub const STUCK: u32 = u32::MAX;

    /// The rates between an earlier reading and this one, on a link that signals at `signal`.
    ///
    /// Each symbol or block counts as one bit, so these are the least that the rates can be.
    pub fn since(&self, earlier: &Self, seconds: f64, signal: Gbps, fec: Fec) -> BitErrors {
        let rise = |now: u32, then: u32| {
            now.checked_sub(then).filter(|_| now != Self::STUCK && seconds > 0.0).map(u64::from)
        };
        let rate = |errors: u64| errors as f64 / (signal.0 * 1e9 * seconds);
        let lanes = self.corrected_by_lane.iter().zip(&earlier.corrected_by_lane);
        let passed = rise(self.uncorrectable_blocks, earlier.uncorrectable_blocks);
        BitErrors {
            seconds: Some(seconds),
            raw: rise(self.corrected, earlier.corrected).map(rate),
            effective: passed.map(rate),
            effective_errors: passed,
            raw_by_lane: lanes.map(|(now, then)| rise(*now, *then)).collect(),
            is_uncertain: (!fec.has_known_counters()).then_some(true),
            ..BitErrors::default()
        }
    }
}

partial! {
    /// Errors for each bit received. Zero means that none was seen.
    pub struct BitErrors {
        /// The time that the rates are means over.
        seconds: f64,
        /// Before FEC.
        raw: f64,
        /// After FEC.
        effective: f64,
        /// After FEC and PLR.
        symbol: f64,
        effective_errors: u64,
        /// Counts, not rates.
        raw_by_lane: Vec<u64>,
        /// True if the layout that they were read from has no public specification.
        is_uncertain: bool,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_tools_name_for_a_code_is_known() {
        for (name, fec) in [
            ("No FEC", Some(Fec::Off)),
            ("NO-FEC", Some(Fec::Off)),
            ("Standard RS-FEC - RS(528,514)", Some(Fec::Rs528)),
            ("STD-LL-RS", Some(Fec::LowLatency)),
            ("Interleaved_Standard_RS-FEC - (544,514)", Some(Fec::Rs544)),
            ("RS-FEC - (544,514) + PLR", Some(Fec::Rs544Plr)),
            ("MLNX_RS_271_257_PLR", Some(Fec::LowLatencyPlr)),
            ("N/A", None),
        ] {
            assert_eq!(Fec::from_name(name), fec, "{name}");
        }
    }

    #[test]
    fn a_stuck_or_cleared_counter_gives_no_rate() {
        let counts = |corrected, uncorrectable_blocks| FecCounts {
            corrected,
            uncorrectable_blocks,
            corrected_by_lane: vec![corrected, 0],
        };
        let since = |now: FecCounts| now.since(&counts(1000, 5), 10.0, Gbps(100.0), Fec::Rs544);
        let rising = since(counts(3000, 5));
        assert_eq!((rising.raw, rising.effective), (Some(2e-9), Some(0.0)));
        assert_eq!(rising.raw_by_lane, Some(vec![2000, 0]));
        let unknown = since(counts(FecCounts::STUCK, 0));
        assert_eq!((unknown.raw, unknown.effective, unknown.raw_by_lane), (None, None, None));
    }
}
