//! What happened to links and nodes, and when.

mod filter;
mod incidents;

use std::collections::BTreeMap;

use checks::FabricPort;
use jiff::Timestamp;
use model::fabric::{Change, Names, NodeId, PortId};
use model::text::count;
use model::{Counter, Fabric, Text};
use rustc_hash::{FxHashMap, FxHashSet};
use schema::api::{Event, EventKind};

use crate::view::Topology;

pub use filter::EventFilter;
pub(crate) use incidents::{Incident, fold};

/// Makes events about one topology.
pub(crate) struct EventBuilder<'a> {
    fabric: &'a Fabric,
    names: Names<'a>,
    at: Timestamp,
}

impl<'a> EventBuilder<'a> {
    pub fn new(fabric: &'a Fabric, at: Timestamp) -> Self {
        Self { fabric, names: Names::of(fabric), at }
    }

    pub fn general(&self, kind: EventKind, subject: String, summary: String) -> Event {
        Event::new(self.at, kind, subject, summary)
    }

    pub fn node(&self, kind: EventKind, id: NodeId, summary: impl Into<String>) -> Event {
        let event = self.general(kind, self.names.node(id), summary.into());
        Event { guid: self.fabric[id].guid, host: self.fabric[id].host().map(Text::from), ..event }
    }

    pub fn link(&self, kind: EventKind, id: PortId, summary: impl Into<String>) -> Event {
        let link = self.fabric.link(id);
        Event {
            host: link.near.node.host().map(Text::from),
            guid: link.near.guid(),
            port: Some(link.near.id.port),
            peer_guid: link.far.and_then(|far| far.guid()),
            peer_port: link.far.map(|far| far.id.port),
            ..self.general(kind, self.names.link(id), summary.into())
        }
    }
}

pub(crate) fn of_changes(old: &Fabric, new: &Fabric, at: Timestamp) -> Vec<Event> {
    use EventKind::*;
    let (before, now) = (EventBuilder::new(old, at), EventBuilder::new(new, at));
    let event = |change| match change {
        Change::NodeWent { old } => before.node(NodeWent, old, "left the subnet"),
        Change::NodeCame { new } => now.node(NodeCame, new, "joined the subnet"),
        Change::NodeRenamed { old, new } => {
            now.node(NodeRenamed, new, format!("was called {}", before.names.node(old)))
        }
        Change::CableWent { old } => before.link(LinkDown, old, "went down"),
        Change::CableCame { new: id } => match new.link(id).rate() {
            Some(rate) => now.link(LinkUp, id, format!("came up at {rate}")),
            None => now.link(LinkUp, id, "came up"),
        },
        Change::CableMoved { old, new } => {
            now.link(LinkMoved, new, format!("was {}", before.names.link(old)))
        }
        Change::RateChanged { new, from, to } => {
            now.link(RateChanged, new, format!("went from {from} to {to}"))
        }
    };
    let mut events = Vec::from_iter(new.changes_since(old).into_iter().map(event));

    let lids: FxHashMap<_, _> =
        old.ports().map(|(id, port)| ((old[id.node].guid, id.port), port.lid)).collect();
    events.extend(new.ports().filter_map(|(id, port)| {
        let (was, is) = (*lids.get(&(new[id.node].guid, id.port))?).zip(port.lid)?;
        (was != is && was.is_assigned() && is.is_assigned())
            .then(|| now.node(LidChanged, id.node, format!("went from LID {was} to LID {is}")))
    }));
    events
}

/// The links that counted drops and are up, less those of which `told` tells that they came up.
pub(crate) fn of_bounces(
    errors: &BTreeMap<(FabricPort, Counter), u64>,
    topology: &Topology,
    told: &[Event],
    at: Timestamp,
) -> Vec<Event> {
    let came_up =
        told.iter().filter(|e| matches!(e.kind, EventKind::LinkUp | EventKind::LinkMoved));
    let ends =
        came_up.flat_map(|event| [(event.guid, event.port), (event.peer_guid, event.peer_port)]);
    let came_up: FxHashSet<_> = ends.collect();
    let mut drops = BTreeMap::new();
    for ((port, counter), count) in errors {
        if *counter == Counter::LinkDowned
            && !came_up.contains(&(Some(port.guid), Some(port.port)))
            && let Some(link) = topology.link(*port).filter(|link| link.rate().is_some())
        {
            let most = drops.entry(link.first_end().id).or_insert(0);
            *most = (*count).max(*most);
        }
    }
    let builder = EventBuilder::new(&topology.fabric, at);
    let event = |(id, drops): (PortId, u64)| {
        let times = if drops == 1 { "once".into() } else { count(drops as usize, "time") };
        let summary = format!("went down and came back {times}");
        builder.link(EventKind::LinkBounced, id, summary)
    };
    drops.into_iter().map(event).collect()
}
