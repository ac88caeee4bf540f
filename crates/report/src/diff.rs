//! `fabric diff`.

use checks::Judgement;
use checks::fabric::judge_changes;
use itertools::Itertools;
use model::Fabric;
use model::fabric::{Change, Names, NodeId, PortId};
use model::text::{count, natural_order};
use render::{Page, style};
use schema::Lazy;
use schema::diff::TopologyChange;
use schema::port::Port;
use serde::Serialize;

use crate::discover::gaps;

pub struct Diff<'a> {
    simulated: bool,
    old: Side<'a>,
    new: Side<'a>,
    changes: Vec<Change>,
    pub judgement: Judgement,
}

impl<'a> Diff<'a> {
    pub fn of(old: &'a Fabric, new: &'a Fabric, simulated: bool) -> Self {
        let changes = new.changes_since(old);
        // What either discovery missed shows as a change too.
        let not_checked = [old, new].into_iter().flat_map(gaps).unique().collect();
        let (old, new) = (Side::of(old), Side::of(new));
        let line = |change: &Change| {
            let (heading, line) = in_words(change, &old, &new);
            format!("{heading}: {line}")
        };
        let judgement = Judgement { findings: judge_changes(&changes, line), not_checked };
        Self { simulated, old, new, changes, judgement }
    }

    pub fn json(&self) -> impl Serialize {
        schema::diff::Report {
            simulated: self.simulated,
            changes: Lazy(|| self.changes.iter().map(|change| json(change, &self.old, &self.new))),
            judgement: (&self.judgement).into(),
        }
    }

    pub fn write(&self, page: &mut Page) {
        write_changes(page, &self.changes, &self.old, &self.new, self.simulated);
        page.not_checked(&self.judgement.not_checked);
    }
}

struct Side<'a> {
    fabric: &'a Fabric,
    names: Names<'a>,
}

impl<'a> Side<'a> {
    fn of(fabric: &'a Fabric) -> Self {
        Self { fabric, names: Names::of(fabric) }
    }

    fn port(&self, id: PortId) -> Port {
        self.fabric.end(id).into()
    }

    fn peer(&self, id: PortId) -> Option<Port> {
        self.fabric[id].peer.map(|peer| self.port(peer))
    }

    /// A replaced adapter goes and comes under one name.
    fn name_and_guid(&self, id: NodeId) -> String {
        let node = &self.fabric[id];
        match node.any_guid() {
            Some(guid) => format!("{} ({guid})", node.name()),
            None => self.names.node(id),
        }
    }

    fn peer_name(&self, id: PortId) -> String {
        self.fabric[id].peer.map(|peer| self.names.port(peer)).unwrap_or_default()
    }
}

fn json(change: &Change, was: &Side, is: &Side) -> TopologyChange {
    use TopologyChange::*;
    match *change {
        Change::NodeWent { old } => NodeWent { node: (&was.fabric[old]).into() },
        Change::NodeCame { new } => NodeCame { node: (&is.fabric[new]).into() },
        Change::NodeRenamed { old, new } => NodeRenamed {
            node: (&is.fabric[new]).into(),
            old_name: was.fabric[old].description.clone(),
        },
        Change::CableWent { old } => CableWent { from: was.port(old), to: was.peer(old) },
        Change::CableCame { new } => CableCame { from: is.port(new), to: is.peer(new) },
        Change::CableMoved { old, new } => {
            CableMoved { from: is.port(new), to: is.peer(new), old_to: was.peer(old) }
        }
        Change::RateChanged { new, from, to } => {
            RateChanged { from: is.port(new), to: is.peer(new), rate: to, old_rate: from }
        }
    }
}

const HEADINGS: [&str; 7] = [
    "Node went",
    "Cable went",
    "Cable moved",
    "Rate changed",
    "Node came",
    "Cable came",
    "Renamed",
];

/// One of [`HEADINGS`], and the change in a line.
fn in_words(change: &Change, was: &Side, is: &Side) -> (&'static str, String) {
    let [node_went, went, moved, rate, node_came, came, renamed] = HEADINGS;
    match *change {
        Change::NodeWent { old } => (node_went, was.name_and_guid(old)),
        Change::NodeCame { new } => (node_came, is.name_and_guid(new)),
        Change::NodeRenamed { old, new } => {
            let [old, new] = [&was.fabric[old], &is.fabric[new]]
                .map(|node| node.description.as_deref().unwrap_or_default());
            (renamed, format!("{old} is now {new}"))
        }
        Change::CableWent { old } => (went, was.names.link(old)),
        Change::CableCame { new } => (came, is.names.link(new)),
        Change::CableMoved { old, new } => {
            let (port, before, after) = (is.names.port(new), was.peer_name(old), is.peer_name(new));
            (moved, format!("{port} was on {before}, and is now on {after}"))
        }
        Change::RateChanged { new, from, to } => {
            (rate, format!("{} ran at {from}, and now runs at {to}", is.names.link(new)))
        }
    }
}

fn write_changes(page: &mut Page, changes: &[Change], was: &Side, is: &Side, simulated: bool) {
    let size = |Side { fabric, .. }: &Side| {
        format!(
            "{} and {}",
            count(fabric.nodes.len(), "node"),
            count(fabric.cables().count(), "cable")
        )
    };
    if changes.is_empty() {
        page.styled(style::GOOD, &format!("Nothing changed: {}.", size(is)));
    } else {
        let changes = count(changes.len(), "change");
        page.styled(style::WARNING, &format!("{changes}: from {} to {}.", size(was), size(is)));
    }
    page.simulated(simulated);
    let mut lines = changes.iter().map(|change| in_words(change, was, is)).into_group_map();
    for (heading, mut lines) in HEADINGS.into_iter().filter_map(|h| lines.remove_entry(h)) {
        page.heading(&format!("{heading} ({})", lines.len()));
        lines.sort_by(|a, b| natural_order(a, b));
        lines.iter().for_each(|line| page.hanging((style::PLAIN, "  - "), &[(style::PLAIN, line)]));
    }
}
