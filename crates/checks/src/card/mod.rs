//! A host's adapters, joined with their place in the PCIe tree: the subject of the host's rules.

mod adapter;
mod path;

use itertools::Itertools;
use model::bandwidth::{Ceiling, LARGE_MESSAGE, Range};
use model::finding::{Device, Part, Subject};
use model::host::RdmaDevice;
use model::pci::PciDevice;
use model::text::natural_order;
use model::{Gbps, Host, Text};

pub use adapter::{Adapter, Port};
pub use path::{Hop, PciTree, Tuning};

/// The functions that share one PCIe link. Where that link is unknown, one adapter alone.
pub struct Card<'a> {
    /// Never empty.
    pub adapters: Vec<Adapter<'a>>,
    /// From the adapter's own link up to the root port. Empty for a virtual or software device.
    pub hops: Vec<Hop<'a>>,
    /// Above 1 for Socket Direct, where one set of ports sits behind several PCIe links.
    links_to_same_ports: usize,
}

impl<'a> Card<'a> {
    pub fn all_of(host: &'a Host) -> Vec<Self> {
        let tree = PciTree::new(&host.pci);
        let mut devices: Vec<_> = host.devices.iter().collect();
        devices.sort_by(|a, b| natural_order(a.0, b.0));

        let slot = |function: &PciDevice| {
            let own = function.is_virtual_function().then_some(function.address);
            (function.address.map(|at| (at.domain, at.bus, at.device)), own)
        };
        let mut cards = Vec::new();
        for (_, functions) in &adapter_functions(host).into_iter().chunk_by(|f| slot(f)) {
            let functions = functions.collect_vec();
            let described =
                functions.iter().min_by_key(|f| (f.link.is_none(), f.max_payload.is_none()));
            let hops = described.filter(|f| !f.is_virtual_function()).map(|f| tree.hops_above(f));
            let adapters = functions.iter().map(|function| {
                let place = devices.iter().position(|device| is_at(*device, function));
                Adapter {
                    function: Some(function),
                    device: place.map(|place| devices.remove(place)),
                }
            });
            cards.push(Self::new(adapters.collect(), hops.unwrap_or_default()));
        }
        if host.devices.values().all(|device| device.pci.is_none()) {
            pair_by_kind(&mut cards, &mut devices);
        }
        // A virtual function that no RDMA device is known for belongs to a guest, or to nobody.
        let any_physical = cards.iter().any(|card| !card.hops.is_empty());
        cards.retain(|card| {
            !(any_physical && card.hops.is_empty() && card.adapters[0].device.is_none())
        });
        let alone =
            devices.into_iter().map(|device| Adapter { function: None, device: Some(device) });
        cards.extend(alone.map(|adapter| Self::new(vec![adapter], Vec::new())));

        let linked = cards.iter().filter(|card| !card.hops.is_empty());
        let links = linked.filter_map(Card::system_guid).counts();
        for card in &mut cards {
            card.links_to_same_ports =
                card.system_guid().and_then(|guid| links.get(&guid)).map_or(1, |n| *n);
        }
        cards
    }

    fn new(adapters: Vec<Adapter<'a>>, hops: Vec<Hop<'a>>) -> Self {
        Self { adapters, hops, links_to_same_ports: 1 }
    }

    fn system_guid(&self) -> Option<model::Guid> {
        self.adapters[0].device?.1.system_guid
    }

    /// The function whose registers describe the card's link.
    pub fn function(&self) -> Option<&'a PciDevice> {
        self.hops.first().map(|hop| hop.lower)
    }

    /// `mlx5_0 and mlx5_1 (0000:4b:00.0)`, or `ConnectX-5 (0000:4b:00.0)` where no name is known.
    pub fn name(&self) -> String {
        self.subject().to_string()
    }

    pub fn subject(&self) -> Device {
        let names = self.adapters.iter().filter_map(|adapter| Some(adapter.device?.0.clone()));
        Device { names: names.collect(), ..self.adapters[0].subject() }
    }

    /// Whether a subject on the same host is this card, or an adapter or a port of it.
    pub fn holds(&self, subject: &Subject) -> bool {
        self.adapters.iter().any(|adapter| match &subject.part {
            Part::Device(Device { names, pci, .. }) => {
                names.iter().any(|name| adapter.is_called(name))
                    || (pci.is_some() && *pci == adapter.address())
            }
            Part::DevicePort { device, .. } => adapter.is_called(device),
            _ => false,
        })
    }

    pub fn ports(&self) -> impl Iterator<Item = Port<'a>> + '_ {
        self.adapters.iter().flat_map(Adapter::ports)
    }

    /// Whether its ports are known, and none carries traffic.
    pub fn is_idle(&self) -> bool {
        self.ports().next().is_some() && self.ports().all(|port| port.is_known_inactive())
    }

    pub fn tuning(&self) -> Option<Tuning> {
        Tuning::of(self.function()?, &self.hops)
    }

    /// What the active ports together ask of this PCIe link.
    pub fn demand(&self) -> Option<Range> {
        let all = self
            .adapters
            .iter()
            .filter_map(|adapter| adapter.link_range(LARGE_MESSAGE))
            .reduce(|a, b| a + b)?;
        let share = 1.0 / self.links_to_same_ports as f64;
        Some(Range { ceiling: all.ceiling * share, conservative: all.conservative * share })
    }

    /// What one adapter can reach while the others are quiet.
    pub fn ceiling_of(&self, adapter: &Adapter) -> Ceiling {
        self.ceiling_at(LARGE_MESSAGE, adapter)
    }

    /// As [`Card::ceiling_of`], for messages of `size` bytes.
    pub fn ceiling_at(&self, size: u32, adapter: &Adapter) -> Ceiling {
        let pcie = self.tuning().map(|tuning| tuning.range(size, |budget| budget.write));
        Ceiling { pcie, link: adapter.link_range(size) }
    }

    /// What the card would gain if its PCIe path went from `now` to `then`. The ports cap both,
    /// and less than 1% counts as nothing.
    pub fn gain(&self, now: Gbps, then: Gbps) -> Gbps {
        let capped = |pcie: Gbps| self.demand().map_or(pcie, |ports| pcie.min(ports.ceiling));
        let gain = capped(then) - capped(now);
        if self.is_idle() || gain / capped(then) < 0.01 { Gbps(0.0) } else { gain }
    }
}

