//! A switch, a channel adapter or a router.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ForwardingTable, Port};
use crate::{Guid, Lid, PortNum, Text};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(JsonSchema)]
#[derive(strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum NodeKind {
    Switch,
    /// A channel adapter: a host's end of the fabric.
    Ca,
    Router,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Node {
    pub kind: Option<NodeKind>,
    pub guid: Option<Guid>,
    pub system_guid: Option<Guid>,
    /// NodeDescription: whatever the node's owner typed.
    pub description: Option<Text>,
    /// The name from a node name map, which goes before the description.
    pub alias: Option<Text>,
    pub vendor_id: Option<u32>,
    pub device_id: Option<u16>,
    pub port_count: Option<u8>,
    pub enhanced_port0: Option<bool>,
    /// The ports that something is known of, by number. A switch's LID and port GUID are on port 0.
    pub ports: Vec<Port>,
    /// A switch's routes, if they were saved.
    pub forwarding: Option<ForwardingTable>,
}

impl Node {
    pub fn is_switch(&self) -> bool {
        self.kind == Some(NodeKind::Switch)
    }

    pub fn name(&self) -> Cow<'_, str> {
        let named = [&self.alias, &self.description].into_iter().flatten().find(|n| !n.is_empty());
        if let Some(name) = named {
            return name.as_str().into();
        }
        match (self.any_guid(), self.any_lid()) {
            (Some(guid), _) => guid.to_string().into(),
            (None, Some(lid)) => format!("LID {lid}").into(),
            (None, None) => "unnamed node".into(),
        }
    }

    /// The node's GUID, or else a port's: most tools print only that for an adapter.
    pub fn any_guid(&self) -> Option<Guid> {
        self.guid.or_else(|| self.ports.iter().find_map(|port| port.guid))
    }

    pub fn any_lid(&self) -> Option<Lid> {
        self.ports.iter().filter_map(|port| port.lid).find(|lid| lid.is_assigned())
    }

    pub fn port(&self, number: PortNum) -> Option<&Port> {
        self.place_of(number).ok().map(|place| &self.ports[place])
    }

    /// The port, which is added if it is not listed yet.
    pub fn port_mut(&mut self, number: PortNum) -> &mut Port {
        let place = self.place_of(number).unwrap_or_else(|place| {
            self.ports.insert(place, Port { number, ..Port::default() });
            place
        });
        &mut self.ports[place]
    }

    /// The LID that reaches this port, once a subnet manager has given one.
    pub fn lid(&self, number: PortNum) -> Option<Lid> {
        self.addressed(number)?.lid.filter(|lid| lid.is_assigned())
    }

    /// The port that holds this port's LID and GUID.
    pub fn addressed(&self, number: PortNum) -> Option<&Port> {
        self.port(if self.is_switch() { PortNum(0) } else { number })
    }

    fn place_of(&self, number: PortNum) -> Result<usize, usize> {
        // A switch usually lists every port, so its number is its place.
        let place = usize::from(number.0);
        if self.ports.get(place).is_some_and(|port| port.number == number) {
            return Ok(place);
        }
        self.ports.binary_search_by_key(&number, |port| port.number)
    }
}
