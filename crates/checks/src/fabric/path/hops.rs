//! One cable, crossed in one direction.

use model::bandwidth::{LARGE_MESSAGE, Range, Wire, WireSetup};
use model::fabric::{Names, NodeKind, PortId};
use model::{Counter, Counters, Fabric, Gbps, Guid, Lid, LinkRate, PortNum};
use serde::Serialize;

use super::{Narrowest, Place};

#[derive(Debug, Clone, Serialize)]
pub struct Hop {
    pub from: HopEnd,
    pub to: HopEnd,
    pub rate: Option<LinkRate>,
    pub mtu: Option<u16>,
    /// What it carries in packets of the path's MTU.
    pub ceiling_gbps: Option<Gbps>,
    /// The sum of both ends' error counters since they were last cleared.
    pub errors: Option<u64>,
    /// How far that sum rose, if the counters were read twice.
    pub errors_rise: Option<u64>,
    /// The sending port's PortXmitWait, in ticks.
    pub xmit_wait: Option<u64>,
    pub xmit_wait_per_second: Option<f64>,
    /// Those of the counters behind `errors` and `xmit_wait` that have stuck at their maximum.
    pub saturated: Vec<Counter>,
}

#[derive(Debug, Clone, Serialize)]
pub struct HopEnd {
    pub name: String,
    pub guid: Option<Guid>,
    pub kind: Option<NodeKind>,
    pub port: PortNum,
    pub lid: Option<Lid>,
    /// `leaf-3:17`, with the GUID if other nodes have that name.
    #[serde(skip)]
    pub label: String,
}

impl Hop {
    pub(super) fn new(
        fabric: &Fabric,
        names: &Names,
        [from, to]: [PortId; 2],
        path_mtu: Option<u16>,
    ) -> Self {
        let sender = fabric[from].counters.as_deref();
        let both = || sender.into_iter().chain(fabric[to].counters.as_deref());
        let stuck_errors = both().flat_map(|port| port.totals.saturated() & Counter::errors());
        let stuck_wait = sender.into_iter().flat_map(|p| p.totals.saturated() & Counter::XmitWait);
        let hop = Self {
            from: HopEnd::new(fabric, names, from),
            to: HopEnd::new(fabric, names, to),
            rate: fabric.link(from).rate(),
            mtu: [from, to].iter().filter_map(|port| fabric[*port].mtu).min(),
            ceiling_gbps: None,
            errors: errors(both().map(|port| &port.totals)),
            errors_rise: errors(both().filter_map(|port| Some(&port.rise.as_ref()?.counts))),
            xmit_wait: sender.and_then(|port| port.totals.get(Counter::XmitWait)),
            xmit_wait_per_second: sender.and_then(|port| port.rise?.per_second(Counter::XmitWait)),
            saturated: stuck_errors
                .chain(stuck_wait)
                .collect::<enumset::EnumSet<_>>()
                .iter()
                .collect(),
        };
        Self { ceiling_gbps: hop.range(path_mtu).map(|range| range.ceiling), ..hop }
    }

    /// An unknown MTU is one of the two that are in use.
    pub(super) fn range(&self, path_mtu: Option<u16>) -> Option<Range> {
        let wire = Wire::InfiniBand(self.rate?);
        let [worst, best] = [2048, 4096].map(|usual| {
            let mtu = path_mtu.unwrap_or(usual);
            WireSetup { wire, mtu, extra_headers: 0 }.budget(LARGE_MESSAGE).range
        });
        Some(Range { ceiling: best.ceiling, conservative: worst.conservative })
    }

    pub(super) fn narrowest(&self) -> Option<Narrowest> {
        let name = format!("the {} link {} -> {}", self.rate?, self.from.label, self.to.label);
        Some(Narrowest { name, equals: 1, place: Place::Link(Box::new(self.clone())) })
    }
}

impl HopEnd {
    pub fn new(fabric: &Fabric, names: &Names, id: PortId) -> Self {
        let end = fabric.end(id);
        Self {
            name: end.node.name().into_owned(),
            guid: end.guid(),
            kind: end.node.kind,
            port: id.port,
            lid: end.node.lid(id.port),
            label: names.port(id),
        }
    }
}

fn errors<'a>(readings: impl Iterator<Item = &'a Counters>) -> Option<u64> {
    let counts = readings.flat_map(|read| Counter::errors().iter().filter_map(|c| read.get(c)));
    counts.reduce(u64::saturating_add)
}
