//! Lets a signal end a sweep that would otherwise wait out every silent node.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use mad::{Address, Arrival, Mad, Transport};

/// A transport that sends nothing more once `stop` is set.
pub struct Stoppable<T> {
    pub inner: T,
    pub stop: Arc<AtomicBool>,
}

impl<T: Transport> Transport for Stoppable<T> {
    fn now(&self) -> Duration {
        self.inner.now()
    }

    fn send(&mut self, to: &Address, mad: &Mad, timeout: Duration) -> io::Result<()> {
        match self.stop.load(Ordering::Relaxed) {
            true => Err(io::ErrorKind::Interrupted.into()),
            false => self.inner.send(to, mad, timeout),
        }
    }

    fn receive(&mut self, deadline: Duration) -> io::Result<Option<Arrival>> {
        self.inner.receive(deadline)
    }
}
