//! Puts changes in an order that keeps the subnet in one piece, and this machine in it.

use std::collections::VecDeque;

use model::fabric::{NodeId, PortId};
use model::{Fabric, PortState};
use rustc_hash::FxHashSet;

use super::plan::{Need, unchanged};
use super::{Action, ApplyOptions, Hazard, LinkChange, Obstacle, Plan};
use crate::dr_paths::DrPaths;

/// First come the changes that drop no link, then the batches, and last, one by one, those that
/// were forced although they cut something off.
pub fn arrange(
    fabric: &Fabric,
    needs: impl Iterator<Item = (PortId, Need)>,
    care: ApplyOptions,
) -> Plan {
    let (ways, switches) = (DrPaths::new(fabric), Switches::of(fabric));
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
        change.hazard = hazard(fabric, &switches, &change, has_manager);
        let may_wait = change.hazard == Some(Hazard::NoManager) && change.writes_masks();
        if change.ends().any(|end| twins.contains(&fabric[end.port.node].guid)) {
            plan.left_out.push((port, Obstacle::SharedGuid));
        } else if let Some(hazard) = change.hazard.filter(|_| !care.force && !may_wait) {
            plan.left_out.push((port, Obstacle::Hazard(hazard)));
        } else if change.action == Action::WriteMasks {
            quiet.push(nearer_end_first(fabric, &ways, change));
        } else if matches!(change.hazard, Some(Hazard::OwnWay | Hazard::Separates)) {
            cutting.push(nearer_end_first(fabric, &ways, change));
        } else {
            let change = nearer_end_first(fabric, &ways, change);
            match plan.batches.last_mut() {
                Some(batch) if batch.len() < care.batch && switches.can_add(batch, &change) => {
                    batch.push(change);
                }
                _ => plan.batches.push(vec![change]),
            }
        }
    }
    cutting.sort_by_key(|change| change.hazard == Some(Hazard::OwnWay));
    let alone = |changes: Vec<LinkChange>| changes.into_iter().map(|change| vec![change]);
    plan.batches = alone(quiet).chain(plan.batches).chain(alone(cutting)).collect();
    plan
}

pub fn has_manager(fabric: &Fabric) -> bool {
    fabric.walk.as_ref().is_some_and(|walk| !walk.subnet_managers.is_empty())
}

fn hazard(
    fabric: &Fabric,
    switches: &Switches,
    change: &LinkChange,
    has_manager: bool,
) -> Option<Hazard> {
    let link = fabric.link(change.near.port);
    let is_retrained_for_good =
        change.action == Action::Retrain && !has_manager && link.state() == Some(PortState::Active);
    if !change.takes_link_down() {
        None
    } else if link.ends().any(|end| fabric.origin == Some(end.id)) {
        Some(Hazard::OwnWay)
    } else if !switches.can_add(&[], change) {
        Some(Hazard::Separates)
    } else {
        is_retrained_for_good.then_some(Hazard::NoManager)
    }
}

/// The end with the shorter route is not reached through the cable itself.
fn nearer_end_first(fabric: &Fabric, ways: &DrPaths, change: LinkChange) -> LinkChange {
    let hops = |port| ways.to(port).map_or(usize::MAX, |route| route.hops().len());
    let nearer = fabric[change.near.port].peer.filter(|peer| hops(*peer) < hops(change.near.port));
    match (nearer.map(|peer| fabric.end(peer)), change.far) {
        (Some(_), Some(far)) => LinkChange { near: far, far: Some(change.near), ..change },
        // A port that is disabled on the far side of the only way to it can never be enabled.
        (Some(peer), None) if change.hazard == Some(Hazard::Separates) => {
            LinkChange { near: unchanged(peer).unwrap_or(change.near), ..change }
        }
        _ => change,
    }
}

/// The cables between switches.
struct Switches<'a> {
    fabric: &'a Fabric,
    cables: Vec<Vec<Cable>>,
}

struct Cable {
    ends: [PortId; 2],
    state: Option<PortState>,
}

impl<'a> Switches<'a> {
    fn of(fabric: &'a Fabric) -> Self {
        let mut cables = Vec::from_iter(fabric.nodes.iter().map(|_| Vec::new()));
        for [a, b] in fabric.cables().filter(|ends| ends.iter().all(|e| fabric[e.node].is_switch()))
        {
            let state = fabric.link(a).state();
            cables[a.node.0 as usize].push(Cable { ends: [a, b], state });
            cables[b.node.0 as usize].push(Cable { ends: [b, a], state });
        }
        Self { fabric, cables }
    }

    /// Whether the link's two switches stay joined without it and the batch. An active link can be
    /// replaced only by active ones.
    fn can_add(&self, batch: &[LinkChange], change: &LinkChange) -> bool {
        let from = change.near.port;
        let own = self.cables[from.node.0 as usize].iter().find(|cable| cable.ends[0] == from);
        let Some(Cable { ends: [_, to], state }) = own else { return true };
        let down = Vec::from_iter(batch.iter().map(|other| other.near.port).chain([from]));
        let mut seen = vec![false; self.fabric.nodes.len()];
        let mut queue: VecDeque<NodeId> = [from.node].into();
        while let Some(switch) = queue.pop_front() {
            for cable in &self.cables[switch.0 as usize] {
                let next = cable.ends[1].node;
                if seen[next.0 as usize]
                    || cable.state < *state
                    || cable.ends.iter().any(|end| down.contains(end))
                {
                    continue;
                } else if next == to.node {
                    return true;
                }
                seen[next.0 as usize] = true;
                queue.push_back(next);
            }
        }
        from.node == to.node
    }
}
