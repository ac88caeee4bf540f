//! How many queries may be in flight: halved when the fabric drops some, and slowly raised again.

use std::time::Duration;

pub struct Window {
    size: usize,
    limit: usize,
    answers_at_this_size: usize,
    halved_at: Option<Duration>,
}

impl Window {
    pub fn new(limit: usize) -> Self {
        let limit = limit.max(1);
        Self { size: limit, limit, answers_at_this_size: 0, halved_at: None }
    }

    pub fn size(&self) -> usize {
        self.size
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
