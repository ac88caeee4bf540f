//! `/nodes` and `/node`.

use schema::api::{NodeDetail, NodePort, Nodes};
use serde::Deserialize;

use super::shapes::{end_activity, end_detail, listed_link, node_health};
use super::{Answer, Json, limited};
use crate::{Handle, ends_of};

#[derive(Deserialize)]
pub struct Search {
    #[serde(default)]
    q: String,
    limit: Option<usize>,
}

pub fn search(daemon: &Handle, query: Search) -> Answer {
    let (view, limit) = (daemon.view(), limited(query.limit, 20)?);
    let found = view.search(&query.q);
    let nodes = found.iter().take(limit).map(|id| node_health(&view, *id)).collect();
    Ok(Json::of(Nodes { count: found.len(), nodes }))
}

#[derive(Deserialize)]
pub struct One {
    node: String,
}

pub fn one(daemon: &Handle, query: One) -> Answer {
    let view = daemon.view();
    let (id, fabric) = (view.find_node(&query.node)?, view.fabric());
    let (node, ends) = (&fabric[id], ends_of(fabric, id));
    let ports = ends.clone().filter(|end| end.is_socket()).map(|end| NodePort {
        own: end_detail(&view, end),
        peer: end.port.peer.map(|peer| end_activity(&view, fabric.end(peer))),
        link: listed_link(&view, &fabric.link(end.id)),
    });
    Ok(Json::of(NodeDetail {
        node: node_health(&view, id),
        info: node.into(),
        watched: node.guid.is_some_and(|guid| view.watched(guid).is_some()),
        ports: ports.collect(),
        findings: super::findings::about(&view, ends),
    }))
}
