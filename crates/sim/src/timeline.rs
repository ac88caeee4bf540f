//! What is due to happen, in order of time and then of entry.

use std::collections::BTreeMap;
use std::time::Duration;

#[derive(Debug, Clone)]
pub struct Timeline<T> {
    due: BTreeMap<(Duration, u64), T>,
    entered: u64,
}

impl<T> Default for Timeline<T> {
    fn default() -> Self {
        Self { due: BTreeMap::new(), entered: 0 }
    }
}

impl<T> Timeline<T> {
    pub fn add(&mut self, at: Duration, event: T) {
        self.entered += 1;
        self.due.insert((at, self.entered), event);
    }

    pub fn next_time(&self) -> Option<Duration> {
        self.due.keys().next().map(|(at, _)| *at)
    }

    /// The first event, if it is due by `deadline`.
    pub fn take(&mut self, deadline: Duration) -> Option<(Duration, T)> {
        let first = self.due.first_entry().filter(|first| first.key().0 <= deadline)?;
        Some((first.key().0, first.remove()))
    }
}
