//! Finds the nodes and links that a reader asks for.

use std::cmp::Ordering;

use checks::FabricPort;
use itertools::Itertools;
use model::Fabric;
use model::fabric::{End, Link, Matching, NodeId, PortId, SelectError, split_port};
use rustc_hash::FxHashSet;
use serde::Deserialize;

use crate::{Health, Load, View};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sort {
    #[default]
    Sickest,
    Busiest,
    Waiting,
}

impl Sort {
    /// The greatest comes first, and what is unknown last. `place` is that of its first finding.
    fn rank(self, load: &Load, place: Option<usize>) -> [f64; 4] {
        let (finding, errors) =
            (place.map(|place| 1.0 / (place + 1) as f64), load.errors.map(|n| n as f64));
        let ranks = match self {
            Self::Sickest => [finding, load.errors_per_second, load.waiting, errors],
            Self::Busiest => [load.used, load.waiting, None, None],
            Self::Waiting => [load.waiting, load.used, None, None],
        };
        ranks.map(|rank| rank.unwrap_or(-1.0))
    }
}

impl View {
    /// As [`Fabric::select_one`]. The page's own links give a GUID, which the index finds at once.
    pub fn find_node(&self, wanted: &str) -> Result<NodeId, SelectError> {
        let by_guid = wanted.parse().ok().and_then(|guid| self.topology.node(guid));
        by_guid.map_or_else(|| Ok(self.fabric().select_one(wanted)?.0), Ok)
    }

    /// As [`Fabric::select_port`], with the same short cut.
    pub fn find_port(&self, wanted: &str) -> Result<PortId, SelectError> {
        let by_guid = split_port(wanted).and_then(|(guid, port)| {
            self.topology.port(FabricPort { guid: guid.parse().ok()?, port })
        });
        by_guid.map_or_else(|| self.fabric().select_port(wanted, Matching::Loose), Ok)
    }

    pub fn node(&self, guid: model::Guid) -> Option<NodeId> {
        self.topology.node(guid)
    }

    pub fn port(&self, port: FabricPort) -> Option<PortId> {
        self.topology.port(port)
    }

    pub fn search(&self, words: &str) -> Vec<NodeId> {
        self.fabric().search(words)
    }

    /// How many links have an end that [`View::search`] finds, and the first `limit` of them.
    pub fn ranked_links(&self, sort: Sort, words: &str, limit: usize) -> (usize, Vec<Link<'_>>) {
        let named: Option<FxHashSet<NodeId>> =
            (!words.trim().is_empty()).then(|| self.search(words).into_iter().collect());
        let is_named = |link: &Link| {
            named.as_ref().is_none_or(|named| link.ends().any(|end| named.contains(&end.id.node)))
        };
        let links = self.fabric().links().filter(is_named).filter_map(|link| {
            let load = self.load(&link);
            // An empty socket is no link, unless something is wrong with it.
            let is_link = link.far.is_some() || link.rate().is_some() || load.health > Health::Ok;
            is_link.then(|| (sort.rank(&load, self.findings_of(link.ends()).min()), link.near.id))
        });
        let links = links.collect_vec();
        let first = links.iter().k_smallest_by(limit, |(a, one), (b, other)| {
            b.partial_cmp(a).unwrap_or(Ordering::Equal).then(one.cmp(other))
        });
        (links.len(), first.map(|(_, id)| self.fabric().link(*id)).collect())
    }
}

pub fn ends_of(fabric: &Fabric, node: NodeId) -> impl Iterator<Item = End<'_>> + Clone {
    fabric[node].ports.iter().map(move |port| fabric.end(PortId { node, port: port.number }))
}

/// `GUID:PORT` of the link's first end, which `port=` takes.
pub fn link_id(link: &Link) -> Option<String> {
    let first = link.first_end();
    Some(format!("{}:{}", first.guid()?, first.id.port))
}

/// The host's end first, and otherwise in an order that lasts.
pub fn ordered_ends<'a>(link: &Link<'a>) -> impl Iterator<Item = End<'a>> + use<'a> {
    let first = link.first_end();
    std::iter::once(first).chain(link.ends().filter(move |end| end.id != first.id))
}
