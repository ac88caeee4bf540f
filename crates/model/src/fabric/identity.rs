//! Tells whether two sources speak of the same node, though each tool names nodes in its own way.

use std::collections::HashMap;

use super::{Fabric, Node, NodeId, NodeKind, Port};
use crate::{Guid, Lid, Text};

#[derive(PartialEq, Eq, Hash)]
enum Key {
    NodeGuid(Guid),
    PortGuid(Guid),
    /// An adapter's name, and its port GUID less the port's number, which its ports share.
    Siblings(Text, u64),
    NamedLid(Text, Lid),
    Lid(Lid),
}

/// What a node can be known by, the surest first.
fn keys(node: &Node) -> impl Iterator<Item = Key> {
    let name = || node.description.clone();
    let guids = || node.ports.iter().filter_map(|port| Some((port.guid?, port.number)));
    let lids = || node.ports.iter().filter_map(|port| port.lid).filter(|lid| lid.is_assigned());
    let siblings = guids()
        .filter(|_| node.kind == Some(NodeKind::Ca) && node.guid.is_none())
        .filter_map(move |(guid, n)| Some(Key::Siblings(name()?, guid.0.wrapping_sub(n.0.into()))));
    (node.guid.map(Key::NodeGuid).into_iter())
        .chain(guids().map(|(guid, _)| Key::PortGuid(guid)))
        .chain(siblings)
        .chain(lids().filter_map(move |lid| Some(Key::NamedLid(name()?, lid))))
        .chain(lids().map(Key::Lid))
}

/// A fabric's nodes by key. A key that several nodes have leads to none.
#[derive(Default)]
pub(super) struct Directory(HashMap<Key, Option<NodeId>>);

impl Directory {
    pub fn of(fabric: &Fabric) -> Self {
        let mut directory = Self::default();
        fabric.iter().for_each(|(id, node)| directory.enter(id, node));
        directory
    }

    pub fn enter(&mut self, id: NodeId, node: &Node) {
        for key in keys(node) {
            self.0.entry(key).or_insert(Some(id)).take_if(|known| *known != id);
        }
    }

    /// The node of `fabric` that `node`, from another source, is.
    pub fn find(&self, fabric: &Fabric, node: &Node) -> Option<NodeId> {
        keys(node).find_map(|key| {
            let id = (*self.0.get(&key)?)?;
            let same = match key {
                Key::NodeGuid(_) => true,
                // Tools that print a switch's port GUID give it as the switch's own.
                Key::PortGuid(_) => node.is_switch() || !differ(fabric[id].guid, node.guid),
                _ => !guids_differ(&fabric[id], node),
            };
            same.then_some(id)
        })
    }
}

/// LIDs are reused, in time and between subnets, so they count only where no GUID says otherwise.
fn guids_differ(known: &Node, node: &Node) -> bool {
    let has_other_guid = |port: &Port| {
        let known = match known.addressed(port.number) {
            Some(same_port) => same_port.guid,
            None if node.is_switch() => known.any_guid(),
            None => known.ports.iter().find(|other| other.lid == port.lid).and_then(|p| p.guid),
        };
        differ(known, port.guid)
    };
    differ(known.guid, node.guid) || node.ports.iter().any(has_other_guid)
}

fn differ(one: Option<Guid>, other: Option<Guid>) -> bool {
    one.zip(other).is_some_and(|(one, other)| one != other)
}
