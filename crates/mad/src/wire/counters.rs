//! The attributes of performance management.

use enumset::{EnumSet, enum_set};
use model::Counter::{self, *};
use model::{Counters, Lid, PortNum};

use super::layout::Field;
use super::{Attribute, Data};

layout! {
    /// What a node's performance agent can do or, in a redirection, where to find it.
    pub struct ClassPortInfo = 0x0001 {
        base_version: u8 = 0, 8;
        class_version: u8 = 8, 8;
        has_qp1_dropped: bool = 16, 1;
        has_rs_fec_counters: bool = 17, 1;
        has_xmit_wait: bool = 19, 1;
        /// PortCountersExtended without its unicast and multicast counters.
        has_extended_data: bool = 21, 1;
        has_extended: bool = 22, 1;
        has_all_ports: bool = 23, 1;
        has_extended_errors: bool = 57, 1;
        response_time: u8 = 59, 5;
        redirect_gid: [u8; 16] = 64, 128;
        redirect_traffic_class: u8 = 192, 8;
        redirect_service_level: u8 = 200, 4;
        redirect_flow_label: u32 = 204, 20;
        redirect_lid: Lid = 224, 16;
        redirect_p_key: u16 = 240, 16;
        redirect_qp: u32 = 264, 24;
        redirect_q_key: u32 = 288, 32;
    }
}

/// Which counters a node keeps in which attribute. The other fields there mean nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Capabilities {
    pub basic: EnumSet<Counter>,
    pub extended: EnumSet<Counter>,
    /// Whether [`model::fabric::ALL_PORTS`] selects the sum over its ports.
    pub all_ports: bool,
}

impl From<ClassPortInfo> for Capabilities {
    fn from(info: ClassPortInfo) -> Self {
        const DATA: EnumSet<Counter> = enum_set!(XmitData | RcvData | XmitPackets | RcvPackets);
        let only = |has, counters| if has { counters } else { EnumSet::empty() };
        let events = (Counter::errors() - Qp1Dropped)
            | only(info.has_qp1_dropped, Qp1Dropped.into())
            | only(info.has_xmit_wait, XmitWait.into());
        let traffic =
            only(info.has_extended, Counter::traffic()) | only(info.has_extended_data, DATA);
        let extended = traffic | only(info.has_extended_errors, events);
        Self { basic: events | DATA, extended, all_ports: info.has_all_ports }
    }
}

/// A counter, the first bit of its value, and the bit of CounterSelect that clears it.
type Place = (Counter, usize, usize);

#[rustfmt::skip]
const BASIC: [Place; 18] = [
    (SymbolErrors,             32,  31),
    (LinkErrorRecovery,        48,  30),
    (LinkDowned,               56,  29),
    (RcvErrors,                64,  28),
    (RcvRemotePhysicalErrors,  80,  27),
    (RcvSwitchRelayErrors,     96,  26),
    (XmitDiscards,            112,  25),
    (XmitConstraintErrors,    128,  24),
    (RcvConstraintErrors,     136,  23),
    (LinkIntegrityErrors,     152,  22),
    (BufferOverruns,          156,  21),
    (Qp1Dropped,              160, 150),
    (Vl15Dropped,             176,  20),
    (XmitData,                192,  19),
    (RcvData,                 224,  18),
    (XmitPackets,             256,  17),
    (RcvPackets,              288,  16),
    (XmitWait,                320, 151),
];

#[rustfmt::skip]
const EXTENDED: [Place; 22] = [
    (XmitData,                  64, 31),
    (RcvData,                  128, 30),
    (XmitPackets,              192, 29),
    (RcvPackets,               256, 28),
    (UnicastXmitPackets,       320, 27),
    (UnicastRcvPackets,        384, 26),
    (MulticastXmitPackets,     448, 25),
    (MulticastRcvPackets,      512, 24),
    (SymbolErrors,             576, 63),
    (LinkErrorRecovery,        640, 62),
    (LinkDowned,               704, 61),
    (RcvErrors,                768, 60),
    (RcvRemotePhysicalErrors,  832, 59),
    (RcvSwitchRelayErrors,     896, 58),
    (XmitDiscards,             960, 57),
    (XmitConstraintErrors,    1024, 56),
    (RcvConstraintErrors,     1088, 55),
    (LinkIntegrityErrors,     1152, 54),
    (BufferOverruns,          1216, 53),
    (Vl15Dropped,             1280, 52),
    (XmitWait,                1344, 51),
    (Qp1Dropped,              1408, 50),
];

