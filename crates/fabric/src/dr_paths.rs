//! Directed routes over a fabric's known cables.

use std::collections::VecDeque;

use mad::DrPath;
use model::Fabric;
use model::fabric::{NodeId, PortId};

pub(crate) struct DrPaths<'a> {
    fabric: &'a Fabric,
    /// For each switch that can be reached, one of the shortest routes.
    routes: Vec<Option<DrPath>>,
}

impl<'a> DrPaths<'a> {
    pub fn new(fabric: &'a Fabric) -> Self {
        Self::avoiding(fabric, &[])
    }

    /// With no route to a switch over the cables of these ports.
    pub fn avoiding(fabric: &'a Fabric, avoided: &[PortId]) -> Self {
        let mut routes = vec![None; fabric.nodes.len()];
        let mut queue = VecDeque::from_iter(fabric.origin.map(|port| (port.node, DrPath::HERE)));
        queue.iter().for_each(|(node, here)| routes[node.0 as usize] = Some(*here));
        while let Some((node, route)) = queue.pop_front() {
            for port in &fabric[node].ports {
                let out = PortId { node, port: port.number };
                if let Some(peer) = port.peer
                    && routes[peer.node.0 as usize].is_none()
                    && fabric[peer.node].is_switch()
                    && leads_on(fabric, out)
                    && !avoided.contains(&out)
                    && !avoided.contains(&peer)
                    && let Some(further) = route.then(out.port)
                {
                    routes[peer.node.0 as usize] = Some(further);
                    queue.push_back((peer.node, further));
                }
            }
        }
        Self { fabric, routes }
    }

    pub fn to_switch(&self, switch: NodeId) -> Option<DrPath> {
        self.routes[switch.0 as usize]
    }

    /// An adapter's port is reached through its own cable.
    pub fn to(&self, port: PortId) -> Option<DrPath> {
        if leads_on(self.fabric, port) {
            return self.routes[port.node.0 as usize];
        }
        let facing = self.fabric.port(port)?.peer.filter(|peer| leads_on(self.fabric, *peer))?;
        self.routes[facing.node.0 as usize]?.then(facing.port)
    }
}

/// Whether an SMP can leave by this port.
fn leads_on(fabric: &Fabric, port: PortId) -> bool {
    fabric[port.node].is_switch() || fabric.origin == Some(port)
}
