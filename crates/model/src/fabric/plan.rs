//! How a fabric is meant to be cabled. Unlike a [`Fabric`], it can know a node by name alone, and
//! can contradict itself.

use std::fmt;

use super::{Fabric, Names, NodeKind, PortId};
use crate::{Gbps, Guid, LinkRate, PortNum, Text};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct CablingPlan {
    pub nodes: Vec<PlannedNode>,
    pub cables: Vec<PlannedCable>,
}

/// A switch, an adapter, or a host of which the ports are its adapters.
#[derive(Debug, Clone, PartialEq)]
pub struct PlannedNode {
    pub name: Text,
    pub guid: Option<Guid>,
    pub kind: Option<NodeKind>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct PlannedCable {
    pub ends: [PlannedEnd; 2],
    pub rate: Option<PlannedRate>,
    /// In the file, from 1. A saved fabric gives none.
    pub line: Option<usize>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PlannedEnd {
    /// A place in [`CablingPlan::nodes`].
    pub node: usize,
    pub port: PlannedPort,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum PlannedPort {
    Number(PortNum),
    /// An adapter's name, or what a director's panel says, such as `L3/P7`.
    Label(Text),
    Unnamed,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum PlannedRate {
    Exact(LinkRate),
    /// As a cable is sold: 100 can be 4xEDR or 2xHDR.
    Nominal(Gbps),
}

impl PlannedRate {
    /// What a link at this rate lacks, if it is slower than planned.
    pub fn shortfall(self, rate: LinkRate) -> Option<Gbps> {
        let (planned, actual) = match self {
            Self::Exact(planned) => (planned.data(), rate.data()),
            Self::Nominal(planned) => (planned, rate.nominal()),
        };
        (actual.0 < planned.0 * 0.95).then(|| planned - actual)
    }
}

impl From<&Fabric> for CablingPlan {
    fn from(fabric: &Fabric) -> Self {
        let names = Names::of(fabric);
        let nodes = fabric.iter().map(|(id, node)| PlannedNode {
            name: names.node(id).into(),
            guid: node.any_guid(),
            kind: node.kind,
        });
        let end =
            |id: PortId| PlannedEnd { node: id.node.index(), port: PlannedPort::Number(id.port) };
        let cables = fabric.cables().map(|ends| PlannedCable {
            ends: ends.map(end),
            rate: fabric.link(ends[0]).rate().map(PlannedRate::Exact),
            line: None,
        });
        Self { nodes: nodes.collect(), cables: cables.collect() }
    }
}

impl CablingPlan {
    pub fn name_of(&self, end: &PlannedEnd) -> PlannedName {
        let PlannedNode { name, guid, .. } = &self.nodes[end.node];
        PlannedName { node: name.clone(), guid: *guid, port: end.port.clone() }
    }
}

impl fmt::Display for PlannedRate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exact(rate) => rate.fmt(f),
            Self::Nominal(rate) => write!(f, "{rate:.0}"),
        }
    }
}

/// A planned node or port, as a finding names it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct PlannedName {
    pub node: Text,
    pub guid: Option<Guid>,
    pub port: PlannedPort,
}

impl fmt::Display for PlannedName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.port {
            PlannedPort::Number(number) => write!(f, "{}:{number}", self.node),
            PlannedPort::Label(label) => write!(f, "{}:{label}", self.node),
            PlannedPort::Unnamed => self.node.fmt(f),
        }
    }
}
