//! Nodes, ports and links as the API gives them.

use std::borrow::Cow;
use std::collections::BTreeMap;

use enumset::EnumSet;
use itertools::Itertools;
use jiff::Timestamp;
use model::fabric::{End, Link, Masks, NodeId, NodeKind};
use model::{Counter, Counters, Gbps, Guid, Lid, LinkRate, PhysicalState, PortNum, PortState};
use serde::Serialize;

use crate::{Activity, Health, Load, View, ends_of, link_id, ordered_ends};

#[derive(Serialize)]
pub struct NodeBrief<'a> {
    guid: Option<Guid>,
    name: Cow<'a, str>,
    kind: Option<NodeKind>,
    lid: Option<Lid>,
    health: Health,
}

impl<'a> NodeBrief<'a> {
    pub fn of(view: &'a View, id: NodeId) -> Self {
        let node = &view.fabric()[id];
        let health = view.worst(ends_of(view.fabric(), id)).into();
        Self { guid: node.guid, name: node.name(), kind: node.kind, lid: node.any_lid(), health }
    }
}

/// Says which port is meant, and no more.
#[derive(Serialize)]
pub struct PortName<'a> {
    guid: Option<Guid>,
    name: Cow<'a, str>,
    kind: Option<NodeKind>,
    port: PortNum,
}

impl<'a> From<End<'a>> for PortName<'a> {
    fn from(end: End<'a>) -> Self {
        Self { guid: end.guid(), name: end.node.name(), kind: end.node.kind, port: end.id.port }
    }
}

#[derive(Serialize)]
pub struct LinkShape<E> {
    id: Option<String>,
    state: Option<PortState>,
    rate: Option<LinkRate>,
    rate_gbps: Option<Gbps>,
    #[serde(flatten)]
    load: Load,
    finding_ids: Vec<&'static str>,
    pub ends: Vec<E>,
}

impl<E> LinkShape<E> {
    pub fn of<'a>(view: &'a View, link: &Link<'a>, end: fn(&'a View, End<'a>) -> E) -> Self {
        let findings = view.findings_of(link.ends()).sorted();
        Self {
            id: link_id(link),
            state: link.state(),
            rate: link.rate(),
            rate_gbps: link.rate().map(LinkRate::data),
            load: Load::of(view, link),
            finding_ids: findings.map(|place| view.findings()[place].id).unique().collect(),
            ends: ordered_ends(link).map(|it| end(view, it)).collect(),
        }
    }
}

#[derive(Serialize)]
pub struct EndBrief<'a> {
    #[serde(flatten)]
    name: PortName<'a>,
    #[serde(flatten)]
    activity: Activity,
}

impl<'a> EndBrief<'a> {
    pub fn of(view: &View, end: End<'a>) -> Self {
        Self { name: end.into(), activity: Activity::of(view, end) }
    }
}

#[derive(Serialize)]
pub struct EndInFull<'a> {
    #[serde(flatten)]
    brief: EndBrief<'a>,
    lid: Option<Lid>,
    state: Option<PortState>,
    physical_state: Option<PhysicalState>,
    rate: Option<LinkRate>,
    enabled: Option<Masks>,
    supported: Option<Masks>,
    mtu: Option<u16>,
    counters: Option<Totals>,
}

#[derive(Serialize)]
struct Totals {
    since: Timestamp,
    /// Data is in bytes.
    totals: BTreeMap<Counter, u128>,
    at_least: EnumSet<Counter>,
    saturated: EnumSet<Counter>,
    silent: bool,
}

impl<'a> EndInFull<'a> {
    pub fn of(view: &View, end: End<'a>) -> Self {
        let counters = view.totals_of(end).map(|port_totals| Totals {
            since: port_totals.since,
            totals: in_bytes(&port_totals.totals),
            at_least: port_totals.totals.saturated(),
            saturated: port_totals.shown.saturated(),
            silent: port_totals.is_silent,
        });
        Self {
            brief: EndBrief::of(view, end),
            lid: end.node.lid(end.id.port),
            state: end.port.state,
            physical_state: end.port.physical_state,
            rate: end.port.rate(),
            enabled: end.port.enabled,
            supported: end.port.supported,
            mtu: end.port.mtu,
            counters,
        }
    }
}

fn in_bytes(counts: &Counters) -> BTreeMap<Counter, u128> {
    let unit = |counter: Counter| u128::from(counter.bytes_per_count().unwrap_or(1));
    counts.iter().map(|(counter, count)| (counter, u128::from(count) * unit(counter))).collect()
}
