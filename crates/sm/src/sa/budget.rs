//! How much of the SA's time a port may take. It is counted in records that are looked at.

use std::time::Duration;

use model::Guid;
use rustc_hash::FxHashMap;

use crate::view::View;

/// Every path among 700 ports, or every forwarding block at 11,664 hosts.
const MAX_PER_REQUEST: usize = 1 << 19;
/// What a port that has spent all still gets: single records, and small tables.
const MIN_PER_REQUEST: usize = 1 << 10;

const PORT: Rate = Rate { burst: 4.0 * MAX_PER_REQUEST as f64, per_second: 250_000.0 };
const ALL_PORTS: Rate = Rate { burst: 8.0 * MAX_PER_REQUEST as f64, per_second: 1_000_000.0 };

struct Rate {
    burst: f64,
    per_second: f64,
}

#[derive(Debug, Default)]
struct Spent {
    records: f64,
    at: Duration,
}

impl Spent {
    fn left(&mut self, rate: &Rate, now: Duration) -> f64 {
        let earned = now.saturating_sub(self.at).as_secs_f64() * rate.per_second;
        *self = Self { records: (self.records - earned).clamp(0.0, rate.burst), at: now };
        rate.burst - self.records
    }
}

#[derive(Debug, Default)]
pub struct Budgets {
    ports: FxHashMap<Guid, Spent>,
    all: Spent,
}

impl Budgets {
    pub fn allowance(&mut self, port: Guid, now: Duration) -> usize {
        let left = self.ports.entry(port).or_default().left(&PORT, now);
        (left.min(self.all.left(&ALL_PORTS, now)) as usize).clamp(MIN_PER_REQUEST, MAX_PER_REQUEST)
    }

    pub fn charge(&mut self, port: Guid, records: usize) {
        self.ports.entry(port).or_default().records += records as f64;
        self.all.records += records as f64;
    }

    pub fn follow(&mut self, view: &View) {
        self.ports.retain(|guid, _| view.with_guid(*guid).is_some());
    }
}
