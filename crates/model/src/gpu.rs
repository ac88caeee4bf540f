//! What a host's driver and NVIDIA's tools say of its GPUs. Their PCI functions are in `Host::pci`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::pci::{Generation, PcieLink};
use crate::{Gbps, PciAddress, Text, differ};

/// What lies between two PCI devices, nearest first, in the words of `nvidia-smi topo -m`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(strum::Display, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Distance {
    /// One PCIe switch.
    Pix,
    /// Several PCIe switches.
    Pxb,
    /// One host bridge of a processor.
    Phb,
    /// Two host bridges of one NUMA node.
    Node,
    /// Two host bridges whose NUMA nodes are unknown.
    Cpu,
    /// The link between NUMA nodes.
    Sys,
}

impl Distance {
    /// Whether no processor is between them, which is NCCL's default limit for GPUDirect RDMA.
    pub fn is_near(self) -> bool {
        self <= Self::Pxb
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Pix => "one PCIe switch",
            Self::Pxb => "several PCIe switches",
            Self::Phb => "one host bridge",
            Self::Node => "one NUMA node",
            Self::Cpu => "a processor",
            Self::Sys => "across NUMA nodes",
        }
    }
}

/// Whether an adapter can reach GPU memory, which is the first condition of GPUDirect RDMA.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[derive(strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum GpuDirect {
    /// A peer memory module is loaded.
    #[strum(to_string = "peer memory")]
    PeerMemory,
    /// No such module is loaded, but the driver and the kernel offer DMA-BUF.
    #[strum(to_string = "DMA-BUF")]
    DmaBuf,
    /// NCCL found one of the two.
    #[strum(to_string = "available")]
    Available,
    /// No such module is loaded, and it is unknown whether DMA-BUF works.
    #[strum(to_string = "no peer memory")]
    NoPeerMemory,
    #[strum(to_string = "unavailable")]
    Unavailable,
}

partial! {
    /// One GPU, as one tool lists it.
    pub struct ListedGpu {
        /// Its number in `nvidia-smi`.
        index: u32,
        pci: PciAddress,
        model: Text,
        numa_node: u32,
        link: PcieLink,
        link_capability: PcieLink,
        slot_generation: Generation,
        /// An idle GPU may lower its link's speed.
        busy: bool,
        /// The most NVLinks to any one other GPU.
        nvlinks: u32,
        /// By the adapter's name.
        distances: BTreeMap<Text, Distance>,
    }
}

partial! {
    /// An adapter's port in NCCL's topology.
    pub struct ListedPort {
        name: Text,
        pci: PciAddress,
        speed: Gbps,
        gpudirect: bool,
    }
}

partial! {
    /// The tools name GPUs in different ways, so each one's list is kept whole.
    pub struct Gpus {
        /// From `nvidia-smi topo -m`.
        matrix: Vec<ListedGpu>,
        /// From `nvidia-smi -q`.
        query: Vec<ListedGpu>,
        /// From NCCL's topology file, which may have been edited.
        topology: Vec<ListedGpu>,
        topology_ports: Vec<ListedPort>,
        /// The first GPU's, by its driver.
        model: Text,
        driver_version: Text,
        gpudirect: GpuDirect,
    }
}

impl Gpus {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether the two cannot be of one machine at one time.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        differ(&self.matrix, &other.matrix)
            || differ(&self.query, &other.query)
            || differ(&self.topology, &other.topology)
    }
}
