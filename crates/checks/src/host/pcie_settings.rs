//! PCIe settings and error counts on an adapter's path.

use itertools::Itertools;
use model::Host;
use model::bandwidth::LARGE_MESSAGE;
use model::finding::Part;
use model::pci::{Aspm, Generation, PacketSize, PciDevice, Role};
use model::text::grouped;

use super::{describe, warning_if, warning_if_it_costs};
use crate::card::{Adapter, Card, Hop, PciTree, Tuning};
use crate::{Case, Severity};

rules! {
    PAYLOAD_SMALL = "pcie.payload-small" {
        meaning: "PCIe moves data in packets of at most MaxPayload bytes, each with a header. It is set lower than the path allows, so more of the link goes to headers. It is unrelated to the InfiniBand MTU.",
        fix: "Raise PCIe MaxPayload in the BIOS, or boot with pci=pcie_bus_safe, which sets the largest size that all devices on the path allow. Do not use that option on a host with a hot-plug slot behind a PCIe switch: it forces 128 bytes there. Never change it on a running system.",
    }
    READ_REQUEST_SMALL = "pcie.read-request-small" {
        meaning: "The adapter fetches the data that it sends in requests of at most MaxReadReq bytes. It is set below PCIe's default of 512, so sending takes more requests and more headers.",
        fix: "Raise it with setpci, and update the BIOS or firmware that lowers it at boot.",
    }
    ERRORS = "pcie.errors" {
        meaning: "The kernel has counted PCIe errors on the adapter's path. Each corrected error is a packet sent again. lspci's status bits are not used: they stick from boot on healthy hosts.",
        fix: "Reseat the adapter and any riser with the power off. If the count goes on rising, try another slot.",
    }
    ASPM = "pcie.aspm" {
        meaning: "A link on the adapter's path may sleep to save power. Waking it delays the first packets after a pause, which slows traffic that comes in bursts.",
        fix: "Turn PCIe power management (ASPM) off in the BIOS, or with setpci for the links on the adapter's path.",
    }
    RELAXED_ORDERING = "pcie.relaxed-ordering" {
        meaning: "The adapter's writes to memory must complete strictly in order. From PCIe generation 4 on, that keeps many processors below the link's rate. Linux turns relaxed ordering off on purpose for some older ones.",
        fix: "Turn PCIe relaxed ordering on in the BIOS, unless the kernel log says that it was disabled for an erratum.",
    }
    ACS_REDIRECT = "pcie.acs-redirect" {
        meaning: "A GPU and the adapter share a PCIe switch, but Access Control Services send the traffic between them up to the processor and back, which slows GPUDirect RDMA.",
        fix: "Turn ACS off in the BIOS, unless devices of this host are passed to virtual machines, whose isolation depends on it.",
    }
}

/// Fewer corrected errors than this, or than one an hour, are what link training leaves behind.
const MANY_CORRECTED_ERRORS: u64 = 100;

pub fn judge(host: &Host, cards: &[Card]) -> Vec<Case> {
    let tree = PciTree::new(&host.pci);
    let ancestry = host.pci.iter().map(|device| (device, tree.bridges_above(device)));
    let by_root_port =
        ancestry.filter_map(|below| Some((below.1.last()?.address, below))).into_group_map();

    let mut cases = Vec::from_iter(acs_somewhere(host));
    for card in cards.iter().filter(|card| !card.hops.is_empty()) {
        let top = path(card).last().and_then(|top| by_root_port.get(&top.address));
        let neighbours = top.map_or(&[][..], Vec::as_slice);
        cases.extend(payload_small(card, neighbours, host));
        cases.extend(errors(card, host.system.uptime_seconds));
        cases.extend(aspm(card));
        cases.extend(acs_redirect(card, neighbours, host));
        for adapter in &card.adapters {
            cases.extend(read_request_small(card, adapter));
            cases.extend(relaxed_ordering(card, adapter));
        }
    }
    cases
}

/// A device under the same root port as the adapter, with the bridges above it.
type Neighbour<'a> = (&'a PciDevice, Vec<&'a PciDevice>);

fn path<'a>(card: &Card<'a>) -> impl Iterator<Item = &'a PciDevice> {
    card.hops.iter().flat_map(Hop::ends)
}

fn setpci(device: &PciDevice, write: &str) -> String {
    let address = device.address.map_or("ADDRESS".into(), |address| address.to_string());
    format!("$ setpci -s {address} {write}")
}

