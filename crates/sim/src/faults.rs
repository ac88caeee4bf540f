//! Wrappers for any transport: one that misbehaves, and one that takes notes.

use std::io;
use std::time::Duration;

use mad::wire::Status;
use mad::{Address, Arrival, Mad, Transport};

use crate::timeline::Timeline;

/// Shares are from 0 to 1. The default is no fault at all.
#[derive(Debug, Clone, Copy, Default)]
pub struct Faults {
    pub seed: u64,
    /// Requests that vanish, with no report of their loss.
    pub lost_requests: f64,
    /// Requests that take effect, but whose replies vanish.
    pub lost_replies: f64,
    /// Requests that get BUSY and have no effect.
    pub busy: f64,
    pub duplicated: f64,
    /// Replies with a wrong version, class, method or attribute.
    pub malformed: f64,
    /// Each reply is held for up to this long, so that they overtake one another.
    pub delay: Duration,
    /// Of the requests sent at one instant, those past this many vanish, as at a full VL15 buffer.
    pub longest_burst: Option<usize>,
}

pub struct Faulty<T> {
    pub inner: T,
    pub faults: Faults,
    chance: fastrand::Rng,
    held: Timeline<Mad>,
    /// When the last request was sent, and how many were sent then.
    burst: (Duration, usize),
}

impl<T: Transport> Faulty<T> {
    pub fn new(inner: T, faults: Faults) -> Self {
        let chance = fastrand::Rng::with_seed(faults.seed);
        Self { inner, faults, chance, held: Timeline::default(), burst: (Duration::ZERO, 0) }
    }

    fn happens(&mut self, share: f64) -> bool {
        self.chance.f64() < share
    }

    fn hold(&mut self, mut reply: Mad) {
        if self.happens(self.faults.malformed) {
            reply.bytes_mut()[[0, 1, 3, 16][self.chance.usize(..4)]] ^= 0x40;
        }
        self.held.add(self.now() + self.faults.delay.mul_f64(self.chance.f64()), reply);
    }
}

impl<T: Transport> Transport for Faulty<T> {
    fn now(&self) -> Duration {
        self.inner.now()
    }

    fn claim_as_manager(&mut self) -> io::Result<()> {
        self.inner.claim_as_manager()
    }

    fn send(&mut self, to: &Address, mad: &Mad, timeout: Duration) -> io::Result<()> {
        let now = self.now();
        self.burst = (now, if self.burst.0 == now { self.burst.1 + 1 } else { 1 });
        let overflows = self.faults.longest_burst.is_some_and(|limit| self.burst.1 > limit);
        if overflows || self.happens(self.faults.lost_requests) {
            Ok(())
        } else if self.happens(self.faults.busy) && !timeout.is_zero() {
            self.hold(mad.response(Status::BUSY));
            Ok(())
        } else {
            self.inner.send(to, mad, timeout)
        }
    }

    fn receive(&mut self, deadline: Duration) -> io::Result<Option<Arrival>> {
        loop {
            if let Some((_, reply)) = self.held.take(self.now()) {
                return Ok(Some(Arrival::Reply(reply)));
            }
            let next_held = self.held.next_time().filter(|at| *at <= deadline);
            match self.inner.receive(next_held.unwrap_or(deadline))? {
                Some(Arrival::Reply(_)) if self.happens(self.faults.lost_replies) => {}
                Some(Arrival::Reply(reply)) => {
                    if self.happens(self.faults.duplicated) {
                        self.hold(reply.clone());
                    }
                    self.hold(reply);
                }
                None if next_held.is_some() => {}
                other => return Ok(other),
            }
        }
    }
}

pub struct Recorded<T> {
    pub inner: T,
    /// Every request, with when and where it was sent.
    pub sent: Vec<(Duration, Address, Mad)>,
}

impl<T> Recorded<T> {
    pub fn new(inner: T) -> Self {
        Self { inner, sent: Vec::new() }
    }
}

impl<T: Transport> Transport for Recorded<T> {
    fn now(&self) -> Duration {
        self.inner.now()
    }

    fn claim_as_manager(&mut self) -> io::Result<()> {
        self.inner.claim_as_manager()
    }

    fn send(&mut self, to: &Address, mad: &Mad, timeout: Duration) -> io::Result<()> {
        self.sent.push((self.now(), *to, mad.clone()));
        self.inner.send(to, mad, timeout)
    }

    fn receive(&mut self, deadline: Duration) -> io::Result<Option<Arrival>> {
        self.inner.receive(deadline)
    }
}
