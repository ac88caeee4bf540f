//! Every watched port's totals, by its node's GUID.

mod port;
mod recent;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use checks::FabricPort;
use enumset::EnumSet;
use fabric::Reading;
use jiff::Timestamp;
use model::fabric::{Node, NodeKind};
use model::{Counter, Guid, PortNum, Text};
use rustc_hash::FxHashSet;

pub use port::PortTotals;
use port::Sweep;
pub(crate) use port::{link_errors, set};
pub(crate) use recent::{Entry, RECENT, Recent};

/// With `perfmgr_rm_nodes`, a node that returns within this time carries on from its totals.
/// It is counted in run time, so that a clock that jumps cannot end it.
const KEPT_AFTER_LEAVING: Duration = Duration::from_secs(30 * 86_400);

/// One node's totals.
#[derive(Debug, Clone, Default)]
pub struct NodeTotals {
    pub name: Text,
    pub kind: Option<NodeKind>,
    /// When it left the subnet, or stopped being watched.
    pub left_at: Option<Timestamp>,
    /// [`FabricTotals::run_time`] at that moment.
    pub(crate) left_at_run_time: Duration,
    /// By port number.
    pub ports: Vec<PortTotals>,
}

impl NodeTotals {
    pub fn port(&self, port: PortNum) -> Option<&PortTotals> {
        self.place_of(port).ok().map(|place| &self.ports[place])
    }

    fn place_of(&self, port: PortNum) -> Result<usize, usize> {
        self.ports.binary_search_by_key(&port, |it| it.port)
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
    /// The source's clock at this process's first sweep, and how long earlier processes ran.
    first_clock: Option<Duration>,
    earlier_run_time: Duration,
    pub(crate) resumed_from: Option<Timestamp>,
}

impl FabricTotals {
    pub(crate) fn resumed(
        nodes: TotalsByGuid,
        run_time: Duration,
        swept_at: Option<Timestamp>,
    ) -> Self {
        let now = swept_at.unwrap_or_default();
        Self { nodes, earlier_run_time: run_time, resumed_from: swept_at, now, ..Self::default() }
    }

    /// `None` if no daemon has swept with this state.
    pub(crate) fn swept_at(&self) -> Option<Timestamp> {
        self.first_clock.map(|_| self.now).or(self.resumed_from)
    }

    /// How long daemons have run on this state, up to the start of this sweep.
    pub(crate) fn run_time(&self) -> Duration {
        self.earlier_run_time + self.clock.saturating_sub(self.first_clock.unwrap_or(self.clock))
    }

    pub(crate) fn start_sweep(&mut self, now: Timestamp, clock: Duration) {
        (self.now, self.clock) = (now, clock);
        self.first_clock.get_or_insert(clock);
        for node in self.nodes.values_mut() {
            if node.left_at.is_none() || node.ports.iter().any(|port| port.recent.is_some()) {
                Arc::make_mut(node).ports.iter_mut().for_each(|port| port.start_sweep(now));
            }
        }
    }

    /// Copies the totals that a view holds, ahead of the sweep that will write to them.
    pub(crate) fn unshare(&mut self) {
        for node in self.nodes.values_mut().filter(|node| node.left_at.is_none()) {
            Arc::make_mut(node);
        }
    }

