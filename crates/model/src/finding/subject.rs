//! The one thing that breaks a rule.

use std::fmt;

use itertools::Itertools;

use crate::fabric::{End, Link, NameSet, Names, NodeId, PlannedName, PlannedPort, PortId};
use crate::text::listed;
use crate::{Fabric, Guid, Lid, PciAddress, PortKey, PortNum, Text};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Subject {
    /// The host that the part belongs to, where its name is known.
    pub host: Option<Text>,
    pub part: Part,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Part {
    /// The host as a whole.
    Host,
    /// The ranks of an NCCL job on the host.
    Ranks,
    /// A setting or a service of the host, such as `IOMMU`.
    Setting(&'static str),
    Device(Device),
    /// An adapter's port, as its host sees it.
    DevicePort {
        device: Text,
        port: PortNum,
    },
    Subnet,
    Node {
        id: NodeId,
        guid: Option<Guid>,
    },
    /// One port of the fabric, without its peer.
    Port(PortRef),
    /// A cable, or a port of which no other end is known.
    Link {
        near: PortRef,
        far: Option<PortRef>,
    },
    Guid(Guid),
    Lid(Lid),
    /// What a baseline has and the fabric lacks: a node, or both ends of a cable.
    Planned(Vec<PlannedName>),
    /// What is in no host or fabric at hand, such as a port in an undo journal.
    Other(Text),
}

/// An adapter, or all functions of a card.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Device {
    /// Such as `mlx5_0`.
    pub names: Vec<Text>,
    /// That of its first function.
    pub pci: Option<PciAddress>,
    /// What to call it if no name is known, such as `ConnectX-5`.
    pub model: Option<Text>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct PortRef {
    /// Its place in the fabric that was judged, which means nothing in any other.
    pub id: PortId,
    pub key: Option<PortKey>,
}

impl Subject {
    pub fn host(name: impl Into<Text>) -> Self {
        Self { host: Some(name.into()), part: Part::Host }
    }

    pub fn node(fabric: &Fabric, id: NodeId) -> Self {
        let node = &fabric[id];
        Self { host: node.host().map(Text::from), part: Part::Node { id, guid: node.any_guid() } }
    }

    /// The device's name, or else its PCI address. A card goes by its first function.
    pub fn device(&self) -> Option<Text> {
        match &self.part {
            Part::Device(Device { names, pci, .. }) => {
                names.first().cloned().or_else(|| pci.map(|pci| pci.to_string().into()))
            }
            Part::DevicePort { device, .. } => Some(device.clone()),
            _ => None,
        }
    }

    /// The fabric's ports that it consists of.
    pub fn ports(&self) -> impl Iterator<Item = PortRef> + Clone + use<> {
        let ports = match self.part {
            Part::Port(port) => [Some(port), None],
            Part::Link { near, far } => [Some(near), far],
            _ => [None, None],
        };
        ports.into_iter().flatten()
    }

    /// What it is called within its host or fabric. `names` are those of the fabric that was judged.
    pub fn name(&self, names: &Names) -> String {
        match &self.part {
            Part::Host => self.host.as_deref().unwrap_or("this host").into(),
            Part::Ranks => self.host.as_deref().unwrap_or("the NCCL job").into(),
            Part::Setting(name) => (*name).into(),
            Part::Device(device) => device.to_string(),
            Part::DevicePort { device, port } => format!("{device} port {port}"),
            Part::Subnet => "the subnet".into(),
            Part::Node { id, .. } => names.node(*id),
            Part::Port(port) => names.port(port.id),
            Part::Link { near, .. } => names.link(near.id),
            Part::Guid(guid) => format!("GUID {guid}"),
            Part::Lid(lid) => format!("LID {lid}"),
            Part::Planned(ends) => ends.iter().join(" <-> "),
            Part::Other(name) => name.to_string(),
        }
    }

    /// Whether `names` has its host, its device, or a node or port that it consists of.
    pub fn is_in(&self, names: &NameSet, fabric: &Fabric) -> bool {
        let has_node = |id: NodeId, port| {
            let mut known_as = [&fabric[id].alias, &fabric[id].description].into_iter().flatten();
            names.has_guid(fabric[id].any_guid(), port) || known_as.any(|it| names.has(it, port))
        };
        let has_device = |name: &dyn fmt::Display, port| match &self.host {
            Some(host) if names.has(&format!("{host} {name}"), port) => true,
            _ => names.has(&name.to_string(), port),
        };
        self.host.as_ref().is_some_and(|host| names.has(host, None))
            || match &self.part {
                Part::Host | Part::Ranks | Part::Subnet | Part::Lid(_) => false,
                Part::Setting(name) => has_device(name, None),
                Part::Device(Device { names, pci, .. }) => {
                    names.iter().any(|name| has_device(name, None))
                        || pci.is_some_and(|pci| has_device(&pci, None))
                }
                Part::DevicePort { device, port } => has_device(device, Some(*port)),
                Part::Node { id, .. } => has_node(*id, None),
                Part::Port(_) | Part::Link { .. } => {
                    self.ports().any(|port| has_node(port.id.node, Some(port.id.port)))
                }
                Part::Guid(guid) => names.has_guid(Some(*guid), None),
                Part::Planned(ends) => ends.iter().any(|PlannedName { node, guid, port }| {
                    let port =
                        if let PlannedPort::Number(port) = port { Some(*port) } else { None };
                    names.has(node, port) || names.has_guid(*guid, port)
                }),
                Part::Other(name) => names.has(name, None),
            }
    }
}

impl From<Part> for Subject {
    fn from(part: Part) -> Self {
        Self { host: None, part }
    }
}

impl From<Device> for Subject {
    fn from(device: Device) -> Self {
        Part::Device(device).into()
    }
}

impl From<Link<'_>> for Subject {
    fn from(link: Link) -> Self {
        let part = Part::Link { near: link.near.into(), far: link.far.map(PortRef::from) };
        Self { host: link.near.node.host().map(Text::from), part }
    }
}

impl From<End<'_>> for Subject {
    fn from(end: End) -> Self {
        Self { host: end.node.host().map(Text::from), part: Part::Port(end.into()) }
    }
}

impl From<End<'_>> for PortRef {
    fn from(end: End) -> Self {
        Self { id: end.id, key: end.key() }
    }
}

/// `mlx5_0 and mlx5_1 (0000:4b:00.0)`, or `ConnectX-5 (0000:4b:00.0)` where no name is known.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.names.is_empty() {
            f.write_str(self.model.as_deref().unwrap_or("adapter"))?;
        } else {
            f.write_str(&listed(&self.names, 4))?;
        }
        self.pci.map_or(Ok(()), |pci| write!(f, " ({pci})"))
    }
}
