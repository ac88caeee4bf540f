//! What the host's rules could not look at, and how to get it.

use model::host::System;
use model::pci::Role;
use model::{Gap, Host};

use crate::card::{Card, Port};

pub fn of(host: &Host, cards: &[Card]) -> Vec<Gap> {
    let mut gaps = host.gaps.clone();
    let any = |lacks: &dyn Fn(&Card) -> bool| cards.iter().any(lacks);
    let mut add = |missing: bool, what: &str, why: &str, how: &str| {
        gaps.extend(missing.then(|| Gap::new(what, why, how)))
    };
    let is_hardware = |card: &Card| {
        card.adapters.iter().any(|a| a.device.is_none_or(|(_, device)| device.software.is_none()))
    };
    let is_virtual = |card: &Card| {
        card.adapters[0].function.is_some_and(|function| function.is_virtual_function())
    };
    let pasted = host.system == System::default();
    let lspci = "Add the whole output of `sudo lspci -vv`.";

    let unmatched = any(&|card| card.adapters[0].function.is_none() && is_hardware(card));
    let unpaired = unmatched && any(&|card| card.adapters[0].device.is_none());
    add(
        unpaired,
        "PCIe against the ports",
        "the input does not say which PCI address each RDMA device has",
        "Run `ibscope check` on the host.",
    );
    let no_link = any(&|card| card.function().is_some() && card.tuning().is_none());
    add(
        (unmatched && !unpaired) || no_link,
        "The PCIe link",
        "its speed and width were not given",
        lspci,
    );
    add(
        any(&is_virtual),
        "The PCIe link of virtual functions",
        "it is their physical function's",
        "Run `ibscope check` where that function is.",
    );

    let linked = |lacks: &dyn Fn(&model::pci::PciDevice) -> bool| {
        any(&|card| card.tuning().is_some() && card.function().is_some_and(lacks))
    };
    add(
        linked(&|function| function.max_payload.is_none())
            && host.system.read_as_root != Some(false),
        "MaxPayload",
        "it was not given, so the ceiling allows for up to 512 bytes and the conservative figure for 128",
        lspci,
    );
    add(
        linked(&|function| function.link_capability.is_none()),
        "What the adapter's PCIe link could do",
        "LnkCap was not given",
        lspci,
    );
    let ends_at_root = |card: &Card| {
        card.hops
            .last()
            .and_then(|hop| hop.upper)
            .is_some_and(|top| top.role.is_none_or(|role| role == Role::RootPort))
    };
    add(
        pasted && any(&|card| card.tuning().is_some() && !ends_at_root(card)),
        "The slot and the PCIe links above it",
        "they were not given",
        lspci,
    );

    let no_rate = |card: &Card| {
        let lacks_rate = |port: Port| port.wires().is_none() && port.doubtful_rate().is_none();
        card.ports().next().is_none()
            || card.ports().any(|port| port.is_active() && lacks_rate(port))
    };
    for (_, why) in cards.iter().flat_map(Card::ports).filter_map(|port| port.doubtful_rate()) {
        let how = "Run `ibscope check` on the host, which reads the interface's speed.";
        add(true, "What an Ethernet port can carry", why, how);
    }
    add(
        !unpaired && any(&|card| is_hardware(card) && no_rate(card)),
        "The ports",
        "their rates were not given",
        "Add the output of `ibstat`.",
    );
    let no_mtu = any(&|card| card.ports().any(|port| port.is_active() && port.facts.mtu.is_none()));
    add(
        no_mtu,
        "The ports' MTU",
        "only `ibv_devinfo` gives it",
        if pasted { "Add its output." } else { "Install it, and run `ibscope check` on the host." },
    );
    add(
        pasted && cards.is_empty() && host.has_surroundings(),
        "The adapters' PCIe paths, ports and settings",
        "the input does not hold them",
        "Run `sudo ibscope check` on the host.",
    );
    add(
        pasted && !cards.is_empty(),
        "Error counts, IOMMU, CPU governor and memory limit",
        "the input does not hold them",
        "Run `sudo ibscope check` on the host.",
    );
    gaps
}
