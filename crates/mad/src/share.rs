//! Lets a second thread send its own requests through a port that the first one polls.

use std::io;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use crate::wire::Header;
use crate::{Address, Arrival, Mad, Transmit, Transport};

/// In a transaction id. No engine sets it.
pub(crate) const GUEST_BIT: u32 = 1 << 31;

/// Nothing can interrupt a wait on the port, so it is kept short while the guest is at work.
const SHORT_WAIT: Duration = Duration::from_millis(1);
const AT_WORK_FOR: Duration = Duration::from_millis(200);

pub struct SharedPort<T> {
    inner: T,
    requests: Receiver<Transmit>,
    replies: Sender<Arrival>,
    at_work_until: Duration,
}

/// Its first request waits for the owner's next call of [`Transport::receive`].
pub struct Guest {
    requests: Sender<Transmit>,
    replies: Receiver<Arrival>,
    opened: Instant,
}

impl<T> SharedPort<T> {
    pub fn new(inner: T) -> (Self, Guest) {
        let ((ask, requests), (replies, answers)) = (mpsc::channel(), mpsc::channel());
        let guest = Guest { requests: ask, replies: answers, opened: Instant::now() };
        (Self { inner, requests, replies, at_work_until: Duration::ZERO }, guest)
    }
}

fn flip_guest_bit(mad: &mut Mad) {
    let header = mad.header();
    mad.set(&Header { transaction: header.transaction ^ GUEST_BIT, ..header });
}

impl<T: Transport> Transport for SharedPort<T> {
    fn now(&self) -> Duration {
        self.inner.now()
    }

    fn send(&mut self, to: &Address, mad: &Mad, timeout: Duration) -> io::Result<()> {
        self.inner.send(to, mad, timeout)
    }

    fn receive(&mut self, deadline: Duration) -> io::Result<Option<Arrival>> {
        loop {
            let now = self.now();
            for Transmit { to, mut mad, timeout } in self.requests.try_iter() {
                flip_guest_bit(&mut mad);
                self.inner.send(&to, &mad, timeout)?;
                self.at_work_until = now + AT_WORK_FOR;
            }
            let is_at_work = now < self.at_work_until;
            let until = if is_at_work { deadline.min(now + SHORT_WAIT) } else { deadline };
            let mut arrival = self.inner.receive(until)?;
            match &mut arrival {
                Some(Arrival::Reply(mad) | Arrival::Lost(mad))
                    if mad.header().transaction & GUEST_BIT != 0 =>
                {
                    flip_guest_bit(mad);
                    // The guest may have ended.
                    let _ = arrival.map(|arrival| self.replies.send(arrival));
                }
                Some(_) => return Ok(arrival),
                None => {}
            }
            if self.now() >= deadline {
                return Ok(None);
            }
        }
    }

    fn claim_as_manager(&mut self) -> io::Result<()> {
        self.inner.claim_as_manager()
    }
}

impl Transport for Guest {
    fn now(&self) -> Duration {
        self.opened.elapsed()
    }

    fn send(&mut self, to: &Address, mad: &Mad, timeout: Duration) -> io::Result<()> {
        let request = Transmit { to: *to, mad: mad.clone(), timeout };
        self.requests.send(request).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn receive(&mut self, deadline: Duration) -> io::Result<Option<Arrival>> {
        match self.replies.recv_timeout(deadline.saturating_sub(self.now())) {
            Err(RecvTimeoutError::Disconnected) => Err(io::ErrorKind::BrokenPipe.into()),
            arrival => Ok(arrival.ok()),
        }
    }
}
