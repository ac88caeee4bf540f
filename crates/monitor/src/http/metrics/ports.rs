//! The metrics about nodes and ports.

use model::fabric::{End, Node, NodeId, NodeKind, Port, PortId};
use model::{Counter, Gbps, Guid, LinkRate};

use super::{Lines, names};
use crate::{NodeTotals, View};

/// All the series of one name.
pub struct Family {
    name: String,
    pub heading: String,
    /// `switch` or `hca`, which routers count as; `None` for both.
    side: Option<&'static str>,
    series: Series,
}

#[derive(Clone, Copy)]
enum Series {
    Total(Counter),
    Info,
    Uplink,
    Rate(fn(LinkRate) -> Gbps),
    LowerBound,
    Stuck,
    Silent,
    State(fn(&Port) -> Option<u8>),
}

impl Family {
    pub fn all() -> Vec<Self> {
        let mut all = Vec::new();
        let mut add = |side, name: String, help: &str, series| {
            let mut heading = Lines::default();
            heading.heading(&name, help);
            all.push(Self { name, heading: heading.0, side, series });
        };
        for (side, port) in [("switch", "port_"), ("hca", "")] {
            let mut add = |name: &str, help: &str, series| {
                add(Some(side), format!("infiniband_{side}_{name}"), help, series);
            };
            add("info", "The node's name and LID.", Series::Info);
            add("uplink_info", "What is at the other end of the port's cable.", Series::Uplink);
            let (data, signal) = (Series::Rate(LinkRate::data), Series::Rate(LinkRate::signal));
            add(&format!("{port}rate_bytes_per_second"), "What the link carries.", data);
            add(&format!("{port}raw_rate_bytes_per_second"), "What the link signals.", signal);
            for counter in Counter::all() {
                let help = format!("{}, as a total that never falls.", counter.name());
                add(&format!("port_{}_total", names::of(counter)), &help, Series::Total(counter));
            }
        }
        let mut add = |name, help, series| add(None, format!("ibscope_port_{name}"), help, series);
        add("total_is_lower_bound", "The counter has stuck before.", Series::LowerBound);
        add("saturated", "The counter is stuck at its maximum now.", Series::Stuck);
        add("silent", "The port did not give its counters in the last sweep.", Series::Silent);
        let state = Series::State(|port| Some(port.state? as u8));
        add("state", "1 Down, 2 Initialize, 3 Armed, 4 Active.", state);
        let physical = Series::State(|port| Some(port.physical_state? as u8));
        add(
            "physical_state",
            "2 Polling, 3 Disabled, 4 Training, 5 LinkUp, 6 LinkErrorRecovery.",
            physical,
        );
        all.reverse();
        all
    }

    pub fn write(&self, lines: &mut Lines, view: &View, guid: Guid, id: NodeId) {
        let node = &view.fabric()[id];
        let side = if node.is_switch() { "switch" } else { "hca" };
        if self.side.is_some_and(|ours| ours != side) {
            return;
        }
        // With --ignore-cas an adapter's own host gives all else about it.
        if matches!(self.series, Series::Uplink) && view.settings.owns(node) {
            let ends = node.ports.iter().map(|port| PortId { node: id, port: port.number });
            return ends
                .for_each(|end| self.write_uplink(lines, view, view.fabric().end(end), side));
        }
        if let Series::State(of) = self.series
            && view.settings.owns(node)
        {
            return self.write_states(lines, guid, node, of);
        }
        let Some(node_totals) = view.watched(guid) else { return };
        let name = &self.name;
        match self.series {
            Series::Total(counter) => self.write_totals(lines, guid, node_totals, counter),
            Series::Info => {
                let lid = node.any_lid().map_or(0, |lid| lid.0);
                let (own_name, host) = (node.name(), node.host().unwrap_or_default());
                let labels: super::Labels =
                    &[("guid", &guid), (side, &own_name), ("lid", &lid), ("host", &host)];
                lines.sample(name, &labels[..if host.is_empty() { 3 } else { 4 }], 1);
            }
            Series::Rate(of) => self.write_rates(lines, guid, node, of),
            Series::LowerBound | Series::Stuck => {
                for port_totals in &node_totals.ports {
                    let is_stuck = matches!(self.series, Series::Stuck);
                    for counter in
                        if is_stuck { &port_totals.shown } else { &port_totals.totals }.saturated()
                    {
                        let (port, counter) = (&port_totals.port, &names::of(counter));
                        lines.sample(
                            name,
                            &[("guid", &guid), ("port", port), ("counter", counter)],
                            1,
                        );
                    }
                }
            }
            Series::Silent => {
                (node_totals.ports.iter().filter(|port_totals| port_totals.is_silent))
                    .for_each(|it| lines.sample(name, &[("guid", &guid), ("port", &it.port)], 1))
            }
            Series::Uplink | Series::State(_) => {}
        }
    }

