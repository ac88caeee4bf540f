//! One cable, crossed in one direction.

use model::bandwidth::{LARGE_MESSAGE, Range, Wire, WireSetup};
use model::fabric::{Names, PortId};
use model::{Counter, Counters, Fabric};
use schema::path::{Hop, Narrowest, Place};

pub(super) fn hop(
    fabric: &Fabric,
    names: &Names,
    [from, to]: [PortId; 2],
    path_mtu: Option<u16>,
) -> Hop {
    let sender = fabric[from].counters.as_deref();
    let both = || sender.into_iter().chain(fabric[to].counters.as_deref());
    let stuck_errors = both().flat_map(|port| port.totals.saturated() & Counter::errors());
    let stuck_wait = sender.into_iter().flat_map(|p| p.totals.saturated() & Counter::XmitWait);
    let stuck: enumset::EnumSet<Counter> = stuck_errors.chain(stuck_wait).collect();
    let hop = Hop {
        from: fabric.end(from).into(),
        to: fabric.end(to).into(),
        rate: fabric.link(from).rate(),
        mtu: [from, to].iter().filter_map(|port| fabric[*port].mtu).min(),
        ceiling_gbps: None,
        errors: errors(both().map(|port| &port.totals)),
        errors_rise: errors(both().filter_map(|port| Some(&port.rise.as_ref()?.counts))),
        xmit_wait: sender.and_then(|port| port.totals.get(Counter::XmitWait)),
        xmit_wait_per_second: sender.and_then(|port| port.rise?.per_second(Counter::XmitWait)),
        saturated: stuck.iter().map(|counter| counter.key().into()).collect(),
        labels: [from, to].map(|port| names.port(port)),
    };
    Hop { ceiling_gbps: range(&hop, path_mtu).map(|range| range.ceiling), ..hop }
}

/// An unknown MTU is one of the two that are in use.
pub(super) fn range(hop: &Hop, path_mtu: Option<u16>) -> Option<Range> {
    let wire = Wire::InfiniBand(hop.rate?);
    let [worst, best] = [2048, 4096].map(|usual| {
        let mtu = path_mtu.unwrap_or(usual);
        WireSetup { wire, mtu, extra_headers: 0 }.budget(LARGE_MESSAGE).range
    });
    Some(Range { ceiling: best.ceiling, conservative: worst.conservative })
}

pub(super) fn as_narrowest(hop: &Hop) -> Option<Narrowest> {
    let name = format!("the {} link {} -> {}", hop.rate?, hop.labels[0], hop.labels[1]);
    Some(Narrowest { name, equals: 1, place: Place::Link(Box::new(hop.clone())) })
}

fn errors<'a>(readings: impl Iterator<Item = &'a Counters>) -> Option<u64> {
    let counts = readings.flat_map(|read| Counter::errors().iter().filter_map(|c| read.get(c)));
    counts.reduce(u64::saturating_add)
}
