//! One port's errors and drops of the last day, with when they happened.

use jiff::{SignedDuration, Timestamp};
use model::Counter;

/// Errors are judged over this long, so that findings do not come and go with short sweeps.
pub const RECENT: SignedDuration = SignedDuration::from_mins(10);
const DAY: SignedDuration = SignedDuration::from_hours(24);

#[derive(Debug, Clone, Default)]
pub struct Recent {
    /// The start of the latest sweep.
    pub(crate) now: Timestamp,
    pub(crate) entries: Vec<Entry>,
}

/// What happened within a minute, or within an hour once it is no longer recent.
#[derive(Debug, Clone, Copy)]
pub struct Entry {
    /// `None` for the times that a sweep found the link down.
    pub counter: Option<Counter>,
    pub count: u64,
    /// The last reading that had none of it.
    pub after: Timestamp,
    pub first_at: Timestamp,
    pub last_at: Timestamp,
}

impl Entry {
    fn take_in(&mut self, later: &Self) {
        (self.count, self.last_at) = (self.count.saturating_add(later.count), later.last_at);
    }

    fn is_within(&self, span: SignedDuration, of: Timestamp) -> bool {
        of.duration_since(self.first_at) < span
    }
}

impl Recent {
    pub(crate) fn add(&mut self, new: Entry) {
        if !new.is_within(DAY, self.now) {
            return;
        }
        let last = self.entries.iter_mut().rfind(|old| old.counter == new.counter);
        match last.filter(|old| old.is_within(SignedDuration::from_mins(1), new.first_at)) {
            Some(old) => old.take_in(&new),
            None => self.entries.push(new),
        }
    }

    pub(crate) fn advance(&mut self, now: Timestamp) {
        // If the clock has gone back, all keep their age.
        if let Some(back) = Some(self.now.duration_since(now)).filter(SignedDuration::is_positive) {
            let times = self
                .entries
                .iter_mut()
                .flat_map(|it| [&mut it.after, &mut it.first_at, &mut it.last_at]);
            times.for_each(|time| *time = time.checked_sub(back).unwrap_or(now));
        }
        self.now = now;
        let mut kept: Vec<Entry> = Vec::new();
        for entry in self.entries.drain(..).filter(|it| now.duration_since(it.last_at) < DAY) {
            let last = kept.iter_mut().rfind(|old| old.counter == entry.counter);
            let hour = SignedDuration::from_hours(1);
            match last
                .filter(|old| !entry.is_within(RECENT, now) && old.is_within(hour, entry.last_at))
            {
                Some(old) => old.take_in(&entry),
                None => kept.push(entry),
            }
        }
        self.entries = kept;
    }

    pub fn of_day(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter()
    }

    /// Those of the last ten minutes, or of the last sweep if that is longer.
    pub fn lately(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.is_within(RECENT, self.now))
    }
}
