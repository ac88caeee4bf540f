//! The adapters' own ports.

use itertools::Itertools;
use model::bandwidth::{LARGE_MESSAGE, Wire};
use model::host::HostPort;
use model::text::shell_word;
use model::{Counter, Gbps, LinkLayer, LinkRate, LinkSpeed, LinkWidth, PhysicalState, PortState};

use super::{port_counters, warning_if};
use crate::card::{Adapter, Card, Port};
use crate::{Case, Severity};

rules! {
    DOWN = "port.down" {
        meaning: "A port has no link. It is a note when the port looks unused, and a warning when it has been in use, is stuck in training, is unlike the host's other adapters, or no port of the host is up.",
        fix: "Check the cable at both ends, and that the switch's port is enabled.",
    }
    NO_SUBNET_MANAGER = "port.no-subnet-manager" {
        meaning: "An InfiniBand port has a link, but no subnet manager has given it an address, so it carries nothing.",
        fix: "Start a subnet manager on a managed switch, or on one host of this fabric:\n$ systemctl enable --now opensm",
    }
    CHANGED = "port.changed" {
        meaning: "The input shows one adapter twice, with a port in another state, or at another rate or MTU. The later reading is judged.",
        fix: "None is needed. To judge the earlier reading, give it alone.",
    }
    RATE_REDUCED = "port.rate-reduced" {
        meaning: "An InfiniBand port runs below what its adapter can do, or below the host's other adapters of its kind. An older switch or cable has the same effect.",
        fix: "Reseat the cable at both ends, and check that the cable and the switch are made for the adapter's rate. `ibscope check --fabric` shows what the switch's port can do.",
    }
    MTU_SMALL = "port.mtu-small" {
        meaning: "A port sends smaller packets than it can, so more of the link goes to headers. RoCE takes its MTU from the Ethernet interface: 1500 there gives 1024.",
        fix: "For InfiniBand, raise the MTU on the switch and in the subnet manager's partitions. For RoCE, set an MTU of 4200 or more on the interface, on every switch and on every peer.",
    }
}

/// Fewer ports than this do not show what is usual on a host.
const ENOUGH_TO_COMPARE: usize = 3;

pub fn judge(cards: &[Card]) -> Vec<Case> {
    let adapters =
        cards.iter().flat_map(|card| card.adapters.iter().map(move |adapter| (card, adapter)));
    let ports = adapters
        .flat_map(|(card, adapter)| adapter.ports().map(move |port| (card, adapter, port)))
        .collect_vec();
    let active = ports.iter().map(|(.., port)| *port).filter(Port::is_active).collect_vec();
    let uses_infiniband =
        active.iter().any(|port| port.facts.link_layer == Some(LinkLayer::InfiniBand));
    let cases = ports.iter().flat_map(|(card, adapter, port)| {
        [
            no_subnet_manager(port, &active).or_else(|| down(card, port, &active)),
            changed(port),
            rate_reduced(adapter, port, &active),
            port_counters::errors(port, &active),
            port_counters::retransmissions(port),
            mtu_small(card, port, uses_infiniband),
        ]
    });
    cases.flatten().collect()
}

fn states(port: &Port) -> String {
    let logical = port.facts.state.map(|state| format!("state {state}"));
    let physical = port.facts.physical_state.map(|state| format!("physical state {state}"));
    format!("{}: {}", port.name(), logical.into_iter().chain(physical).join(", "))
}

/// The active ports of the host's other cards of this model, if this card has none.
fn active_siblings(card: &Card, port: &Port, active: &[Port]) -> usize {
    let kind = |port: &Port| {
        (
            port.device.part_id,
            port.device.board_id.clone(),
            port.facts.link_layer,
            port.device.ports.len(),
        )
    };
    let guid = port.device.system_guid;
    let is_card_used = card.ports().any(|other| other.is_active())
        || active.iter().any(|other| guid.is_some() && other.device.system_guid == guid);
    let is_sibling = |other: &&Port| port.device.part_id.is_some() && kind(other) == kind(port);
    if is_card_used { 0 } else { active.iter().filter(is_sibling).count() }
}

