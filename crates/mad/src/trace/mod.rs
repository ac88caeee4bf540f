//! Writes every MAD that crosses a transport into a capture that Wireshark opens. No key enters it.

mod capture;
mod packet;

use std::io;
use std::time::{Duration, SystemTime};

use rustc_hash::FxHashMap;

pub use capture::{Capture, Rotation};
use packet::{Direction, erf_record};

use crate::wire::PERMISSIVE_LID;
use crate::{Address, Arrival, Mad, Transport};

pub struct Traced<T> {
    inner: T,
    capture: Capture,
    /// The time of day at which the transport's clock read zero.
    epoch: Duration,
    /// Where each unanswered request went and when it expires, by its transaction id.
    asked: FxHashMap<u32, (Address, Duration)>,
}

impl<T: Transport> Traced<T> {
    pub fn new(inner: T, capture: Capture) -> Self {
        let epoch =
            SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(inner.now());
        Self { inner, capture, epoch, asked: FxHashMap::default() }
    }

    fn record(&self, direction: Direction, other: &Address, mad: &Mad) {
        let time = self.epoch + self.now();
        self.capture.write(time, &erf_record(time, direction, other, mad));
    }
}

impl<T: Transport> Transport for Traced<T> {
    fn now(&self) -> Duration {
        self.inner.now()
    }

    fn send(&mut self, to: &Address, mad: &Mad, timeout: Duration) -> io::Result<()> {
        self.inner.send(to, mad, timeout)?;
        self.record(Direction::Sent, to, mad);
        if !timeout.is_zero() {
            self.asked.insert(mad.header().transaction, (*to, self.now() + timeout));
        }
        Ok(())
    }

    fn receive(&mut self, deadline: Duration) -> io::Result<Option<Arrival>> {
        let arrival = self.inner.receive(deadline)?;
        match &arrival {
            Some(Arrival::Request(request)) => {
                self.record(Direction::Received, &request.from, &request.mad);
            }
            Some(Arrival::Reply(mad)) => {
                let asked = self.asked.remove(&mad.header().transaction);
                let from = asked.map(|(to, _)| to).unwrap_or_else(|| unknown_sender(mad));
                self.record(Direction::Received, &from, mad);
            }
            // Nothing crossed the wire. The request stands in the trace with no reply.
            Some(Arrival::Lost(mad)) => drop(self.asked.remove(&mad.header().transaction)),
            None => {
                let now = self.now();
                self.asked.retain(|_, (_, expires)| *expires > now);
            }
        }
        // The file is whole whenever the fabric is quiet, in case the process is killed.
        if arrival.is_none() || self.asked.is_empty() {
            self.capture.flush();
        }
        Ok(arrival)
    }

    fn claim_as_manager(&mut self) -> io::Result<()> {
        self.inner.claim_as_manager()
    }
}

impl<T> Drop for Traced<T> {
    fn drop(&mut self) {
        self.capture.flush();
    }
}

fn unknown_sender(reply: &Mad) -> Address {
    if reply.header().class.is_smp() {
        Address::subnet_agent(PERMISSIVE_LID)
    } else {
        Address::general_agent(model::Lid(0))
    }
}
