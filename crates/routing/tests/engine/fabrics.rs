//! Fabrics to route.

use model::fabric::{Node, NodeId, NodeKind, PortId};
use model::{Fabric, Guid, Lid, PortNum};

pub fn read(topology: &str) -> Fabric {
    let mut fabric = import::read(topology.as_bytes()).unwrap().fabric.unwrap();
    give_lids(&mut fabric, 0);
    fabric
}

pub fn fat_tree(levels: u8, radix: u8) -> Fabric {
    read(&lab::ibsim::fat_tree(levels, radix, "4xHDR"))
}

pub fn give_lids(fabric: &mut Fabric, lmc: u8) {
    let mut next = 0;
    for node in &mut fabric.nodes {
        let is_switch = node.is_switch();
        for port in &mut node.ports {
            (port.lid, port.lmc) = (None, None);
            if !is_switch || port.number.0 == 0 {
                next += 1 << lmc;
                (port.lid, port.lmc) = (Some(Lid(next)), Some(if is_switch { 0 } else { lmc }));
            }
        }
    }
}

pub fn add(fabric: &mut Fabric, kind: NodeKind, guid: u64) -> NodeId {
    let id = fabric.add(Node { kind: Some(kind), guid: Some(Guid(guid)), ..Node::default() });
    if kind == NodeKind::Switch {
        fabric[id].port_mut(PortNum(0));
    }
    id
}

/// A port that the node did not have yet.
pub fn new_port(fabric: &mut Fabric, node: NodeId) -> PortId {
    let port = PortNum(fabric[node].ports.last().map_or(1, |port| port.number.0 + 1));
    fabric[node].port_mut(port);
    PortId { node, port }
}

pub fn join(fabric: &mut Fabric, one: NodeId, other: NodeId) -> PortId {
    let ends = [one, other].map(|node| new_port(fabric, node));
    fabric.connect(ends[0], ends[1]);
    ends[0]
}

pub fn add_host(fabric: &mut Fabric, switch: NodeId) {
    let host = add(fabric, NodeKind::Ca, 0x1000_0000 + fabric.nodes.len() as u64);
    join(fabric, host, switch);
}

pub fn unplug(fabric: &mut Fabric, port: PortId) {
    if let Some(peer) = fabric.port_mut(port).peer.take() {
        fabric.port_mut(peer).peer = None;
    }
}

pub fn node(fabric: &Fabric, name: &str) -> NodeId {
    fabric.iter().find(|(_, node)| node.name() == name).unwrap().0
}

/// From `L7:20`.
pub fn port(fabric: &Fabric, name: &str) -> PortId {
    let (name, port) = name.split_once(':').unwrap();
    PortId { node: node(fabric, name), port: port.parse().unwrap() }
}

pub fn without(fabric: &Fabric, ports: &str) -> Fabric {
    let mut less = fabric.clone();
    ports.split_whitespace().for_each(|name| unplug(&mut less, port(fabric, name)));
    less
}

/// The same fabric with only these nodes, in this order.
pub fn reordered(fabric: &Fabric, order: &[NodeId]) -> Fabric {
    let mut places = vec![None; fabric.nodes.len()];
    (0..).zip(order).for_each(|(place, old)| places[old.index()] = Some(NodeId(place)));
    let mut nodes = Vec::from_iter(order.iter().map(|old| fabric[*old].clone()));
    for port in nodes.iter_mut().flat_map(|node| &mut node.ports) {
        port.peer = port.peer.and_then(|to| Some(PortId { node: places[to.node.index()]?, ..to }));
    }
    Fabric { nodes, ..Fabric::default() }
}
