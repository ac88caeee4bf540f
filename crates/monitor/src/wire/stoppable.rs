//! Lets a signal end a sweep that would otherwise wait out every silent node.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use mad::{Address, Arrival, Mad, Transport};

/// With no reply for this long, none is on its way.
const QUIET: Duration = Duration::from_millis(200);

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
        if !self.stop.load(Ordering::Relaxed) {
            return self.inner.send(to, mad, timeout);
        }
        // ibsim's library crashes on a reply that comes after its port is closed.
        while self.inner.receive(self.now() + timeout.min(QUIET))?.is_some() {}
        Err(io::ErrorKind::Interrupted.into())
    }

    fn receive(&mut self, deadline: Duration) -> io::Result<Option<Arrival>> {
        self.inner.receive(deadline)
    }
}
