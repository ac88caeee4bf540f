//! A port's performance counters, from sysfs, from MADs or from saved text.

use std::collections::BTreeMap;

use enumset::{EnumSet, EnumSetType};
use serde::{Deserialize, Serialize};

/// What a counter counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CounterClass {
    /// Things gone wrong.
    Error,
    /// Waiting is how flow control works, so it is no error.
    Wait,
    /// Data and packets.
    Traffic,
}

macro_rules! counters {
    ($($id:literal $class:ident $variant:ident $key:literal $name:literal $bits:expr;)+) => {
        /// A counter of the InfiniBand specification.
        #[derive(Debug, PartialOrd, Ord, Hash, EnumSetType, Serialize, Deserialize)]
        #[enumset(serialize_repr = "list")]
        pub enum Counter {
            $(#[serde(rename = $key)] $variant,)+
        }

        impl Counter {
            #[inline]
            pub fn class(self) -> CounterClass {
                match self { $(Self::$variant => CounterClass::$class,)+ }
            }

            #[inline]
            pub fn of_class(class: CounterClass) -> EnumSet<Self> {
                let mut set = EnumSet::new();
                $(if CounterClass::$class == class { set.insert(Self::$variant); })+
                set
            }

            /// Its number in stored files, which is below 64.
            #[inline]
            pub fn stored_id(self) -> u32 {
                match self { $(Self::$variant => $id,)+ }
            }

            #[inline]
            pub fn from_stored_id(id: u32) -> Option<Self> {
                match id { $($id => Some(Self::$variant),)+ _ => None }
            }

            /// One bit for each counter of the set, at its stored id.
            #[inline]
            pub fn stored_mask(set: EnumSet<Self>) -> u64 {
                0 $(| u64::from(set.contains(Self::$variant)) << $id)+
            }

            /// Its name in sysfs and in JSON.
            pub fn key(self) -> &'static str {
                match self { $(Self::$variant => $key,)+ }
            }

            /// Its name in the specification and in infiniband-diags.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)+ }
            }

            /// Its width in PortCounters; `None` if only PortCountersExtended has it.
            pub fn basic_bits(self) -> Option<u32> {
                match self { $(Self::$variant => $bits,)+ }
            }
        }
    };
}

// A stored id is in every state database, so it never changes and is never used again.
counters! {
    0  Error   SymbolErrors            "symbol_error"                    "SymbolErrorCounter"           Some(16);
    1  Error   LinkErrorRecovery       "link_error_recovery"             "LinkErrorRecoveryCounter"     Some(8);
    2  Error   LinkDowned              "link_downed"                     "LinkDownedCounter"            Some(8);
    3  Error   RcvErrors               "port_rcv_errors"                 "PortRcvErrors"                Some(16);
    4  Error   RcvRemotePhysicalErrors "port_rcv_remote_physical_errors" "PortRcvRemotePhysicalErrors"  Some(16);
    5  Error   RcvSwitchRelayErrors    "port_rcv_switch_relay_errors"    "PortRcvSwitchRelayErrors"     Some(16);
    6  Error   XmitDiscards            "port_xmit_discards"              "PortXmitDiscards"             Some(16);
    7  Error   XmitConstraintErrors    "port_xmit_constraint_errors"     "PortXmitConstraintErrors"     Some(8);
    8  Error   RcvConstraintErrors     "port_rcv_constraint_errors"      "PortRcvConstraintErrors"      Some(8);
    9  Error   LinkIntegrityErrors     "local_link_integrity_errors"     "LocalLinkIntegrityErrors"     Some(4);
    10 Error   BufferOverruns          "excessive_buffer_overrun_errors" "ExcessiveBufferOverrunErrors" Some(4);
    11 Error   Qp1Dropped              "qp1_dropped"                     "QP1Dropped"                   Some(16);
    12 Error   Vl15Dropped             "VL15_dropped"                    "VL15Dropped"                  Some(16);
    13 Wait    XmitWait                "port_xmit_wait"                  "PortXmitWait"                 Some(32);
    14 Traffic XmitData                "port_xmit_data"                  "PortXmitData"                 Some(32);
    15 Traffic RcvData                 "port_rcv_data"                   "PortRcvData"                  Some(32);
    16 Traffic XmitPackets             "port_xmit_packets"               "PortXmitPkts"                 Some(32);
    17 Traffic RcvPackets              "port_rcv_packets"                "PortRcvPkts"                  Some(32);
    18 Traffic UnicastXmitPackets      "unicast_xmit_packets"            "PortUnicastXmitPkts"          None;
    19 Traffic UnicastRcvPackets       "unicast_rcv_packets"             "PortUnicastRcvPkts"           None;
    20 Traffic MulticastXmitPackets    "multicast_xmit_packets"          "PortMulticastXmitPkts"        None;
    21 Traffic MulticastRcvPackets     "multicast_rcv_packets"           "PortMulticastRcvPkts"         None;
}

