//! Works out who is at the other end of each cable.
//!
//! A GUID seen before is not proof of a node seen before. So a cable to a known switch is believed
//! only when that switch, by its own route, sees the same cable from the other end.

use mad::wire::{NodeInfo, PortInfo};
use mad::{Answer, Batch, DrPath, Engine};
use model::PortNum;
use model::fabric::{Node, NodeId, NodeKind, PortId, Silence};

use super::{Detail, DiscoverError, MAX_NODES, MAX_PORTS, Step, Walker};
use crate::Attributes;

/// What a node said of itself when it was asked through a port.
pub(super) struct Probe {
    from: PortId,
    route: DrPath,
    info: NodeInfo,
    /// How many of the known nodes with this GUID it has proved not to be.
    ruled_out: usize,
}

/// A probe, and the port of a known switch that may be the one that answered it.
pub(super) struct Candidate {
    probe: Probe,
    far: PortId,
    /// Where the switch cannot be asked, the GUID decides.
    is_believed: bool,
}

impl Walker {
    pub(super) fn add_origin(&mut self, info: &NodeInfo) -> Result<(), DiscoverError> {
        let origin = PortId { node: self.add_node(info, DrPath::HERE)?, port: info.local_port };
        self.subnet.fabric.origin = Some(origin);
        self.add_port(origin, info);
        Ok(())
    }

    /// Asks who is at the other end of each of these ports' cables.
    pub(super) fn probe(
        &mut self,
        engine: &mut Engine,
        exits: Vec<PortId>,
    ) -> Batch<(PortId, DrPath), NodeInfo> {
        let queries = exits.into_iter().filter_map(|from| {
            let route = self.subnet.route_through(from);
            if route.is_none() {
                self.missed(from, Silence::TooFar);
            }
            route.map(|route| ((from, route), NodeInfo::get(route)))
        });
        Batch::submit(engine, queries)
    }

    pub(super) fn record_probes(
        &mut self,
        answers: Vec<Answer<(PortId, DrPath), NodeInfo>>,
    ) -> Vec<Probe> {
        let mut probes = Vec::with_capacity(answers.len());
        for Answer { about: (from, route), result, .. } in answers {
            match result.ok().filter(is_plausible) {
                Some(info) => probes.push(Probe { from, route, info, ruled_out: 0 }),
                None => self.missed(from, Silence::Peer),
            }
        }
        probes
    }

    /// Adds what the probes prove, and goes on to verify the rest or else to the next round.
    pub(super) fn identify(
        &mut self,
        engine: &mut Engine,
        probes: Vec<Probe>,
    ) -> Result<Step, DiscoverError> {
        for probe in probes {
            let candidate = self.place(probe)?;
            self.candidates.extend(candidate);
        }
        if self.candidates.is_empty() {
            return Ok(self.next_round(engine));
        }
        Ok(Step::Reverse(self.verify_reverse(engine)))
    }

    /// Adds the probe's cable, and its node if that is new, unless that takes more queries.
    fn place(&mut self, mut probe: Probe) -> Result<Option<Candidate>, DiscoverError> {
        if !self.is_free(probe.from) {
            // Both ends were probed through in the same round.
            return Ok(None);
        }
        let info = probe.info;
        let is_switch = info.kind() == Some(NodeKind::Switch);
        let claimants = self.claimants.get(&info.guid).map_or(&[][..], Vec::as_slice);
        // No route leads through an adapter, so its twins cannot be told apart: try only the last.
        let first = if is_switch { probe.ruled_out } else { claimants.len().saturating_sub(1) };
        let port_of = |node| PortId { node, port: info.local_port };
        let known = (first..claimants.len()).find(|n| self.could_be(port_of(claimants[*n]), &info));
        let node = match known {
            Some(n) if is_switch => {
                probe.ruled_out = n;
                return Ok(Some(Candidate {
                    probe,
                    far: port_of(claimants[n]),
                    is_believed: true,
                }));
            }
            Some(n) => claimants[n],
            None => self.add_node(&info, probe.route)?,
        };
        self.connect(&probe, port_of(node));
        Ok(None)
    }

    fn could_be(&self, port: PortId, info: &NodeInfo) -> bool {
        let node = &self.subnet.fabric[port.node];
        let has_port_guid = || node.ports.iter().any(|port| port.guid == Some(info.port_guid));
        (node.kind, node.port_count) == (info.kind(), Some(info.port_count))
            && self.is_free(port)
            && (node.is_switch() || !has_port_guid())
    }

