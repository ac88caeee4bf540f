//! How the daemon itself is doing.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use crate::{Cost, Rebuild};

/// Data is stale once this many sweeps in a row should have ended and did not.
const MISSED_SWEEPS: u32 = 3;
/// Room for one long walk of the subnet, where sweeps are frequent.
const MARGIN: Duration = Duration::from_secs(15);

#[derive(Debug, Clone, Default)]
pub struct Status {
    pub simulated: bool,
    /// Whether this is `serve --local`.
    pub local: bool,
    /// False after the console's `perfmgr disable`.
    pub enabled: bool,
    pub sweeping: bool,
    pub sweeps: u64,
    pub failed_sweeps: u64,
    /// Sweeps that took longer than the time between two.
    pub overruns: u64,
    pub last_sweep: Option<LastSweep>,
    /// Why the latest sweep failed, if it did.
    pub sweep_error: Option<String>,
    /// How much of the subnet is lost, if that is most of it.
    pub cut_off: Option<String>,
    /// Whether there is a state folder.
    pub persistent: bool,
    /// Why the latest save failed, if it did.
    pub save_error: Option<String>,
    /// The last time that the state was damaged or gone, and was written again.
    pub rebuilt: Option<Rebuild>,
    /// Since the daemon started.
    pub cost: Cost,
}

#[derive(Debug, Clone, Copy)]
pub struct LastSweep {
    pub at: Timestamp,
    /// From its first query until its results were saved, judged and served.
    pub seconds: f64,
    /// Until every reading was in the totals, rediscovery included.
    pub read_seconds: f64,
    pub save_seconds: f64,
    pub ports: usize,
    pub silent_ports: usize,
    pub cost: Cost,
    pub ended: Instant,
}

impl Status {
    /// The time since the last good sweep ended.
    pub fn age(&self) -> Option<Duration> {
        self.last_sweep.map(|sweep| sweep.ended.elapsed())
    }

    pub fn is_stale(&self, sweep_time: Duration) -> bool {
        self.last_sweep.is_some_and(|sweep| {
            let period = sweep_time.max(Duration::from_secs_f64(sweep.seconds));
            sweep.ended.elapsed() > period * MISSED_SWEEPS + MARGIN
        })
    }

    /// Why the data served cannot be taken as current, if it cannot.
    pub fn problem(&self, sweep_time: Duration) -> Option<String> {
        match (&self.sweep_error, self.age()) {
            (Some(error), _) => Some(format!("the last sweep failed: {error}")),
            (_, None) => Some("the first sweep has not ended yet".into()),
            _ if self.cut_off.is_some() => self.cut_off.clone(),
            _ if !self.enabled => Some("sweeps are disabled from the console".into()),
            (_, Some(age)) => (self.is_stale(sweep_time))
                .then(|| format!("the last sweep ended {} s ago", age.as_secs())),
        }
    }

    pub(crate) fn add_cost(&mut self, cost: &Cost) {
        self.cost.performance_mads += cost.performance_mads;
        self.cost.discovery_mads += cost.discovery_mads;
        self.cost.discovery_seconds += cost.discovery_seconds;
        self.cost.discoveries += cost.discoveries;
        self.cost.lost_mads += cost.lost_mads;
        self.cost.cleared_ports += cost.cleared_ports;
    }
}
