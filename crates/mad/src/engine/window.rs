//! How many queries may be in flight: halved when the fabric drops some, and slowly raised again.

use std::time::Duration;

/// A full window is refilled once a quarter of it, or this much, is free. Sending one request for
/// each reply wakes the other side each time, which took a third longer in ibsim.
const MAX_REFILL: usize = 32;

pub struct Window {
    size: usize,
    is_full: bool,
    limit: usize,
    answers_at_this_size: usize,
    halved_at: Option<Duration>,
}

impl Window {
    pub fn new(limit: usize) -> Self {
        let limit = limit.max(1);
        Self { size: limit, is_full: false, limit, answers_at_this_size: 0, halved_at: None }
    }

    pub fn has_room(&mut self, in_flight: usize) -> bool {
        let wanted = if self.is_full { (self.size / 4).clamp(1, MAX_REFILL) } else { 1 };
        self.is_full = in_flight + wanted > self.size;
        !self.is_full
    }

    pub fn answered(&mut self) {
        self.answers_at_this_size += 1;
        if self.answers_at_this_size >= self.size {
            self.resize(self.size + 1);
        }
    }

    /// A query sent at `sent_at` was dropped. All that one burst lost halves the window once.
    pub fn dropped(&mut self, sent_at: Duration, now: Duration) {
        if self.halved_at.is_none_or(|halved_at| sent_at >= halved_at) {
            self.halved_at = Some(now);
            self.resize(self.size / 2);
        }
    }

    fn resize(&mut self, size: usize) {
        self.size = size.clamp(1, self.limit);
        self.answers_at_this_size = 0;
    }
}
