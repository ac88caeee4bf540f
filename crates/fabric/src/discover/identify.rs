//! Works out who is at the other end of each cable.
//!
//! A GUID seen before is not proof of a node seen before. So a cable to a known switch is believed
//! only when that switch, by its own route, sees the same cable from the other end.

use std::io;

use mad::DrPath;
use mad::wire::{NodeInfo, PortInfo};
use model::PortNum;
use model::fabric::{Node, NodeId, NodeKind, PortId, Silence};

use super::{DiscoverError, MAX_NODES, MAX_PORTS, Walker};

/// What a node said of itself when it was asked through a port.
pub(super) struct Probe {
    from: PortId,
    route: DrPath,
    info: NodeInfo,
    /// How many of the known nodes with this GUID it has proved not to be.
    ruled_out: usize,
}

/// A sighting, and the port of a known switch that it may be of.
type Candidate = (Probe, PortId);

impl Walker<'_> {
    pub(super) fn add_origin(&mut self, info: &NodeInfo) -> Result<(), DiscoverError> {
        let origin = PortId { node: self.add_node(info, DrPath::HERE)?, port: info.local_port };
        self.subnet.fabric.origin = Some(origin);
        self.add_port(origin, info);
        Ok(())
    }

    pub(super) fn look_through(&mut self, exits: Vec<PortId>) -> io::Result<Vec<Probe>> {
        let mut probes = Vec::new();
        for from in exits {
            match self.subnet.route_through(from) {
                Some(route) => probes.push(((from, route), NodeInfo::get(route))),
                None => self.missed(from, Silence::TooFar),
            }
        }
        let mut sightings = Vec::new();
        for answer in self.client.ask(probes)? {
            let (from, route) = answer.about;
            match answer.result.ok().filter(is_plausible) {
                Some(info) => sightings.push(Probe { from, route, info, ruled_out: 0 }),
                None => self.missed(from, Silence::Peer),
            }
        }
        Ok(sightings)
    }

    pub(super) fn identify(&mut self, mut sightings: Vec<Probe>) -> Result<(), DiscoverError> {
        while !sightings.is_empty() {
            let mut doubts = Vec::new();
            for sighting in sightings.drain(..) {
                doubts.extend(self.place(sighting)?);
            }
            for ((sighting, far), believed) in self.verify_reverse(doubts)? {
                if believed && self.is_free(sighting.from) && self.is_free(far) {
                    self.connect(&sighting, far);
                } else {
                    sightings.push(Probe { ruled_out: sighting.ruled_out + 1, ..sighting });
                }
            }
        }
        Ok(())
    }

    /// Adds the sighting's cable, and its node if that is new, unless that takes more queries.
    fn place(&mut self, mut sighting: Probe) -> Result<Option<Candidate>, DiscoverError> {
        if !self.is_free(sighting.from) {
            // Both ends were looked through in the same round.
            return Ok(None);
        }
        let info = sighting.info;
        let is_switch = info.kind() == Some(NodeKind::Switch);
        let claimants = self.claimants.get(&info.guid).map_or(&[][..], Vec::as_slice);
        // No route leads through an adapter, so its twins cannot be told apart: try only the last.
        let first = if is_switch { sighting.ruled_out } else { claimants.len().saturating_sub(1) };
        let port_of = |node| PortId { node, port: info.local_port };
        let known = (first..claimants.len()).find(|n| self.could_be(port_of(claimants[*n]), &info));
        let node = match known {
            Some(n) if is_switch => {
                sighting.ruled_out = n;
                return Ok(Some((sighting, port_of(claimants[n]))));
            }
            Some(n) => claimants[n],
            None => self.add_node(&info, sighting.route)?,
        };
        self.connect(&sighting, port_of(node));
        Ok(None)
    }

    fn could_be(&self, port: PortId, info: &NodeInfo) -> bool {
        let node = &self.subnet.fabric[port.node];
        let has_port_guid = || node.ports.iter().any(|port| port.guid == Some(info.port_guid));
        (node.kind, node.port_count) == (info.kind(), Some(info.port_count))
            && self.is_free(port)
            && (node.is_switch() || !has_port_guid())
    }

    /// Whether each known switch sees the same cable. Where that cannot be learnt, the GUID decides.
    fn verify_reverse(&mut self, doubts: Vec<Candidate>) -> io::Result<Vec<(Candidate, bool)>> {
        let mut believed = vec![true; doubts.len()];
        let back = doubts
            .iter()
            .enumerate()
            .filter_map(|(n, (_, far))| Some((n, NodeInfo::get(self.subnet.route_through(*far)?))));
        let mut silent = Vec::new();
        for answer in self.client.ask(back)? {
            let (Probe { from, .. }, far) = &doubts[answer.about];
            let expected = (self.subnet.fabric[from.node].guid, from.port);
            match answer.result {
                Ok(seen) => believed[answer.about] = (Some(seen.guid), seen.local_port) == expected,
                Err(_) => silent.extend(
                    self.subnet
                        .route_to(*far)
                        .map(|to| (answer.about, PortInfo::get(to, far.port))),
                ),
            }
        }
        // A port with no link is not the one that was sighted, unless the link has just gone down.
        let ports = self.client.ask(silent)?.into_iter();
        let unlinked = ports.filter(|port| port.result.is_ok_and(|info| !info.has_link()));
        let again = unlinked.map(|port| (port.about, NodeInfo::get(doubts[port.about].0.route)));
        for answer in self.client.ask(again)? {
            believed[answer.about] = answer.result.is_err();
        }
        Ok(doubts.into_iter().zip(believed).collect())
    }

    fn is_free(&self, port: PortId) -> bool {
        self.subnet.fabric.port(port).is_none_or(|port| port.peer.is_none())
    }

    fn connect(&mut self, sighting: &Probe, far: PortId) {
        self.subnet.fabric.connect(sighting.from, far);
        self.add_port(far, &sighting.info);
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
