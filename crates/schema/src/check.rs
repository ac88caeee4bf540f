//! `check`.

use model::pci::PcieLink;
use model::{PciAddress, PortNum, PortState, Text, Unread};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Judgement;
use crate::bandwidth::Ceiling;
use crate::finding::IgnoredFinding;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub simulated: bool,
    pub adapters: Vec<AdapterSummary>,
    #[serde(default)]
    pub gpus: Vec<crate::gpu::GpuSummary>,
    /// Where forwarding tables were read.
    pub routes: Option<crate::routes::Routes>,
    /// What an NCCL log or nccl-tests show.
    pub job: Option<crate::gpu::JobSummary>,
    #[serde(default)]
    pub roce: Vec<crate::roce::RoceInterface>,
    /// The cables whose ends were read on hosts. `fabric cables` has the fabric's.
    #[serde(default)]
    pub cables: Vec<crate::cables::Cable>,
    #[serde(flatten)]
    pub judgement: Judgement,
    /// What `--ignore` and `--ignore-file` took out of `findings`.
    #[serde(default)]
    pub ignored: Vec<IgnoredFinding>,
    /// The parts of the input that look like output, and gave nothing.
    #[serde(default)]
    pub unread: Vec<Unread>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AdapterSummary {
    pub host: Option<String>,
    pub name: Option<Text>,
    pub pci: Option<PciAddress>,
    pub model: Option<String>,
    /// The narrowest hop of its path.
    pub pcie_link: Option<PcieLink>,
    /// The other functions of its card, with which it shares the PCIe ceiling.
    pub shares_pcie_with: Vec<PciAddress>,
    pub ports: Vec<PortSummary>,
    #[serde(flatten)]
    pub ceiling: Ceiling,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PortSummary {
    pub port: PortNum,
    pub state: Option<PortState>,
    pub rate: Option<String>,
    pub mtu: Option<u16>,
}
