//! The part of a path that lies inside a host.

use model::bandwidth::Range;
use model::fabric::Node;
use model::{Gap, Host};
use schema::path::{Narrowest, PcieHop, PciePath, Place};

use crate::card::{Adapter, Card, Tuning};
use crate::{Case, Judgement};

pub(super) fn narrowest(path: &PciePath) -> Option<(Range, Narrowest)> {
    let hop = path.hops.iter().min_by(|a, b| a.ceiling_gbps.0.total_cmp(&b.ceiling_gbps.0))?;
    let place = match (hop.slot, hop.pci) {
        (Some(slot), _) => format!("slot {slot}"),
        (None, Some(pci)) => format!("slot of {pci}"),
        (None, None) => "slot".into(),
    };
    let name = format!("the PCIe {} {place} in {}", hop.link, path.host);
    let (host, adapter) = (path.host.clone(), path.adapter.clone());
    let place = Place::Pcie { host, adapter, hop: hop.clone() };
    Some((path.range, Narrowest { name, equals: 1, place }))
}

/// Adds the cases about the path, or that it is not known.
pub fn path(
    node: &Node,
    name: &str,
    hosts: &[Host],
    into: &mut Judgement<Case>,
) -> Option<PciePath> {
    let found = by_guid(node, hosts).or_else(|| by_name(node, hosts));
    let Some((tuning, (host, card, adapter))) =
        found.and_then(|found| Some((found.1.tuning()?, found)))
    else {
        into.not_checked.push(Gap::new(
            format!("The PCIe path of {name}"),
            "no input shows it",
            "Run `sudo ibscope snapshot -o FILE` there, and give FILE to `ibscope path`.",
        ));
        return None;
    };
    let host_name = host.name.as_ref().map_or(name.to_owned(), |name| name.to_string());
    let hops = card.hops.iter().filter_map(|hop| {
        let link = hop.link()?;
        let ceiling_gbps = Tuning { links: vec![link], ..tuning.clone() }.ceiling();
        let slot = hop.upper.and_then(|upper| upper.address);
        Some(PcieHop { pci: hop.lower.address, slot, link, ceiling_gbps })
    });
    let hops = hops.collect();

    for case in crate::host::judge_pcie(host, std::slice::from_ref(&card)).findings {
        let case = case.on_host(Some(&host_name.as_str().into()));
        // Both ends of the path can be on one card.
        let is_same = |known: &Case| known.subject == case.subject && known.summary == case.summary;
        if !into.findings.iter().any(is_same) {
            into.findings.push(case);
        }
    }
    Some(PciePath { host: host_name, adapter: adapter.name(), hops, range: tuning.write() })
}

type Found<'a> = (&'a Host, Card<'a>, Adapter<'a>);

fn by_guid<'a>(node: &Node, hosts: &'a [Host]) -> Option<Found<'a>> {
    let guids = Vec::from_iter(node.ports.iter().filter_map(|port| port.guid).chain(node.guid));
    let is_it = |device: &model::host::RdmaDevice| {
        let mut own = device.ports.values().filter_map(|port| port.guid).chain(device.node_guid);
        own.any(|guid| guids.contains(&guid))
    };
    let host = hosts.iter().find(|host| host.devices.values().any(is_it))?;
    adapter_of(host, |adapter| adapter.device.is_some_and(|(_, device)| is_it(device)))
}

/// By custom an adapter is described as `HOST DEVICE`.
fn by_name<'a>(node: &Node, hosts: &'a [Host]) -> Option<Found<'a>> {
    let short = |name: &str| name.split('.').next().unwrap_or(name).to_lowercase();
    let mut words = node.description.as_ref()?.split_whitespace();
    let (host_name, device) = (short(words.next()?), words.next().unwrap_or_default());
    let host =
        hosts.iter().find(|host| host.name.as_ref().is_some_and(|n| short(n) == host_name))?;
    let has_one_card = Card::all_of(host).len() == 1;
    adapter_of(host, |adapter| adapter.is_called(device))
        .or_else(|| adapter_of(host, |_| has_one_card))
}

fn adapter_of<'a>(host: &'a Host, is_it: impl Fn(&Adapter) -> bool) -> Option<Found<'a>> {
    Card::all_of(host).into_iter().find_map(|card| {
        let adapter = card.adapters.iter().copied().find(&is_it)?;
        Some((host, card, adapter))
    })
}
