//! Where two ports share a subnet, which of them answers ARP for each address?

use itertools::Itertools;
use model::finding::Part;
use model::roce::{Address, Arp, Interface};
use model::text::listed;
use model::{Host, Text};

use crate::{Case, Severity};

rules! {
    ARP = "roce.arp" {
        meaning: "Several RoCE ports share an IP subnet, and a peer that asks for one's address does not get that port's answer alone. TCP survives that. RoCE is reported to time out, or to crowd onto one port.",
        fix: "Give each port a subnet or a VRF of its own. Or give each address a routing table and a rule, and set:\n$ sysctl net.ipv4.conf.all.arp_ignore=1 net.ipv4.conf.all.arp_announce=2",
    }
}

#[derive(Clone, Copy)]
struct Member<'a> {
    name: &'a Text,
    address: &'a Address,
    arp: Arp,
}

pub fn cases(host: &Host) -> Vec<Case> {
    let up = host.interfaces.iter().filter(|(_, it)| it.is_up != Some(false));
    let members = up.flat_map(|(name, Interface { addresses, arp, master, .. })| {
        addresses.iter().flatten().filter_map(move |address| {
            Some((
                (master, address.network(), address.prefix),
                Member { name, address, arp: (*arp)? },
            ))
        })
    });
    let subnets = members.into_group_map().into_iter().sorted_by_key(|(subnet, _)| *subnet);
    let shared = subnets.filter(|(_, all)| !all.iter().map(|it| it.name).all_equal());
    shared.filter_map(|(_, all)| case(&all)).collect()
}

/// As `arp_process` in the kernel decides it, for a peer in the subnet.
fn answers(port: &Member, owner: &Member) -> bool {
    let is_allowed = match port.arp.arp_ignore {
        1 | 2 => port.name == owner.name,
        8 => false,
        _ => true,
    };
    let must_be_way_back = port.arp.rp_filter == 1 || port.arp.arp_filter != 0;
    is_allowed
        && !(must_be_way_back && owner.address.routed_by.as_ref().is_some_and(|it| it != port.name))
}

fn case(all: &[Member]) -> Option<Case> {
    let wrong = all.iter().filter_map(|owner| {
        let answering =
            all.iter().filter(|port| answers(port, owner)).map(|it| it.name).unique().collect_vec();
        (answering != [owner.name]).then_some((owner, answering))
    });
    let wrong = wrong.collect_vec();
    let (owner, answering) = wrong.iter().min_by_key(|(_, answering)| answering.len())?;
    let who = match answering.len() {
        0 => "no port answers ARP for one of their addresses, so peers cannot reach it",
        _ if answering.contains(&owner.name) => {
            "several answer ARP for one address, so a peer can learn the wrong port"
        }
        _ => "the wrong one answers ARP for an address, so its RoCE packets arrive at another port",
    };
    let lines = wrong.iter().map(|(owner, answering)| {
        let by = if answering.is_empty() { "nobody".into() } else { listed(answering, 8) };
        format!("{} is on {}, and is answered for by {by}", owner.address.ip, owner.name)
    });
    let Arp { arp_ignore, arp_filter, rp_filter, .. } = owner.arp;
    let settings = format!(
        "{} has arp_ignore={arp_ignore}, arp_filter={arp_filter} and rp_filter={rp_filter}",
        owner.name
    );
    let case = ARP.case(
        Severity::Note,
        Part::Setting("ARP"),
        format!("RoCE ports share a subnet, and {who}."),
    );
    Some(case.evidence(lines.chain([settings])))
}
