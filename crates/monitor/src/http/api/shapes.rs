//! Nodes, ports and links as the API gives them.

use std::borrow::Cow;
use std::collections::BTreeMap;

use checks::Severity;
use checks::fabric::share_of_time_waiting;
use enumset::EnumSet;
use itertools::Itertools;
use jiff::Timestamp;
use model::fabric::{End, Link, Masks, NodeId, NodeKind, PortId};
use model::{
    Counter, Counters, Fabric, Gbps, Guid, Lid, LinkRate, PhysicalState, PortNum, PortState,
};
use serde::Serialize;

use crate::View;
use crate::account::link_errors;
use crate::view::first_end;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Ok,
    Note,
    Warning,
    Error,
}

impl From<Option<Severity>> for Health {
    fn from(worst: Option<Severity>) -> Self {
        match worst {
            None => Self::Ok,
            Some(Severity::Note) => Self::Note,
            Some(Severity::Warning) => Self::Warning,
            Some(Severity::Error) => Self::Error,
        }
    }
}

pub fn ends_of(fabric: &Fabric, node: NodeId) -> impl Iterator<Item = End<'_>> + Clone {
    fabric[node].ports.iter().map(move |port| fabric.end(PortId { node, port: port.number }))
}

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

/// What one end does now. Where it is not watched, its peer's counters give its traffic.
#[derive(Clone, Copy, Serialize)]
pub struct Activity {
    transmit_gbps: Option<Gbps>,
    receive_gbps: Option<Gbps>,
    wait_ticks_per_second: Option<f64>,
    /// Over the last ten minutes.
    errors_per_second: Option<f64>,
    errors: Option<u64>,
}

impl Activity {
    pub fn of(view: &View, end: End) -> Self {
        let account = view.account_of(end);
        let peer = || view.account_of(view.fabric().end(end.port.peer?));
        let own = |counter| account?.rise.as_ref()?.per_second(counter);
        let gbps = |counter, mirror| {
            let bytes = own(counter).or_else(|| peer()?.rise.as_ref()?.per_second(mirror))?;
            Some(Gbps(rounded(Gbps::from_bytes_per_second(bytes).0)))
        };
        let errors_per_second = account.and_then(|account| match account.has_recent_errors() {
            false => account.rise.as_ref().map(|_| 0.0),
            true => account
                .recent_errors()
                .and_then(|rise| Some(rounded(link_errors(&rise.counts)? as f64 / rise.seconds))),
        });
        Self {
            transmit_gbps: gbps(Counter::XmitData, Counter::RcvData),
            receive_gbps: gbps(Counter::RcvData, Counter::XmitData),
            wait_ticks_per_second: own(Counter::XmitWait).map(f64::round),
            errors_per_second,
            errors: account.and_then(|account| link_errors(&account.totals)),
        }
    }
}

fn rounded(value: f64) -> f64 {
    (value * 1e4).round() / 1e4
}

/// A link's two ends taken together.
#[derive(Clone, Copy, Serialize)]
pub struct Load {
    pub health: Health,
    /// The busier direction's share of the link's rate.
    #[serde(rename = "use")]
    pub used: Option<f64>,
    /// About what share of its time the end that waits more does so.
    pub waiting: Option<f64>,
    pub errors_per_second: Option<f64>,
    pub errors: Option<u64>,
}

impl Load {
    pub fn of(view: &View, link: &Link) -> Self {
        let ends = [Some(link.near), link.far].map(|end| Some(Activity::of(view, end?)));
        let ends = || ends.iter().flatten();
        let busier = ends().flat_map(|end| [end.transmit_gbps, end.receive_gbps]).flatten();
        let used = busier.reduce(Gbps::max).zip(link.rate());
        let ticks = ends().filter_map(|end| end.wait_ticks_per_second).reduce(f64::max);
        Self {
            health: view.worst(link.ends()).into(),
            used: used.map(|(traffic, rate)| rounded((traffic.0 / rate.data().0).min(1.0))),
            waiting: ticks.map(|ticks| rounded(share_of_time_waiting(ticks))),
            errors_per_second: ends().filter_map(|end| end.errors_per_second).reduce(|a, b| a + b),
            errors: ends().filter_map(|end| end.errors).reduce(u64::saturating_add),
        }
    }
}

/// `GUID:PORT` of the link's first end, which `port=` takes.
pub fn link_id(link: &Link) -> Option<String> {
    let first = first_end(link);
    Some(format!("{}:{}", first.guid()?, first.id.port))
}

/// The host's end first, and otherwise in an order that lasts.
pub fn ordered_ends<'a>(link: &Link<'a>) -> impl Iterator<Item = End<'a>> + use<'a> {
    let first = first_end(link);
    std::iter::once(first).chain(link.ends().filter(move |end| end.id != first.id))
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
        let counters = view.account_of(end).map(|account| Totals {
            since: account.since,
            totals: in_bytes(&account.totals),
            at_least: account.totals.saturated(),
            saturated: account.shown.saturated(),
            silent: account.is_silent,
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