fn down(card: &Card, port: &Port, active: &[Port]) -> Option<Case> {
    (port.facts.state == Some(PortState::Down)).then_some(())?;
    let received = port.facts.counters.as_ref().and_then(|c| c.totals.get(Counter::RcvPackets));
    // iWARP drivers give every port LID 1.
    let has_lid = port.facts.lid.is_some_and(|lid| lid.is_assigned())
        && port.facts.link_layer != Some(LinkLayer::Ethernet);
    let was_active =
        port.facts.earlier.as_ref().is_some_and(|it| it.state == Some(PortState::Active));
    let was_used = received > Some(0) || has_lid || was_active;
    let siblings = active_siblings(card, port, active);
    let is_infiniband = port.facts.link_layer == Some(LinkLayer::InfiniBand);
    let case = |severity, summary| DOWN.case(severity, port.subject(), summary);
    let case = match port.facts.physical_state {
        Some(PhysicalState::LinkUp) if is_infiniband => case(
            Severity::Warning,
            "The cable has a link, but the port is down. The second half of a Socket Direct card and a virtual function stay so until the subnet manager handles virtual ports.",
        )
        .fix("Turn on virtualization in the subnet manager (`virt_enabled 2` in NVIDIA's OpenSM)."),
        Some(PhysicalState::Training | PhysicalState::LinkErrorRecovery) => {
            case(Severity::Warning, "The port sees the other end, but the link does not come up.").fix("Reseat the cable at both ends, then try another.")
        }
        _ if active.is_empty() => case(Severity::Warning, "The port has no link, and no other port of this host is active."),
        _ if was_used => case(Severity::Warning, "The port has been in use, and has no link now."),
        _ if siblings >= 2 => {
            case(Severity::Warning, "The port has no link, while the host's other adapters of its kind have one.")
                .context([format!("{siblings} like ports are Active")])
        }
        _ => case(Severity::Note, "The port has no link, and looks unused.").fix("Nothing, if it is meant to be unused. Otherwise check its cable, and that both ends are enabled."),
    };
    Some(case.evidence([states(port)]))
}

fn no_subnet_manager(port: &Port, active: &[Port]) -> Option<Case> {
    let facts = port.facts;
    // A virtual port stays Down until a manager has reached it. One that a manager has left so
    // knows its LID, or has an active sibling on its card.
    let is_sibling = |other: &Port| other.device.system_guid == port.device.system_guid;
    let is_unreached = (facts.state, facts.physical_state)
        == (Some(PortState::Down), Some(PhysicalState::LinkUp))
        && facts.sm_lid.is_some_and(|lid| !lid.is_assigned())
        && !active.iter().any(is_sibling);
    let waiting = facts.state == Some(PortState::Initialize) || is_unreached;
    (waiting && facts.link_layer != Some(LinkLayer::Ethernet)).then_some(())?;
    let case = |manager| {
        let summary = format!(
            "The cable has a link, but no {manager} has given the port an address, so it carries nothing."
        );
        NO_SUBNET_MANAGER.case(Severity::Error, port.subject(), summary).evidence([states(port)])
    };
    Some(if port.is_omni_path() {
        case("fabric manager").fix("Omni-Path has its own manager, and OpenSM cannot run it. Start it on a managed switch, or on one host:\n$ systemctl enable --now opafm")
    } else {
        case("subnet manager")
    })
}

fn changed(port: &Port) -> Option<Case> {
    let shown = |facts: &HostPort| {
        let state = facts.state.map(|state| format!("state {state}"));
        let rate = facts.nominal_rate.map(|rate| format!("{rate:.0}"));
        let mtu = facts.mtu.map(|mtu| format!("MTU {mtu}"));
        [state, rate, mtu].into_iter().flatten().join(", ")
    };
    let (then, now) = (shown(port.facts.earlier.as_ref()?), shown(port.facts));
    let summary = "The input shows this port at two times. The later one was judged.";
    let evidence = format!("{}: at first {then}; then {now}", port.name());
    Some(CHANGED.case(Severity::Note, port.subject(), summary).evidence([evidence]))
}

