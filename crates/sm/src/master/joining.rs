//! Two running subnets that have become one. What was read of the other may be incomplete, or out of
//! date because its master was writing, so the master looks again before it writes.

use itertools::Itertools;
use model::{Lid, PortKey};

use super::Master;
use super::plan::Plan;
use crate::schedule::Trigger;

const MAX_HOLDS: u32 = 3;

#[derive(Debug, Default)]
pub struct Doubts {
    /// Sweeps in a row that have not written.
    holds: u32,
    /// The ports in use that shared a LID in the last sweep.
    conflicts: Vec<(Lid, PortKey)>,
}

impl Master {
    pub(super) fn must_look_again(&mut self) -> bool {
        let next = match self.is_stale && self.doubts.holds < MAX_HOLDS {
            true if self.has_hidden_parts() => Some(Trigger::Retry),
            true if self.has_new_conflicts() => Some(Trigger::Conflict),
            _ => None,
        };
        self.doubts.holds = next.map_or(0, |_| self.doubts.holds + 1);
        next.map(|next| self.cx.shared().schedule.add(next, self.cx.wire.now())).is_some()
    }

    /// Whether nodes that are new and in use have come, and a node or a manager is silent.
    fn has_hidden_parts(&mut self) -> bool {
        let Some(view) = self.cx.shared().view.clone() else { return false };
        let is_new = |guid| view.with_guid(guid).is_none();
        let peers = self.cx.shared().peers.clone();
        let unheard = peers.iter().filter(|peer| peer.info.is_none() && is_new(peer.guid));
        let silent =
            self.silent_ports().chain(unheard.filter_map(|peer| self.port(peer.key))).collect_vec();
        let mut ports = self.subnet.fabric.ports();
        if silent.is_empty()
            || !ports.any(|(id, port)| port.guid.is_some_and(is_new) && self.is_in_use(id))
        {
            return false;
        }
        drop(ports);
        for port in silent {
            self.suspects.extend(self.switches_on_the_way(port));
        }
        // So that they are asked again.
        self.cx.shared().peers.retain(|peer| peer.info.is_some());
        true
    }

    fn has_new_conflicts(&mut self) -> bool {
        let ends = self
            .subnet
            .fabric
            .ports()
            .filter(|(id, port)| port.guid.is_some() && self.is_in_use(*id));
        let lids = ends.filter_map(|(id, port)| {
            Some((port.lid.filter(|lid| lid.is_assigned())?, self.key(id)))
        });
        let lids = lids.sorted_unstable().collect_vec();
        let shared = lids.chunk_by(|one, other| one.0 == other.0).filter(|ports| ports.len() > 1);
        let before =
            std::mem::replace(&mut self.doubts.conflicts, shared.flatten().copied().collect());
        self.doubts.conflicts.iter().any(|it| before.binary_search(it).is_err())
    }

    /// A failure may be a cut, behind which another manager has taken over and gives LIDs too.
    pub(super) fn may_move_lids(&self, plan: &Plan) -> bool {
        let moves = |end: &crate::view::EndPort| {
            self.is_in_use(end.id) && self.subnet.fabric[end.id].lid != Some(end.lid)
        };
        self.troubles.is_settled() || !plan.ends.values().any(moves)
    }
}
