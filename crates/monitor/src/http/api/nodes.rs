//! `/nodes` and `/node`.

use model::{Guid, Text};
use serde::{Deserialize, Serialize};

use super::shapes::{EndBrief, EndInFull, LinkShape, NodeBrief};
use super::{Answer, Json, limited};
use crate::{Handle, ends_of};

#[derive(Deserialize)]
pub struct Search {
    #[serde(default)]
    q: String,
    limit: Option<usize>,
}

pub fn search(daemon: &Handle, query: Search) -> Answer {
    #[derive(Serialize)]
    struct Report<'a> {
        count: usize,
        nodes: Vec<NodeBrief<'a>>,
    }

    let (view, limit) = (daemon.view(), limited(query.limit, 20)?);
    let found = view.search(&query.q);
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
        findings: Vec<schema::finding::DaemonFinding>,
    }
    #[derive(Serialize)]
    struct Port<'a> {
        #[serde(flatten)]
        own: EndInFull<'a>,
        peer: Option<EndBrief<'a>>,
        link: LinkShape<EndBrief<'a>>,
    }

    let view = daemon.view();
    let (id, fabric) = (view.find_node(&query.node)?, view.fabric());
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
        findings: super::findings::about(&view, ends),
    }))
}
