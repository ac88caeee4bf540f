//! `/nodes` and `/node`.

use itertools::Itertools;
use model::fabric::NodeId;
use model::text::natural_order;
use model::{Fabric, Guid, Text};
use serde::{Deserialize, Serialize};

use super::findings::FindingShape;
use super::shapes::{EndBrief, EndInFull, LinkShape, NodeBrief, ends_of};
use super::{Answer, Json, limited};
use crate::Handle;

#[derive(Deserialize)]
pub struct Search {
    #[serde(default)]
    q: String,
    limit: Option<usize>,
}

/// The nodes that the words name exactly, and then those that have them in their name or GUID.
pub fn found(fabric: &Fabric, words: &str) -> Vec<NodeId> {
    let lower = words.trim().to_lowercase();
    let in_guid = |guid: Guid| lower.len() >= 4 && guid.to_string().contains(&lower);
    let partly = fabric.iter().filter(|(_, node)| {
        node.name().to_lowercase().contains(&lower) || node.guid.is_some_and(in_guid)
    });
    let in_order = |ids: Vec<NodeId>| {
        let named = ids.into_iter().map(|id| (fabric[id].name(), id));
        named.sorted_by(|a, b| natural_order(&a.0, &b.0)).map(|(_, id)| id)
    };
    let exactly = if lower.is_empty() { Vec::new() } else { fabric.matching(&lower) };
    in_order(exactly).chain(in_order(partly.map(|(id, _)| id).collect())).unique().collect()
}

pub fn search(daemon: &Handle, query: Search) -> Answer {
    #[derive(Serialize)]
    struct Report<'a> {
        count: usize,
        nodes: Vec<NodeBrief<'a>>,
    }

    let (view, limit) = (daemon.view(), limited(query.limit, 20)?);
    let found = found(view.fabric(), &query.q);
    let nodes = found.iter().take(limit).map(|id| NodeBrief::of(&view, *id)).collect();
    Ok(Json::of(Report { count: found.len(), nodes }))
}

#[derive(Deserialize)]
pub struct One {
    node: String,
}

pub fn one(daemon: &Handle, query: One) -> Answer {
    #[derive(Serialize)]
    struct Report<'a> {
        #[serde(flatten)]
        node: NodeBrief<'a>,
        description: Option<&'a Text>,
        system_guid: Option<Guid>,
        vendor_id: Option<u32>,
        device_id: Option<u16>,
        watched: bool,
        ports: Vec<Port<'a>>,
        findings: Vec<FindingShape<'a>>,
    }
    #[derive(Serialize)]
    struct Port<'a> {
        #[serde(flatten)]
        own: EndInFull<'a>,
        peer: Option<EndBrief<'a>>,
        link: LinkShape<EndBrief<'a>>,
    }

    let view = daemon.view();
    let (id, fabric) = (super::node(&view, &query.node)?, view.fabric());
    let (node, ends) = (&fabric[id], ends_of(fabric, id));
    let ports = ends.clone().filter(|end| end.is_socket()).map(|end| Port {
        own: EndInFull::of(&view, end),
        peer: end.port.peer.map(|peer| EndBrief::of(&view, fabric.end(peer))),
        link: LinkShape::of(&view, &fabric.link(end.id), EndBrief::of),
    });
    Ok(Json::of(Report {
        node: NodeBrief::of(&view, id),
        description: node.description.as_ref(),
        system_guid: node.system_guid,
        vendor_id: node.vendor_id,
        device_id: node.device_id,
        watched: node.guid.is_some_and(|guid| view.watched(guid).is_some()),
        ports: ports.collect(),
        findings: FindingShape::about(&view, ends),
    }))
}