fn payload_small(card: &Card, neighbours: &[Neighbour], host: &Host) -> Option<Case> {
    let (function, now) = (card.function()?, card.tuning()?);
    let size = function.max_payload?;
    // All devices under one root port must use one size, so the smallest capability decides.
    let all = path(card).chain(neighbours.iter().map(|(device, _)| *device));
    let smallest = all.filter_map(|device| device.payload_capability).min()?;
    let path_is_known = path(card).all(|device| device.payload_capability.is_some())
        && path(card).last()?.role == Some(Role::RootPort);
    // Nearly every root port can do 256, and many no more.
    let allowed = if path_is_known { smallest } else { smallest.min(PacketSize::B256) };
    (size < allowed).then_some(())?;

    let cost =
        card.gain(now.ceiling(), Tuning { max_payload: [allowed; 2], ..now.clone() }.ceiling());
    let ports_need_it = card.demand().is_some() || size == PacketSize::B128;
    let (summary, severity) = match (path_is_known, cost.0 > 0.0) {
        (_, false) => return None,
        (true, _) => ("the whole path allows", warning_if(ports_need_it)),
        (false, _) => ("the input does not show whether its slot allows", Severity::Note),
    };
    let summary = format!(
        "PCIe packets hold at most {size} bytes (MaxPayload), and {summary} {allowed}. Smaller packets spend more of the link on headers."
    );
    let able = path(card).filter_map(|device| {
        Some(format!("{} allows {}", describe(device), device.payload_capability?))
    });
    let case = PAYLOAD_SMALL.case(severity, card.subject(), summary);
    let case = case.evidence([able.format("; ").to_string()]).cost(cost);
    // The option is for the whole host, and `pcie_find_smpss` gives 128 under each such slot's root port.
    let is_hot_plug =
        |it: &&PciDevice| it.hot_plug == Some(true) && it.role == Some(Role::DownstreamPort);
    Some(match host.pci.iter().find(is_hot_plug) {
        Some(slot) => case.fix(format!(
            "Raise PCIe MaxPayload in the BIOS. Do not boot with pci=pcie_bus_safe: {} takes hot-plug devices, so Linux would force 128 bytes on all that shares its root port. Never change it on a running system.",
            describe(slot)
        )),
        None => case,
    })
}

fn read_request_small(card: &Card, adapter: &Adapter) -> Option<Case> {
    let (function, tuning) = (adapter.function?, card.tuning()?);
    let wanted = function.max_payload?.max(PacketSize::B512);
    let size = function.max_read_request.filter(|size| *size < wanted)?;
    let figures = |max_read_request| {
        let [_, budget] = Tuning { max_read_request, ..tuning.clone() }.budgets(LARGE_MESSAGE);
        [budget.read.ceiling, budget.both_ways.ceiling]
    };
    let ([send, both], [then_send, then_both]) = (figures(size), figures(wanted));
    let cost = card.gain(send, then_send).max(card.gain(both, then_both));
    let summary = format!(
        "The adapter fetches what it sends {size} bytes at a time (MaxReadReq), where {wanted} is usual. The cost shown is that of the headers alone; waiting for each answer can cost more."
    );
    let write = format!("CAP_EXP+8.w={}000:7000", wanted.code());
    let case = READ_REQUEST_SMALL.case(warning_if_it_costs(cost), adapter.subject(), summary);
    Some(case.evidence([format!("{} has MaxReadReq {size}", describe(function))]).cost(cost).fix(
        format!(
            "Update the BIOS or firmware that sets it. Until the next boot:\n{}",
            setpci(function, &write)
        ),
    ))
}

fn errors(card: &Card, uptime_seconds: Option<u64>) -> Option<Case> {
    let functions = card.adapters.iter().filter_map(|adapter| adapter.function);
    let counted = functions.chain(path(card).skip(1)).filter_map(|device| {
        let errors = device.errors?;
        let uncorrected = errors.non_fatal.unwrap_or(0).saturating_add(errors.fatal.unwrap_or(0));
        (errors.corrected > 0 || uncorrected > 0).then_some((device, errors.corrected, uncorrected))
    });
    let counted = counted.collect_vec();
    let many = MANY_CORRECTED_ERRORS.max(uptime_seconds.unwrap_or(0) / 3600);
    let (severity, summary) = if counted.iter().any(|(.., uncorrected)| *uncorrected > 0) {
        (Severity::Warning, "The PCIe path has had errors that could not be corrected.")
    } else if counted.iter().map(|(_, corrected, _)| *corrected).max()? >= many {
        (Severity::Warning, "The PCIe path damages packets, and they have to be sent again.")
    } else {
        (Severity::Note, "The PCIe path has corrected a few errors, too few to slow it.")
    };
    let evidence = counted.iter().map(|(device, corrected, uncorrected)| {
        format!(
            "{}: {} corrected and {} uncorrected since boot",
            describe(device),
            grouped(*corrected),
            grouped(*uncorrected)
        )
    });
    Some(ERRORS.case(severity, card.subject(), summary).evidence(evidence))
}

