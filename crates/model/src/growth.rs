//! Two readings of one host's counters give their growth.

use crate::Host;
use crate::host::RdmaDevice;
use crate::roce::counters::{self, Counts};

impl Host {
    /// Adds a later reading of the same machine. Its counters stand, with their growth.
    pub fn merge_later(&mut self, mut later: Self) {
        later.take_counters_of(self);
        self.merge(later);
    }

    /// Works out how the counters have grown since `earlier`, which keeps none that this one has.
    pub fn take_counters_of(&mut self, earlier: &mut Self) {
        let seconds = self.counted_at.zip(earlier.counted_at).map(|(now, then)| now - then);
        let has_rebooted = seconds.is_some_and(|seconds| seconds < 0.0);
        let seconds = seconds.filter(|seconds| *seconds > 0.0);
        earlier.counted_at = earlier.counted_at.filter(|_| self.counted_at.is_none());

        for (name, interface) in &mut self.interfaces {
            let Some(before) = earlier.interfaces.get_mut(name) else { continue };
            let [before, now] = [before, interface].map(|it| Reading {
                totals: &mut it.statistics,
                rise: &mut it.statistics_rise,
                seconds: &mut it.statistics_seconds,
            });
            now.follow(before, seconds, has_rebooted);
        }
        for (name, device) in &mut self.devices {
            let Some(before) = earlier.devices.get_mut(name) else { continue };
            for (number, port) in &mut device.ports {
                let Some(before) = before.ports.get_mut(number) else { continue };
                if let Some(now) = &mut port.counters
                    && let Some(mut then) = before.counters.take()
                    && let (Some(seconds), None) = (seconds, now.rise)
                {
                    then.advance(now.totals, seconds);
                    *now = then;
                }
                let [before, now] = [before, &mut *port].map(|it| Reading {
                    totals: &mut it.hw_counters,
                    rise: &mut it.hw_counters_rise,
                    seconds: &mut it.hw_counters_seconds,
                });
                now.follow(before, seconds, has_rebooted);
                port.hw_counters_rise.iter_mut().for_each(|rise| rise.retain(|_, n| *n > 0));
            }
        }
    }

    /// Whether both show the same interface, the same device's counters, or a log.
    pub fn repeats_counters_or_log_of(&self, other: &Self) -> bool {
        let is_counted = |it: &RdmaDevice| it.ports.values().any(|port| port.hw_counters.is_some());
        let mut counted = self.devices.iter().filter(|(_, device)| is_counted(device));
        counted.any(|(name, _)| other.devices.get(name).is_some_and(is_counted))
            || self.interfaces.keys().any(|name| other.interfaces.contains_key(name))
            || (self.kernel_log.is_some() && other.kernel_log.is_some())
    }

    /// Whether the two cannot be one machine, read in this order.
    pub(crate) fn roce_conflicts_with(&self, later: &Self) -> bool {
        let mut both =
            self.interfaces.iter().filter_map(|(name, it)| Some((it, later.interfaces.get(name)?)));
        both.any(|(earlier, later)| earlier.conflicts_with(later))
    }
}

struct Reading<'a> {
    totals: &'a mut Option<Counts>,
    rise: &'a mut Option<Counts>,
    seconds: &'a mut Option<f64>,
}

impl Reading<'_> {
    fn follow(self, before: Reading, seconds: Option<f64>, has_rebooted: bool) {
        let Some(now) = self.totals else { return };
        let Some(then) = before.totals.take() else { return };
        let (rise_before, seconds_before) = (before.rise.take(), before.seconds.take());
        if has_rebooted || self.rise.is_some() || counters::any_fell(Some(&then), Some(now)) {
            return;
        }
        let mut rise = counters::rise(&then, now);
        // Each reading may have been cut to other counters.
        for (name, count) in then {
            now.entry(name).or_insert(count);
        }
        // With no time between them and no change, they may be one reading that was given twice.
        if seconds.is_none() && rise.values().all(|rise| *rise == 0) {
            (*self.rise, *self.seconds) = (rise_before, seconds_before);
            return;
        }
        *self.seconds = match rise_before {
            Some(_) => seconds.zip(seconds_before).map(|(last, before)| last + before),
            None => seconds,
        };
        for (name, more) in rise_before.into_iter().flatten() {
            let count = rise.entry(name).or_default();
            *count = count.saturating_add(more);
        }
        *self.rise = Some(rise);
    }
}
