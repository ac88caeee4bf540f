//! An NCCL or RCCL job: what its log says of each host, and the results of nccl-tests.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::{As, Same, Seq};

use crate::{Gbps, LinkLayer, Text};

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Job {
    /// Lines that name no host are under the empty name.
    pub hosts: BTreeMap<Text, HostLog>,
    pub versions: BTreeSet<Text>,
    /// Of the largest communicator.
    pub ranks: Option<u32>,
    pub nodes: Option<u32>,
    /// In the order of the input.
    pub errors: Vec<CompletionError>,
    pub tests: Vec<CollectiveTest>,
    /// Each `busbw:` that the job itself printed, in Mb/s.
    pub printed_mbps: BTreeSet<u64>,
}

impl Job {
    pub fn is_empty(&self) -> bool {
        self.hosts.is_empty() && self.tests.is_empty()
    }

    /// Adds another part of the same job, such as another rank's file.
    pub fn merge(&mut self, other: Self) {
        let Self { hosts, versions, ranks, nodes, errors, tests, printed_mbps } = other;
        for (name, log) in hosts {
            self.hosts.entry(name).or_default().merge(log);
        }
        self.versions.extend(versions);
        (self.ranks, self.nodes) = (self.ranks.max(ranks), self.nodes.max(nodes));
        self.errors.extend(errors);
        self.tests.extend(tests);
        self.printed_mbps.extend(printed_mbps);
    }

    /// Keeps what is about the hosts that are `wanted`.
    pub fn retain_hosts(&mut self, wanted: impl Fn(&str) -> bool) {
        self.nodes = self.nodes.or((self.hosts.len() > 1).then_some(self.hosts.len() as u32));
        self.hosts.retain(|name, _| wanted(name));
        self.errors.retain(|error| wanted(&error.host));
        self.tests.retain(|test| test.hosts.keys().any(|name| wanted(name)));
    }

    /// Whether it is known to stay within one host.
    pub fn is_on_one_host(&self) -> bool {
        let holds_all_ranks = || {
            let gpus = self.hosts.values().map(HostLog::gpu_count).max();
            self.hosts.len() == 1 && self.ranks.is_some_and(|ranks| Some(ranks as usize) <= gpus)
        };
        self.nodes.map_or_else(holds_all_ranks, |nodes| nodes == 1)
    }

    /// The first two numbers of its version, if it has one version.
    pub fn release(&self) -> Option<(u32, u32)> {
        let version = self.versions.first().filter(|_| self.versions.len() == 1)?;
        let mut numbers = version.split('.').map(|number| number.parse().ok());
        numbers.next()?.zip(numbers.next()?)
    }

    pub fn printed_range(&self) -> Option<[Gbps; 2]> {
        let ends = [self.printed_mbps.first()?, self.printed_mbps.last()?];
        Some(ends.map(|megabits| Gbps(*megabits as f64 / 1e3)))
    }
}

/// What all ranks of one host logged.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HostLog {
    /// The CUDA devices in the lines' prefixes. Ranks that each see one GPU all call it 0.
    pub cuda_devices: BTreeSet<u32>,
    pub bus_ids: BTreeSet<Text>,
    /// The values of the `NCCL_…` variables that bear on the network.
    pub settings: BTreeMap<Text, BTreeSet<Text>>,
    /// `IB`, `Socket` or a plugin's name.
    pub networks: BTreeSet<Text>,
    /// The RDMA devices that NCCL may choose from.
    pub adapters: BTreeMap<Text, Option<LinkLayer>>,
    /// The interfaces that it may use for TCP.
    pub interfaces: BTreeSet<Text>,
    /// The addresses by which other ranks know the host.
    pub addresses: BTreeSet<Text>,
    /// The number of connections to other hosts, by their kind.
    #[serde(with = "As::<Seq<(Same, Same)>>")]
    pub channels: BTreeMap<Channel, u64>,
    /// The ranks that logged anything, and those that logged the end of connecting their rings.
    pub processes: BTreeSet<u32>,
    pub connected: BTreeSet<u32>,
    /// What `Connected all rings` says of GPUDirect RDMA.
    pub rings_use_gpudirect: BTreeSet<bool>,
    pub obstacles: BTreeSet<Obstacle>,
    /// By the GPU's bus id or rank.
    pub reach: BTreeMap<Text, Reach>,
    /// The adapters that reported a port error.
    pub port_errors: BTreeSet<Text>,
}