type Named<'a> = (&'a Text, &'a RdmaDevice);

/// The PCI functions that are RDMA adapters, by address.
fn adapter_functions(host: &Host) -> Vec<&PciDevice> {
    let is_cut_from_its_heading = |f: &PciDevice| {
        let nameless = f.class.is_none() && f.name.is_none() && f.secondary_bus.is_none();
        nameless && f.role.is_none_or(|role| role == model::pci::Role::Endpoint)
    };
    let has_device = |f: &PciDevice| host.devices.iter().any(|device| is_at(device, f));
    let tiers: [&dyn Fn(&PciDevice) -> bool; 3] = [
        &|function| function.is_rdma_adapter() || has_device(function),
        &PciDevice::may_be_rdma_adapter,
        &|function| is_cut_from_its_heading(function) && host.system == Default::default(),
    ];
    let found = tiers.iter().map(|tier| host.pci.iter().filter(|f| tier(f)).collect_vec());
    let mut functions = found.into_iter().find(|found| !found.is_empty()).unwrap_or_default();
    functions.sort_by_key(|function| function.address);
    functions
}

/// Whether sysfs, or udev's name for the device (`ibp2s0f1`, `roceP2p1s0f0`), gives this address.
fn is_at((name, device): Named, function: &PciDevice) -> bool {
    let Some(at) = function.address else { return false };
    let by_name = || {
        let domain = if at.domain == 0 { String::new() } else { format!("P{}", at.domain) };
        let path = ["ib", "roce", "iw"].iter().find_map(|prefix| name.strip_prefix(prefix));
        let rest =
            path.and_then(|path| path.strip_prefix(&format!("{domain}p{}s{}", at.bus, at.device)));
        rest.is_some_and(|rest| {
            rest == format!("f{}", at.function) || (rest.is_empty() && at.function == 0)
        })
    };
    device.pci.map_or_else(by_name, |known| known == at)
}

/// `ibstat` gives no PCI address. Its devices go with a card only where no other card can be meant.
fn pair_by_kind<'a>(cards: &mut [Card<'a>], devices: &mut Vec<Named<'a>>) {
    let any_physical = cards.iter().any(|card| !card.hops.is_empty());
    let fits = |card: &Card, (name, device): Named| {
        let by_part = Adapter { function: None, device: Some((name, device)) }.family();
        let families = card.adapters[0].family().zip(by_part);
        // A guest's only adapter is a virtual function, which has no link.
        let is_pairable = !card.hops.is_empty() || !any_physical;
        let vacant = is_pairable && card.adapters[0].device.is_none();
        vacant && device.software.is_none() && families.is_none_or(|(ours, theirs)| ours == theirs)
    };
    let mut claims: Vec<Vec<Named>> = vec![Vec::new(); cards.len()];
    for device in devices.iter() {
        if let Ok(card) = cards.iter().positions(|card| fits(card, *device)).exactly_one() {
            claims[card].push(*device);
        }
    }
    for (card, claim) in cards.iter_mut().zip(claims) {
        let guids = claim.iter().map(|(_, device)| device.system_guid).unique().collect_vec();
        let one_card = match guids[..] {
            [Some(_)] => true,
            _ => claim.len() <= card.adapters.len(),
        };
        if !one_card {
            continue;
        }
        devices.retain(|(name, _)| !claim.iter().any(|(claimed, _)| claimed == name));
        for (place, device) in claim.into_iter().enumerate() {
            match card.adapters.get_mut(place) {
                Some(adapter) => adapter.device = Some(device),
                None => card.adapters.push(Adapter { function: None, device: Some(device) }),
            }
        }
    }
}