    /// Starts totals for each of these nodes that has none, and marks all others as gone.
    pub(crate) fn follow<'a>(&mut self, watched: impl Iterator<Item = (Guid, &'a Node)>) {
        let run_time = self.run_time();
        let mut present = FxHashSet::default();
        for (guid, node) in watched {
            present.insert(guid);
            let totals = self.nodes.entry(guid).or_default();
            if (totals.name.as_str(), totals.kind, totals.left_at)
                != (&*node.name(), node.kind, None)
            {
                let totals = Arc::make_mut(totals);
                (totals.name, totals.kind, totals.left_at) =
                    ((*node.name()).into(), node.kind, None);
                totals.ports.reserve_exact(node.ports.len().saturating_sub(totals.ports.len()));
                self.unsaved.insert(guid);
            }
        }
        for (guid, node) in &mut self.nodes {
            if node.left_at.is_none() && !present.contains(guid) {
                let node = Arc::make_mut(node);
                (node.left_at, node.left_at_run_time) = (Some(self.now), run_time);
                node.ports.iter_mut().for_each(|port| port.start_sweep(self.now));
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
        let Some(node) = self.nodes.get_mut(&guid).map(Arc::make_mut) else { return };
        let sweep = Sweep { began: self.now, resumed_from: self.resumed_from };
        let mut has_changed = false;
        for (port, reading) in readings {
            let place = node.place_of(port).unwrap_or_else(|place| {
                let mut port_totals = PortTotals::default();
                (port_totals.port, port_totals.since) = (port, self.now);
                node.ports.insert(place, port_totals);
                place
            });
            let port_totals = &mut node.ports[place];
            let before = port_totals.stored_flags();
            let errors = port_totals.take(reading, sweep, &mut has_changed);
            has_changed |= before != port_totals.stored_flags();
            for (counter, count) in errors {
                let sum = self.errors.entry((FabricPort { guid, port }, counter)).or_default();
                *sum = sum.saturating_add(count);
            }
        }
        if has_changed {
            self.unsaved.insert(guid);
        }
    }

    /// This sweep found the port's link down. Its counter may be stuck, or may not count that.
    pub(crate) fn found_down(&mut self, key: FabricPort) {
        let now = self.now;
        let entry = Entry { counter: None, count: 1, after: now, first_at: now, last_at: now };
        self.change_port(key, |port| {
            port.forget_discards();
            port.remember(entry, now);
        });
    }

    /// What is sent to a link that is down is discarded, which is no fault of its own. The totals
    /// keep those discards, and the rules do not see them.
    pub(crate) fn excuse_discards(&mut self, was_down: impl Fn(FabricPort) -> bool) {
        let discarding =
            self.errors.keys().filter(|(_, counter)| *counter == Counter::XmitDiscards);
        let has_dropped = |key: &FabricPort| self.errors.contains_key(&(*key, Counter::LinkDowned));
        let ports =
            discarding.map(|(key, _)| *key).filter(|key| has_dropped(key) || was_down(*key));
        for key in Vec::from_iter(ports) {
            self.change_port(key, PortTotals::forget_discards);
        }
    }

    /// Gives whether it had any.
    pub(crate) fn forget_recent_errors(&mut self, key: FabricPort) -> bool {
        let has_any = self.port(key).is_some_and(|port| port.recent.is_some());
        if has_any {
            self.change_port(key, |port| port.recent = None);
        }
        has_any
    }

    fn change_port(&mut self, key: FabricPort, change: impl FnOnce(&mut PortTotals)) {
        let Some(node) = self.nodes.get_mut(&key.guid).map(Arc::make_mut) else { return };
        if let Ok(place) = node.place_of(key.port) {
            change(&mut node.ports[place]);
            self.unsaved.insert(key.guid);
        }
    }

    pub(crate) fn node(&self, guid: Guid) -> Option<&NodeTotals> {
        self.nodes.get(&guid).map(Arc::as_ref)
    }

    pub(crate) fn port(&self, port: FabricPort) -> Option<&PortTotals> {
        self.node(port.guid)?.port(port.port)
    }

    pub(crate) fn present(&self) -> impl Iterator<Item = (Guid, &NodeTotals)> {
        let nodes = self.nodes.iter().map(|(guid, node)| (*guid, &**node));
        nodes.filter(|(_, node)| node.left_at.is_none())
    }

    /// Sets our totals to zero. The hardware's counters are not touched.
    pub(crate) fn zero(&mut self, now: Timestamp) {
        for node in self.nodes.values_mut() {
            Arc::make_mut(node).ports.iter_mut().for_each(|it| it.zero(now));
        }
        self.unsaved.extend(self.nodes.keys());
    }

    /// The ports that were read in full in this sweep, and have a counter that nears its maximum.
    pub(crate) fn nearly_full(&self) -> Vec<FabricPort> {
        let is_due = |it: &&PortTotals| it.is_read && !it.is_silent && !it.nearly_full().is_empty();
        let due = self.present().flat_map(|(guid, node)| {
            node.ports.iter().filter(is_due).map(move |it| FabricPort { guid, port: it.port })
        });
        due.collect()
    }

    /// Notes that these ports' nearly full counters are about to be cleared, or that they are not.
    pub(crate) fn mark_clearing(&mut self, ports: &[FabricPort], is_clearing: bool) {
        for key in ports {
            self.change_port(*key, |port| {
                port.clearing = if is_clearing { port.nearly_full() } else { EnumSet::empty() };
            });
        }
    }

    pub(crate) fn forget_long_gone(&mut self) {
        let run_time = self.run_time();
        self.forget(|node| run_time.saturating_sub(node.left_at_run_time) >= KEPT_AFTER_LEAVING);
    }

    pub(crate) fn forget_inactive(&mut self) {
        self.forget(|_| true);
    }

    /// Forgets those of the nodes that have left for which `is_due` holds.
    fn forget(&mut self, is_due: impl Fn(&NodeTotals) -> bool) {
        self.nodes.retain(|guid, node| {
            let is_forgotten = node.left_at.is_some() && is_due(node);
            if is_forgotten {
                self.unsaved.insert(*guid);
            }
            !is_forgotten
        });
    }
}