fn rate_reduced(adapter: &Adapter, port: &Port, active: &[Port]) -> Option<Case> {
    let infiniband_rate = |port: &Port| match port.wires()? {
        [_, Wire::InfiniBand(rate)] => Some(rate),
        _ => None,
    };
    let rate = infiniband_rate(port)?;
    let alike = active.iter().filter(|other| {
        (other.device.part_id, &other.device.board_id)
            == (port.device.part_id, &port.device.board_id)
    });
    let (faster, others): (Vec<_>, Vec<_>) =
        alike.filter_map(infiniband_rate).partition(|other| other.data() > rate.data());
    let family = adapter.family().and_then(|family| Some((family.name, family.least_top_rate?)));

    // From NDR on, a switch port can be split into single lanes on purpose.
    let (severity, could, why) = if port.facts.width == Some(LinkWidth::X1)
        && rate.speed < LinkSpeed::Ndr
    {
        (Severity::Warning, rate.data() * 4.0, "on one lane of its four".to_owned())
    } else if faster.len() >= ENOUGH_TO_COMPARE && others.len() == 1 {
        let same_card = port.device.board_id.is_some();
        (
            warning_if(same_card),
            faster[0].data(),
            format!(
                "and the host's other adapters of its kind at {:.0}. That is a fault unless it serves a slower fabric",
                faster[0].nominal()
            ),
        )
    } else {
        let (name, least) = family.filter(|(_, least)| rate.nominal() < *least)?;
        let data = LinkRate::with_nominal(least)?[0].data();
        (Severity::Warning, data, format!("and every {name} can do {least:.0} or more"))
    };
    let summary = format!("The port runs at {:.0}, {why}.", rate.nominal());
    let evidence = format!("{} runs at {}", port.name(), port.rate()?);
    Some(
        RATE_REDUCED
            .case(severity, port.subject(), summary)
            .evidence([evidence])
            .cost((could - rate.data()).max(Gbps(0.0))),
    )
}

pub fn rate_fell(port: &Port, best: Gbps) -> Option<Case> {
    let rate = port.facts.nominal_rate.filter(|rate| port.is_active() && *rate < best)?;
    let summary = format!("The port runs at {rate:.0}, and has run at {best:.0} before.");
    let fix = "Reseat the cable at both ends, and replace it if the link stays slow.";
    let case = RATE_REDUCED.case(Severity::Warning, port.subject(), summary).fix(fix);
    Some(case.evidence([format!("{} runs at {}", port.name(), port.rate()?)]).cost(best - rate))
}

fn mtu_small(card: &Card, port: &Port, host_uses_infiniband: bool) -> Option<Case> {
    let (mtu, max_mtu) = (port.facts.mtu?, port.facts.max_mtu?);
    (port.is_active() && mtu < max_mtu).then_some(())?;
    let ceiling = |mtu| {
        let link = port.range(LARGE_MESSAGE, Some(mtu))?.ceiling;
        Some(card.tuning().map_or(link, |tuning| link.min(tuning.ceiling())))
    };
    let cost =
        ceiling(max_mtu).zip(ceiling(mtu)).map(|(then, now)| (then - now, (then - now) / then));
    let is_roce = port.facts.link_layer == Some(LinkLayer::Ethernet);
    // Beside InfiniBand, an Ethernet port most often serves management and no RDMA.
    let matters = cost.is_some_and(|(_, share)| share > 0.02) && !(is_roce && host_uses_infiniband);
    let fix = match &port.facts.netdev {
        Some(netdev) if is_roce => format!(
            "Once every switch and peer takes frames of 4200 bytes or more:\n$ ip link set {} mtu 4200",
            shell_word(netdev)
        ),
        _ if is_roce => {
            "Set an MTU of 4200 or more on the Ethernet interface, every switch and every peer."
                .into()
        }
        _ => "Raise the MTU of the switch's port, and of the subnet manager's partitions.".into(),
    };
    let summary = format!("RDMA packets hold {mtu} bytes, and the port can do {max_mtu}.");
    let evidence = format!("{}: active MTU {mtu}", port.name());
    Some(
        MTU_SMALL
            .case(warning_if(matters), port.subject(), summary)
            .evidence([evidence])
            .cost(cost.map(|(cost, _)| cost))
            .fix(fix),
    )
}
