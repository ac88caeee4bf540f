//! What the master has to do next, and when. Traps are damped here.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::time::Duration;

use model::Lid;

/// A port's first traps are followed at once, and after that one for each of these.
const TRAP_INTERVAL: Duration = Duration::from_secs(1);
const TRAP_BURST: u32 = 8;

/// Joins come in crowds.
const MULTICAST_DELAY: Duration = Duration::from_millis(20);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trigger {
    /// This manager has just become master.
    Start,
    /// Walk the whole subnet.
    Resweep,
    /// Compute new tables.
    Reroute,
    Partitions,
    /// Ask the other managers for their state.
    Managers,
    /// Walk the whole subnet, since ports in use share a LID.
    Conflict,
    /// Trap 128.
    Links(Lid),
    /// Trap 144.
    Port(Lid),
    Retry,
    /// Ask every switch whether a port has changed.
    Light,
    Multicast,
}

pub type Work = BTreeSet<Trigger>;

#[derive(Debug, Default)]
pub struct Schedule {
    /// The earliest first.
    queue: BTreeSet<(Duration, Trigger)>,
    due: BTreeMap<Trigger, Duration>,
    /// For each port that has sent traps: when it will have its whole burst again.
    rested_at: BTreeMap<Trigger, Duration>,
}

impl Schedule {
    /// Of two times for one trigger, the earlier counts.
    pub fn add(&mut self, trigger: Trigger, at: Duration) {
        let due = self.due.entry(trigger).or_insert(at);
        self.queue.remove(&(*due, trigger));
        *due = at.min(*due);
        self.queue.insert((*due, trigger));
    }

    pub fn add_multicast(&mut self, now: Duration) {
        self.add(Trigger::Multicast, now + MULTICAST_DELAY);
    }

    pub fn add_trap(&mut self, trigger: Trigger, now: Duration) {
        if !self.due.contains_key(&trigger) {
            let rested_at = self.rested_at.entry(trigger).or_default();
            *rested_at = now.max(*rested_at) + TRAP_INTERVAL;
            let at = rested_at.saturating_sub(TRAP_INTERVAL * TRAP_BURST);
            self.add(trigger, at.max(now));
        }
    }

    /// All that is due, or else when something will be.
    pub fn take(&mut self, now: Duration) -> Result<Work, Duration> {
        let first = self.queue.first().map_or(Duration::MAX, |(at, _)| *at);
        if first > now {
            return Err(first);
        }
        let later = self.queue.split_off(&(now + Duration::from_nanos(1), Trigger::Start));
        let work = Work::from_iter(mem::replace(&mut self.queue, later).into_iter().map(|it| it.1));
        self.due.retain(|trigger, _| !work.contains(trigger));
        self.rested_at.retain(|_, at| *at > now);
        Ok(work)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_storm_from_one_switch_is_followed_once_a_second_and_delays_no_other() {
        let (mut schedule, mut looks) = (Schedule::default(), 0);
        for now in (0..10_000).map(Duration::from_millis) {
            schedule.add_trap(Trigger::Links(Lid(1)), now);
            looks += usize::from(schedule.take(now).is_ok());
        }
        assert_eq!(looks, 17);
        let now = Duration::from_millis(9_999);
        schedule.add_trap(Trigger::Links(Lid(2)), now);
        assert_eq!(schedule.take(now), Ok([Trigger::Links(Lid(2))].into()));
    }
}
