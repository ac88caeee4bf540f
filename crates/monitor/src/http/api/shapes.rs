//! Nodes, ports and links as the API gives them.

use enumset::EnumSet;
use itertools::Itertools;
use model::fabric::{End, Link, NodeId};
use model::{Counter, Counters, LinkRate};
use schema::api::{EndActivity, EndDetail, LinkStatus, ListedLink, NodeHealth, Totals};
use schema::counts::{Count, CounterName, CounterValues};
use schema::port::NodeName;

use crate::{View, ends_of, link_id, ordered_ends};

pub fn node_health(view: &View, id: NodeId) -> NodeHealth {
    let node = &view.fabric()[id];
    NodeHealth {
        name: NodeName { guid: node.guid, ..node.into() },
        lid: node.any_lid(),
        host: node.host().map(Into::into),
        lost_at: view.loss_of_node(id).map(|loss| loss.since),
        health: view.worst(ends_of(view.fabric(), id)).into(),
    }
}

pub fn link_status(view: &View, link: &Link) -> LinkStatus {
    let findings = view.findings_of(link.ends()).sorted();
    LinkStatus {
        id: link_id(link),
        state: link.state(),
        rate: link.rate(),
        rate_gbps: link.rate().map(LinkRate::data),
        load: view.load(link),
        lost_at: view.loss_of_link(link).map(|loss| loss.since),
        finding_ids: findings.map(|place| view.findings()[place].id).unique().map_into().collect(),
    }
}

pub fn listed_link(view: &View, link: &Link) -> ListedLink {
    let ends = ordered_ends(link).map(|end| end_activity(view, end));
    ListedLink { link: link_status(view, link), ends: ends.collect() }
}

pub fn end_activity(view: &View, end: End) -> EndActivity {
    EndActivity { name: end.into(), activity: view.activity(end) }
}

pub fn end_detail(view: &View, end: End) -> EndDetail {
    let counters = view.totals_of(end).map(|port| Totals {
        since: port.since,
        totals: in_bytes(&port.totals),
        at_least: names(port.totals.saturated()),
        saturated: names(port.shown.saturated()),
        silent: port.is_silent,
    });
    let lid = end.node.lid(end.id.port);
    EndDetail { end: end_activity(view, end), lid, info: end.into(), counters }
}

fn names(counters: EnumSet<Counter>) -> Vec<CounterName> {
    counters.iter().map(|counter| counter.key().into()).collect()
}

fn in_bytes(counts: &Counters) -> CounterValues {
    let values = counts.iter().map(|(counter, count)| {
        let unit = counter.bytes_per_count().unwrap_or(1);
        (counter.key().into(), Count(u128::from(count) * u128::from(unit)))
    });
    CounterValues(values.collect())
}