    /// Nearly all of a scrape's lines, so they are spared the formatting machinery.
    fn write_totals(
        &self,
        lines: &mut Lines,
        guid: Guid,
        node_totals: &NodeTotals,
        counter: Counter,
    ) {
        let start = format!("{}{{guid=\"{guid}\",port=\"", self.name);
        let unit = u128::from(counter.bytes_per_count().unwrap_or(1));
        let mut digits = itoa::Buffer::new();
        for port_totals in &node_totals.ports {
            if let Some(total) = port_totals.totals.get(counter) {
                lines.0.extend([start.as_str(), digits.format(port_totals.port.0), "\"} "]);
                lines.0.extend([digits.format(u128::from(total) * unit), "\n"]);
            }
        }
    }

    fn write_states(
        &self,
        lines: &mut Lines,
        guid: Guid,
        node: &Node,
        of: fn(&Port) -> Option<u8>,
    ) {
        let host = node.host().unwrap_or_default();
        for port in node.ports.iter().filter(|port| port.number.0 > 0) {
            let labels: super::Labels = &[("guid", &guid), ("port", &port.number), ("host", &host)];
            if let Some(state) = of(port) {
                lines.sample(&self.name, &labels[..if host.is_empty() { 2 } else { 3 }], state);
            }
        }
    }

    /// An adapter's rate has no `port` label, and is that of its first port with a link.
    fn write_rates(&self, lines: &mut Lines, guid: Guid, node: &Node, of: fn(LinkRate) -> Gbps) {
        let rate = |port: &Port| Some(of(port.rate()?).bytes_per_second().round());
        let mut rates = node.ports.iter().filter_map(|port| Some((port.number, rate(port)?)));
        if node.is_switch() {
            for (port, rate) in rates {
                lines.sample(&self.name, &[("guid", &guid), ("port", &port)], rate);
            }
        } else if let Some((_, rate)) = rates.next() {
            lines.sample(&self.name, &[("guid", &guid)], rate);
        }
    }

    fn write_uplink(&self, lines: &mut Lines, view: &View, end: End, side: &str) {
        let Some(peer) = end.port.peer.map(|peer| view.fabric().end(peer)) else { return };
        let (Some(guid), Some(peer_guid)) = (end.guid(), peer.guid()) else { return };
        let kind = match peer.node.kind {
            Some(NodeKind::Switch) => "SW",
            Some(NodeKind::Router) => "RT",
            _ => "CA",
        };
        let labels: super::Labels = &[
            ("guid", &guid),
            ("port", &end.id.port),
            (side, &end.node.name()),
            ("uplink", &peer.node.name()),
            ("uplink_guid", &peer_guid),
            ("uplink_type", &kind),
            ("uplink_port", &peer.id.port),
            ("uplink_lid", &peer.node.lid(peer.id.port).map_or(0, |lid| lid.0)),
        ];
        lines.sample(&self.name, labels, 1);
    }
}
