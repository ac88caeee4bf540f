//! The subnet's clock, and the ports at which programs send and receive.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use mad::wire::{Class, Method};
use mad::{Address, Arrival, Mad, Registration, Transport};
use model::PortNum;
use model::fabric::{NodeId, PortId};

use crate::Node;
use crate::timeline::Timeline;

#[derive(Debug, Clone)]
pub struct Subnet {
    /// The port from which MADs are sent, where the subnet itself is the transport.
    pub origin: PortId,
    pub(crate) nodes: Vec<Node>,
    pub(crate) now: Duration,
    pub(crate) due: Timeline<Due>,
    /// Whether a link has come or gone since the built-in subnet manager last looked.
    pub(crate) changed: bool,
    pub(crate) inboxes: BTreeMap<PortId, Inbox>,
    pub(crate) chance: fastrand::Rng,
}

/// What the hardware does by itself.
#[derive(Debug, Clone, Copy)]
pub enum Due {
    TrainingEnds(PortId),
    Trap(PortId, u32),
}

/// The MADs on their way to the program on a port.
#[derive(Debug, Clone, Default)]
pub struct Inbox {
    pub classes: Vec<Registration>,
    pub arrivals: Timeline<Arrival>,
}

impl Inbox {
    pub fn takes(&self, class: Class, method: Method) -> bool {
        self.classes.iter().any(|it| it.class == class && it.methods.contains(&method))
    }
}

impl Default for Subnet {
    fn default() -> Self {
        Self {
            origin: PortId { node: NodeId(0), port: PortNum(1) },
            nodes: Vec::new(),
            now: Duration::ZERO,
            due: Timeline::default(),
            changed: false,
            inboxes: BTreeMap::new(),
            chance: fastrand::Rng::with_seed(1),
        }
    }
}

impl Subnet {
    /// Lets time pass: traffic flows, links finish training, and the subnet manager follows.
    pub fn pass(&mut self, time: Duration) {
        self.run_until(self.now + time, |_| None);
    }

    /// Moves the clock to `deadline`, or to the time that `stop` gives if that is earlier.
    pub(crate) fn run_until(
        &mut self,
        deadline: Duration,
        stop: impl Fn(&Self) -> Option<Duration>,
    ) {
        loop {
            let until = stop(self).map_or(deadline, |at| at.min(deadline)).max(self.now);
            let Some((at, due)) = self.due.take(until) else {
                self.now = until;
                return self.sweep();
            };
            self.now = self.now.max(at);
            match due {
                Due::TrainingEnds(port) => self.finish_training(port, at),
                Due::Trap(port, transaction) => self.send_trap(port, transaction),
            }
        }
    }

    pub(crate) fn inbox(&mut self, port: PortId) -> &mut Inbox {
        self.inboxes.entry(port).or_default()
    }

    pub(crate) fn send_from(&mut self, port: PortId, to: &Address, mad: &Mad, timeout: Duration) {
        self.pass(Duration::ZERO);
        self.inbox(port);
        if self.carry_mad(port, to, mad).is_none() && !timeout.is_zero() {
            let at = self.now + timeout;
            self.inbox(port).arrivals.add(at, Arrival::Lost(mad.clone()));
        }
    }

    pub(crate) fn receive_at(&mut self, port: PortId, deadline: Duration) -> Option<Arrival> {
        self.run_until(deadline, |subnet| subnet.inboxes.get(&port)?.arrivals.next_time());
        let now = self.now;
        self.inbox(port).arrivals.take(now).map(|(_, arrival)| arrival)
    }
}

impl Transport for Subnet {
    fn now(&self) -> Duration {
        self.now
    }

    fn send(&mut self, to: &Address, mad: &Mad, timeout: Duration) -> io::Result<()> {
        self.send_from(self.origin, to, mad, timeout);
        Ok(())
    }

    fn receive(&mut self, deadline: Duration) -> io::Result<Option<Arrival>> {
        Ok(self.receive_at(self.origin, deadline))
    }

    fn claim_as_manager(&mut self) -> io::Result<()> {
        self.inbox(self.origin).classes = Registration::SUBNET_MANAGER.to_vec();
        self.set_is_sm(self.origin, true);
        Ok(())
    }
}