fn aspm(card: &Card) -> Option<Case> {
    let with_aspm = path(card)
        .filter_map(|device| Some((device, device.aspm.filter(|aspm| *aspm != Aspm::Off)?)));
    let with_aspm = Some(with_aspm.collect_vec()).filter(|devices| !devices.is_empty())?;
    let evidence =
        with_aspm.iter().map(|(device, aspm)| format!("{} has ASPM {aspm} on", describe(device)));
    // These are bits 1:0 of Link Control. The lower end of a link must turn ASPM off first.
    let commands =
        with_aspm.iter().map(|(device, _)| setpci(device, "CAP_EXP+10.w=0:3")).join("\n");
    let fix = format!(
        "Turn PCIe power management (ASPM) off in the BIOS, or until the next boot:\n{commands}"
    );
    let summary = "The PCIe link may sleep between bursts to save power. That adds delay after each pause, but costs a steady stream nothing.";
    Some(ASPM.case(Severity::Note, card.subject(), summary).evidence(evidence).fix(fix))
}

fn relaxed_ordering(card: &Card, adapter: &Adapter) -> Option<Case> {
    let function = adapter.function.filter(|function| function.relaxed_ordering == Some(false))?;
    // Adapters before generation 4 fill their link without it, and many cannot use it.
    (function.link_capability?.generation >= Generation::Gen4).then_some(())?;
    let runs_fast = card.hops[0].link()?.generation >= Generation::Gen4;
    let summary = "Relaxed ordering is off, so the adapter's writes to memory wait for each other. On many processors that holds a fast adapter well below its rate.";
    let case =
        RELAXED_ORDERING.case(warning_if(runs_fast && !card.is_idle()), adapter.subject(), summary);
    Some(case.evidence([format!("{} has RlxdOrd-", describe(function))]))
}

/// What `lspci | grep ACSCtl` shows.
fn acs_somewhere(host: &Host) -> Option<Case> {
    let is_unplaced = |it: &PciDevice| {
        it.class == Some(0x0604) && it.secondary_bus.is_none() && it.role.is_none()
    };
    host.pci.iter().any(|it| it.acs_redirect == Some(true) && is_unplaced(it)).then(|| {
        let summary = "Some PCIe bridges send peer-to-peer traffic up to the processor (ACS). That slows GPUDirect RDMA only if they lie between a GPU and its adapter, which the input does not show.";
        let case = ACS_REDIRECT.case(Severity::Note, Part::Setting("PCIe bridges"), summary);
        case.fix("Give the whole output of `sudo lspci -vv`.")
    })
}

fn acs_redirect(card: &Card, neighbours: &[Neighbour], host: &Host) -> Option<Case> {
    let ours = path(card).skip(1).collect_vec();
    let mut redirecting = Vec::new();
    for (gpu, theirs) in neighbours.iter().filter(|(device, _)| device.is_gpu()) {
        // The traffic crosses the bridges that are above one of the two, and not above both.
        let shared = ours
            .iter()
            .rev()
            .zip(theirs.iter().rev())
            .take_while(|(a, b)| a.address == b.address)
            .count();
        let crossed = ours[..ours.len() - shared].iter().chain(&theirs[..theirs.len() - shared]);
        redirecting.extend(
            crossed.filter(|port| port.acs_redirect == Some(true)).map(|port| (*port, *gpu)),
        );
    }
    let ports = redirecting.into_iter().unique_by(|(port, _)| port.address).collect_vec();
    let commands = ports.iter().map(|(port, _)| setpci(port, "ECAP_ACS+6.w=0000:000c")).join("\n");
    let evidence = ports.iter().map(|(port, gpu)| {
        format!("{} redirects, on the way to {}", describe(port), describe(gpu))
    });
    let summary = "Traffic between the adapter and a GPU on its PCIe switch is sent up to the processor and back (ACS), which slows GPUDirect RDMA.";
    let severity = warning_if(host.system.virtual_machine != Some(true) && !card.is_idle());
    (!ports.is_empty()).then(|| {
        let fix = format!("{} Until the next boot:\n{commands}", ACS_REDIRECT.fix);
        ACS_REDIRECT.case(severity, card.subject(), summary).evidence(evidence).fix(fix)
    })
}