impl Counter {
    pub const COUNT: usize = EnumSet::<Self>::variant_count() as usize;

    pub fn all() -> EnumSet<Self> {
        EnumSet::all()
    }

    #[inline]
    pub fn errors() -> EnumSet<Self> {
        Self::of_class(CounterClass::Error)
    }

    #[inline]
    pub fn traffic() -> EnumSet<Self> {
        Self::of_class(CounterClass::Traffic)
    }

    /// The counters of a stored mask, in the order of their ids.
    pub fn from_stored_mask(mask: u64) -> impl Iterator<Item = Self> {
        let ids = 0..u64::BITS - mask.leading_zeros();
        ids.filter(move |id| mask >> id & 1 == 1).filter_map(Self::from_stored_id)
    }

    /// Where it sticks in PortCounters.
    pub fn basic_maximum(self) -> Option<u64> {
        self.basic_bits().map(|bits| (1 << bits) - 1)
    }

    /// Data counters count 4-byte words whatever the link's width. The others count events.
    pub fn bytes_per_count(self) -> Option<u64> {
        matches!(self, Self::XmitData | Self::RcvData).then_some(4)
    }
}

/// One reading of a port's counters, in the hardware's units. A counter not read is absent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "StoredCounters", into = "StoredCounters")]
pub struct Counters {
    values: [u64; Counter::COUNT],
    known: EnumSet<Counter>,
    saturated: EnumSet<Counter>,
}

impl Counters {
    pub fn zeros(known: EnumSet<Counter>) -> Self {
        Self { known, ..Self::default() }
    }

    /// The counters of which both have the same value.
    #[inline]
    pub fn same_as(&self, other: &Self) -> EnumSet<Counter> {
        let pairs = self.values.iter().zip(&other.values).enumerate();
        let same = pairs.fold(0, |bits, (n, (ours, theirs))| bits | u32::from(ours == theirs) << n);
        EnumSet::from_u32_truncated(same) & self.known & other.known
    }

    #[inline]
    pub fn get(&self, counter: Counter) -> Option<u64> {
        self.known.contains(counter).then_some(self.values[counter as usize])
    }

    /// Records an exact value.
    #[inline]
    pub fn set(&mut self, counter: Counter, value: u64) {
        self.values[counter as usize] = value;
        self.known.insert(counter);
        self.saturated.remove(counter);
    }

    /// Records a value that the true count is at or above.
    #[inline]
    pub fn set_at_least(&mut self, counter: Counter, value: u64) {
        self.set(counter, value);
        self.saturated.insert(counter);
    }

    /// Records a value from a counter that may be a narrow one, and so stuck at its maximum.
    #[inline]
    pub fn set_basic(&mut self, counter: Counter, value: u64) {
        if counter.basic_maximum() == Some(value) {
            self.set_at_least(counter, value);
        } else {
            self.set(counter, value);
        }
    }

    pub fn known(&self) -> EnumSet<Counter> {
        self.known
    }

    /// The counters whose value means "at least".
    pub fn saturated(&self) -> EnumSet<Counter> {
        self.saturated
    }

    pub fn iter(&self) -> impl Iterator<Item = (Counter, u64)> + '_ {
        self.known.iter().map(|counter| (counter, self.values[counter as usize]))
    }

    /// Whether any of these is above zero.
    #[inline]
    pub fn has_any(&self, counters: EnumSet<Counter>) -> bool {
        self.values != [0; Counter::COUNT]
            && (self.known & counters).iter().any(|counter| self.values[counter as usize] > 0)
    }

    /// Takes every value that `other` has.
    pub fn update(&mut self, other: &Self) {
        if self.known.is_subset(other.known) {
            *self = *other;
            return;
        }
        other.iter().for_each(|(counter, value)| self.values[counter as usize] = value);
        self.known |= other.known;
        self.saturated = (self.saturated - other.known) | other.saturated;
    }

    /// Adds to a value, or to zero if there is none. One that meant "at least" still does.
    #[inline]
    pub fn add(&mut self, counter: Counter, count: u64) {
        self.values[counter as usize] = self.values[counter as usize].saturating_add(count);
        self.known.insert(counter);
    }

    /// Makes the values of these counters mean "at least", where they are known.
    #[inline]
    pub fn mark_saturated(&mut self, counters: EnumSet<Counter>) {
        self.saturated |= counters & self.known;
    }

    /// The same without any other counter.
    pub fn only(mut self, wanted: EnumSet<Counter>) -> Self {
        for counter in self.known - wanted {
            self.values[counter as usize] = 0;
        }
        Self { known: self.known & wanted, saturated: self.saturated & wanted, ..self }
    }

    /// How far each counter rose. One that was stuck or has been cleared since has no known rise.
    pub fn since(&self, earlier: &Self) -> Self {
        let mut rise = Self::default();
        for counter in (self.known & earlier.known) - earlier.saturated {
            let index = counter as usize;
            if let Some(difference) = self.values[index].checked_sub(earlier.values[index]) {
                rise.set(counter, difference);
            }
        }
        rise.saturated = self.saturated & rise.known;
        rise
    }
}

