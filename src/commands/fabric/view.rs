//! Nodes and ports as JSON gives them: by name and GUID, not by their place in a fabric.

use std::borrow::Cow;

use model::fabric::{End, Node, NodeKind};
use model::{Guid, Lid, PortNum};
use serde::Serialize;

#[derive(Serialize)]
pub struct NodeView<'a> {
    name: Cow<'a, str>,
    /// The node's GUID, or a port's where the source gives no other.
    guid: Option<Guid>,
    kind: Option<NodeKind>,
}

impl<'a> From<&'a Node> for NodeView<'a> {
    fn from(node: &'a Node) -> Self {
        Self { name: node.name(), guid: node.any_guid(), kind: node.kind }
    }
}

#[derive(Serialize)]
pub struct PortView<'a> {
    #[serde(flatten)]
    node: NodeView<'a>,
    port: PortNum,
    lid: Option<Lid>,
}

impl<'a> From<End<'a>> for PortView<'a> {
    fn from(end: End<'a>) -> Self {
        let node = NodeView { guid: end.guid(), ..end.node.into() };
        Self { node, port: end.id.port, lid: end.node.lid(end.id.port) }
    }
}
