//! `fabric cables`.

use model::Text;
use model::cable::{Fec, Gauge, Medium, Phy};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Judgement;
use crate::links::Problem;
use crate::port::Port;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub simulated: bool,
    /// The worst comes first.
    pub cables: Vec<Cable>,
    #[serde(flatten)]
    pub judgement: Judgement,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Cable {
    /// The host's end comes first. There is only one where the other is unknown.
    pub ends: Vec<CableEnd>,
    /// Such as `4xNDR` or `400GbE`.
    pub rate: Option<String>,
    pub fec: Option<Fec>,
    pub problems: Vec<Problem>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CableEnd {
    pub name: String,
    /// Null for an end that was read on its host.
    pub port: Option<Port>,
    /// The port's label on its switch, where that is not its number.
    pub label: Option<Text>,
    pub form: Option<Text>,
    pub vendor: Option<Text>,
    pub part: Option<Text>,
    pub serial: Option<Text>,
    pub medium: Option<Medium>,
    pub length_m: Option<f64>,
    /// The longest fibre that a separate transceiver is made for.
    pub reach_m: Option<f64>,
    pub celsius: Option<Gauge>,
    pub volts: Option<Gauge>,
    pub rx_dbm: Option<Gauge>,
    pub tx_dbm: Option<Gauge>,
    pub bias_ma: Option<Gauge>,
    /// Errors for each bit: before FEC, after it, and after retransmission too.
    pub raw_ber: Option<f64>,
    pub effective_ber: Option<f64>,
    pub symbol_ber: Option<f64>,
    /// Since they were last cleared.
    pub corrected: Option<u32>,
    pub uncorrectable_blocks: Option<u32>,
}

impl CableEnd {
    pub fn new(name: String, port: Option<Port>, phy: &Phy) -> Self {
        let module = phy.module.as_deref().cloned().unwrap_or_default();
        let errors = phy.bit_errors.clone().unwrap_or_default();
        Self {
            name,
            port,
            label: phy.label.clone(),
            form: module.form,
            vendor: module.vendor,
            part: module.part,
            serial: module.serial,
            medium: module.medium,
            length_m: module.length_m,
            reach_m: module.reach_m,
            celsius: module.celsius,
            volts: module.volts,
            rx_dbm: module.rx_dbm,
            tx_dbm: module.tx_dbm,
            bias_ma: module.bias_ma,
            raw_ber: errors.raw,
            effective_ber: errors.effective,
            symbol_ber: errors.symbol,
            corrected: phy.fec_counts.as_ref().map(|it| it.corrected),
            uncorrectable_blocks: phy.fec_counts.as_ref().map(|it| it.uncorrectable_blocks),
        }
    }
}
