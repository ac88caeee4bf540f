//! Carries each MAD to its node, and an agent's reply back.

use std::time::Duration;

use mad::wire::{Attribute, Class, Method, PERMISSIVE_LID, SmInfo};
use mad::{Address, Arrival, DrPath, Incoming, Mad};
use model::fabric::PortId;
use model::{Lid, PortNum, PortState};

use crate::Subnet;

const ONE_WAY: Duration = Duration::from_micros(25);

impl Subnet {
    /// `None` if the MAD, or the reply of the node's own agent, is lost.
    pub(crate) fn carry_mad(&mut self, from: PortId, to: &Address, mad: &Mad) -> Option<()> {
        let header = mad.header();
        let path = match header.class {
            Class::Directed if header.method.is_response() => {
                let back = Vec::from_iter(mad.return_route()?.hops().iter().rev().copied());
                self.follow(from, &DrPath::new(&back)?)?
            }
            Class::Directed => self.follow(from, &mad.route()?)?,
            Class::LidRouted => self.forward(from, to.lid, PortState::Initialize)?,
            _ => self.forward(from, to.lid, PortState::Active)?,
        };
        if path.iter().any(|port| self.chance.f64() < self.nodes[port.node.0 as usize].loss) {
            return None;
        }
        let (entry, arrives) = (*path.last()?, self.now + ONE_WAY);
        let port = self.addressed(entry);
        if header.is(Method::TrapRepress) {
            self.repress(port, header.transaction);
        } else if header.method.is_response() {
            self.inboxes.get_mut(&port)?.arrivals.add(arrives, Arrival::Reply(mad.clone()));
        } else if self.is_for_program(port, mad) {
            let request = self.incoming(from, to, mad, &path)?;
            self.inbox(port).arrivals.add(arrives, Arrival::Request(request));
        } else {
            let answered = self.take_turn(entry, arrives)?;
            let reply = match header.class {
                Class::Performance => self.answer_performance(entry, to.qp, mad)?,
                class if class.is_smp() && !header.is(Method::Trap) => {
                    self.answer_smp(entry, mad)?
                }
                _ => return None,
            };
            // A Set can take down the very link that its reply needs.
            path[1..].iter().all(|port| self[*port].rate.is_some()).then_some(())?;
            self.inboxes.get_mut(&from)?.arrivals.add(answered + ONE_WAY, Arrival::Reply(reply));
        }
        Some(())
    }

    /// Of the SMPs, the node's own agent answers all but traps and SMInfo.
    fn is_for_program(&self, port: PortId, request: &Mad) -> bool {
        let header = request.header();
        let is_managers = header.is(Method::Trap) || header.attribute == SmInfo::ID;
        (is_managers || !header.class.is_smp())
            && self.inboxes.get(&port).is_some_and(|inbox| inbox.takes(header.class, header.method))
    }

    fn incoming(&self, from: PortId, to: &Address, mad: &Mad, path: &[PortId]) -> Option<Incoming> {
        let (lid, mut mad) = (self[self.addressed(from)].lid, mad.clone());
        let from = match mad.header().class {
            Class::Directed => {
                let entered = Vec::from_iter(path[1..].iter().map(|port| port.port.0));
                mad.set_return_route(&DrPath::new(&entered)?);
                Address::subnet_agent(PERMISSIVE_LID)
            }
            Class::LidRouted => Address::subnet_agent(lid),
            _ => Address { lid, qp: 1, ..*to },
        };
        Some(Incoming { from, mad })
    }

    /// When the node's agent will have answered a request; `None` if its queue is full.
    fn take_turn(&mut self, entry: PortId, arrives: Duration) -> Option<Duration> {
        let node = &mut self[entry.node];
        let starts = node.busy_until.max(arrives);
        if node.queue_length.is_some_and(|length| starts - arrives > node.delay * length) {
            return None;
        }
        node.busy_until = starts + node.delay;
        Some(node.busy_until)
    }

    /// The sender's port, then the port by which each node on the path is entered.
    fn follow(&self, from: PortId, route: &DrPath) -> Option<Vec<PortId>> {
        let mut path = vec![from];
        for &exit in route.hops() {
            let exit = PortId { node: path.last()?.node, port: PortNum(exit) };
            let may_leave = self[exit.node].is_switch() || (path.len() == 1 && exit == from);
            path.push(self.cross(exit, PortState::Initialize).filter(|_| may_leave)?);
        }
        Some(path)
    }

    /// As [`Subnet::follow`], by the switches' tables and over ports in at least this state.
    fn forward(&self, from: PortId, lid: Lid, least: PortState) -> Option<Vec<PortId>> {
        let mut path = vec![from];
        while path.len() <= DrPath::MAX_HOPS && lid.is_assigned() {
            let here = *path.last()?;
            let node = &self[here.node];
            let exit = if self[self.addressed(here)].answers_to(lid) {
                return Some(path);
            } else if node.is_switch() {
                node.exit_for(lid)?
            } else if path.len() == 1 {
                here.port
            } else {
                return None;
            };
            path.push(self.cross(PortId { port: exit, ..here }, least)?);
        }
        None
    }

    fn cross(&self, exit: PortId, least: PortState) -> Option<PortId> {
        let port = self[exit.node].ports.get(usize::from(exit.port.0))?;
        port.peer.filter(|peer| port.state.min(self[*peer].state) >= least)
    }
}
