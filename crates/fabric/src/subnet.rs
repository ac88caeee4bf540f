//! A discovered fabric, with a directed route to each of its nodes.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;

use mad::DrPath;
use mad::wire::{NodeDescription, NodeInfo, PortInfo, SwitchInfo, VendorPortInfo};
use model::fabric::{DuplicateGuid, Graph, Node, NodeId, PortId, Silence, Unreachable};
use model::{Fabric, Guid, PortNum, PortState};

use crate::dr_paths::DrPaths;
use crate::port_info::{add_fdr10, record};

#[derive(Debug, Clone, Default)]
pub struct Subnet {
    pub fabric: Fabric,
    /// For each node, one of the shortest routes.
    pub(crate) routes: Vec<DrPath>,
    /// By node, and only from [`crate::Detail::Attributes`].
    pub(crate) attributes: Vec<Arc<Attributes>>,
}

/// What a node last said, whole. A Set must start from it.
#[derive(Debug, Clone)]
pub struct Attributes {
    pub node: NodeInfo,
    pub description: Option<NodeDescription>,
    pub switch: Option<SwitchInfo>,
    pub fdr10: BTreeMap<PortNum, VendorPortInfo>,
    ports: Vec<Option<PortInfo>>,
}

impl Attributes {
    pub(crate) fn new(node: NodeInfo) -> Arc<Self> {
        let ports = vec![None; usize::from(node.port_count) + 1];
        Arc::new(Self { node, description: None, switch: None, fdr10: BTreeMap::new(), ports })
    }
}

impl Subnet {
    /// The directed route for SMPs about a port. A switch has one for all its ports; an adapter's
    /// port is reached through its own cable.
    pub fn route_to(&self, port: PortId) -> Option<DrPath> {
        if self.leads_on(port) {
            Some(self.routes[port.node.index()])
        } else {
            self.route_through(self.fabric.port(port)?.peer?)
        }
    }

    /// The route to whatever is at the other end of a port's cable.
    pub fn route_through(&self, port: PortId) -> Option<DrPath> {
        self.routes[port.node.index()].then(port.port)
    }

    /// Whether an SMP can leave by this port.
    pub fn leads_on(&self, port: PortId) -> bool {
        self.fabric[port.node].is_switch() || self.fabric.origin == Some(port)
    }

    /// The port that holds this port's LID, GUID and capabilities.
    pub fn owner(&self, port: PortId) -> PortId {
        if self.fabric[port.node].is_switch() { PortId { port: PortNum(0), ..port } } else { port }
    }

    pub fn attributes(&self, node: NodeId) -> &Attributes {
        &self.attributes[node.index()]
    }

    pub fn port_info(&self, id: PortId) -> Option<&PortInfo> {
        self.attributes(id.node).ports.get(usize::from(id.port.0))?.as_ref()
    }

    pub fn record_port(&mut self, id: PortId, info: PortInfo) {
        self.attributes_mut(id.node).ports[usize::from(id.port.0)] = Some(info);
        let (owner, is_switch) = (self.owner(id).port, self.fabric[id.node].is_switch());
        let (known, port) = (&self.attributes[id.node.index()], self.fabric.port_mut(id));
        record(port, &info, is_switch, known.ports[usize::from(owner.0)].as_ref());
        known.fdr10.get(&id.port).into_iter().for_each(|info| add_fdr10(port, info));
    }

    pub fn record_fdr10(&mut self, id: PortId, info: VendorPortInfo) {
        self.attributes_mut(id.node).fdr10.insert(id.port, info);
        self.port_info(id).copied().into_iter().for_each(|info| self.record_port(id, info));
    }

    pub fn record_switch(&mut self, node: NodeId, info: SwitchInfo) {
        self.fabric[node].enhanced_port0 = Some(info.enhanced_port0);
        if self.attributes.get(node.index()).is_some_and(|known| known.switch != Some(info)) {
            self.attributes_mut(node).switch = Some(info);
        }
    }

    pub fn record_description(&mut self, node: NodeId, description: NodeDescription) {
        self.fabric[node].description = Some(description.text());
        if node.index() < self.attributes.len() {
            self.attributes_mut(node).description = Some(description);
        }
    }

    fn attributes_mut(&mut self, node: NodeId) -> &mut Attributes {
        Arc::make_mut(&mut self.attributes[node.index()])
    }

