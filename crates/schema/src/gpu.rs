//! GPUs and NCCL jobs, as `check` and `pcie` give them.

use model::gpu::{Distance, GpuDirect};
use model::nccl::Collective;
use model::pci::PcieLink;
use model::{Gbps, PciAddress, Text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GpuSummary {
    pub host: Option<String>,
    /// Its number in `nvidia-smi`.
    pub index: Option<u32>,
    pub pci: Option<PciAddress>,
    pub model: Option<Text>,
    pub numa_node: Option<u32>,
    /// As it was read. An idle GPU may lower its speed.
    pub pcie_link: Option<PcieLink>,
    /// The narrowest link that is the GPU's alone, at the speed that it has under load.
    pub pcie_link_under_load: Option<PcieLink>,
    pub pcie_capability: Option<PcieLink>,
    /// The most NVLinks to any one other GPU.
    pub nvlinks: Option<u32>,
    /// Whether the host's adapters can reach GPU memory.
    pub gpudirect: Option<GpuDirect>,
    pub adapters: Vec<GpuAdapter>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GpuAdapter {
    /// Its PCI address, where no name is known.
    pub name: Text,
    pub distance: Distance,
    /// Its ports are known, and none is active.
    pub down: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct JobSummary {
    pub versions: Vec<Text>,
    /// Of the largest communicator in the log.
    pub ranks: Option<u32>,
    pub hosts: Vec<JobHost>,
    pub tests: Vec<TestSummary>,
    /// The least and the most of the `busbw:` lines that the job itself printed.
    pub printed_busbw_gbps: Option<[Gbps; 2]>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct JobHost {
    /// Null for lines that name no host.
    pub host: Option<Text>,
    /// `IB`, `Socket` or a plugin's name.
    pub networks: Vec<Text>,
    /// Those that NCCL lists.
    pub adapters: Vec<Text>,
    /// Those that the log's connections go through.
    pub used_adapters: Option<Vec<Text>>,
    /// The log's `via NET` lines.
    pub connections: u64,
    pub gpudirect_connections: u64,
}

/// One run of nccl-tests.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TestSummary {
    pub collective: Option<Collective>,
    pub ranks: Option<u32>,
    pub hosts: Vec<Text>,
    pub largest_bytes: u64,
    /// Out of place, at the largest size. nccl-tests prints an eighth of this, in GB/s.
    pub busbw_gbps: Gbps,
}
