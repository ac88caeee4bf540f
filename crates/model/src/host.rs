//! One machine: its RDMA devices, its PCI tree and its settings.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use crate::cable::CableEnd;
use crate::gpu::Gpus;
use crate::health::{self, LoggedFault, Sensor};
use crate::irq::Interrupts;
use crate::measurement::OtherRun;
pub use crate::measurement::{Measurement, Operation};
use crate::pci::PciDevice;
use crate::qp::QueuePair;
use crate::roce::{self, Gid, Interface};
use crate::{
    CpuSet, Gap, Gbps, Guid, Lid, LinkLayer, LinkSpeed, LinkWidth, PciAddress, PhysicalState,
    PortCounters, PortNum, PortState, Text, differ,
};

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Host {
    pub name: Option<Text>,
    /// Other hosts that gave the same text, and so share these facts. Each is stored in full.
    #[serde(skip)]
    pub alike: Vec<Text>,
    pub system: System,
    /// RDMA devices by name, such as `mlx5_0`.
    pub devices: BTreeMap<Text, RdmaDevice>,
    /// The Ethernet interfaces of RoCE ports, by name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub interfaces: BTreeMap<Text, Interface>,
    /// When its counters were read, in seconds since the boot.
    pub counted_at: Option<f64>,
    /// The adapters' faults in the kernel's log, causes first. Empty if it was read and has none.
    pub kernel_log: Option<Vec<LoggedFault>>,
    pub pci: Vec<PciDevice>,
    #[serde(skip_serializing_if = "Gpus::is_empty")]
    pub gpus: Gpus,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cable_ends: Vec<CableEnd>,
    pub measurements: Vec<Measurement>,
    /// Latency tests, and tests that failed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_runs: Vec<OtherRun>,
    pub interrupts: Option<Interrupts>,
    pub queue_pairs: Option<Vec<QueuePair>>,
    /// What the reader tried and could not get.
    pub gaps: Vec<Gap>,
}

impl Host {
    /// Its own name, and those of the hosts that are [alike](Self::alike).
    pub fn names(&self) -> impl Iterator<Item = &Text> {
        self.name.iter().chain(&self.alike)
    }

    /// Each of the hosts that it stands for, made one at a time.
    pub fn unfold(mut self) -> impl Iterator<Item = Self> {
        let others = std::mem::take(&mut self.alike).into_iter().map(Some);
        let copies = 1 + others.len();
        let names = [self.name.take()].into_iter().chain(others);
        std::iter::repeat_n(self, copies).zip(names).map(|(host, name)| Self { name, ..host })
    }

    pub fn pci_device(&self, address: PciAddress) -> Option<&PciDevice> {
        self.pci.iter().find(|device| device.address == Some(address))
    }

    /// The first host bridge, which names the chipset or the processor family.
    pub fn host_bridge(&self) -> Option<&PciDevice> {
        self.pci.iter().find(|device| device.class == Some(0x0600))
    }

    pub fn chipset(&self) -> Option<String> {
        self.host_bridge()?.model()
    }

