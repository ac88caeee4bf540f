//! CMIS: QSFP-DD, OSFP and QSFP112 modules. Only the first bank of eight lanes is read.

use super::{Memory, Span, Standard, at, celsius, milliamps, power, reach, volts};
use crate::LinkSpeed::{self, *};
use crate::cable::{Medium, Module};

pub(super) static STANDARD: Standard = Standard {
    base: &[Span::of(0, 14..18), Span::of(0, 86..118), Span::of(0, 128..223)],
    more: &[Span::of(1, 132..161), Span::of(2, 128..200), Span::of(0x11, 154..202)],
    has_more: is_paged,
    decode,
};

fn is_paged(memory: &Memory) -> bool {
    memory.has_bit(2, 7) == Some(false)
}

fn decode(memory: &Memory) -> Module {
    // A bit is set for each lane that the module lacks.
    let lanes = 8 - memory.byte(210).map_or(0, u8::leading_ones) as usize;
    let measures = |byte, bit| is_paged(memory) && memory.has_bit(at(1, byte), bit) != Some(false);
    let of_module = |first, limits, bit, unit: fn(u16) -> f64| {
        memory.gauge(first, 1, Some(at(2, limits)), unit).filter(|_| measures(159, bit))
    };
    let of_lanes = |first, limits, bit, unit: &dyn Fn(u16) -> f64| {
        let gauge = memory.gauge(at(0x11, first), lanes, Some(at(2, limits)), unit);
        gauge.filter(|_| measures(160, bit))
    };
    let bias_scale = memory.byte(at(1, 160)).map(|byte| f64::from(1 << (byte >> 3 & 3)));
    let single_mode = memory.byte(at(1, 132)).map(|byte| scaled(byte) * 1000.0);
    let interfaces = (86..118).step_by(4).map_while(|at| memory.byte(at).filter(|id| *id != 0xff));
    Module {
        vendor: memory.text(129),
        part: memory.text(148),
        serial: memory.text(166),
        medium: memory.byte(212).and_then(Medium::of_technology),
        length_m: memory.byte(202).map(scaled),
        reach_m: (single_mode.filter(|metres| *metres > 0.0))
            .or_else(|| reach(memory, &[(at(1, 134), 2.0), (at(1, 135), 2.0)]))
            .filter(|_| is_paged(memory)),
        speeds: Some(interfaces.filter_map(speed).collect()),
        celsius: of_module(14, 128, 0, celsius),
        volts: of_module(16, 136, 1, volts),
        tx_dbm: of_lanes(154, 176, 1, &power),
        bias_ma: bias_scale.and_then(|by| of_lanes(170, 184, 0, &|word| milliamps(word) * by)),
        rx_dbm: of_lanes(186, 192, 2, &power),
        is_uncertain: memory.has_wrong_sum(128..222),
        ..Module::default()
    }
}

/// Six bits, times 0.1, 1, 10 or 100.
fn scaled(byte: u8) -> f64 {
    f64::from(byte & 0x3f) * 10_f64.powi((byte >> 6).into()) / 10.0
}

/// From a host interface id of SFF-8024.
fn speed(interface: u8) -> Option<LinkSpeed> {
    match interface {
        0xa0 => Some(Xdr),
        _ => [Sdr, Ddr, Qdr, Fdr, Edr, Hdr, Ndr]
            .get(usize::from(interface.checked_sub(0x2c)?))
            .copied(),
    }
}
