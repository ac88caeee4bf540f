//! SFF-8472: SFP modules, which keep their readings at a second address.

use super::{Memory, Span, Standard, celsius, milliamps, power, reach, volts};
use crate::cable::{Medium, Module};

const READINGS: Span = Span { address: 0x51, ..Span::of(0, 0..106) };

pub(super) static STANDARD: Standard =
    Standard { base: &[Span::of(0, 3..96)], more: &[READINGS], has_more: has_readings, decode };

/// Readings that the host must calibrate are left alone.
fn has_readings(memory: &Memory) -> bool {
    memory.has_bit(92, 6) == Some(true) && memory.has_bit(92, 4) == Some(false)
}

fn decode(memory: &Memory) -> Module {
    let gauge = |value, limits, unit: fn(u16) -> f64| {
        let start = READINGS.start();
        memory.gauge(start + value, 1, Some(start + limits), unit).filter(|_| has_readings(memory))
    };
    let [is_passive, is_active] = [2, 3].map(|bit| memory.has_bit(8, bit) == Some(true));
    // An active cable may be of either medium, and only one that measures light is known.
    let medium = match (is_passive, is_active) {
        (true, _) => Some(Medium::PassiveCopper),
        _ => has_readings(memory).then_some(Medium::Optical),
    };
    Module {
        vendor: memory.text(20),
        part: memory.text(40),
        serial: memory.text(68),
        medium,
        length_m: memory.byte(18).filter(|_| is_passive || is_active).map(f64::from),
        reach_m: reach(memory, &[(14, 1000.0), (18, 10.0), (19, 10.0)]),
        celsius: gauge(96, 0, celsius),
        volts: gauge(98, 8, volts),
        bias_ma: gauge(100, 16, milliamps),
        tx_dbm: gauge(102, 24, power),
        rx_dbm: gauge(104, 32, power),
        is_uncertain: memory.has_wrong_sum(0..63).or(memory.has_wrong_sum(64..95)),
        ..Module::default()
    }
}
