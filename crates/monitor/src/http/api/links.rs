//! `/links` and `/link`.

use itertools::Itertools;
use jiff::Timestamp;
use model::fabric::{Link, NodeId};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::findings::FindingShape;
use super::shapes::{EndBrief, EndInFull, Health, LinkShape, Load};
use super::{Answer, Json, limited, nodes};
use crate::Handle;

#[derive(Deserialize)]
pub struct Ranked {
    #[serde(default)]
    sort: Sort,
    #[serde(default)]
    q: String,
    limit: Option<usize>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Sort {
    #[default]
    Sickest,
    Busiest,
    Waiting,
}

impl Sort {
    /// The greatest comes first, and what is unknown last.
    fn rank(self, load: &Load) -> [f64; 4] {
        let (health, errors) = (f64::from(load.health as u8), load.errors.map(|n| n as f64));
        let ranks = match self {
            Self::Sickest => [Some(health), load.errors_per_second, load.waiting, errors],
            Self::Busiest => [load.used, load.waiting, None, None],
            Self::Waiting => [load.waiting, load.used, None, None],
        };
        ranks.map(|rank| rank.unwrap_or(-1.0))
    }
}

pub fn ranked(daemon: &Handle, query: Ranked) -> Answer {
    #[derive(Serialize)]
    struct Report<'a> {
        at: Option<Timestamp>,
        count: usize,
        links: Vec<LinkShape<EndBrief<'a>>>,
    }

    let (view, limit) = (daemon.view(), limited(query.limit, 50)?);
    let named: Option<FxHashSet<NodeId>> = (!query.q.trim().is_empty())
        .then(|| nodes::found(view.fabric(), &query.q).into_iter().collect());
    let is_named = |link: &Link| {
        named.as_ref().is_none_or(|named| link.ends().any(|end| named.contains(&end.id.node)))
    };
    let links = view.fabric().links().filter(is_named).filter_map(|link| {
        let load = Load::of(&view, &link);
        // An empty socket is no link, unless something is wrong with it.
        let is_link = link.far.is_some() || link.rate().is_some() || load.health > Health::Ok;
        is_link.then(|| (query.sort.rank(&load), link.near.id))
    });
    let links = links.collect_vec();
    let first = links.iter().k_smallest_by(limit, |(a, one), (b, other)| {
        b.partial_cmp(a).unwrap_or(std::cmp::Ordering::Equal).then(one.cmp(other))
    });
    let shapes = first.map(|(_, id)| LinkShape::of(&view, &view.fabric().link(*id), EndBrief::of));
    Ok(Json::of(Report { at: view.at, count: links.len(), links: shapes.collect() }))
}

#[derive(Deserialize)]
pub struct One {
    pub port: String,
}

pub fn one(daemon: &Handle, query: One) -> Answer {
    #[derive(Serialize)]
    struct Report<'a> {
        at: Option<Timestamp>,
        #[serde(flatten)]
        link: LinkShape<EndInFull<'a>>,
        findings: Vec<FindingShape<'a>>,
    }

    let view = daemon.view();
    let link = view.fabric().link(super::port(&view, &query.port)?);
    let findings = FindingShape::about(&view, link.ends());
    Ok(Json::of(Report { at: view.at, link: LinkShape::of(&view, &link, EndInFull::of), findings }))
}
