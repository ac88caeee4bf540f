//! One port's totals: the arithmetic that turns narrow, sticking, clearable counters into 64 bits.
//!
//! A counter only rises until it is cleared. So a value at or above the last adds the difference,
//! and a value below it adds itself. Neither can add an event twice, whoever cleared the counter and
//! whether or not we heard of it. Each counter is taken alone, since a tool may clear only some.

use std::time::Duration;

use checks::port_errors::DAMAGE;
use enumset::EnumSet;
use fabric::Reading;
use jiff::Timestamp;
use model::{Counter, Counters, PortNum, Rise};

/// Errors are judged over this long, so that findings do not come and go with short sweeps.
const RECENT: Duration = Duration::from_secs(600);
/// Recent errors this close together share an entry, which bounds their number.
const ONE_ENTRY: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Default)]
pub struct PortTotals {
    pub port: PortNum,
    /// In the hardware's units. Those marked saturated are lower bounds, for good.
    pub totals: Counters,
    /// When the totals were started, or last set to zero from the console.
    pub since: Timestamp,
    /// The start of the last sweep that read the port; `None` after a restart.
    pub read_at: Option<Timestamp>,
    /// What the hardware showed last.
    pub shown: Counters,
    /// Which of those came from PortCountersExtended.
    pub(crate) extended: EnumSet<Counter>,
    /// The counters for which a clear may have been sent since `shown` was read.
    pub(crate) clearing: EnumSet<Counter>,
    /// Over the last sweep; `None` unless the port was read in it and before it.
    pub rise: Option<Rise>,
    pub(crate) is_read: bool,
    /// Whether the last sweep got no reply for some of its counters.
    pub is_silent: bool,
    pub(crate) tracking: Option<Tracking>,
}

/// What is known of the port since this process began. Times are by the source's clock.
#[derive(Debug, Clone)]
pub(crate) struct Tracking {
    first_read: Duration,
    pub last_read: Duration,
    /// The counters that the last reading held.
    fresh: EnumSet<Counter>,
    recent: Vec<Errors>,
}

#[derive(Debug, Clone, Copy)]
struct Errors {
    counter: Counter,
    count: u64,
    /// The readings between which the first of them happened.
    after: Duration,
    by: Duration,
}

impl PortTotals {
    pub(crate) fn start_sweep(&mut self) {
        (self.rise, self.is_read, self.is_silent) = (None, false, false);
    }

    /// Adds a reading to the totals, and gives how far each error counter is known to have risen.
    /// `has_changed` is set if a value differs from the last reading's.
    pub(crate) fn take(
        &mut self,
        reading: &Reading,
        has_changed: &mut bool,
    ) -> Vec<(Counter, u64)> {
        self.is_silent = reading.failure.is_some();
        let Some(at) = reading.at else { return Vec::new() };
        let read = reading.counters.known();
        let (now_stuck, was_stuck) = (reading.counters.saturated(), self.shown.saturated());
        // PortCounters and PortCountersExtended keep separate counts.
        let changed_attribute = (reading.extended ^ self.extended) & self.shown.known() & read;
        let incomparable = changed_attribute | (now_stuck & was_stuck);
        // Most counters stand still, and only the others are gone through.
        let still = reading.counters.same_as(&self.shown);
        let (mut risen, mut errors) = (Counters::zeros(still - incomparable), Vec::new());
        for counter in read - still {
            let (last, value) =
                (self.shown.get(counter), reading.counters.get(counter).unwrap_or(0));
            let added = match last {
                None => value,
                Some(_) if incomparable.contains(counter) => 0,
                Some(last) => {
                    let rise = value.checked_sub(last).unwrap_or(value);
                    risen.set(counter, rise);
                    if rise > 0 && Counter::errors().contains(counter) {
                        errors.push((counter, rise));
                    }
                    rise
                }
            };
            *has_changed = true;
            self.totals.add(counter, added);
        }
        risen.mark_saturated(now_stuck);
        self.totals.mark_saturated(now_stuck | changed_attribute | self.hidden_clears(reading));
        self.shown.update(&reading.counters);
        self.extended = (self.extended - read) | reading.extended;
        self.clearing -= read;
        self.note_rise(&risen, &errors, read, at);
        errors
    }

    /// A crash or a lost reply can leave us without the reading after our own clear. If the counter
    /// is later as high as before, nothing tells whether it was cleared and has risen that far again.
    fn hidden_clears(&self, reading: &Reading) -> EnumSet<Counter> {
        if self.is_read {
            return EnumSet::empty();
        }
        let is_as_high = |c: &Counter| reading.counters.get(*c) >= self.shown.get(*c);
        self.clearing.iter().filter(is_as_high).collect()
    }

    /// What is stored of a port, besides its values.
    pub(crate) fn stored_flags(&self) -> [EnumSet<Counter>; 4] {
        [self.extended, self.clearing, self.shown.saturated(), self.totals.saturated()]
    }

    fn note_rise(
        &mut self,
        risen: &Counters,
        errors: &[(Counter, u64)],
        fresh: EnumSet<Counter>,
        at: Duration,
    ) {
        if let Some(tracking) = &mut self.tracking {
            // The readings around a clear are a moment apart, and would make a poor rate.
            if !self.is_read {
                let seconds = at.saturating_sub(tracking.last_read).as_secs_f64();
                self.rise = Some(Rise { seconds, counts: risen.only(tracking.fresh) });
            }
            tracking.remember_errors(errors, at);
            (tracking.last_read, tracking.fresh) = (at, fresh);
        } else {
            self.tracking =
                Some(Tracking { first_read: at, last_read: at, fresh, recent: Vec::new() });
        }
        self.is_read = true;
    }

