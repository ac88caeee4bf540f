//! What one sweep left: the state that every output is made from.

use std::collections::BTreeMap;
use std::sync::Arc;

use checks::fabric::fabric_port;
use checks::{FabricPort, Finding, Ignored, Judgement, Severity};
use itertools::Itertools;
use jiff::Timestamp;
use model::fabric::{End, Link, Loss, Losses, Node, NodeId, PortId, Remembered};
use model::{Fabric, Gap, Guid, PortState};
use rustc_hash::FxHashMap;

use crate::totals::TotalsByGuid;
use crate::{NodeTotals, PortTotals, Settings};

/// A fabric without counters, whose nodes can be found by GUID.
#[derive(Debug, Default)]
pub(crate) struct Topology {
    /// With what it has lost put back, so that a link keeps its identity while it is down.
    pub fabric: Arc<Fabric>,
    pub known: Remembered,
    /// As the last discovery found it. Its ids are those of `fabric`.
    pub live: Arc<Fabric>,
    pub losses: Losses,
    /// It rises whenever the fabric changes.
    pub version: u64,
    /// This and `cables` count what is live.
    pub switches: usize,
    pub cables: usize,
    places: BTreeMap<Guid, NodeId>,
}

impl Topology {
    pub fn new(live: Arc<Fabric>, losses: Losses, version: u64) -> Self {
        let known = losses.put_back(&live);
        let fabric = known.fabric.clone();
        let places = fabric.iter().filter_map(|(id, node)| Some((node.guid?, id))).collect();
        let switches = live.nodes.iter().filter(|node| node.is_switch()).count();
        Self {
            cables: live.cables().count(),
            fabric,
            known,
            live,
            losses,
            version,
            switches,
            places,
        }
    }

    pub fn node(&self, guid: Guid) -> Option<NodeId> {
        self.places.get(&guid).copied()
    }

    /// In the order of their GUIDs.
    pub fn nodes_from(&self, first: Guid) -> impl Iterator<Item = (Guid, NodeId)> {
        self.places.range(first..).map(|(guid, id)| (*guid, *id))
    }

    pub fn port(&self, port: FabricPort) -> Option<PortId> {
        let id = PortId { node: self.node(port.guid)?, port: port.port };
        self.fabric.port(id).map(|_| id)
    }

    pub fn link(&self, port: FabricPort) -> Option<Link<'_>> {
        self.port(port).map(|id| self.fabric.link(id))
    }

    /// Whether the port's link is lost, or known not to be Active.
    pub fn is_idle(&self, port: FabricPort) -> bool {
        self.link(port).is_some_and(|link| {
            self.known.down.contains_key(&link.near.id)
                || link.state().is_some_and(|it| it < PortState::Active)
        })
    }

    /// Each link that the finding is about, once, as seen from its first end.
    pub fn links_of<'a>(&'a self, finding: &'a Finding) -> impl Iterator<Item = Link<'a>> {
        let firsts = finding.ports.iter().filter_map(|port| Some(self.link(*port)?.first_end().id));
        firsts.unique().map(|id| self.fabric.link(id))
    }
}

#[derive(Debug, Clone, Default)]
pub struct View {
    /// When its sweep began; `None` before the first.
    pub at: Option<Timestamp>,
    pub settings: Arc<Settings>,
    pub(crate) topology: Arc<Topology>,
    pub(crate) nodes: TotalsByGuid,
    pub(crate) verdict: Arc<Verdict>,
    /// Only under `serve --local`.
    pub(crate) host: Option<Arc<model::Host>>,
    pub(crate) bit_errors: Arc<BTreeMap<FabricPort, model::cable::BitErrors>>,
}

#[derive(Debug, Default)]
pub(crate) struct Verdict {
    pub judgement: Judgement,
    pub ignored: Vec<Ignored>,
    /// When each finding began.
    pub since: Vec<Timestamp>,
    /// The places of each port's findings, the most severe first.
    by_port: FxHashMap<FabricPort, Vec<usize>>,
}

impl Verdict {
    pub fn new(judgement: Judgement, ignored: Vec<Ignored>, since: Vec<Timestamp>) -> Self {
        let mut by_port: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (place, finding) in judgement.findings.iter().enumerate() {
            let ports = finding.and_consequences().flat_map(|(finding, _)| &finding.ports);
            ports.unique().for_each(|port| by_port.entry(*port).or_default().push(place));
        }
        Self { judgement, ignored, since, by_port }
    }
}

impl View {
    /// With the nodes and cables that have gone.
    pub fn fabric(&self) -> &Fabric {
        &self.topology.fabric
    }

    /// Without them, and with the same ids.
    pub fn live_fabric(&self) -> &Fabric {
        &self.topology.live
    }

    pub fn loss_of_node(&self, node: NodeId) -> Option<Loss> {
        self.topology.known.absent.get(&node).copied()
    }

    /// `None` unless the node is absent.
    pub fn last_seen(&self, node: NodeId) -> Option<&Node> {
        self.topology.losses.last_seen(self.fabric()[node].guid?)
    }

    pub fn loss_of_link(&self, link: &Link) -> Option<Loss> {
        self.topology.known.down.get(&link.near.id).copied()
    }

    /// Between the last two readings of the port's FEC counters.
    pub fn bit_errors(&self, end: End) -> Option<&model::cable::BitErrors> {
        self.bit_errors.get(&end.key()?)
    }

    pub fn ignored(&self) -> &[Ignored] {
        &self.verdict.ignored
    }

    /// Ranked.
    pub fn findings(&self) -> &[Finding] {
        &self.verdict.judgement.findings
    }

    /// When the finding at this place in [`View::findings`] began.
    pub fn since(&self, place: usize) -> Timestamp {
        self.verdict.since[place]
    }

    pub fn not_checked(&self) -> &[Gap] {
        &self.verdict.judgement.not_checked
    }

    /// By GUID, those of nodes that have left included.
    pub fn node_totals(&self) -> impl Iterator<Item = (Guid, &NodeTotals)> {
        self.nodes.iter().map(|(guid, node_totals)| (*guid, &**node_totals))
    }

    pub fn port_totals(&self, port: FabricPort) -> Option<&PortTotals> {
        self.nodes.get(&port.guid)?.port(port.port)
    }

    /// `None` unless the port is watched.
    pub fn totals_of(&self, end: End) -> Option<&PortTotals> {
        self.watched(end.node.guid?)?.port(end.id.port)
    }

    pub fn watched(&self, guid: Guid) -> Option<&NodeTotals> {
        self.nodes.get(&guid).map(Arc::as_ref).filter(|node_totals| node_totals.left_at.is_none())
    }

    pub fn links_of<'a>(&'a self, finding: &'a Finding) -> impl Iterator<Item = Link<'a>> {
        self.topology.links_of(finding)
    }

    /// The places in [`View::findings`] of those about these ports, perhaps more than once.
    pub fn findings_of<'a>(
        &self,
        ends: impl Iterator<Item = End<'a>>,
    ) -> impl Iterator<Item = usize> {
        ends.filter_map(|end| self.verdict.by_port.get(&fabric_port(end)?)).flatten().copied()
    }

    pub fn worst<'a>(&self, ends: impl Iterator<Item = End<'a>>) -> Option<Severity> {
        self.findings_of(ends).min().map(|place| self.findings()[place].severity)
    }
}
