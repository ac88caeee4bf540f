//! SFF-8636: QSFP modules up to QSFP56.

use super::{Memory, Span, Standard, at, celsius, milliamps, power, reach, volts};
use crate::LinkSpeed::*;
use crate::cable::{Gauge, Medium, Module, dbm};

pub(super) static STANDARD: Standard = Standard {
    base: &[Span::of(0, 22..58), Span::of(0, 128..224)],
    more: &[Span::of(3, 128..200)],
    has_more: is_paged,
    decode,
};

const NO_SEPARABLE_CONNECTOR: u8 = 0x23;

fn is_paged(memory: &Memory) -> bool {
    memory.has_bit(2, 2) == Some(false)
}

fn decode(memory: &Memory) -> Module {
    let limits = |offset| is_paged(memory).then_some(at(3, offset));
    let medium = memory.byte(147).and_then(|byte| Medium::of_technology(byte >> 4));
    let is_cable =
        memory.byte(130) == Some(NO_SEPARABLE_CONNECTOR) || medium != Some(Medium::Optical);
    let speeds = (0..).zip([Sdr, Ddr, Qdr, Fdr, Edr, Hdr]);
    let speeds = speeds.filter(|(bit, _)| memory.has_bit(164, *bit) == Some(true));
    // Modules from before there was a bit for it measure it too.
    let is_measured =
        |tx: &Gauge| memory.has_bit(220, 2) == Some(true) || tx.highest() > Some(dbm(0.0));
    Module {
        vendor: memory.text(148),
        part: memory.text(168),
        serial: memory.text(196),
        medium,
        length_m: memory.byte(146).filter(|_| is_cable).map(f64::from),
        reach_m: reach(memory, &[(142, 1000.0), (146, 2.0), (143, 2.0)]),
        speeds: Some(speeds.map(|(_, speed)| speed).collect()),
        celsius: memory.gauge(22, 1, limits(128), celsius),
        volts: memory.gauge(26, 1, limits(144), volts),
        rx_dbm: memory.gauge(34, 4, limits(176), power),
        bias_ma: memory.gauge(42, 4, limits(184), milliamps),
        tx_dbm: memory.gauge(50, 4, limits(192), power).filter(is_measured),
        is_uncertain: memory.has_wrong_sum(128..191).or(memory.has_wrong_sum(192..223)),
        ..Module::default()
    }
}
