//! A host's GPUs, from whichever sources know of them, each with its distance to each adapter.

use std::collections::BTreeMap;

use itertools::Itertools;
use model::finding::Device;
use model::gpu::{Distance, ListedGpu};
use model::pci::{PciDevice, PcieLink, Role};
use model::text::natural_order;
use model::{Gbps, Host, PciAddress, Text};

use crate::card::{Adapter, Card, Hop, PciTree};

const NVIDIA: u16 = 0x10de;

pub struct Gpu<'a> {
    pub function: Option<&'a PciDevice>,
    /// From its own link up to the root port.
    pub hops: Vec<Hop<'a>>,
    /// How many of those carry no adapter's traffic.
    own_hops: usize,
    /// What the tools and the PCI function say, together.
    pub facts: ListedGpu,
    /// In the order of their names.
    pub neighbours: Vec<Neighbour>,
}

/// An adapter, as a GPU sees it.
pub struct Neighbour {
    /// Its PCI address, where no name is known.
    pub name: Text,
    pub distance: Distance,
    /// Its ports are known, and none is active.
    pub is_down: bool,
    pub ceiling: Option<Gbps>,
}

/// An adapter, and the bridges above it from the root port down.
struct Placed<'a> {
    name: Text,
    adapter: Adapter<'a>,
    ceiling: Option<Gbps>,
    path: Vec<&'a PciDevice>,
}

impl<'a> Gpu<'a> {
    pub fn all_of(host: &'a Host, cards: &[Card<'a>]) -> Vec<Self> {
        let functions = host.pci.iter().filter(|function| can_compute(function));
        let functions = functions.sorted_by_key(|function| function.address).collect_vec();
        if functions.is_empty() && host.gpus.is_empty() {
            return Vec::new();
        }
        let tree = PciTree::new(&host.pci);
        let adapters = placed(cards, &tree);
        let on_pci = |function| Self::on_pci(function, &tree, &adapters);
        let mut gpus = functions.into_iter().map(on_pci).collect_vec();
        // The kernel's own tree goes before a file that may have been edited.
        for list in [&host.gpus.query, &host.gpus.topology, &host.gpus.matrix] {
            add_listed(&mut gpus, list.as_deref().unwrap_or_default());
        }
        for gpu in &mut gpus {
            let by_pci = gpu.function.and_then(PciDevice::model);
            let model = gpu.facts.model.take().or_else(|| host.gpus.model.clone());
            gpu.facts.model = model.or(by_pci.map(Text::from));
            let distances = gpu.facts.distances.take().into_iter().flatten();
            let neighbours = distances.map(|(name, distance)| {
                let known = adapters.iter().find(|adapter| adapter.name == name);
                let is_down = known.is_some_and(|known| {
                    let mut ports = known.adapter.ports().peekable();
                    ports.peek().is_some() && ports.all(|port| port.is_known_inactive())
                });
                Neighbour { name, distance, is_down, ceiling: known.and_then(|it| it.ceiling) }
            });
            gpu.neighbours = neighbours.sorted_by(|a, b| natural_order(&a.name, &b.name)).collect();
        }
        gpus
    }

    fn on_pci(function: &'a PciDevice, tree: &PciTree<'a>, adapters: &[Placed]) -> Self {
        let (hops, path) = (tree.hops_above(function), path_to(function, tree));
        let is_shared = |hop: &Hop| {
            let mut bridges = adapters.iter().flat_map(|adapter| &adapter.path);
            bridges.any(|bridge| bridge.address == hop.lower.address)
        };
        let distances = adapters.iter().filter_map(|it| {
            let distance = distance((function, &path), (it.adapter.function?, &it.path))?;
            Some((it.name.clone(), distance))
        });
        let facts = ListedGpu {
            pci: function.address,
            numa_node: function.numa_node,
            link: function.link,
            link_capability: function.link_capability,
            distances: Some(distances.collect()).filter(|it: &BTreeMap<_, _>| !it.is_empty()),
            ..ListedGpu::default()
        };
        let own_hops = hops.iter().take_while(|hop| !is_shared(hop)).count();
        Self { function: Some(function), hops, own_hops, facts, neighbours: Vec::new() }
    }

    /// `GPU 3`, by its number in `nvidia-smi`, or else `GPU 0000:3b:00.0`.
    pub fn name(&self) -> String {
        let number = self.facts.index.map(|index| index.to_string());
        let label = number.or_else(|| self.facts.pci.as_ref().map(PciAddress::to_string));
        label.map_or("GPU".into(), |label| format!("GPU {label}"))
    }

    pub fn subject(&self) -> Device {
        let model = self.facts.index.map_or("GPU".into(), |index| format!("GPU {index}"));
        Device { names: Vec::new(), pci: self.facts.pci, model: Some(model.into()) }
    }

    /// The nearest adapter that is not down, and of several the fastest.
    pub fn nearest(&self) -> Option<&Neighbour> {
        let usable = self.neighbours.iter().filter(|neighbour| !neighbour.is_down);
        let speed = |it: &Neighbour| it.ceiling.map_or(0.0, |ceiling| ceiling.0);
        usable.min_by(|a, b| a.distance.cmp(&b.distance).then(speed(b).total_cmp(&speed(a))))
    }

    /// On Grace, data goes to the processor over NVLink-C2C, and the GPU's PCIe link is a stub.
    pub fn is_on_grace(&self) -> bool {
        let top = self.hops.last().and_then(|hop| hop.upper);
        let is_named =
            |model: &Text| ["GH200", "GB200", "GB300", "GB10"].iter().any(|it| model.contains(it));
        top.is_some_and(|top| top.is_made_by(NVIDIA, "NVIDIA"))
            || self.facts.model.as_ref().is_some_and(is_named)
    }

    pub fn may_be_saving_power(&self) -> bool {
        let speeds = self.facts.link.zip(self.link());
        speeds.is_some_and(|(now, under_load)| now.generation < under_load.generation)
    }

    /// The narrowest of the links that are its alone, as it runs under load.
    pub fn link(&self) -> Option<PcieLink> {
        Some(self.narrowest()?.0)
    }

    /// That link, and the most that its two ends can do, if both are known.
    pub fn narrowest(&self) -> Option<(PcieLink, Option<PcieLink>)> {
        let under_load = |link: PcieLink, ends: [Option<PcieLink>; 2]| {
            let best = ends.into_iter().flatten().reduce(PcieLink::common);
            let generation = best.map_or(link.generation, |best| best.generation);
            (PcieLink { generation, ..link }, best.filter(|_| !ends.contains(&None)))
        };
        let ability = |end: Option<&PciDevice>| end?.link_capability;
        let slot = self.hops.first().and_then(|hop| ability(hop.upper));
        let (mut own, best) = under_load(self.facts.link?, [self.facts.link_capability, slot]);
        own.generation = own.generation.min(self.facts.slot_generation.unwrap_or(own.generation));
        if self.facts.busy == Some(true) {
            own = self.facts.link?;
        }
        // AMD's GPUs sit behind bridges of their own, so the slot is further up.
        let above = self.hops.iter().take(self.own_hops).skip(1).filter_map(|hop| {
            Some(under_load(hop.link()?, [hop.lower.link_capability, ability(hop.upper)]))
        });
        let all = [(own, best)].into_iter().chain(above);
        all.min_by(|a, b| a.0.data().0.total_cmp(&b.0.data().0))
    }
}

