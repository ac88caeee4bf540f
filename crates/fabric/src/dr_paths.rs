//! Directed routes over a fabric's known cables.

use mad::DrPath;
use model::Fabric;
use model::fabric::{Graph, NodeId, PortId, Step};

pub(crate) struct DrPaths<'a> {
    fabric: &'a Fabric,
    /// For each switch that can be reached, one of the shortest paths.
    paths: Vec<Option<DrPath>>,
}

impl<'a> DrPaths<'a> {
    pub fn new(fabric: &'a Fabric) -> Self {
        Self::avoiding(fabric, &[])
    }

    /// With no path to a switch over the cables of these ports.
    pub fn avoiding(fabric: &'a Fabric, avoided: &[PortId]) -> Self {
        Self::over(fabric, &Graph::of(fabric), avoided)
    }

    /// As [`DrPaths::avoiding`], for a caller that has the fabric's graph.
    pub fn over(fabric: &'a Fabric, graph: &Graph, avoided: &[PortId]) -> Self {
        let mut paths = vec![None; fabric.nodes.len()];
        let Some(origin) = fabric.origin else { return Self { fabric, paths } };
        paths[origin.node.index()] = Some(DrPath::HERE);
        let may_take = |step: &Step| {
            can_send(fabric, step.from)
                && !avoided.contains(&step.from)
                && !avoided.contains(&step.to)
        };
        for Step { from, to, .. } in graph.search([origin.node], may_take) {
            paths[to.node.index()] = paths[from.node.index()].and_then(|path| path.then(from.port));
        }
        Self { fabric, paths }
    }

    pub fn to_switch(&self, switch: NodeId) -> Option<DrPath> {
        self.paths[switch.index()]
    }

    /// An adapter's port is reached through its own cable.
    pub fn to(&self, port: PortId) -> Option<DrPath> {
        if can_send(self.fabric, port) {
            return self.paths[port.node.index()];
        }
        let facing = self.fabric.port(port)?.peer.filter(|peer| can_send(self.fabric, *peer))?;
        self.paths[facing.node.index()]?.then(facing.port)
    }
}

/// Whether an SMP can leave by this port.
fn can_send(fabric: &Fabric, port: PortId) -> bool {
    fabric[port.node].is_switch() || fabric.origin == Some(port)
}
