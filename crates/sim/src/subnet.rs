//! Carries each MAD to its node and the reply back, while the clock moves on.

use std::io;
use std::time::Duration;

use mad::wire::Class;
use mad::{Address, Arrival, DrPath, Mad, Transport};
use model::fabric::{NodeId, PortId};
use model::{Lid, PortNum, PortState};

use crate::Node;
use crate::timeline::Timeline;

const ROUND_TRIP: Duration = Duration::from_micros(50);

#[derive(Debug, Clone)]
pub struct Subnet {
    /// The port from which MADs are sent.
    pub origin: PortId,
    pub(crate) nodes: Vec<Node>,
    pub(crate) now: Duration,
    pub(crate) trainings: Timeline<PortId>,
    /// Whether a link has come or gone since the subnet manager last looked.
    pub(crate) changed: bool,
    arrivals: Timeline<Arrival>,
    chance: fastrand::Rng,
}

impl Default for Subnet {
    fn default() -> Self {
        Self {
            origin: PortId { node: NodeId(0), port: PortNum(1) },
            nodes: Vec::new(),
            now: Duration::ZERO,
            trainings: Timeline::default(),
            changed: false,
            arrivals: Timeline::default(),
            chance: fastrand::Rng::with_seed(1),
        }
    }
}

impl Subnet {
    /// Lets time pass: traffic flows, links finish training, and the subnet manager follows.
    pub fn pass(&mut self, time: Duration) {
        self.now += time;
        self.finish_trainings();
        self.sweep();
    }

    fn exchange(&mut self, to: &Address, request: &Mad) -> Option<Mad> {
        let class = request.header().class()?;
        let way = match class {
            Class::Directed => self.follow(&request.route()?)?,
            Class::LidRouted => self.forward(to.lid, PortState::Initialize)?,
            Class::Performance => self.forward(to.lid, PortState::Active)?,
        };
        if way.iter().any(|port| self.chance.f64() < self.nodes[port.node.0 as usize].loss) {
            return None;
        }
        let entry = *way.last()?;
        let reply = match class {
            Class::Performance => self.answer_performance(entry, to.qp, request)?,
            _ => self.answer_smp(entry, request)?,
        };
        // A Set can take down the very link that its reply needs.
        way[1..].iter().all(|port| self[*port].rate.is_some()).then_some(reply)
    }

    /// The origin, then the port by which each node on the way is entered.
    fn follow(&self, route: &DrPath) -> Option<Vec<PortId>> {
        let mut way = vec![self.origin];
        for &exit in route.hops() {
            let exit = PortId { node: way.last()?.node, port: PortNum(exit) };
            let may_leave = self[exit.node].is_switch() || (way.len() == 1 && exit == self.origin);
            way.push(self.cross(exit, PortState::Initialize).filter(|_| may_leave)?);
        }
        Some(way)
    }

    /// As [`Subnet::follow`], by the switches' tables and over ports in at least this state.
    fn forward(&self, lid: Lid, least: PortState) -> Option<Vec<PortId>> {
        let mut way = vec![self.origin];
        while way.len() <= DrPath::MAX_HOPS && lid.is_assigned() {
            let here = *way.last()?;
            let node = &self[here.node];
            let exit = match node.is_switch() {
                true if node.ports[0].lid == lid => return Some(way),
                true => PortNum(*node.forwarding.get(usize::from(lid.0))?),
                false if self[here].lid == lid => return Some(way),
                false if way.len() == 1 => here.port,
                false => return None,
            };
            way.push(self.cross(PortId { port: exit, ..here }, least)?);
        }
        None
    }

    fn cross(&self, exit: PortId, least: PortState) -> Option<PortId> {
        let port = self[exit.node].ports.get(usize::from(exit.port.0))?;
        port.peer.filter(|peer| port.state.min(self[*peer].state) >= least)
    }
}

impl Transport for Subnet {
    fn now(&self) -> Duration {
        self.now
    }

    fn send(&mut self, to: &Address, mad: &Mad, timeout: Duration) -> io::Result<()> {
        self.pass(Duration::ZERO);
        match self.exchange(to, mad) {
            Some(reply) => self.arrivals.add(self.now + ROUND_TRIP, Arrival::Reply(reply)),
            None => self.arrivals.add(self.now + timeout, Arrival::Lost(mad.clone())),
        }
        Ok(())
    }

    fn receive(&mut self, deadline: Duration) -> io::Result<Option<Arrival>> {
        let (at, arrival) = self.arrivals.take(deadline).unzip();
        self.pass(at.unwrap_or(deadline).saturating_sub(self.now));
        Ok(arrival)
    }
}