impl FromIterator<(Counter, u64)> for Counters {
    fn from_iter<I: IntoIterator<Item = (Counter, u64)>>(values: I) -> Self {
        let mut counters = Self::default();
        values.into_iter().for_each(|(counter, value)| counters.set(counter, value));
        counters
    }
}

#[derive(Serialize, Deserialize)]
struct StoredCounters {
    values: BTreeMap<Counter, u64>,
    #[serde(default, skip_serializing_if = "EnumSet::is_empty")]
    saturated: EnumSet<Counter>,
}

impl From<Counters> for StoredCounters {
    fn from(counters: Counters) -> Self {
        Self { values: counters.iter().collect(), saturated: counters.saturated }
    }
}

impl From<StoredCounters> for Counters {
    fn from(stored: StoredCounters) -> Self {
        let counters = Self::from_iter(stored.values);
        Self { saturated: stored.saturated & counters.known, ..counters }
    }
}

/// What a port has counted since its counters were last cleared, and lately.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PortCounters {
    pub totals: Counters,
    /// Present when the port was read twice.
    pub rise: Option<Rise>,
}

/// The difference between two readings.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Rise {
    pub seconds: f64,
    pub counts: Counters,
}

impl Rise {
    /// Bytes a second for a data counter, events a second for the others.
    pub fn per_second(&self, counter: Counter) -> Option<f64> {
        let count = self.counts.get(counter).filter(|_| self.seconds > 0.0)?;
        Some(count as f64 * counter.bytes_per_count().unwrap_or(1) as f64 / self.seconds)
    }
}

impl PortCounters {
    /// Takes a new reading, made `seconds` after the one held.
    pub fn advance(&mut self, totals: Counters, seconds: f64) {
        self.rise = Some(Rise { seconds, counts: totals.since(&self.totals) });
        self.totals = totals;
    }
}

impl From<Counters> for PortCounters {
    fn from(totals: Counters) -> Self {
        Self { totals, rise: None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Counter::*;

    #[test]
    fn a_stuck_or_cleared_counter_has_no_rise() {
        let mut first = Counters::from_iter([(XmitData, 100), (LinkDowned, 7), (RcvErrors, 1)]);
        first.set_basic(SymbolErrors, 65535);
        let mut second = Counters::from_iter([(XmitData, 600), (LinkDowned, 0)]);
        second.set_basic(SymbolErrors, 65535);
        second.set_basic(RcvErrors, 65535);

        let mut port = PortCounters::from(first);
        port.advance(second, 2.0);
        let rise = port.rise.unwrap();
        assert_eq!(rise.counts.known(), XmitData | RcvErrors);
        assert_eq!(rise.counts.saturated(), RcvErrors);
        assert_eq!(rise.per_second(XmitData), Some(1000.0));
    }

    #[test]
    fn stored_ids_and_classes_are_pinned() {
        let by_id = "symbol_error link_error_recovery link_downed port_rcv_errors \
            port_rcv_remote_physical_errors port_rcv_switch_relay_errors port_xmit_discards \
            port_xmit_constraint_errors port_rcv_constraint_errors local_link_integrity_errors \
            excessive_buffer_overrun_errors qp1_dropped VL15_dropped port_xmit_wait port_xmit_data \
            port_rcv_data port_xmit_packets port_rcv_packets unicast_xmit_packets \
            unicast_rcv_packets multicast_xmit_packets multicast_rcv_packets";
        let by_id = Vec::from_iter(by_id.split(' '));
        assert_eq!(by_id.len(), Counter::COUNT, "add a new counter at the end of this list");
        for counter in Counter::all() {
            assert_eq!(by_id[counter.stored_id() as usize], counter.key());
            let mask = Counter::stored_mask(counter.into());
            assert_eq!(Vec::from_iter(Counter::from_stored_mask(mask)), [counter]);
            assert!(Counter::of_class(counter.class()).contains(counter));
        }
        assert_eq!(Counter::stored_mask(Counter::errors()), 0x00_1fff);
        assert_eq!(Counter::stored_mask(Counter::of_class(CounterClass::Wait)), 0x00_2000);
        assert_eq!(Counter::stored_mask(Counter::traffic()), 0x3f_c000);
    }

    #[test]
    fn counters_are_stored_by_name() {
        let mut counters = Counters::default();
        counters.set_basic(LinkDowned, 255);
        let json = serde_json::to_string(&counters).unwrap();
        assert_eq!(json, r#"{"values":{"link_downed":255},"saturated":["link_downed"]}"#);
        assert_eq!(serde_json::from_str::<Counters>(&json).unwrap(), counters);
    }
}