impl HostLog {
    pub fn merge(&mut self, other: Self) {
        let Self {
            cuda_devices,
            bus_ids,
            settings,
            networks,
            adapters,
            interfaces,
            addresses,
            channels,
            processes,
            connected,
            rings_use_gpudirect,
            obstacles,
            reach,
            port_errors,
        } = other;
        self.cuda_devices.extend(cuda_devices);
        self.bus_ids.extend(bus_ids);
        for (name, values) in settings {
            self.settings.entry(name).or_default().extend(values);
        }
        self.networks.extend(networks);
        self.adapters.extend(adapters);
        self.interfaces.extend(interfaces);
        self.addresses.extend(addresses);
        for (channel, more) in channels {
            let count = self.channels.entry(channel).or_default();
            *count = count.saturating_add(more);
        }
        self.processes.extend(processes);
        self.connected.extend(connected);
        self.rings_use_gpudirect.extend(rings_use_gpudirect);
        self.obstacles.extend(obstacles);
        reach.into_iter().for_each(|(gpu, reach)| self.add_reach(gpu, reach));
        self.port_errors.extend(port_errors);
    }

    pub fn add_reach(&mut self, gpu: Text, reach: Reach) {
        let nearest = self.reach.entry(gpu).or_insert(reach);
        *nearest = reach.min(*nearest);
    }

    /// The GPUs that the job is seen to use here.
    pub fn gpu_count(&self) -> usize {
        self.cuda_devices.len().max(self.bus_ids.len())
    }

    pub fn setting(&self, name: &str) -> impl Iterator<Item = &Text> + Clone + use<'_> {
        self.settings.get(name).into_iter().flatten()
    }

    pub fn count_channels(&self, wanted: impl Fn(&Channel) -> bool) -> u64 {
        let counts = self.channels.iter().filter(|(channel, _)| wanted(channel));
        counts.fold(0, |sum, (_, count)| sum.saturating_add(*count))
    }

    /// The adapters that carry a connection. `None` if the log does not name them all.
    pub fn used_adapters(&self) -> Option<BTreeSet<&Text>> {
        let over_rdma = || self.channels.keys().filter(|channel| !channel.is_tcp());
        let are_named = over_rdma().all(|channel| !channel.adapters.is_empty());
        let used = BTreeSet::from_iter(over_rdma().flat_map(|channel| &channel.adapters));
        (are_named && !used.is_empty()).then_some(used)
    }

    pub fn uses_tcp(&self) -> bool {
        self.networks.contains(SOCKET) || self.channels.keys().any(Channel::is_tcp)
    }
}

const SOCKET: &str = "Socket";

/// A kind of connection: `[send] via NET/IB/1/GDRDMA`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Channel {
    pub network: Text,
    /// NCCL's number for the device.
    pub device: u32,
    /// Several where NCCL has merged ports. Empty where the log does not name them.
    pub adapters: Vec<Text>,
    pub sending: bool,
    pub gpudirect: bool,
}

impl Channel {
    pub fn is_tcp(&self) -> bool {
        *self.network == *SOCKET
    }
}

/// Something that keeps NCCL from RDMA, or from GPUDirect RDMA.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    NoLibrary,
    CannotOpen(Text),
    NoDevice,
    /// An adapter, named if the log does so, cannot reach GPU memory.
    NoPeerMemory(Option<Text>),
}

/// A GPU's distance to its nearest adapter, and the limit for GPUDirect RDMA, in NCCL's numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Reach {
    pub distance: u8,
    pub limit: u8,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CompletionError {
    pub host: Text,
    /// An `ibv_wc_status`.
    pub status: u8,
    pub vendor_error: Option<u32>,
    /// The address of the other end's host.
    pub peer: Option<Text>,
    pub adapter: Option<Text>,
    /// Logged on RoCE alone.
    pub local_gid: Option<Text>,
    pub time: Option<jiff::civil::DateTime>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Collective {
    AllReduce,
    AllGather,
    ReduceScatter,
    AllToAll,
    Broadcast,
    Reduce,
    SendReceive,
    /// Gather, scatter and the like, for which no bound is known.
    Other,
}

/// One run of a program of nccl-tests.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CollectiveTest {
    pub collective: Option<Collective>,
    pub ranks: Option<u32>,
    /// The ranks on each host. Empty unless every rank is listed.
    pub hosts: BTreeMap<Text, u32>,
    /// `NCCL_ALGO`, where the command line gives it.
    pub algorithm: Option<Text>,
    /// Out of place. Never empty.
    pub rows: Vec<TestRow>,
    /// Whether the test found wrong values in its results.
    pub has_wrong_values: bool,
}

impl CollectiveTest {
    pub fn largest(&self) -> Option<TestRow> {
        self.rows.iter().copied().max_by_key(|row| row.bytes)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct TestRow {
    pub bytes: u64,
    pub busbw: Gbps,
}