/// Narrow counters, which stick at their maximum.
pub type PortCounters = CounterAttribute<false>;

/// 64-bit counters.
pub type PortCountersExtended = CounterAttribute<true>;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct CounterAttribute<const WIDE: bool> {
    pub port: PortNum,
    /// The counters that a Set clears.
    pub selected: EnumSet<Counter>,
    /// Every field, whether or not the node's [`Capabilities`] give it a meaning.
    pub values: Counters,
}

impl<const WIDE: bool> CounterAttribute<WIDE> {
    const PLACES: &[Place] = if WIDE { &EXTENDED } else { &BASIC };

    fn bits(counter: Counter) -> usize {
        counter.basic_bits().filter(|_| !WIDE).unwrap_or(64) as usize
    }

    fn maximum(counter: Counter) -> u64 {
        u64::MAX >> (64 - Self::bits(counter))
    }
}

impl<const WIDE: bool> Attribute for CounterAttribute<WIDE> {
    const ID: u16 = if WIDE { 0x001d } else { 0x0012 };

    fn parse(data: &Data) -> Self {
        let mut parsed = Self { port: Field::read(data, 8, 8), ..Self::default() };
        for &(counter, first, select) in Self::PLACES {
            match u64::read(data, first, Self::bits(counter)) {
                stuck if stuck == Self::maximum(counter) => {
                    parsed.values.set_at_least(counter, stuck)
                }
                value => parsed.values.set(counter, value),
            }
            if bool::read(data, select, 1) {
                parsed.selected.insert(counter);
            }
        }
        parsed
    }

    fn emit(&self, data: &mut Data) {
        self.port.write(data, 8, 8);
        for &(counter, first, select) in Self::PLACES {
            let value = self.values.get(counter).unwrap_or(0).min(Self::maximum(counter));
            value.write(data, first, Self::bits(counter));
            self.selected.contains(counter).write(data, select, 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::golden::assert_golden;
    use super::*;

    #[test]
    fn golden_bytes() {
        assert_golden(
            "0101 1300 0000 0012",
            ClassPortInfo {
                base_version: 1,
                class_version: 1,
                has_xmit_wait: true,
                has_extended: true,
                has_all_ports: true,
                response_time: 18,
                ..ClassPortInfo::default()
            },
        );

        let (port, selected) = (PortNum(2), EnumSet::empty());
        let values = [
            (SymbolErrors, 1),
            (LinkErrorRecovery, 2),
            (LinkDowned, 3),
            (RcvErrors, 4),
            (RcvRemotePhysicalErrors, 5),
            (RcvSwitchRelayErrors, 6),
            (XmitDiscards, 7),
            (XmitConstraintErrors, 8),
            (RcvConstraintErrors, 9),
            (LinkIntegrityErrors, 10),
            (BufferOverruns, 11),
            (Vl15Dropped, 12),
            (XmitData, 1872),
            (RcvData, 1872),
            (XmitPackets, 26),
            (RcvPackets, 26),
            (XmitWait, 13),
        ];
        assert_golden(
            "0002 0000 0001 0203 0004 0005 0006 0007 0809 00ab 0000 000c 0000 0750 0000 0750
             0000 001a 0000 001a 0000 000d",
            PortCounters { port, selected, values: values.into_iter().collect() },
        );

        let values = [
            (XmitData, 105),
            (RcvData, 106),
            (XmitPackets, 26),
            (RcvPackets, 26),
            (UnicastXmitPackets, 101),
            (UnicastRcvPackets, 102),
            (MulticastXmitPackets, 103),
        ];
        assert_golden(
            "0002 0000 0000 0000 0000 0000 0000 0069 0000 0000 0000 006a 0000 0000 0000 001a
             0000 0000 0000 001a 0000 0000 0000 0065 0000 0000 0000 0066 0000 0000 0000 0067",
            PortCountersExtended { port, selected, values: values.into_iter().collect() },
        );
    }
}
