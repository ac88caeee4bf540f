//! Puts changes in an order that keeps the subnet in one piece, and this machine in it.

use model::fabric::{Graph, PortId, Step};
use model::{Fabric, PortState};
use rustc_hash::FxHashSet;

use super::{Action, ApplyOptions, EndChange, Hazard, LinkChange, Need, Obstacle, Plan};
use crate::dr_paths::DrPaths;

/// First come the changes that drop no link, then the batches, and last, one by one, those that
/// were forced although they cut something off.
pub fn arrange(
    fabric: &Fabric,
    needs: impl Iterator<Item = (PortId, Need)>,
    options: ApplyOptions,
) -> Plan {
    let graph = Graph::of(fabric);
    let paths = DrPaths::over(fabric, &graph, &[]);
    let twins = fabric.walk.iter().flat_map(|walk| &walk.duplicate_guids);
    let twins: FxHashSet<_> = twins.map(|twins| Some(twins.guid)).collect();
    let has_manager = has_manager(fabric);
    let (mut plan, mut quiet, mut cutting) = (Plan::default(), Vec::new(), Vec::new());
    for (port, need) in needs {
        let mut change = match need {
            Ok(Some(change)) => change,
            Ok(None) => continue,
            Err(obstacle) => {
                plan.left_out.push((port, obstacle));
                continue;
            }
        };
        change.hazard = hazard(fabric, &graph, &change, has_manager);
        let may_wait = change.hazard == Some(Hazard::NoManager) && change.writes_masks();
        if change.ends().any(|end| twins.contains(&fabric[end.port.node].guid)) {
            plan.left_out.push((port, Obstacle::SharedGuid));
        } else if let Some(hazard) = change.hazard.filter(|_| !options.force && !may_wait) {
            plan.left_out.push((port, Obstacle::Hazard(hazard)));
        } else if change.action == Action::WriteMasks {
            quiet.push(nearer_end_first(fabric, &paths, change));
        } else if matches!(
            change.hazard,
            Some(Hazard::OwnLink | Hazard::ManagerLink | Hazard::Separates)
        ) {
            cutting.push(nearer_end_first(fabric, &paths, change));
        } else {
            let change = nearer_end_first(fabric, &paths, change);
            match plan.batches.last_mut() {
                Some(batch)
                    if batch.len() < options.batch && stays_joined(&graph, batch, &change) =>
                {
                    batch.push(change);
                }
                _ => plan.batches.push(vec![change]),
            }
        }
    }
    cutting.sort_by_key(|change| change.hazard == Some(Hazard::OwnLink));
    let alone = |changes: Vec<LinkChange>| changes.into_iter().map(|change| vec![change]);
    plan.batches = alone(quiet).chain(plan.batches).chain(alone(cutting)).collect();
    plan
}

pub fn has_manager(fabric: &Fabric) -> bool {
    fabric.walk.as_ref().is_some_and(|walk| !walk.subnet_managers.is_empty())
}

/// A subnet manager that did not answer may be the master.
fn may_be_master(fabric: &Fabric, port: PortId) -> bool {
    let mut managers = fabric.walk.iter().flat_map(|walk| &walk.subnet_managers);
    managers.any(|manager| manager.port == port && manager.is_master != Some(false))
}

fn hazard(
    fabric: &Fabric,
    graph: &Graph,
    change: &LinkChange,
    has_manager: bool,
) -> Option<Hazard> {
    let link = fabric.link(change.near.port);
    let would_stay_inactive =
        change.action == Action::Retrain && !has_manager && link.state() == Some(PortState::Active);
    if !change.takes_link_down() {
        None
    } else if link.ends().any(|end| fabric.origin == Some(end.id)) {
        Some(Hazard::OwnLink)
    } else if link.ends().any(|end| may_be_master(fabric, end.id)) {
        Some(Hazard::ManagerLink)
    } else if !stays_joined(graph, &[], change) {
        Some(Hazard::Separates)
    } else {
        would_stay_inactive.then_some(Hazard::NoManager)
    }
}

/// The end with the shorter route is not reached through the cable itself.
fn nearer_end_first(fabric: &Fabric, paths: &DrPaths, change: LinkChange) -> LinkChange {
    let hops = |port| paths.to(port).map_or(usize::MAX, |route| route.hops().len());
    let nearer = fabric[change.near.port].peer.filter(|peer| hops(*peer) < hops(change.near.port));
    match (nearer.map(|peer| fabric.end(peer)), change.far) {
        (Some(_), Some(far)) => LinkChange { near: far, far: Some(change.near), ..change },
        // A port that is disabled on the far side of the only path to it can never be enabled.
        (Some(peer), None) if change.hazard == Some(Hazard::Separates) => {
            LinkChange { near: EndChange::unchanged(peer).unwrap_or(change.near), ..change }
        }
        _ => change,
    }
}

/// Whether the link's two switches stay joined without it and the batch. An active link can be
/// replaced only by active ones.
fn stays_joined(graph: &Graph, batch: &[LinkChange], change: &LinkChange) -> bool {
    let port = change.near.port;
    let Some(cable) = graph.edge(port) else { return true };
    if cable.peer == port.node || !graph.is_switch(port.node) || !graph.is_switch(cable.peer) {
        return true;
    }
    let down = Vec::from_iter(batch.iter().map(|other| other.near.port).chain([port]));
    let may_take = |step: &Step| {
        step.state >= cable.state && !down.contains(&step.from) && !down.contains(&step.to)
    };
    graph.search([port.node], may_take).any(|step| step.to.node == cable.peer)
}
