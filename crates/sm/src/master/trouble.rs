//! Ports and switches that fail, and cables that flap: when to try them again.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use model::PortKey;
use model::fabric::{Problem, ProblemKind};

/// After failing in so many sweeps in a row it is a finding, and the subnet does without it.
const TRIES: u32 = 3;
const FIRST_WAIT: Duration = Duration::from_millis(100);
const FIRST_REST: Duration = Duration::from_secs(5);
const LONGEST_REST: Duration = Duration::from_secs(60);

/// A cable that goes down so often within the window is not used until it has been steady.
const FLAPS: usize = 4;
const FLAP_WINDOW: Duration = Duration::from_secs(120);
const STEADY: Duration = Duration::from_secs(60);

/// Port 0 stands for a whole switch.
#[derive(Debug, Default)]
pub struct Troubles {
    failing: BTreeMap<PortKey, Trouble>,
    /// When each cable last went down, by the lesser of its two ends.
    drops: BTreeMap<PortKey, VecDeque<Duration>>,
    /// When the sweep under way began.
    now: Duration,
}

#[derive(Debug, Default)]
struct Trouble {
    sweeps: u32,
    has_failed_now: bool,
    retry_at: Duration,
    /// Empty where discovery's own findings tell of it.
    what: String,
}

impl Troubles {
    pub fn start_sweep(&mut self, now: Duration) {
        self.now = now;
        self.drops.retain(|_, drops| drops.back().is_some_and(|last| now < *last + FLAP_WINDOW));
    }

    /// Forgets those that `were_tried` with success, and gives how many have failed.
    pub fn end_sweep(&mut self, were_tried: bool) -> usize {
        let now = self.now;
        self.failing.retain(|_, it| it.has_failed_now || !were_tried || it.retry_at > now);
        let failed = self.failing.values_mut().map(|it| std::mem::take(&mut it.has_failed_now));
        failed.filter(|has_failed| *has_failed).count()
    }

    pub fn add(&mut self, port: PortKey, what: String, now: Duration) {
        let trouble = self.failing.entry(port).or_default();
        if !std::mem::replace(&mut trouble.has_failed_now, true) {
            trouble.sweeps += 1;
            trouble.what = what;
        }
        let wait = match trouble.sweeps.checked_sub(TRIES) {
            None => FIRST_WAIT,
            Some(rests) => LONGEST_REST.min(FIRST_REST * (1 << rests.min(8))),
        };
        trouble.retry_at = now + wait;
    }

    /// Has it tried in this sweep, since it has shown a sign of life.
    pub fn wake(&mut self, port: PortKey) {
        if let Some(trouble) = self.failing.get_mut(&port).filter(|it| !it.has_failed_now) {
            trouble.retry_at = self.now;
        }
    }

    pub fn due(&self) -> impl Iterator<Item = PortKey> {
        self.failing.iter().filter(|(_, it)| it.retry_at <= self.now).map(|(port, _)| *port)
    }

    /// Whether it has failed, and its next try has not come.
    pub fn is_resting(&self, port: PortKey) -> bool {
        self.failing.get(&port).is_some_and(|trouble| trouble.retry_at > self.now)
    }

    /// Whether the subnet has to do without it.
    pub fn is_given_up(&self, port: PortKey) -> bool {
        self.failing.get(&port).is_some_and(|it| it.sweeps >= TRIES && it.retry_at > self.now)
    }

    pub fn failed_now(&self) -> impl Iterator<Item = PortKey> {
        self.failing.iter().filter(|(_, it)| it.has_failed_now).map(|(port, _)| *port)
    }

    pub fn resting(&self) -> impl Iterator<Item = PortKey> {
        self.failing.keys().copied().filter(|port| self.is_resting(*port))
    }

    pub fn is_settled(&self) -> bool {
        self.failing.values().all(|trouble| trouble.sweeps >= TRIES)
    }

    pub fn add_drop(&mut self, ends: [PortKey; 2]) {
        let drops = self.drops.entry(ends[0].min(ends[1])).or_default();
        drops.push_back(self.now);
        drops.drain(..drops.len().saturating_sub(FLAPS));
    }

    /// An end of each cable that flaps, and when it will count as steady.
    pub fn flapping(&self, now: Duration) -> impl Iterator<Item = (PortKey, Duration)> {
        self.drops.iter().filter_map(move |(port, drops)| {
            let (first, last) = (*drops.front()?, *drops.back()?);
            let flaps = drops.len() == FLAPS && last < first + FLAP_WINDOW;
            (flaps && now < last + STEADY).then_some((*port, last + STEADY))
        })
    }

    pub fn next_try(&self, now: Duration) -> Option<Duration> {
        let steady = self.flapping(now).map(|(_, at)| at);
        self.failing.values().map(|trouble| trouble.retry_at).chain(steady).min()
    }

    pub fn problems(&self) -> Vec<Problem> {
        let lasting =
            self.failing.iter().filter(|(_, it)| it.sweeps >= TRIES && !it.what.is_empty());
        let problem = |(port, trouble): (&PortKey, &Trouble)| Problem {
            port: *port,
            kind: ProblemKind::NotSetUp,
            evidence: trouble.what.clone(),
        };
        lasting.map(problem).collect()
    }
}
