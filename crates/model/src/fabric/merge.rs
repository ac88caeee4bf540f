//! Joins what several files say about one subnet.

use std::mem;

use super::identity::Directory;
use super::{Fabric, Node, NodeId, Port, PortId};
use crate::{Counters, PortCounters, PortNum, PortState};

impl Fabric {
    /// Adds what another source says about the same subnet. Where the two differ, the fuller one
    /// stands, and of two counts the larger.
    pub fn merge(&mut self, mut other: Self) {
        // The fuller source keeps its ids, so those in its walk stay true.
        let fullness = |fabric: &Self| {
            (fabric.walk.is_some(), fabric.nodes.iter().filter(|node| node.guid.is_some()).count())
        };
        if fullness(&other) > fullness(self) {
            mem::swap(self, &mut other);
        }
        let cables: Vec<_> = other.cables().collect();
        let mut assembly = Assembly { directory: Directory::of(self), fabric: mem::take(self) };
        // A walk holds the ids of its own fabric, so only the fuller source's can be kept.
        let Self { nodes, origin, walk: _ } = other;
        let ids: Vec<_> = nodes.into_iter().map(|node| assembly.add(node)).collect();
        let here = |id: PortId| PortId { node: ids[id.node.0 as usize], ..id };
        cables.into_iter().for_each(|[one, other]| assembly.connect(here(one), here(other)));
        *self = assembly.finish();
        self.origin = self.origin.or(origin.map(here));
    }
}

/// Builds a fabric from mentions of its nodes, each of which tells a part.
#[derive(Default)]
pub struct Assembly {
    fabric: Fabric,
    directory: Directory,
}

impl Assembly {
    /// Adds the node, or what it tells to the node that it is. Its ports' peers are passed over.
    pub fn add(&mut self, node: Node) -> NodeId {
        let known = self.directory.find(&self.fabric, &node);
        let id = known.unwrap_or_else(|| self.fabric.add(Node::default()));
        self.directory.enter(id, &node);
        self.fabric[id].fill(node);
        id
    }

    /// Lays a cable, unless one of the ports has one already.
    pub fn connect(&mut self, one: PortId, other: PortId) {
        let free = |id| self.fabric.port(id).is_none_or(|port| port.peer.is_none());
        if free(one) && free(other) {
            self.fabric.connect(one, other);
        }
    }

    pub fn finish(self) -> Fabric {
        self.fabric
    }
}

impl Node {
    fn fill(&mut self, other: Self) {
        fill!(self from other: kind guid system_guid description alias vendor_id device_id
            port_count enhanced_port0 forwarding; but ports);
        let is_adapter = self.kind.is_some() && !self.is_switch();
        for mut port in ports {
            // perfquery asks an adapter about any of its ports through one port's LID.
            if is_adapter && self.ports.iter().any(|known| known.lid == port.lid) {
                port.lid.take_if(|lid| lid.is_assigned());
            }
            self.port_mut(port.number).fill(port);
        }
        if self.is_switch() {
            self.move_addresses_to_port_0();
        }
    }

    fn move_addresses_to_port_0(&mut self) {
        let (mut guid, mut lid) = (None, None);
        for port in &mut self.ports {
            guid = guid.or(port.guid.take());
            lid = lid.or(port.lid.take());
        }
        if guid.is_some() || lid.is_some() {
            let port = self.port_mut(PortNum(0));
            (port.guid, port.lid) = (guid, lid);
            self.guid = self.guid.or(guid);
        }
    }
}

impl Port {
    fn fill(&mut self, mut other: Self) {
        let peer = self.peer;
        let fullness = |port: &Self| (port.enabled.is_some(), port.state.is_some());
        if fullness(&other) > fullness(self) {
            mem::swap(self, &mut other);
        }
        self.peer = peer;
        self.lid.take_if(|lid| !lid.is_assigned() && other.lid.is_some());
        fill!(self from other: external_number guid lid lmc sm_lid capability_mask mtu max_mtu
            capability_mask2 state physical_state enabled supported;
            but number peer counters phy width speed could_be_width could_be_speed);
        // The number is the same, and cables are laid by `Assembly::connect`.
        let _ = (number, peer);
        if self.state != Some(PortState::Down) {
            self.width = self.width.or(width);
            self.speed = self.speed.or(speed);
            self.could_be_width = self.could_be_width.or(could_be_width);
            self.could_be_speed = self.could_be_speed.or(could_be_speed);
        }
        if let Some(phy) = phy {
            self.phy.get_or_insert_default().fill(*phy);
        }
        match (&mut self.counters, counters) {
            (Some(known), Some(more)) => {
                let PortCounters { totals, rise } = *more;
                take_larger(&mut known.totals, &totals);
                known.rise = known.rise.or(rise);
            }
            (known, more) => *known = known.take().or(more),
        }
    }
}

/// The larger count is the later one, or the one from the wider counter.
fn take_larger(known: &mut Counters, other: &Counters) {
    for (counter, value) in other.iter() {
        match (known.get(counter) < Some(value), other.saturated().contains(counter)) {
            (true, true) => known.set_at_least(counter, value),
            (true, false) => known.set(counter, value),
            (false, _) => {}
        }
    }
}
