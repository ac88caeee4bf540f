//! A simulated subnet whose MADs a test can watch and act on.

use std::io;
use std::time::Duration;

use mad::wire::Method;
use mad::{Address, Arrival, Mad, Transport};
use sim::Subnet;

pub trait Watcher {
    fn sending(&mut self, _: &mut Subnet, _: &Mad) {}

    /// An error is as if the process were killed at this point.
    fn sent(&mut self, _: &mut Subnet, _: &Mad) -> io::Result<()> {
        Ok(())
    }

    fn received(&mut self, _: &Subnet, _: &mut Mad) {}
}

pub struct Watched<W> {
    pub subnet: Subnet,
    pub watcher: W,
}

pub fn is_set(mad: &Mad) -> bool {
    mad.header().is(Method::Set)
}

impl<W> Watched<W> {
    /// After a kill, the reply to the last Set finds nobody.
    pub fn into_subnet(self) -> Subnet {
        let mut subnet = self.subnet;
        while subnet.receive(subnet.now() + Duration::from_millis(1)).unwrap().is_some() {}
        subnet
    }
}

impl<W: Watcher> Transport for Watched<W> {
    fn now(&self) -> Duration {
        self.subnet.now()
    }

    fn send(&mut self, to: &Address, mad: &Mad, timeout: Duration) -> io::Result<()> {
        self.watcher.sending(&mut self.subnet, mad);
        self.subnet.send(to, mad, timeout)?;
        self.watcher.sent(&mut self.subnet, mad)
    }

    fn receive(&mut self, deadline: Duration) -> io::Result<Option<Arrival>> {
        let mut arrival = self.subnet.receive(deadline)?;
        if let Some(Arrival::Reply(mad)) = &mut arrival {
            self.watcher.received(&self.subnet, mad);
        }
        Ok(arrival)
    }
}
