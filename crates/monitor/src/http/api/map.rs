//! `/map`: every node and cable, as rows. It is made once a sweep, and only if it is asked for.

use std::collections::VecDeque;

use model::Fabric;
use model::fabric::NodeId;
use serde::{Deserialize, Serialize};

use super::shapes::{Health, Load, ends_of, ordered_ends};
use super::{Answer, Json};
use crate::{Handle, View};

#[derive(Deserialize)]
pub struct Query {}

#[derive(Serialize)]
struct Map<N, L> {
    at: Option<jiff::Timestamp>,
    topology_version: u64,
    node_fields: [&'static str; 6],
    nodes: Vec<N>,
    link_fields: [&'static str; 8],
    links: Vec<L>,
}

pub fn answer(daemon: &Handle, _: Query) -> Answer {
    let view = daemon.view();
    Ok(Json(view.map.get_or_init(|| draw(&view).0).clone()))
}

fn draw(view: &View) -> Json {
    let fabric = view.fabric();
    let nodes = fabric.iter().zip(tiers(fabric)).map(|((id, node), tier)| {
        let health = Health::from(view.worst(ends_of(fabric, id)));
        (node.guid, node.name(), node.kind, node.any_lid(), tier, health)
    });
    let links = fabric.cables().filter_map(|[id, _]| {
        let link = fabric.link(id);
        let mut ends = ordered_ends(&link).map(|end| end.id);
        let (a, b) = (ends.next()?, ends.next()?);
        let Load { health, used, waiting, .. } = Load::of(view, &link);
        let percent = |share: Option<f64>| share.map(|share| (share * 100.0).round() / 100.0);
        Some((a.node, a.port, b.node, b.port, link.rate(), health, percent(used), percent(waiting)))
    });
    Json::of(Map {
        at: view.at,
        topology_version: view.topology.version,
        node_fields: ["guid", "name", "kind", "lid", "tier", "health"],
        nodes: nodes.collect(),
        link_fields: ["a", "a_port", "b", "b_port", "rate", "health", "use", "waiting"],
        links: links.collect(),
    })
}

/// Each node's distance from the nearest host. A switch with SHARP has an adapter of its own inside,
/// which would make every spine a leaf, so those do not count.
fn tiers(fabric: &Fabric) -> Vec<u8> {
    let is_host = |id: &NodeId| {
        let is_inside = |name: &model::Text| name.contains("Aggregation Node");
        !fabric[*id].is_switch() && !fabric[*id].description.as_ref().is_some_and(is_inside)
    };
    let mut tiers = Vec::from_iter(fabric.nodes.iter().map(|it| (!it.is_switch()).then_some(0_u8)));
    let mut queue = VecDeque::from_iter(fabric.iter().map(|(id, _)| id).filter(is_host));
    while let Some(node) = queue.pop_front() {
        let above = tiers[node.0 as usize].map(|tier| tier.saturating_add(1));
        for peer in fabric[node].ports.iter().filter_map(|port| port.peer) {
            if tiers[peer.node.0 as usize].is_none() {
                tiers[peer.node.0 as usize] = above;
                queue.push_back(peer.node);
            }
        }
    }
    tiers.into_iter().map(|tier| tier.unwrap_or(1)).collect()
}
