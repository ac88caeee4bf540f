//! What happened on each port, and how much of it the hardware's counters still show.

use std::collections::BTreeMap;
use std::time::Duration;

use enumset::EnumSet;
use model::fabric::PortId;
use model::{Counter, Gbps};

use crate::Subnet;

#[derive(Debug, Clone, Default)]
pub struct Meter(BTreeMap<Counter, Count>);

#[derive(Debug, Clone, Copy, Default)]
struct Count {
    /// The truth at the time `since`.
    total: u64,
    since: Duration,
    per_second: f64,
    /// The truth when PortCounters, and when PortCountersExtended, was last cleared.
    cleared_at: [u64; 2],
}

impl Count {
    fn truth(&self, now: Duration) -> u64 {
        self.total.saturating_add(((now - self.since).as_secs_f64() * self.per_second) as u64)
    }
}

impl Meter {
    /// What the counter would show if it were wide enough.
    pub fn shown(&self, counter: Counter, extended: bool, now: Duration) -> u64 {
        self.0
            .get(&counter)
            .map_or(0, |n| n.truth(now).saturating_sub(n.cleared_at[usize::from(extended)]))
    }

    pub fn clear(&mut self, counters: EnumSet<Counter>, extended: bool, now: Duration) {
        for (_, count) in self.0.iter_mut().filter(|(counter, _)| counters.contains(**counter)) {
            count.cleared_at[usize::from(extended)] = count.truth(now);
        }
    }
}

impl Subnet {
    /// Makes so many events happen now.
    pub fn count(&mut self, port: PortId, counter: Counter, events: u64) {
        let count = self[port].meter.0.entry(counter).or_default();
        count.total = count.total.saturating_add(events);
    }

    /// From now on makes so many events happen each second.
    pub fn keep_counting(&mut self, port: PortId, counter: Counter, per_second: f64) {
        let since = self.now;
        let count = self[port].meter.0.entry(counter).or_default();
        *count = Count { total: count.truth(since), since, per_second, ..*count };
    }

    /// From now on sends this much out of a port and into its peer, in packets of 4 KiB.
    pub fn carry(&mut self, from: PortId, traffic: Gbps) {
        use Counter::*;
        let (words, packets) =
            (traffic.bytes_per_second() / 4.0, traffic.bytes_per_second() / 4096.0);
        let sent = (Some(from), [XmitData, XmitPackets, UnicastXmitPackets]);
        let received = (self[from].peer, [RcvData, RcvPackets, UnicastRcvPackets]);
        for (port, counters) in [sent, received] {
            for (counter, per_second) in counters.into_iter().zip([words, packets, packets]) {
                port.into_iter().for_each(|port| self.keep_counting(port, counter, per_second));
            }
        }
    }

    /// All the events that ever happened, whatever was cleared, stuck or lost in a reboot.
    pub fn truth(&self, port: PortId, counter: Counter) -> u64 {
        self[port].meter.0.get(&counter).map_or(0, |count| count.truth(self.now))
    }

    /// Clears counters in both attributes, as another tool would.
    pub fn clear(&mut self, port: PortId, counters: EnumSet<Counter>) {
        let now = self.now;
        [false, true].into_iter().for_each(|wide| self[port].meter.clear(counters, wide, now));
    }
}