    /// Asks each known switch whom it sees through the port in question.
    fn verify_reverse(&self, engine: &mut Engine) -> Batch<usize, NodeInfo> {
        let queries = self.candidates.iter().enumerate().filter_map(|(n, candidate)| {
            Some((n, NodeInfo::get(self.subnet.route_through(candidate.far)?)))
        });
        Batch::submit(engine, queries)
    }

    /// Where the switch sees nobody, asks whether that port has a link at all.
    pub(super) fn record_reverse(
        &mut self,
        engine: &mut Engine,
        answers: Vec<Answer<usize, NodeInfo>>,
    ) -> Batch<usize, PortInfo> {
        let mut unanswered = Vec::new();
        for Answer { about: n, result, .. } in answers {
            let Candidate { probe: Probe { from, .. }, far, is_believed } = &mut self.candidates[n];
            let expected = (self.subnet.fabric[from.node].guid, from.port);
            match result {
                Ok(seen) => *is_believed = (Some(seen.guid), seen.local_port) == expected,
                Err(_) => {
                    let route = self.subnet.route_to(*far);
                    unanswered.extend(route.map(|to| (n, PortInfo::get(to, far.port))));
                }
            }
        }
        Batch::submit(engine, unanswered)
    }

    /// A port with no link is not the one that was probed, unless the link has just gone down.
    pub(super) fn probe_again(
        &self,
        engine: &mut Engine,
        ports: Vec<Answer<usize, PortInfo>>,
    ) -> Batch<usize, NodeInfo> {
        let unlinked = ports.iter().filter(|port| port.result.is_ok_and(|info| !info.has_link()));
        let route = |n: usize| self.candidates[n].probe.route;
        Batch::submit(engine, unlinked.map(|port| (port.about, NodeInfo::get(route(port.about)))))
    }

    /// Adds the cables that are believed, and gives the probes that must be placed again.
    pub(super) fn settle_candidates(&mut self, again: Vec<Answer<usize, NodeInfo>>) -> Vec<Probe> {
        for answer in again {
            self.candidates[answer.about].is_believed = answer.result.is_err();
        }
        let mut disproved = Vec::new();
        for Candidate { probe, far, is_believed } in std::mem::take(&mut self.candidates) {
            if is_believed && self.is_free(probe.from) && self.is_free(far) {
                self.connect(&probe, far);
            } else {
                disproved.push(Probe { ruled_out: probe.ruled_out + 1, ..probe });
            }
        }
        disproved
    }

    fn is_free(&self, port: PortId) -> bool {
        self.subnet.fabric.port(port).is_none_or(|port| port.peer.is_none())
    }

    fn connect(&mut self, probe: &Probe, far: PortId) {
        self.subnet.fabric.connect(probe.from, far);
        self.add_port(far, &probe.info);
    }

    /// A switch's ports come with the switch; an adapter's are found one by one.
    fn add_port(&mut self, port: PortId, info: &NodeInfo) {
        if !self.subnet.fabric[port.node].is_switch() {
            self.subnet.fabric.port_mut(port).guid = Some(info.port_guid);
            self.unread.push(port);
        }
    }

    fn add_node(&mut self, info: &NodeInfo, route: DrPath) -> Result<NodeId, DiscoverError> {
        self.port_count += usize::from(info.port_count);
        if self.subnet.routes.len() >= MAX_NODES || self.port_count > MAX_PORTS {
            return Err(DiscoverError::TooLarge);
        }
        let fabric = &mut self.subnet.fabric;
        let node = fabric.add(Node {
            kind: info.kind(),
            guid: Some(info.guid),
            system_guid: Some(info.system_guid).filter(|guid| guid.0 != 0),
            vendor_id: Some(info.vendor_id),
            device_id: Some(info.device_id),
            port_count: Some(info.port_count),
            ports: Vec::with_capacity(usize::from(info.port_count) + 1),
            ..Node::default()
        });
        self.subnet.routes.push(route);
        if self.detail == Detail::Attributes {
            self.subnet.attributes.push(Attributes::new(*info));
        }
        self.claimants.entry(info.guid).or_default().push(node);
        if fabric[node].is_switch() {
            for port in (0..=info.port_count).map(|number| PortId { node, port: PortNum(number) }) {
                fabric.port_mut(port).guid = (port.port.0 == 0).then_some(info.port_guid);
                self.unread.push(port);
            }
        }
        fabric[node].port_mut(info.local_port);
        Ok(node)
    }
}

fn is_plausible(info: &NodeInfo) -> bool {
    info.kind().is_some()
        && info.port_count < u8::MAX
        && (1..=info.port_count).contains(&info.local_port.0)
}
