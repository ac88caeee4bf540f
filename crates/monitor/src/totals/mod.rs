//! Every watched port's totals, by its node's GUID.

mod port;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use checks::FabricPort;
use fabric::Reading;
use jiff::{SignedDuration, Timestamp};
use model::fabric::{Node, NodeKind};
use model::{Counter, CounterClass, Guid, PortNum, Text};
use rustc_hash::FxHashSet;

pub use port::PortTotals;
pub(crate) use port::{link_errors, set};

/// With `perfmgr_rm_nodes`, a node that returns within this time carries on from its totals.
const KEPT_AFTER_LEAVING: SignedDuration = SignedDuration::from_hours(30 * 24);

/// One node's totals.
#[derive(Debug, Clone, Default)]
pub struct NodeTotals {
    pub name: Text,
    pub kind: Option<NodeKind>,
    /// When it left the subnet, or stopped being watched.
    pub left_at: Option<Timestamp>,
    /// By port number.
    pub ports: Vec<PortTotals>,
}

impl NodeTotals {
    pub fn port(&self, port: PortNum) -> Option<&PortTotals> {
        self.place_of(port).ok().map(|place| &self.ports[place])
    }

    fn place_of(&self, port: PortNum) -> Result<usize, usize> {
        self.ports.binary_search_by_key(&port, |port_totals| port_totals.port)
    }
}

/// A node's totals are copied when they are written while a view still holds them.
pub(crate) type TotalsByGuid = BTreeMap<Guid, Arc<NodeTotals>>;

#[derive(Debug, Default)]
pub struct FabricTotals {
    pub(crate) nodes: TotalsByGuid,
    /// The nodes whose totals differ from the stored ones, or are gone.
    pub(crate) unsaved: BTreeSet<Guid>,
    /// The error counters that rose in this sweep, and by how much.
    pub(crate) errors: BTreeMap<(FabricPort, Counter), u64>,
    /// When this sweep began, by the calendar and by the source's clock.
    pub(crate) now: Timestamp,
    pub(crate) clock: Duration,
}

impl FabricTotals {
    pub(crate) fn start_sweep(&mut self, now: Timestamp, clock: Duration) {
        (self.now, self.clock) = (now, clock);
        for node_totals in
            self.nodes.values_mut().filter(|node_totals| node_totals.left_at.is_none())
        {
            Arc::make_mut(node_totals).ports.iter_mut().for_each(PortTotals::start_sweep);
        }
    }

    /// Copies the totals that a view holds, ahead of the sweep that will write to them.
    pub(crate) fn unshare(&mut self) {
        for node_totals in
            self.nodes.values_mut().filter(|node_totals| node_totals.left_at.is_none())
        {
            Arc::make_mut(node_totals);
        }
    }

    /// Starts totals for each of these nodes that has none, and marks all others as gone.
    pub(crate) fn follow<'a>(&mut self, watched: impl Iterator<Item = (Guid, &'a Node)>) {
        let mut present = FxHashSet::default();
        for (guid, node) in watched {
            present.insert(guid);
            let node_totals = self.nodes.entry(guid).or_default();
            if (node_totals.name.as_str(), node_totals.kind, node_totals.left_at)
                != (&*node.name(), node.kind, None)
            {
                let node_totals = Arc::make_mut(node_totals);
                (node_totals.name, node_totals.kind, node_totals.left_at) =
                    ((*node.name()).into(), node.kind, None);
                node_totals
                    .ports
                    .reserve_exact(node.ports.len().saturating_sub(node_totals.ports.len()));
                self.unsaved.insert(guid);
            }
        }
        for (guid, node_totals) in &mut self.nodes {
            if node_totals.left_at.is_none() && !present.contains(guid) {
                let node_totals = Arc::make_mut(node_totals);
                node_totals.left_at = Some(self.now);
                node_totals.ports.iter_mut().for_each(PortTotals::start_sweep);
                self.unsaved.insert(*guid);
            }
        }
    }

    /// Takes readings of the ports of a node that is followed.
    pub(crate) fn record<'a>(
        &mut self,
        guid: Guid,
        readings: impl IntoIterator<Item = (PortNum, &'a Reading)>,
    ) {
        let Some(node_totals) = self.nodes.get_mut(&guid).map(Arc::make_mut) else { return };
        let mut has_changed = false;
        for (port, reading) in readings {
            let place = node_totals.place_of(port).unwrap_or_else(|place| {
                let mut port_totals = PortTotals::default();
                (port_totals.port, port_totals.since) = (port, self.now);
                node_totals.ports.insert(place, port_totals);
                place
            });
            let port_totals = &mut node_totals.ports[place];
            let before = (port_totals.shown, port_totals.extended, port_totals.totals.saturated());
            let risen = port_totals.take(reading);
            port_totals.read_at = reading.at.map(|_| self.now).or(port_totals.read_at);
            has_changed |=
                before != (port_totals.shown, port_totals.extended, port_totals.totals.saturated());
            for (counter, count) in
                risen.iter().filter(|(c, n)| *n > 0 && c.class() == CounterClass::Error)
            {
                let sum = self.errors.entry((FabricPort { guid, port }, counter)).or_default();
                *sum = sum.saturating_add(count);
            }
        }
        if has_changed {
            self.unsaved.insert(guid);
        }
    }

    pub(crate) fn node(&self, guid: Guid) -> Option<&NodeTotals> {
        self.nodes.get(&guid).map(Arc::as_ref)
    }

    pub(crate) fn port(&self, port: FabricPort) -> Option<&PortTotals> {
        self.node(port.guid)?.port(port.port)
    }

    pub(crate) fn present(&self) -> impl Iterator<Item = (Guid, &NodeTotals)> {
        let nodes = self.nodes.iter().map(|(guid, node_totals)| (*guid, &**node_totals));
        nodes.filter(|(_, node_totals)| node_totals.left_at.is_none())
    }

    /// Sets our totals to zero. The hardware's counters are not touched.
    pub(crate) fn zero(&mut self, now: Timestamp) {
        for node_totals in self.nodes.values_mut() {
            Arc::make_mut(node_totals)
                .ports
                .iter_mut()
                .for_each(|port_totals| port_totals.zero(now));
        }
        self.unsaved.extend(self.nodes.keys());
    }

    pub(crate) fn forget_long_gone(&mut self) {
        self.forget_gone_by(self.now - KEPT_AFTER_LEAVING);
    }

    pub(crate) fn forget_gone_by(&mut self, time: Timestamp) {
        self.nodes.retain(|guid, node_totals| {
            let is_kept = node_totals.left_at.is_none_or(|left_at| left_at > time);
            self.unsaved.extend((!is_kept).then_some(guid));
            is_kept
        });
    }
}
