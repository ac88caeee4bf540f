//! One machine: its RDMA devices, its PCI tree and its settings.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::irq::Interrupts;
use crate::pci::PciDevice;
use crate::qp::QueuePair;
use crate::{
    CpuSet, Gap, Gbps, Guid, Lid, LinkLayer, LinkSpeed, LinkWidth, PciAddress, PhysicalState,
    PortCounters, PortNum, PortState, Text,
};

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Host {
    pub name: Option<Text>,
    pub system: System,
    /// RDMA devices by name, such as `mlx5_0`.
    pub devices: BTreeMap<Text, RdmaDevice>,
    pub pci: Vec<PciDevice>,
    pub measurements: Vec<Measurement>,
    pub interrupts: Option<Interrupts>,
    pub queue_pairs: Option<Vec<QueuePair>>,
    /// What the reader tried and could not get.
    pub gaps: Vec<Gap>,
}

impl Host {
    pub fn pci_device(&self, address: PciAddress) -> Option<&PciDevice> {
        self.pci.iter().find(|device| device.address == Some(address))
    }
}

partial! {
    pub struct System {
        kernel: Text,
        /// The machine's make and model.
        product: Text,
        board: Text,
        bios: Text,
        cpu: Text,
        /// The vendor and device id of the host bridge.
        chipset: Text,
        virtual_machine: bool,
        uptime_seconds: u64,
        numa_nodes: BTreeMap<u32, CpuSet>,
        /// The CPUs under each frequency governor.
        governors: BTreeMap<Text, CpuSet>,
        /// The driver behind the governors, which decides what `powersave` means.
        frequency_driver: Text,
        iommu: Iommu,
        memlock: Memlock,
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Iommu {
    Off,
    Passthrough,
    Translating,
}

/// How much memory a process may lock, and so register for RDMA.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Memlock {
    Unlimited,
    Bytes(u64),
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RdmaDevice {
    /// Absent for software devices, and in pastes that do not say.
    pub pci: Option<PciAddress>,
    /// True for Soft-RoCE and Soft-iWARP, whose rate says nothing about what they carry.
    pub software: Option<bool>,
    pub node_guid: Option<Guid>,
    /// Shared by all functions of one card.
    pub system_guid: Option<Guid>,
    pub description: Option<Text>,
    /// The PCI device id, which Mellanox writes in decimal as `MT4119`.
    pub part_id: Option<u16>,
    pub board_id: Option<Text>,
    pub firmware: Option<Text>,
    pub driver: Option<Text>,
    pub driver_version: Option<Text>,
    pub ports: BTreeMap<PortNum, HostPort>,
}

partial! {
    pub struct HostPort {
        state: PortState,
        physical_state: PhysicalState,
        link_layer: LinkLayer,
        /// The nominal rate that `ibstat` prints: 40 can be QDR, FDR10 or 40 GbE.
        nominal_rate: Gbps,
        width: LinkWidth,
        speed: LinkSpeed,
        /// The active RDMA MTU, in bytes.
        mtu: u16,
        max_mtu: u16,
        guid: Guid,
        lid: Lid,
        sm_lid: Lid,
        netdev: Text,
        counters: PortCounters,
        /// The driver's own counters, by their names in sysfs.
        hw_counters: BTreeMap<Text, u64>,
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Operation {
    Write,
    Read,
    Send,
}

/// One result of a bandwidth test.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Measurement {
    pub rate: Gbps,
    pub message_bytes: Option<u32>,
    pub operation: Option<Operation>,
    /// The rate is the sum of both directions.
    pub both_ways: bool,
    pub device: Option<Text>,
    pub link_layer: Option<LinkLayer>,
    pub mtu: Option<u16>,
    pub queue_pairs: Option<u32>,
    pub outstanding_reads: Option<u32>,
}
