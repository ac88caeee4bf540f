//! `path` and `/api/v1/path`.

use model::bandwidth::Range;
use model::fabric::Routing;
use model::pci::PcieLink;
use model::{Gbps, Guid, Lid, LinkRate, PciAddress, PortNum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Judgement;
use crate::counts::CounterName;
use crate::port::Port;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub simulated: bool,
    pub source: PathEnd,
    pub destination: PathEnd,
    pub routing: Routing,
    /// From the source to the destination.
    #[serde(flatten)]
    pub there: Direction,
    /// Null if the destination was not found.
    pub back: Option<Direction>,
    /// Where an end is a host of several adapters, the path of each. The fields above are then
    /// those of the slowest.
    #[serde(default)]
    pub rails: Vec<Rail>,
    #[serde(flatten)]
    pub judgement: Judgement,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rail {
    pub source: PathEnd,
    pub destination: PathEnd,
    pub routing: Routing,
    #[serde(flatten)]
    pub there: Direction,
    pub back: Option<Direction>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PathEnd {
    pub name: String,
    pub guid: Option<Guid>,
    pub port: Option<PortNum>,
    pub lid: Option<Lid>,
    pub pcie: Option<PciePath>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Direction {
    pub hops: Vec<Hop>,
    pub arrives: bool,
    /// The least of the hops' MTUs.
    pub mtu: Option<u16>,
    /// This and the next two are unknown unless the path arrives.
    pub ceiling_gbps: Option<Gbps>,
    pub conservative_gbps: Option<Gbps>,
    pub narrowest: Option<Narrowest>,
}

/// One cable, crossed in one direction.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Hop {
    pub from: Port,
    pub to: Port,
    pub rate: Option<LinkRate>,
    pub mtu: Option<u16>,
    /// What it carries in packets of the path's MTU.
    pub ceiling_gbps: Option<Gbps>,
    /// The sum of both ends' error counters since they were last cleared.
    pub errors: Option<u64>,
    /// How far that sum rose, if the counters were read twice.
    pub errors_rise: Option<u64>,
    /// The sending port's PortXmitWait, in ticks.
    pub xmit_wait: Option<u64>,
    pub xmit_wait_per_second: Option<f64>,
    /// Those of the counters behind `errors` and `xmit_wait` that have stuck at their maximum.
    pub saturated: Vec<CounterName>,
    /// For text: both ends as `leaf-3:17`, with the GUID if other nodes have that name.
    #[serde(skip)]
    pub labels: [String; 2],
}

/// The first of the hops that carry least.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Narrowest {
    /// The hop in words.
    pub name: String,
    /// How many hops carry as little, this one included.
    pub equals: usize,
    #[serde(flatten)]
    pub place: Place,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Place {
    Link(Box<Hop>),
    Pcie {
        host: String,
        adapter: String,
        #[serde(flatten)]
        hop: PcieHop,
    },
}

/// The part of a path that lies inside a host.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PciePath {
    pub host: String,
    pub adapter: String,
    /// From the adapter's own link up to the root port.
    pub hops: Vec<PcieHop>,
    #[serde(flatten)]
    pub range: Range,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PcieHop {
    /// The adapter, or a switch's upstream port.
    pub pci: Option<PciAddress>,
    /// The root port or downstream port that it is plugged into.
    pub slot: Option<PciAddress>,
    pub link: PcieLink,
    pub ceiling_gbps: Gbps,
}
