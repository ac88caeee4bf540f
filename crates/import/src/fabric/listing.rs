//! Makes a fabric of a tool's list of ports, in which a cable's far end is only mentioned.

use std::collections::HashMap;

use model::fabric::{Assembly, Node, NodeKind, Port, PortId};
use model::{Fabric, Guid, Lid, PortNum, Text};

/// A port and its node, as one line names them.
#[derive(Default)]
pub struct Mention {
    pub kind: Option<NodeKind>,
    pub name: Option<Text>,
    pub port: Port,
}

impl Mention {
    pub fn new(guid: Option<Guid>, lid: Option<Lid>, number: PortNum) -> Self {
        Self { port: Port { number, guid, lid, ..Port::default() }, ..Self::default() }
    }

    pub fn into_node(self) -> Node {
        Node { kind: self.kind, description: self.name, ports: vec![self.port], ..Node::default() }
    }

    /// Before a subnet manager has run, iblinkinfo gives a far end's name and nothing else.
    fn has_address(&self) -> bool {
        self.port.guid.is_some() || self.port.lid.is_some_and(Lid::is_assigned)
    }
}

#[derive(Default)]
pub struct Listing {
    pub nodes: Vec<Node>,
    /// A place in `nodes`, a port there, and what it is cabled to.
    pub cables: Vec<(usize, PortNum, Mention)>,
}

impl Listing {
    /// Notes a cable from a port of the last node.
    pub fn cable(&mut self, from: PortNum, to: Option<Mention>) {
        self.cables.extend(to.map(|far| (self.nodes.len() - 1, from, far)));
    }

    pub fn into_fabric(self) -> Option<Fabric> {
        let mut assembly = Assembly::default();
        let mut by_name = HashMap::new();
        let add = |node: Node| {
            let name = node.description.clone();
            let id = assembly.add(node);
            by_name.entry(name).or_insert(Some(id)).take_if(|known| *known != id);
            id
        };
        let ids: Vec<_> = self.nodes.into_iter().map(add).collect();
        for (place, port, far) in self.cables {
            let far_port = far.port.number;
            let named = || by_name.get(&far.name).filter(|_| far.name.is_some());
            let far_node = match (!far.has_address()).then(named).flatten() {
                Some(Some(id)) => *id,
                // Several nodes have this name. The far end's own line may still lay the cable.
                Some(None) => continue,
                None => assembly.add(far.into_node()),
            };
            let near = PortId { node: ids[place], port };
            assembly.connect(near, PortId { node: far_node, port: far_port });
        }
        Some(assembly.finish()).filter(|fabric| !fabric.nodes.is_empty())
    }
}
