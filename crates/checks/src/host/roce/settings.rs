//! Does RDMA travel on the priority that has PFC, and has the port an address?

use itertools::Itertools;
use model::roce::counters::sum;
use model::roce::{Gid, Interface, Priorities, Trust};
use model::text::bytes;
use model::{Host, Text};

use super::counts::Counted;
use super::endpoint::Endpoint;
use crate::host::warning_if;
use crate::{Case, Severity};

rules! {
    PFC_UNUSED = "roce.pfc-unused" {
        meaning: "PFC is on for a priority that RDMA does not use, so RDMA runs without it. It is a warning when counters that rise show that. From the settings alone it is a note, since programs choose their own class.",
        fix: "Trust DSCP on the interface, and give RDMA a ToS that maps to the priority with PFC: 106 is DSCP 26 and priority 3. That is NCCL_IB_TC for NCCL, and default_roce_tos in configfs for RDMA-CM.",
    }
    PFC_DOUBTFUL = "roce.pfc-doubtful" {
        meaning: "PFC is on, but the switch announces other priorities, or the priority's buffer is too small for one packet. PFC that is off is no fault.",
        fix: "Set the same priorities on the host and on its switch's port, and leave the buffers to the driver.",
    }
    NO_ADDRESS = "roce.no-address" {
        meaning: "A RoCE port is up, but none of its GIDs can cross a router: each is link-local or of version 1.",
        fix: "Nothing, if the port is unused or all peers share its network. Otherwise give its interface an IP address.",
    }
}

const ENOUGH_BYTES: u64 = 100_000_000;
const SMALLEST_BUFFER: u32 = 4200;

pub fn cases(host: &Host, endpoint: &Endpoint) -> Vec<Case> {
    let mut cases = Vec::from_iter(no_address(endpoint));
    for (name, interface) in endpoint.interfaces.iter().filter(|_| !endpoint.is_down()) {
        let Some(lossless) = interface.lossless().filter(|it| !it.is_empty()) else { continue };
        let unused = match by_counters((*interface).into(), lossless) {
            Some(verdict) => verdict,
            None => by_settings(host, endpoint, interface, lossless)
                .map(|(says, seen)| (Severity::Note, says, seen)),
        };
        let unused = unused.map(|(severity, says, seen)| {
            (PFC_UNUSED.case(severity, endpoint.subject(), says), seen)
        });
        let doubtful = doubtful(interface, lossless).map(|(says, seen)| {
            (PFC_DOUBTFUL.case(Severity::Note, endpoint.subject(), says), seen)
        });
        let with_evidence = |(case, seen): (Case, String)| {
            case.evidence([format!("{name}: PFC on {lossless}; {seen}")])
        };
        cases.extend(unused.into_iter().chain(doubtful).map(with_evidence));
    }
    cases
}

type Verdict = Option<(Severity, &'static str, String)>;

/// `None` unless enough was sent to tell.
fn by_counters(counted: Counted, lossless: Priorities) -> Option<Verdict> {
    let counts = counted.rise.or(counted.totals)?;
    let rdma = sum(counts, &["tx_vport_rdma_unicast_bytes"]).filter(|it| *it >= ENOUGH_BYTES)?;
    let sent = |priority| Some((priority, sum(counts, &[&format!("tx_prio{priority}_bytes")])?));
    let protected =
        lossless.iter().filter_map(sent).map(|(_, sent)| sent).reduce(u64::saturating_add)?;
    let (busiest, _) = Priorities::ALL.iter().filter_map(sent).max_by_key(|(_, sent)| *sent)?;
    Some((protected < rdma / 10).then(|| {
        let [rdma, protected] = [rdma, protected].map(|it| bytes(it as f64));
        let seen = format!(
            "RDMA sent {rdma}, and {protected} went with PFC; priority {busiest} carried most"
        );
        (
            warning_if(counted.rise.is_some()),
            "RDMA travels on a priority without PFC, though PFC is on for another.",
            seen,
        )
    }))
}

fn by_settings(
    host: &Host,
    endpoint: &Endpoint,
    interface: &Interface,
    lossless: Priorities,
) -> Option<(&'static str, String)> {
    let facts = endpoint.port.map(|port| port.facts);
    if interface.trust == Some(Trust::Pcp) {
        let is_vlan =
            |name: &Text| host.interfaces.get(name).is_some_and(|it| it.is_vlan == Some(true));
        let has_vlan = facts.is_some_and(|facts| facts.interface_names().any(is_vlan));
        let says =
            "The port takes a packet's priority from its VLAN tag, so RDMA has PFC only on a VLAN.";
        return (!has_vlan).then(|| (says, "trust PCP".into()));
    }
    let tos = facts?.forced_tos.or(facts?.cm_tos)?;
    let priority = interface.priority_of(tos).filter(|it| !lossless.contains(*it))?;
    let says = "The host's default ToS maps to a priority without PFC. Programs that set their own are not affected.";
    Some((says, format!("ToS {tos} is DSCP {} and priority {priority}", tos >> 2)))
}

fn doubtful(interface: &Interface, lossless: Priorities) -> Option<(&'static str, String)> {
    if let Some(theirs) = interface.peer_pfc.filter(|theirs| *theirs != lossless) {
        return Some((
            "The switch announces PFC on other priorities than this port has.",
            format!("the switch has {theirs}"),
        ));
    }
    let buffers =
        lossless.iter().filter_map(|priority| Some((priority, interface.buffers?.of(priority)?)));
    let (priority, (buffer, size)) = buffers
        .min_by_key(|(_, (_, size))| *size)
        .filter(|(_, (_, size))| *size < SMALLEST_BUFFER)?;
    let says = "A priority with PFC has a buffer that is smaller than one packet. What the adapter makes of that is not documented.";
    Some((says, format!("priority {priority} uses buffer {buffer}, of {size} bytes")))
}

fn no_address(endpoint: &Endpoint) -> Option<Case> {
    let port = endpoint.port?;
    let is_up =
        port.is_active() || endpoint.interfaces.iter().any(|(_, it)| it.is_up == Some(true));
    let gids = port
        .facts
        .gids
        .as_ref()
        .filter(|it| is_up && !it.is_empty() && !it.iter().any(Gid::is_routable))?;
    let seen = format!(
        "{}: {}",
        port.name(),
        gids.iter().map(|gid| gid.address).unique().take(4).join(", ")
    );
    let summary = "The port is up, but has no GID that can cross a router.";
    Some(NO_ADDRESS.case(Severity::Note, port.subject(), summary).evidence([seen]))
}