    /// Forgets the cable in this port. Call [`Subnet::find_routes`] next.
    pub fn disconnect(&mut self, port: PortId) {
        let Some(peer) = self.fabric.port_mut(port).peer.take() else { return };
        self.fabric.port_mut(peer).peer = None;
        for end in [port, peer] {
            // Nothing more can be learnt of an adapter's port.
            if !self.leads_on(end) {
                self.fabric[end.node].ports.retain(|known| known.number != end.port);
                self.attributes_mut(end.node).ports[usize::from(end.port.0)] = None;
            }
        }
    }

    /// Finds directed routes again, over the `avoided` ports only where there is no other. Nodes
    /// that no route reaches are dropped, so it gives each node's new id.
    pub fn find_routes(&mut self, avoided: &[PortId]) -> Vec<Option<NodeId>> {
        let graph = Graph::of(&self.fabric);
        let any = DrPaths::over(&self.fabric, &graph, &[]);
        let good = (!avoided.is_empty()).then(|| DrPaths::over(&self.fabric, &graph, avoided));
        let route = |(node, found): (NodeId, &Node)| {
            let ports = || found.ports.iter().map(|port| PortId { node, port: port.number });
            good.iter().chain([&any]).find_map(|paths| ports().find_map(|port| paths.to(port)))
        };
        let routes = Vec::from_iter(self.fabric.iter().map(route));
        let mut next = (0..).map(NodeId);
        let ids = Vec::from_iter(routes.iter().map(|route| route.and_then(|_| next.next())));
        self.routes = routes.into_iter().flatten().collect();

        let moved = |port: PortId| Some(PortId { node: ids[port.node.index()]?, ..port });
        self.attributes = kept(mem::take(&mut self.attributes), &ids);
        let fabric = &mut self.fabric;
        fabric.nodes = kept(mem::take(&mut fabric.nodes), &ids);
        fabric.origin = fabric.origin.and_then(moved);
        for node in &mut fabric.nodes {
            let is_switch = node.is_switch();
            node.ports.retain_mut(|port| {
                let had_peer = port.peer.is_some();
                port.peer = port.peer.and_then(moved);
                is_switch || had_peer == port.peer.is_some()
            });
        }
        let mut walk = fabric.walk.take().unwrap_or_default();
        let still_silent = |Unreachable { port, silence }| {
            let port = moved(port)?;
            let is_down = fabric.port(port)?.state == Some(PortState::Down);
            (!is_down || silence == Silence::PortInfo).then_some(Unreachable { port, silence })
        };
        walk.unreachable = walk.unreachable.into_iter().filter_map(still_silent).collect();
        walk.duplicate_guids = duplicate_guids(fabric);
        walk.subnet_managers.clear();
        fabric.walk = Some(walk);
        ids
    }
}

fn kept<T>(by_node: Vec<T>, ids: &[Option<NodeId>]) -> Vec<T> {
    by_node.into_iter().zip(ids).filter_map(|(item, id)| id.map(|_| item)).collect()
}

/// Node GUIDs, then port GUIDs, that several nodes have. Nodes that share both are listed once.
pub(crate) fn duplicate_guids(fabric: &Fabric) -> Vec<DuplicateGuid> {
    let of_nodes = shared(fabric.iter().filter_map(|(id, node)| Some((node.guid?, id))));
    let of_ports = shared(fabric.ports().filter_map(|(id, port)| Some((port.guid?, id.node))));
    let differ = |nodes: &[NodeId]| nodes.iter().any(|n| fabric[*n].guid != fabric[nodes[0]].guid);
    let all = of_nodes.into_iter().chain(of_ports.into_iter().filter(|(_, nodes)| differ(nodes)));
    let facing = |node: &NodeId| fabric[*node].ports.iter().find_map(|port| port.peer);
    all.map(|(guid, nodes)| DuplicateGuid {
        guid,
        behind: nodes.iter().filter_map(facing).collect(),
    })
    .collect()
}

fn shared(claims: impl Iterator<Item = (Guid, NodeId)>) -> Vec<(Guid, Vec<NodeId>)> {
    let mut claims = Vec::from_iter(claims);
    claims.sort_unstable();
    claims.dedup();
    let groups = claims.chunk_by(|a, b| a.0 == b.0).filter(|group| group.len() > 1);
    groups.map(|group| (group[0].0, group.iter().map(|(_, node)| *node).collect())).collect()
}
