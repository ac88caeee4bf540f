//! Which ports are tested with which, and what gives each a fair chance.

use std::collections::{HashMap, HashSet};

use checks::card::{Card, PciTree};
use itertools::Itertools;
use model::bandwidth::{Ceiling, LARGE_MESSAGE};
use model::fabric::{Graph, Names};
use model::pci::PciDevice;
use model::survey::{PortName, TestedPort};
use model::{CpuSet, Fabric, Guid, Host, LinkLayer, PciAddress, Text};

use crate::inventory::Inventory;
use crate::options::Options;

const NVIDIA: u16 = 0x10de;
const AMD: u16 = 0x1002;

/// An active port, as one end of tests.
#[derive(Debug, Clone)]
pub struct Endpoint {
    pub host: usize,
    pub port: TestedPort,
    /// Other ways to reach its host than by its name.
    pub addresses: Vec<String>,
    /// They make perftest use the memory of `port.gpu`.
    pub gpu_arguments: Vec<String>,
    pub is_software: bool,
    pub is_bond: bool,
    link_layer: Option<LinkLayer>,
}

/// Each host port's switch, by the port's GUID.
pub struct Leaves(HashMap<Guid, Text>);

impl Leaves {
    pub fn of(fabric: Option<&Fabric>) -> Self {
        let Some(fabric) = fabric else { return Self(HashMap::new()) };
        let (graph, names) = (Graph::of(fabric), Names::of(fabric));
        let each = graph.switches().iter().flat_map(|leaf| {
            let ends = graph.host_edges(*leaf).iter().map(|edge| fabric.end(edge.far_end()));
            ends.filter_map(|end| {
                Some((end.port.guid.or(end.node.guid)?, names.node(*leaf).into()))
            })
        });
        Self(each.collect())
    }
}

/// The active ports of a host that the user has asked for.
pub fn endpoints(
    place: usize,
    found: &Inventory,
    leaves: &Leaves,
    options: &Options,
) -> Vec<Endpoint> {
    let (host, mut all) = (&found.host, Vec::new());
    for card in Card::all_of(host) {
        let is_wanted = |adapter: &&checks::card::Adapter| {
            options.devices.is_empty() || options.devices.iter().any(|it| adapter.is_called(it))
        };
        for adapter in card.adapters.iter().filter(is_wanted) {
            let gpu = adapter.function.filter(|_| options.gpu).and_then(|it| gpu_for(it, found));
            let ports = adapter.ports().filter(|port| port.is_active());
            for port in ports.filter(|port| options.port.is_none_or(|it| it == port.number)) {
                let (device, link_layer) = (port.device_name.clone(), port.facts.link_layer);
                let gid_index = found.gid_indexes.get(&(device.clone(), port.number)).copied();
                let link = port.range(LARGE_MESSAGE, None);
                let tested = TestedPort {
                    name: PortName {
                        host: host.name.clone().unwrap_or_default(),
                        device,
                        port: port.number,
                    },
                    gid_index: gid_index.filter(|_| link_layer == Some(LinkLayer::Ethernet)),
                    cpus: adapter.function.and_then(|function| near_cpus(function, host)),
                    gpu: gpu.as_ref().map(|(address, _)| *address),
                    leaf: port.facts.guid.and_then(|guid| leaves.0.get(&guid)).cloned(),
                    ceiling_gbps: Ceiling { link, ..card.ceiling_of(adapter) }.gbps(),
                };
                all.push(Endpoint {
                    host: place,
                    port: tested,
                    addresses: found.addresses.clone(),
                    gpu_arguments: gpu.iter().flat_map(|(_, words)| words.clone()).collect(),
                    is_software: port.device.software.is_some(),
                    is_bond: port.is_bond(),
                    link_layer,
                });
            }
        }
    }
    all
}

/// A process that runs there also gets its memory there.
fn near_cpus(adapter: &PciDevice, host: &Host) -> Option<CpuSet> {
    let nodes = host.system.numa_nodes.as_ref().filter(|nodes| nodes.len() > 1)?;
    let of_node = nodes.get(&adapter.numa_node?).filter(|cpus| !cpus.is_empty());
    of_node.or(adapter.local_cpus.as_ref()).cloned()
}

/// The GPU that shares most bridges with the adapter, and perftest's arguments for it.
fn gpu_for(adapter: &PciDevice, found: &Inventory) -> Option<(PciAddress, Vec<String>)> {
    let has = |option: &str| found.memory_options.iter().any(|it| it == option);
    let vendor = if has("--use_cuda=") { NVIDIA } else { has("--use_rocm=").then_some(AMD)? };
    let tree = PciTree::new(&found.host.pci);
    let above = |device| tree.bridges_above(device).iter().map(|it| it.address).collect_vec();
    let ours = above(adapter);
    let gpus = found.host.pci.iter().filter(|it| it.is_gpu() && it.vendor_id == Some(vendor));
    let (number, gpu) = gpus.enumerate().min_by_key(|(_, gpu)| {
        let shared = above(gpu).iter().filter(|bridge| ours.contains(bridge)).count();
        (std::cmp::Reverse(shared), gpu.numa_node != adapter.numa_node)
    })?;
    let address = gpu.address?;
    let mut arguments = vec![match vendor {
        AMD => format!("--use_rocm={number}"),
        _ if has("--use_cuda_bus_id=") => format!("--use_cuda_bus_id={address}"),
        _ => format!("--use_cuda={number}"),
    }];
    if vendor == NVIDIA && !found.has_peer_memory && has("--use_cuda_dmabuf") {
        arguments.push("--use_cuda_dmabuf".into());
    }
    Some((address, arguments))
}

/// Ports of one name are a rail. A port whose name no other host has joins the first rail of its
/// link layer that lacks its host. A rail of one port has no partner.
pub fn rails(all: Vec<Endpoint>, has_device: impl Fn(usize, &str) -> bool) -> Vec<Vec<Endpoint>> {
    let key = |end: &Endpoint| (end.port.name.device.clone(), end.port.name.port, end.link_layer);
    let order = all.iter().map(key).unique().collect_vec();
    let mut by_name = all.into_iter().into_group_map_by(key);
    let (mut rails, lone): (Vec<_>, Vec<_>) =
        order.iter().filter_map(|key| by_name.remove(key)).partition(|rail| rail.len() > 1);
    let named = rails.len();
    let mut hosts = rails
        .iter()
        .map(|rail| HashSet::<_>::from_iter(rail.iter().map(|it| it.host)))
        .collect_vec();
    for end in lone.into_iter().flatten() {
        let fits = |place: &usize| {
            let first = &rails[*place][0];
            // The host's own port of that rail is down, and this one is another's.
            let is_taken = *place < named && has_device(end.host, &first.port.name.device);
            first.link_layer == end.link_layer && !hosts[*place].contains(&end.host) && !is_taken
        };
        let place = (0..rails.len()).find(fits).unwrap_or(rails.len());
        if place == rails.len() {
            rails.push(Vec::new());
            hosts.push(HashSet::new());
        }
        hosts[place].insert(end.host);
        rails[place].push(end);
    }
    rails.iter_mut().for_each(|rail| rail.sort_by_key(|end| end.host));
    rails
}
