//! The path from an adapter up to its root port, and what it carries.

use std::collections::HashMap;

use model::bandwidth::{LARGE_MESSAGE, PcieBudget, PcieSetup, Range};
use model::pci::{PacketSize, PciDevice, PcieLink, SlowestHop};
use model::{Gbps, PciAddress};

/// More bridges than any machine stacks; it ends a loop in a damaged dump.
const MAX_BRIDGES: usize = 32;

pub struct PciTree<'a> {
    by_address: HashMap<PciAddress, &'a PciDevice>,
    by_bus_below: HashMap<(u32, u8), &'a PciDevice>,
}

impl<'a> PciTree<'a> {
    pub fn new(devices: &'a [PciDevice]) -> Self {
        let addressed = || devices.iter().filter_map(|device| Some((device.address?, device)));
        let bridges = addressed().filter_map(|(at, device)| {
            Some(((at.domain, device.secondary_bus.filter(|below| *below > at.bus)?), device))
        });
        Self { by_address: addressed().collect(), by_bus_below: bridges.collect() }
    }

    /// The real bridges above a device, nearest first, as far as the input has them.
    pub fn bridges_above(&self, device: &PciDevice) -> Vec<&'a PciDevice> {
        let parent = |device: &PciDevice| {
            let by_bus = || self.by_bus_below.get(&device.address.map(|at| (at.domain, at.bus))?);
            device.parent.and_then(|parent| self.by_address.get(&parent)).or_else(by_bus).copied()
        };
        let bridges = std::iter::successors(parent(device), |bridge| parent(bridge));
        bridges.take_while(|bridge| !bridge.is_emulated()).take(MAX_BRIDGES).collect()
    }

    /// Going up, links and the insides of switches take turns.
    pub fn hops_above(&self, device: &'a PciDevice) -> Vec<Hop<'a>> {
        let chain = [vec![device], self.bridges_above(device)].concat();
        chain.chunks(2).map(|ends| Hop { lower: ends[0], upper: ends.get(1).copied() }).collect()
    }
}

/// One PCIe link.
#[derive(Clone, Copy)]
pub struct Hop<'a> {
    /// The adapter, or a switch's upstream port.
    pub lower: &'a PciDevice,
    /// The root port or a switch's downstream port, if the input has it.
    pub upper: Option<&'a PciDevice>,
}

impl<'a> Hop<'a> {
    pub fn link(&self) -> Option<PcieLink> {
        self.logged().map(|slowest| slowest.link).or(self.lower.link).or_else(|| self.upper?.link)
    }

    /// What the kernel has logged of the whole path, where nothing else shows it.
    pub fn logged(&self) -> Option<SlowestHop> {
        let is_news =
            |hop: &SlowestHop| self.lower.link.is_none_or(|own| hop.link.data() < own.data());
        self.lower.slowest_hop.filter(|hop| self.upper.is_none() && is_news(hop))
    }

    pub fn ends(&self) -> impl Iterator<Item = &'a PciDevice> + use<'a> {
        [Some(self.lower), self.upper].into_iter().flatten()
    }
}

/// The settings that decide what a path carries. Rules change a copy to find what a fix would gain.
#[derive(Clone)]
pub struct Tuning {
    /// The hops whose link is known. Never empty.
    pub links: Vec<PcieLink>,
    /// The least and the most that MaxPayload can be: the same, once it is known.
    pub max_payload: [PacketSize; 2],
    pub max_read_request: PacketSize,
    pub completion_boundary: u8,
    pub ecrc: bool,
}

impl Tuning {
    pub(super) fn of(function: &PciDevice, hops: &[Hop]) -> Option<Self> {
        // No adapter in the captures can do more than 512.
        let bounds = [PacketSize::B128, function.payload_capability.unwrap_or(PacketSize::B512)];
        hops.first()?.link()?;
        Some(Self {
            links: hops.iter().filter_map(Hop::link).collect(),
            max_payload: function.max_payload.map_or(bounds, |size| [size; 2]),
            max_read_request: function.max_read_request.unwrap_or(PacketSize::B512),
            completion_boundary: function.completion_boundary.unwrap_or(64),
            ecrc: function.ecrc == Some(true),
        })
    }

    pub fn narrowest(&self) -> PcieLink {
        let links = self.links.iter().copied();
        links.min_by(|a, b| a.data().0.total_cmp(&b.data().0)).expect("there is always one link")
    }

    /// The worst and the best case of what was not given, on the narrowest hop.
    pub fn budgets(&self, size: u32) -> [PcieBudget; 2] {
        let Self { max_read_request, completion_boundary, ecrc, .. } = *self;
        let link = self.narrowest();
        self.max_payload.map(|max_payload| {
            PcieSetup { link, max_payload, max_read_request, completion_boundary, ecrc }
                .budget(size)
        })
    }

    /// One of the budget's figures, from the worst case to the best.
    pub fn range(&self, size: u32, figure: impl Fn(&PcieBudget) -> Range) -> Range {
        let [worst, best] = self.budgets(size);
        Range { ceiling: figure(&best).ceiling, conservative: figure(&worst).conservative }
    }

    /// The figure that reports lead with.
    pub fn write(&self) -> Range {
        self.range(LARGE_MESSAGE, |budget| budget.write)
    }

    pub fn ceiling(&self) -> Gbps {
        self.write().ceiling
    }
}
