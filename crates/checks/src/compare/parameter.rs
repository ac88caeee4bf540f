//! What hosts are compared by. Serial numbers, addresses and counters are left out on purpose.

use itertools::Itertools;
use model::bandwidth::Wire;
use model::host::{Memlock, RdmaDevice};
use model::irq::Irqbalance;
use model::pci::{PciDevice, PcieLink};
use model::roce::Interface;
use model::text::{bytes, natural_order};
use model::{Host, LinkSpeed, Text};

use super::price::Swap;
use crate::card::{Card, Port};
use crate::host::gpu::Gpu;

pub struct Parameter {
    /// Public and lasting.
    pub id: &'static str,
    pub label: &'static str,
    pub bearing: Bearing,
    pub(super) read: fn(&Subject) -> Option<String>,
}

/// How a parameter bears on bandwidth.
#[derive(Clone, Copy)]
pub enum Bearing {
    /// The arithmetic knows what it costs.
    Priced(Swap),
    /// It is known to matter, by an amount that only a measurement gives.
    Direct,
    /// It describes the machine.
    Circumstance,
}

use Bearing::{Circumstance, Direct, Priced};

macro_rules! parameters {
    ($($id:literal, $label:literal, $bearing:expr, $read:expr;)+) => {
        /// Those that bear most on bandwidth stand first, which settles ties.
        pub const PARAMETERS: &[Parameter] =
            &[$(Parameter { id: $id, label: $label, bearing: $bearing, read: $read }),+];
    };
}

parameters! {
    "pcie.width", "PCIe width", Priced(Swap::Width), |s| s.link(|link| format!("x{}", link.lanes));
    "pcie.speed", "PCIe speed", Priced(Swap::Speed), |s| s.link(|link| link.generation);
    "adapter.count", "Adapters", Priced(Swap::Cards), adapter_count;
    "port.active", "Active ports", Priced(Swap::Cards), active_ports;
    "port.rate", "Port rate", Priced(Swap::Rate), |s| s.port(nominal_rate);
    "port.mtu", "Port MTU", Priced(Swap::Mtu), |s| s.port(|port| port.facts.mtu);
    "pcie.max_payload", "PCIe MaxPayload", Priced(Swap::Payload), |s| s.function(|f| f.max_payload);
    "pcie.max_read_request", "PCIe MaxReadReq", Direct, |s| s.function(|f| f.max_read_request);
    "pcie.relaxed_ordering", "Relaxed ordering", Direct, |s| s.function(|f| f.relaxed_ordering.map(on));
    "pcie.extended_tags", "Extended tags", Direct, |s| s.function(|f| f.extended_tags.map(on));
    "pcie.aspm", "PCIe power saving", Direct, |s| s.function(|f| f.aspm);
    "pcie.acs_redirect", "ACS redirect", Direct, acs_redirect;
        "roce.pfc", "PFC", Direct, |s| s.interface(Interface::lossless);
    "roce.trust", "Priority trust", Direct, |s| s.interface(|it| it.trust);
    "roce.dscp_map", "DSCP map", Direct, |s| s.interface(Interface::dscp_map);
    "roce.tos", "RoCE ToS", Direct, |s| s.port(|port| port.facts.forced_tos.or(port.facts.cm_tos));
    "roce.version", "RDMA-CM's RoCE version", Direct, |s| s.port(|port| port.facts.cm_version);
    "roce.gid_index", "GID index of v2 over IPv4", Direct, |s| s.port(gid_index);
    "roce.interface_mtu", "Interface MTU", Direct, |s| s.interface(|it| it.mtu);
    "roce.global_pause", "Global pause", Direct, |s| s.interface(|it| it.has_global_pause().map(on));
    "roce.ecn", "ECN", Direct, |s| s.interface(|it| Some(it.ecn?.reacts));
    "gpu.count", "GPUs", Direct, |s| one(Some(s.gpus.len()).filter(|gpus| *gpus > 0));
    "gpu.pcie", "GPUs' PCIe", Direct, |s| all(s.gpus.iter().filter_map(Gpu::link));
    "gpu.placement", "GPU to nearest adapter", Direct, |s| all(s.gpus.iter().filter_map(|it| Some(it.nearest()?.distance)));
    "gpu.gpudirect", "GPUDirect RDMA", Direct, |s| one(s.host.gpus.gpudirect);
    "host.iommu", "IOMMU", Direct, |s| one(s.host.system.iommu);
    "host.governor", "CPU governor", Direct, |s| all(s.host.system.governors.as_ref()?.keys());
    "host.memlock", "Locked memory", Direct, memlock;
    "irq.placement", "IRQ placement", Direct, irq_placement;
    "irq.irqbalance", "irqbalance", Direct, irqbalance;
    "adapter.numa_node", "Adapter's NUMA node", Direct, |s| s.function(|f| f.numa_node);
    "host.numa_nodes", "NUMA nodes", Direct, |s| one(Some(s.host.system.numa_nodes.as_ref()?.len()));
    "adapter.model", "Adapter", Circumstance, |s| all(s.used().filter_map(|c| c.adapters[0].model()));
    "adapter.board_id", "Adapter board", Circumstance, |s| s.device(|d| d.board_id.as_ref());
    "adapter.firmware", "Firmware", Circumstance, |s| s.device(|d| d.firmware.as_ref());
    "adapter.driver", "Driver", Circumstance, |s| s.device(|d| d.driver.as_ref());
    "adapter.driver_version", "Driver version", Circumstance, |s| s.device(|d| d.driver_version.as_ref());
    "host.chipset", "Chipset", Circumstance, |s| s.host.chipset().filter(|_| chipset_id(s).is_none());
    "host.chipset_id", "Chipset id", Circumstance, chipset_id;
    "host.cpu", "Processor", Circumstance, |s| one(s.host.system.cpu.as_ref());
    "host.product", "Machine", Circumstance, |s| one(s.host.system.product.as_ref());
    "host.board", "Board", Circumstance, |s| one(s.host.system.board.as_ref());
    "host.bios", "BIOS", Circumstance, |s| one(s.host.system.bios.as_ref());
    "host.kernel", "Kernel", Circumstance, |s| one(s.host.system.kernel.as_ref());
    "host.virtual", "Virtual machine", Circumstance, |s| one(s.host.system.virtual_machine);
    "fabric.leaf_switch", "Leaf switch", Circumstance, |_| None;
}

