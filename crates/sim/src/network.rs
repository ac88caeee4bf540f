//! Several programs on one subnet, each on its own port.

use std::cell::{RefCell, RefMut};
use std::io;
use std::rc::Rc;
use std::time::Duration;

use mad::{Address, Arrival, Mad, Registration, Transport};
use model::fabric::PortId;

use crate::Subnet;

/// All its ports share one clock, which moves while any of them waits. So a test with several gives
/// each a turn that does not wait, and then calls [`Network::advance`].
#[derive(Debug, Clone)]
pub struct Network(Rc<RefCell<Subnet>>);

impl Network {
    pub fn new(subnet: Subnet) -> Self {
        Self(Rc::new(RefCell::new(subnet)))
    }

    pub fn subnet(&self) -> RefMut<'_, Subnet> {
        self.0.borrow_mut()
    }

    pub fn now(&self) -> Duration {
        self.subnet().now
    }

    /// Opens a port, named as for [`Subnet::port`], for the requests of these classes.
    pub fn attach(&self, port: &str, classes: &[Registration]) -> Attached {
        let port = self.subnet().port(port);
        self.subnet().inbox(port).classes = classes.to_vec();
        Attached { network: self.clone(), port }
    }

    /// Moves the clock to when the next MAD arrives at any port, or to `deadline`.
    pub fn advance(&self, deadline: Duration) {
        self.subnet().run_until(deadline, |subnet| {
            subnet.inboxes.values().filter_map(|inbox| inbox.arrivals.next_time()).min()
        });
    }
}

/// A program's hold on a port. Dropping it is that program's end.
#[derive(Debug)]
pub struct Attached {
    network: Network,
    pub port: PortId,
}

impl Transport for Attached {
    fn now(&self) -> Duration {
        self.network.now()
    }

    fn send(&mut self, to: &Address, mad: &Mad, timeout: Duration) -> io::Result<()> {
        self.network.subnet().send_from(self.port, to, mad, timeout);
        Ok(())
    }

    fn receive(&mut self, deadline: Duration) -> io::Result<Option<Arrival>> {
        Ok(self.network.subnet().receive_at(self.port, deadline))
    }

    fn claim_as_manager(&mut self) -> io::Result<()> {
        self.network.subnet().set_is_sm(self.port, true);
        Ok(())
    }
}

impl Drop for Attached {
    fn drop(&mut self) {
        // A test that panics may still hold the subnet.
        if let Ok(mut subnet) = self.network.0.try_borrow_mut() {
            subnet.inboxes.remove(&self.port);
            subnet.set_is_sm(self.port, false);
        }
    }
}