    /// Adds to a reading what the port would have given for these counters, which have stood still.
    pub(crate) fn repeat(&self, counters: EnumSet<Counter>, reading: &mut Reading) {
        reading.counters.update(&self.shown.only(counters));
        reading.extended |= self.extended & counters;
    }

    pub(crate) fn has_recent_errors(&self) -> bool {
        self.tracking.as_ref().is_some_and(|tracking| !tracking.recent.is_empty())
    }

    /// How far the error counters rose in the last ten minutes, or in the last sweep if longer.
    pub fn recent_errors(&self) -> Option<Rise> {
        let (tracking, rise) = self.tracking.as_ref().zip(self.rise.as_ref())?;
        let mut counts =
            Counters::from_iter((rise.counts.known() & Counter::errors()).iter().map(|c| (c, 0)));
        let mut from = tracking.first_read.max(tracking.last_read.saturating_sub(RECENT));
        for errors in &tracking.recent {
            let count = counts.get(errors.counter).unwrap_or(0).saturating_add(errors.count);
            set(&mut counts, errors.counter, count, self.shown.saturated());
            from = from.min(errors.after);
        }
        Some(Rise { seconds: (tracking.last_read - from).as_secs_f64().max(rise.seconds), counts })
    }

    /// The counters past three quarters of their range, where OpenSM clears them too.
    pub(crate) fn nearly_full(&self) -> EnumSet<Counter> {
        let maximum = |counter: Counter| {
            counter.basic_maximum().filter(|_| !self.extended.contains(counter)).unwrap_or(u64::MAX)
        };
        let full = self.shown.iter().filter(|(c, value)| *value >= maximum(*c) - maximum(*c) / 4);
        full.map(|(counter, _)| counter).collect()
    }

    pub(crate) fn zero(&mut self, now: Timestamp) {
        self.totals = self.totals.iter().map(|(counter, _)| (counter, 0)).collect();
        self.since = now;
    }
}

impl Tracking {
    fn remember_errors(&mut self, risen: &[(Counter, u64)], at: Duration) {
        self.recent.retain(|errors| errors.by + RECENT > at);
        for &(counter, count) in risen {
            let is_open = |old: &&mut Errors| old.counter == counter && old.by + ONE_ENTRY > at;
            match self.recent.iter_mut().rfind(is_open) {
                Some(errors) => errors.count = errors.count.saturating_add(count),
                None => self.recent.push(Errors { counter, count, after: self.last_read, by: at }),
            }
        }
    }
}

/// The sum of the counters that show a bad link: damage, drops and discards.
pub(crate) fn link_errors(counts: &Counters) -> Option<u64> {
    let counters = DAMAGE | Counter::LinkDowned | Counter::XmitDiscards;
    counters.iter().filter_map(|counter| counts.get(counter)).reduce(u64::saturating_add)
}

pub(crate) fn set(counters: &mut Counters, counter: Counter, value: u64, stuck: EnumSet<Counter>) {
    counters.set(counter, value);
    counters.mark_saturated(stuck & counter);
}

#[cfg(test)]
mod tests {
    use super::*;
    use Counter::*;

    fn read(port: &mut PortTotals, second: u64, values: &[(Counter, u64)]) {
        let mut reading = Reading { at: Some(Duration::from_secs(second)), ..Reading::default() };
        values.iter().for_each(|(counter, value)| reading.counters.set_basic(*counter, *value));
        port.start_sweep();
        port.take(&reading, &mut false);
    }

    #[test]
    fn a_counter_that_stuck_leaves_a_lower_bound_and_has_no_rise() {
        let mut port = PortTotals::default();
        for (second, value) in [(0, 250), (1, 255), (2, 255)] {
            read(&mut port, second, &[(LinkDowned, value)]);
        }
        assert_eq!(port.rise.unwrap().counts.get(LinkDowned), None);
        read(&mut port, 3, &[(LinkDowned, 2)]);
        assert_eq!(port.totals.get(LinkDowned), Some(257));
        assert_eq!(port.totals.saturated(), LinkDowned);
    }

    #[test]
    fn a_change_to_the_extended_counter_adds_nothing() {
        let mut port = PortTotals::default();
        read(&mut port, 0, &[(XmitData, 100)]);
        let counters = Counters::from_iter([(XmitData, 1 << 40)]);
        let at = Some(Duration::from_secs(1));
        port.take(&Reading { counters, extended: XmitData.into(), at, failure: None }, &mut false);
        assert_eq!(port.totals.get(XmitData), Some(100));
    }

    #[test]
    fn errors_are_recent_for_ten_minutes() {
        let mut port = PortTotals::default();
        let mut recent_at = |second, drops| {
            read(&mut port, second, &[(LinkDowned, drops)]);
            port.recent_errors().map(|rise| (rise.counts.get(LinkDowned).unwrap(), rise.seconds))
        };
        assert_eq!(recent_at(0, 7), None);
        assert_eq!(recent_at(5, 8), Some((1, 5.0)));
        assert_eq!(recent_at(300, 9), Some((2, 300.0)));
        assert_eq!(recent_at(610, 9), Some((1, 605.0)));
        assert_eq!(recent_at(910, 9), Some((0, 600.0)));
    }
}
