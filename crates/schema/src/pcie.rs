//! `pcie`.

use model::Gbps;
use model::pci::{PciDevice, PcieLink};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Judgement;
use crate::bandwidth::Waterfall;
use crate::check::AdapterSummary;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report<Adapters = Vec<PcieAdapter>> {
    pub simulated: bool,
    pub adapters: Adapters,
    #[serde(default)]
    pub gpus: Vec<crate::gpu::GpuSummary>,
    #[serde(flatten)]
    pub judgement: Judgement,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PcieAdapter {
    #[serde(flatten)]
    pub summary: AdapterSummary,
    /// From the adapter up to the root port.
    pub hops: Vec<PcieLinkEnds>,
    #[serde(flatten)]
    pub waterfall: Waterfall,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PcieLinkEnds {
    pub link: Option<PcieLink>,
    /// After encoding.
    pub data_gbps: Option<Gbps>,
    pub lower: PciDevice,
    pub upper: Option<PciDevice>,
}
