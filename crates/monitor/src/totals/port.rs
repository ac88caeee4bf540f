//! One port's totals: the arithmetic that turns narrow, sticking, clearable counters into 64 bits.
//!
//! A counter only rises until it is cleared. So a value at or above the last adds the difference,
//! and a value below it adds itself. Neither can add an event twice, whoever cleared the counter and
//! whether or not we heard of it. Each counter is taken alone, since a tool may clear only some.

use std::time::Duration;

use checks::fabric::Day;
use checks::port_errors::DAMAGE;
use enumset::EnumSet;
use fabric::Reading;
use jiff::Timestamp;
use model::{Counter, Counters, PortNum, Rise};

use super::recent::{Entry, RECENT, Recent};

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
    /// `None` for most ports, which have had no error for a day.
    pub recent: Option<Box<Recent>>,
}

/// When a reading was made, by the calendar.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Sweep {
    pub began: Timestamp,
    /// When the last sweep of the process before this one began.
    pub resumed_from: Option<Timestamp>,
}

/// What is known of the port since this process began. Times are by the source's clock.
#[derive(Debug, Clone)]
pub(crate) struct Tracking {
    pub last_read: Duration,
    /// The counters that the last reading held.
    fresh: EnumSet<Counter>,
}

impl PortTotals {
    pub(crate) fn start_sweep(&mut self, now: Timestamp) {
        (self.rise, self.is_read, self.is_silent) = (None, false, false);
        self.recent.iter_mut().for_each(|recent| recent.advance(now));
        self.recent.take_if(|recent| recent.entries.is_empty());
    }

    /// Adds a reading to the totals, and gives how far each error counter is known to have risen.
    /// `has_changed` is set if a value differs from the last reading's.
    pub(crate) fn take(
        &mut self,
        reading: &Reading,
        sweep: Sweep,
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
        let after = self.read_at.or(sweep.resumed_from).unwrap_or(sweep.began);
        let unwatched = sweep.began.duration_since(after);
        // What rose while no daemon ran is not dated now, unless that was a short while.
        let is_old = self.tracking.is_none() && unwatched > RECENT;
        for &(counter, count) in &errors {
            let time = if is_old { after } else { sweep.began };
            self.remember(
                Entry { counter: Some(counter), count, after, first_at: time, last_at: time },
                sweep.began,
            );
        }
        if self.tracking.is_none() && unwatched.is_positive() && !risen.known().is_empty() {
            // Findings go on across a restart. Traffic does not: its rate over the gap is no one's.
            let mut counts = risen.only(Counter::errors() | Counter::XmitWait);
            errors.iter().filter(|_| is_old).for_each(|(counter, _)| counts.set(*counter, 0));
            self.rise = Some(Rise { seconds: unwatched.as_secs_f64(), counts });
        }
        self.note_rise(&risen, read, at);
        self.read_at = Some(sweep.began);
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

    fn note_rise(&mut self, risen: &Counters, fresh: EnumSet<Counter>, at: Duration) {
        // The readings around a clear are a moment apart, and would make a poor rate.
        if let Some(last) = self.tracking.as_ref().filter(|_| !self.is_read) {
            let seconds = at.saturating_sub(last.last_read).as_secs_f64();
            self.rise = Some(Rise { seconds, counts: risen.only(last.fresh) });
        }
        (self.tracking, self.is_read) = (Some(Tracking { last_read: at, fresh }), true);
    }

    pub(crate) fn remember(&mut self, entry: Entry, now: Timestamp) {
        self.recent.get_or_insert_with(|| Box::new(Recent { now, entries: Vec::new() })).add(entry);
    }

    /// Adds to a reading what the port would have given for these counters, which have stood still.
    pub(crate) fn repeat(&self, counters: EnumSet<Counter>, reading: &mut Reading) {
        reading.counters.update(&self.shown.only(counters));
        reading.extended |= self.extended & counters;
    }

    pub(crate) fn forget_discards(&mut self) {
        if let Some(rise) =
            self.rise.as_mut().filter(|it| it.counts.get(Counter::XmitDiscards) > Some(0))
        {
            rise.counts.set(Counter::XmitDiscards, 0);
        }
        if let Some(recent) = &mut self.recent {
            recent.entries.retain(|entry| entry.counter != Some(Counter::XmitDiscards));
        }
    }

    pub(crate) fn has_recent_errors(&self) -> bool {
        self.recent.iter().flat_map(|recent| recent.lately()).any(|entry| entry.counter.is_some())
    }

    /// How far the error counters rose in the last ten minutes, or in the last sweep if longer.
    /// A port that has gone keeps those that it had.
    pub fn recent_errors(&self) -> Option<Rise> {
        let of_sweep =
            self.rise.map(|rise| Rise { counts: rise.counts.only(Counter::errors()), ..rise });
        let Some(recent) = self.recent.as_ref().filter(|_| self.has_recent_errors()) else {
            return of_sweep;
        };
        let known =
            of_sweep.map_or(self.shown.known() - self.shown.saturated(), |it| it.counts.known());
        let mut counts = Counters::zeros(known & Counter::errors());
        let mut from = self.since.max(recent.now.checked_sub(RECENT).unwrap_or(recent.now));
        for (counter, entry) in recent.lately().filter_map(|entry| Some((entry.counter?, entry))) {
            let count = counts.get(counter).unwrap_or(0).saturating_add(entry.count);
            set(&mut counts, counter, count, self.shown.saturated());
            from = from.min(entry.after);
        }
        let seconds = recent.now.duration_since(from).as_secs_f64();
        Some(Rise { seconds: seconds.max(of_sweep.map_or(0.001, |rise| rise.seconds)), counts })
    }

    pub(crate) fn day(&self) -> Option<Day> {
        let (recent, mut day) = (self.recent.as_ref()?, Day::default());
        let is_drop = |entry: &&Entry| entry.counter.is_none_or(|it| it == Counter::LinkDowned);
        // A link that goes down counts errors as it does, perhaps by the thousand.
        let is_from_drop = |entry: &&Entry| {
            let mut drops = recent.of_day().filter(is_drop);
            drops.any(|drop| drop.first_at == entry.first_at && drop.last_at >= entry.last_at)
        };
        for entry in recent.of_day().filter(|entry| is_drop(entry) || !is_from_drop(entry)) {
            match entry.counter {
                Some(counter) => day.counts.add(counter, entry.count),
                None => day.found_down[1] += entry.count,
            }
        }
        day.found_down[0] =
            recent.lately().filter(|it| it.counter.is_none()).map(|it| it.count).sum();
        Some(day)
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
        (self.since, self.recent) = (now, None);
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
        let began = Timestamp::from_second(second as i64).unwrap();
        port.start_sweep(began);
        port.take(&reading, Sweep { began, resumed_from: None }, &mut false);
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
        port.take(
            &Reading { counters, extended: XmitData.into(), at, failure: None },
            Sweep::default(),
            &mut false,
        );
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
        assert_eq!(recent_at(910, 9), Some((0, 300.0)));
        assert_eq!(port.day().unwrap().counts.get(LinkDowned), Some(2));
        read(&mut port, 86_400 + 301, &[(LinkDowned, 9)]);
        assert!(port.day().is_none());
    }
}