    /// Whether the two cannot be one machine at one time.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        differ(&self.name, &other.name) || self.facts_conflict_with(other)
    }

    pub(crate) fn facts_conflict_with(&self, other: &Self) -> bool {
        let devices_conflict = || {
            let mut shared =
                self.devices.iter().filter_map(|(n, d)| Some((d, other.devices.get(n)?)));
            shared.any(|(ours, theirs)| ours.conflicts_with(theirs))
        };
        let pci_conflicts = || {
            let ours: HashMap<_, _> = self.pci.iter().map(|d| (d.address, d)).collect();
            other
                .pci
                .iter()
                .any(|theirs| ours.get(&theirs.address).is_some_and(|d| d.conflicts_with(theirs)))
        };
        let interrupts = self.interrupts.as_ref().zip(other.interrupts.as_ref());
        interrupts.is_some_and(|(ours, theirs)| ours.conflicts_with(theirs))
            || devices_conflict()
            || CableEnd::any_conflict(&self.cable_ends, &other.cable_ends)
            || self.roce_conflicts_with(other)
            || pci_conflicts()
            || self.gpus.conflicts_with(&other.gpus)
    }

    /// Whether it says anything about adapters, and not only about tests or interrupts.
    pub fn has_hardware(&self) -> bool {
        !self.devices.is_empty() || !self.pci.is_empty()
    }

    /// Whether it says anything about what is around the adapters: GPUs, cables, interfaces or a log.
    pub fn has_surroundings(&self) -> bool {
        !self.gpus.is_empty() || !self.cable_ends.is_empty() || self.has_interface_or_log()
    }

    pub fn has_runs(&self) -> bool {
        !self.measurements.is_empty() || !self.other_runs.is_empty()
    }

    /// Adds what another source says about the same machine.
    pub fn merge(&mut self, other: Self) {
        // No `..` here, so that a new field does not compile until it is merged.
        let Self {
            name,
            alike,
            system,
            devices,
            interfaces,
            counted_at,
            kernel_log,
            pci,
            gpus,
            cable_ends,
            measurements,
            other_runs,
            interrupts,
            queue_pairs,
            gaps,
        } = other;
        self.name = self.name.take().or(name);
        self.alike.extend(alike);
        self.system.fill(system);
        self.gpus.fill(gpus);
        for (name, device) in devices {
            self.devices.entry(name).or_default().fill(device);
        }
        for (name, interface) in interfaces {
            self.interfaces.entry(name).or_default().fill(interface);
        }
        self.counted_at = self.counted_at.or(counted_at);
        if let Some(faults) = kernel_log {
            health::merge(self.kernel_log.get_or_insert_default(), faults);
        }
        let places: HashMap<_, _> = self.pci.iter().map(|device| device.address).zip(0..).collect();
        for device in pci {
            match places.get(&device.address) {
                Some(&place) => PciDevice::fill(&mut self.pci[place], device),
                None => self.pci.push(device),
            }
        }
        cable_ends.into_iter().for_each(|end| end.add_to(&mut self.cable_ends));
        self.measurements.extend(measurements);
        self.other_runs.extend(other_runs);
        match (&mut self.interrupts, interrupts) {
            (Some(interrupts), Some(more)) => interrupts.merge(more),
            (interrupts, more) => *interrupts = interrupts.take().or(more),
        }
        self.queue_pairs = self.queue_pairs.take().or(queue_pairs);
        self.gaps.extend(gaps);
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
        virtual_machine: bool,
        uptime_seconds: u64,
        numa_nodes: BTreeMap<u32, CpuSet>,
        /// The CPUs under each frequency governor.
        governors: BTreeMap<Text, CpuSet>,
        /// The driver behind the governors, which decides what `powersave` means.
        frequency_driver: Text,
        iommu: Iommu,
        /// The limit of the process that read the host.
        memlock: Memlock,
        read_as_root: bool,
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
    pub sensors: Option<Vec<Sensor>>,
    pub ports: BTreeMap<PortNum, HostPort>,
}

impl RdmaDevice {
    /// Takes from `other` each value that is absent here.
    pub fn fill(&mut self, other: Self) {
        fill!(self from other: pci software node_guid system_guid description part_id board_id
            firmware driver driver_version sensors; but ports);
        for (number, port) in ports {
            self.ports.entry(number).or_default().fill(port);
        }
    }

    pub fn conflicts_with(&self, other: &Self) -> bool {
        let mut ports = self.ports.iter().filter_map(|(n, port)| Some((port, other.ports.get(n)?)));
        differ(&self.node_guid, &other.node_guid)
            || differ(&self.part_id, &other.part_id)
            || ports.any(|(a, b)| a.conflicts_with(b))
    }
}

partial! {
    pub struct HostPort {
        state: PortState,
        physical_state: PhysicalState,
        link_layer: LinkLayer,
        /// The nominal rate that `ibstat` prints: 40 can be QDR, FDR10 or 40 GbE.
        nominal_rate: Gbps,
        /// What an Ethernet port really carries: its interface's speed, or all members' of a bond.
        effective_rate: Gbps,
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
        /// Those of them that rose, if the port was read twice.
        hw_counters_rise: BTreeMap<Text, u64>,
        /// The time between those readings.
        hw_counters_seconds: f64,
        /// The entries in use of an Ethernet port's table.
        gids: Vec<Gid>,
        /// The ToS byte that RDMA-CM gives its connections, and their version of RoCE.
        cm_tos: u8,
        cm_version: roce::Version,
        /// The ToS byte that the driver forces on all queue pairs.
        forced_tos: u8,
        /// What the same input shows of this port at an earlier time, where that differs.
        earlier: Box<HostPort>,
    }
}

impl HostPort {
    fn conflicts_with(&self, other: &Self) -> bool {
        // ibstat drops the half of 2.5.
        let rate = |port: &Self| port.nominal_rate.map(|rate| rate.0.floor());
        // On Ethernet a LID means nothing, and tools make up different ones.
        let has_lids = ![self.link_layer, other.link_layer].contains(&Some(LinkLayer::Ethernet));
        (has_lids && differ(&self.lid, &other.lid))
            || differ(&self.state, &other.state)
            || differ(&self.guid, &other.guid)
            || differ(&self.link_layer, &other.link_layer)
            || differ(&self.mtu, &other.mtu)
            || self.gids_conflict_with(other)
            || roce::counters::any_fell(self.hw_counters.as_ref(), other.hw_counters.as_ref())
            || differ(&rate(self), &rate(other))
    }
}
