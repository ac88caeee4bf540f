//! A transceiver, or the plug of a cable: what it is, and what it measures.

use enumset::EnumSet;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{LinkSpeed, Text};

/// What tools print for no light: 0.1 µW, the least that a module can measure.
const DARK_DBM: f64 = -40.0;

pub fn dbm(milliwatts: f64) -> f64 {
    (10.0 * milliwatts.log10()).max(DARK_DBM)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Medium {
    #[strum(to_string = "passive copper")]
    PassiveCopper,
    #[strum(to_string = "active copper")]
    ActiveCopper,
    #[strum(to_string = "optical")]
    Optical,
}

impl Medium {
    /// From the transmitter technology of SFF-8636 and CMIS.
    pub fn of_technology(code: u8) -> Option<Self> {
        match code {
            0x00..=0x09 | 0x10 | 0x11 => Some(Self::Optical),
            0x0a | 0x0b => Some(Self::PassiveCopper),
            0x0c..=0x0f | 0x12..=0x14 => Some(Self::ActiveCopper),
            _ => None,
        }
    }
}

partial! {
    pub struct Module {
        /// Such as `QSFP28`.
        form: Text,
        vendor: Text,
        part: Text,
        serial: Text,
        medium: Medium,
        /// Only a cable that is fixed to its plugs has one.
        length_m: f64,
        /// The longest fibre that a separate transceiver is made for.
        reach_m: f64,
        /// The InfiniBand speeds that it is rated for.
        speeds: EnumSet<LinkSpeed>,
        celsius: Gauge,
        volts: Gauge,
        rx_dbm: Gauge,
        tx_dbm: Gauge,
        bias_ma: Gauge,
        /// True if a checksum is wrong, or the way that it was read has no public specification.
        is_uncertain: bool,
    }
}

impl Module {
    /// Without the readings that mean nothing: copper has no light, and a module that measures
    /// nothing gives zeros.
    pub fn settled(mut self) -> Self {
        if self.medium.is_some_and(|medium| medium != Medium::Optical) {
            (self.rx_dbm, self.tx_dbm, self.bias_ma) = (None, None, None);
        }
        let is_zero = |gauge: &mut Gauge| gauge.values.iter().all(|value| *value == 0.0);
        let is_passive = self.medium == Some(Medium::PassiveCopper);
        self.volts.take_if(|volts| is_passive || is_zero(volts));
        self.celsius.take_if(|heat| is_passive || (is_zero(heat) && heat.alarm.is_none()));
        self.length_m.take_if(|metres| *metres <= 0.0);
        self.reach_m.take_if(|metres| *metres <= 0.0 || self.length_m.is_some());
        self.speeds.take_if(|speeds| speeds.is_empty());
        self
    }

    /// Whether the cable cannot be parted from it, so that the far end has the same serial.
    pub fn is_fixed_to_cable(&self) -> bool {
        self.length_m.is_some() || self.medium.is_some_and(|medium| medium != Medium::Optical)
    }

    /// `Acme AQ-200, serial X17, 2 m passive copper`: what a technician needs to find it.
    pub fn identity(&self) -> Option<String> {
        let make = [&self.vendor, &self.part].into_iter().flatten().join(" ");
        let serial = self.serial.as_ref().map(|serial| format!("serial {serial}"));
        let length = self.length_m.map(|metres| format!("{metres} m"));
        let kind = length.into_iter().chain(self.medium.map(|it| it.to_string())).join(" ");
        let parts = [make, serial.unwrap_or_default(), kind];
        Some(parts.iter().filter(|part| !part.is_empty()).join(", ")).filter(|it| !it.is_empty())
    }
}

/// One quantity that a module measures, with the module's own limits for it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Gauge {
    /// One for each lane, or one for the module.
    pub values: Vec<f64>,
    pub alarm: Option<Limits>,
    pub warning: Option<Limits>,
}

impl Gauge {
    /// `None` unless there are values, and all are numbers.
    pub fn new(values: Vec<f64>, alarm: Option<Limits>, warning: Option<Limits>) -> Option<Self> {
        let is_sound = !values.is_empty() && values.iter().all(|value| value.is_finite());
        is_sound.then_some(Self { values, alarm, warning })
    }

    pub fn lowest(&self) -> Option<f64> {
        self.values.iter().copied().reduce(f64::min)
    }

    pub fn highest(&self) -> Option<f64> {
        self.values.iter().copied().reduce(f64::max)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Limits {
    pub low: f64,
    pub high: f64,
}

impl Limits {
    /// `None` for limits that were not filled in.
    pub fn new(low: f64, high: f64) -> Option<Self> {
        (low < high && low.is_finite() && high.is_finite()).then_some(Self { low, high })
    }
}
