//! Names that tell nodes apart, though a hundred switches may carry the same description.

use std::cell::OnceCell;
use std::collections::HashMap;

use itertools::Itertools;

use super::{ALL_PORTS, Fabric, NodeId, PortId};
use crate::text::{natural_order, shell_word};

pub struct Names<'a> {
    fabric: &'a Fabric,
    /// How many nodes bear each name, in lower case. A healthy fabric never needs it.
    bearers: OnceCell<HashMap<String, usize>>,
}

impl<'a> Names<'a> {
    pub fn of(fabric: &'a Fabric) -> Self {
        Self { fabric, bearers: OnceCell::new() }
    }

    /// The node's name, with its GUID or LID if others have that name too.
    pub fn node(&self, id: NodeId) -> String {
        let node = &self.fabric[id];
        let name = node.name();
        match (self.is_shared(&name), node.any_guid(), node.any_lid()) {
            (true, Some(guid), _) => format!("{name} ({guid})"),
            (true, None, Some(lid)) => format!("{name} (LID {lid})"),
            _ => name.into_owned(),
        }
    }

    /// `leaf-3:17`.
    pub fn port(&self, id: PortId) -> String {
        match id.port {
            ALL_PORTS => format!("{}, all ports together", self.node(id.node)),
            number => format!("{}:{number}", self.node(id.node)),
        }
    }

    /// `node7 mlx5_0:1 <-> leaf-3:17`, or the port alone if it has no cable. It is the same from
    /// either end: a host comes first, and otherwise the names are in order.
    pub fn link(&self, id: PortId) -> String {
        let ends = self.fabric.link(id).ends().map(|end| (end.node.is_switch(), self.port(end.id)));
        let ends = ends.sorted_by(|a, b| a.0.cmp(&b.0).then_with(|| natural_order(&a.1, &b.1)));
        ends.map(|(_, name)| name).join(" <-> ")
    }

    /// The port as one word of a command, which means this port alone and needs no name map.
    pub fn argument(&self, id: PortId) -> Option<String> {
        let node = &self.fabric[id.node];
        let description = node.description.as_ref().filter(|name| {
            name.starts_with(char::is_alphabetic) && node.alias.is_none() && !self.is_shared(name)
        });
        let name = (description.map(|name| name.to_string()))
            .or_else(|| node.any_guid().map(|guid| guid.to_string()))
            .or_else(|| node.any_lid().map(|lid| lid.to_string()))?;
        let word = if id.port == ALL_PORTS { name } else { format!("{name}:{}", id.port) };
        Some(shell_word(&word).into_owned())
    }

    fn is_shared(&self, name: &str) -> bool {
        let bearers = self.bearers.get_or_init(|| {
            let names = self.fabric.nodes.iter().flat_map(|node| {
                let names = [&node.alias, &node.description].into_iter().flatten();
                names.map(|name| name.to_lowercase()).dedup()
            });
            names.counts()
        });
        bearers.get(&name.to_lowercase()) > Some(&1)
    }
}