/// The one parameter that the fabric gives, once all files are read.
pub(super) const LEAF_SWITCH: usize = PARAMETERS.len() - 1;

pub(super) struct Subject<'a> {
    pub host: &'a Host,
    pub cards: Vec<Card<'a>>,
    pub gpus: Vec<Gpu<'a>>,
}

impl<'a> Subject<'a> {
    /// An adapter that carries no traffic cannot be why a host is slow.
    fn used(&self) -> impl Iterator<Item = &Card<'a>> {
        let all_idle = self.cards.iter().all(Card::is_idle);
        self.cards.iter().filter(move |card| all_idle || !card.is_idle())
    }

    fn link<T: ToString>(&self, value: impl Fn(PcieLink) -> T) -> Option<String> {
        all(self.used().filter_map(Card::tuning).map(|tuning| value(tuning.narrowest())))
    }

    fn function<T: ToString>(&self, value: impl Fn(&PciDevice) -> Option<T>) -> Option<String> {
        all(self.used().filter_map(Card::function).filter_map(value))
    }

    fn device(&self, value: impl Fn(&'a RdmaDevice) -> Option<&'a Text>) -> Option<String> {
        let adapters = self.used().flat_map(|card| &card.adapters);
        all(adapters.filter_map(|adapter| value(adapter.device?.1)))
    }

    fn interface<T: ToString>(&self, value: impl Fn(&Interface) -> Option<T>) -> Option<String> {
        all(self.host.interfaces.values().filter(|it| it.is_up != Some(false)).filter_map(value))
    }

    fn port<T: ToString>(&self, value: impl Fn(Port) -> Option<T>) -> Option<String> {
        let ports = self.cards.iter().flat_map(Card::ports);
        all(ports.filter(|port| !port.is_known_inactive()).filter_map(value))
    }
}

/// The distinct values of a host's adapters, as one value.
pub(super) fn all<T: ToString>(values: impl Iterator<Item = T>) -> Option<String> {
    let sorted = values.map(|value| value.to_string()).sorted_by(|a, b| natural_order(a, b));
    Some(sorted.dedup().join(" and ")).filter(|joined| !joined.is_empty())
}

fn one(value: Option<impl ToString>) -> Option<String> {
    all(value.into_iter())
}

fn on(is_on: bool) -> &'static str {
    if is_on { "on" } else { "off" }
}

/// As `ibstat` gives it, so that a paste and a snapshot of one port read alike.
fn nominal_rate(port: Port) -> Option<String> {
    Some(match port.wires()? {
        [Wire::InfiniBand(rate), _] if rate.speed == LinkSpeed::Fdr10 => rate.to_string(),
        [Wire::InfiniBand(rate), _] => format!("{:.0}", rate.nominal()),
        [ethernet, _] => ethernet.to_string(),
    })
}

/// What a job's fixed GID index must be on this port.
fn gid_index(port: Port) -> Option<u16> {
    port.facts
        .gids
        .iter()
        .flatten()
        .find(|gid| gid.ipv4().is_some() && gid.is_routable())
        .map(|gid| gid.index)
}

fn adapter_count(subject: &Subject) -> Option<String> {
    let in_slots = subject.cards.iter().filter(|card| card.adapters[0].function.is_some());
    (!subject.host.pci.is_empty()).then(|| in_slots.count().to_string())
}

fn active_ports(subject: &Subject) -> Option<String> {
    let ports = || subject.cards.iter().flat_map(Card::ports);
    let was_read_whole = subject.host.system.kernel.is_some();
    let is_known = was_read_whole || ports().any(|port| port.facts.state.is_some());
    is_known.then(|| ports().filter(Port::is_active).count().to_string())
}

fn acs_redirect(subject: &Subject) -> Option<String> {
    let bridges = subject.used().flat_map(|card| &card.hops).filter_map(|hop| hop.upper);
    one(bridges.filter_map(|bridge| bridge.acs_redirect).max().map(on))
}

fn memlock(subject: &Subject) -> Option<String> {
    Some(match subject.host.system.memlock? {
        Memlock::Unlimited => "unlimited".into(),
        Memlock::Bytes(limit) => bytes(limit as f64),
    })
}

fn irq_placement(subject: &Subject) -> Option<String> {
    all(subject.host.interrupts.as_ref()?.adapters.iter().filter_map(|a| a.placement()))
}

fn irqbalance(subject: &Subject) -> Option<String> {
    let state = subject.host.interrupts.as_ref()?.irqbalance.as_ref()?;
    Some(on(*state != Irqbalance::NotRunning).into())
}

/// sysfs gives ids, and lspci names; one is never compared with the other.
fn chipset_id(subject: &Subject) -> Option<String> {
    subject.host.host_bridge()?.ids()
}