/// Not a management display, a guest's GPU, or an accelerator that NCCL and RCCL do not drive.
fn can_compute(function: &PciDevice) -> bool {
    let is_driven = function.driver.as_deref().map(|it| matches!(it, "nvidia" | "amdgpu"));
    let is_display = function.class == Some(0x0300);
    let is_nvidia = || function.is_made_by(NVIDIA, "NVIDIA");
    let is_amd = || function.is_made_by(0x1002, "AMD/ATI");
    function.is_gpu()
        && !function.is_virtual_function()
        && is_driven.unwrap_or_else(|| is_nvidia() || (is_amd() && !is_display))
}

fn placed<'a>(cards: &[Card<'a>], tree: &PciTree<'a>) -> Vec<Placed<'a>> {
    let each = cards.iter().flat_map(|card| card.adapters.iter().map(move |it| (card, *it)));
    let placed = each.filter_map(|(card, adapter)| {
        let name = adapter.device.map(|(name, _)| name.clone());
        Some(Placed {
            name: name.or_else(|| Some(adapter.address()?.to_string().into()))?,
            adapter,
            // Without its ports, a PCIe link's rate says nothing of what an adapter carries.
            ceiling: Some(card.ceiling_of(&adapter))
                .filter(|it| it.link.is_some())
                .and_then(|it| it.gbps()),
            path: adapter.function.map(|function| path_to(function, tree)).unwrap_or_default(),
        })
    });
    placed.collect()
}

fn path_to<'a>(function: &PciDevice, tree: &PciTree<'a>) -> Vec<&'a PciDevice> {
    tree.bridges_above(function).into_iter().rev().collect()
}

/// Each end is a function with the bridges above it. `None` where the input lacks some of those.
fn distance(
    (gpu, ours): (&PciDevice, &[&PciDevice]),
    (adapter, theirs): (&PciDevice, &[&PciDevice]),
) -> Option<Distance> {
    let shared = ours.iter().zip(theirs).take_while(|(a, b)| a.address == b.address).count();
    if shared > 0 {
        let is_one_switch = ours.len().max(theirs.len()) <= shared + 1;
        return Some(if is_one_switch { Distance::Pix } else { Distance::Pxb });
    }
    let root_bus = |path: &[&PciDevice]| {
        let top = path.first().filter(|top| top.role.is_none_or(|role| role == Role::RootPort))?;
        top.address.map(|at| (at.domain, at.bus))
    };
    let is_one_bridge = root_bus(ours)? == root_bus(theirs)?;
    Some(match gpu.numa_node.zip(adapter.numa_node) {
        Some((one, other)) if one != other => Distance::Sys,
        _ if is_one_bridge => Distance::Phb,
        Some(_) => Distance::Node,
        None => Distance::Cpu,
    })
}

/// `nvidia-smi topo` gives no addresses, but numbers the GPUs in their order.
fn add_listed(gpus: &mut Vec<Gpu>, list: &[ListedGpu]) {
    let known = gpus.len();
    for (place, listed) in list.iter().enumerate() {
        let same = match listed.pci {
            Some(_) => gpus.iter().position(|gpu| gpu.facts.pci == listed.pci),
            None if known == list.len() => Some(place),
            None => gpus.iter().position(|gpu| gpu.facts.index == listed.index),
        };
        let mut facts = listed.clone();
        match same {
            // Only the speed that was read together with the load can be judged by it.
            Some(same) if listed.busy.is_some() && listed.link.is_some() => {
                facts.fill(std::mem::take(&mut gpus[same].facts));
                gpus[same].facts = facts;
            }
            Some(same) => gpus[same].facts.fill(facts),
            // A container's list, which cannot be matched with the host's.
            None if listed.pci.is_none()
                && gpus[..known].iter().any(|it| it.facts.distances.is_some()) => {}
            None => {
                let (hops, neighbours) = (Vec::new(), Vec::new());
                gpus.push(Gpu { function: None, hops, own_hops: 0, facts, neighbours });
            }
        }
    }
}
