//! Cheap checks that the subnet is still as it was last walked.

use std::collections::BTreeSet;
use std::io;

use mad::Transport;
use mad::wire::{NodeInfo, PortInfo, SmInfo};
use model::fabric::{NodeId, Port, PortId, Silence};
use model::{Lid, LinkSpeed, PortNum, PortState};
use rustc_hash::FxHashMap;

use super::{Target, Wire, by_lid};

/// Each sweep looks at about this many active ports, in turn, for what no counter shows.
const PORTS_IN_TURN: usize = 1024;

/// Who answered at a LID, if not the node that had it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Identity {
    Other,
    Silent,
}

impl<T: Transport + 'static> Wire<T> {
    /// The LIDs that no longer lead to their ports.
    pub(super) fn check_identities(
        &mut self,
        targets: &[Target],
    ) -> io::Result<FxHashMap<Lid, Identity>> {
        let queries = by_lid(targets).map(|node| (&node[0], NodeInfo::get(node[0].lid)));
        let unverified = self.client.ask(queries)?.into_iter().filter_map(|answer| {
            let Target { id, key, lid, .. } = *answer.about;
            let Ok(info) = answer.result else { return Some((lid, Identity::Silent)) };
            let is_the_port = self.fabric[id.node].is_switch() || info.local_port == key.port;
            (info.guid != key.guid || !is_the_port).then_some((lid, Identity::Other))
        });
        Ok(unverified.collect())
    }

    /// Looks at the ports that were silent or not active, at those that `bounced`, and at some others.
    pub(super) fn links_have_changed(&mut self, bounced: &[PortId]) -> io::Result<bool> {
        let fabric = self.fabric.clone();
        let leads_on = |id: &PortId| fabric[id.node].is_switch() || fabric.origin == Some(*id);
        let exits = || fabric.ports().filter(|(id, _)| id.port.0 != 0 && leads_on(id));
        let bounced = Vec::from_iter(bounced.iter().map(|id| fabric.link(*id).switch_end().id));

        let turns = exits().count().div_ceil(PORTS_IN_TURN).max(1);
        let has_turn = |node: NodeId| (node.0 as usize + self.sweeps).is_multiple_of(turns);
        let closely = exits().map(|(id, _)| id).filter(|id| has_turn(id.node));
        let closely = closely.chain(bounced.iter().copied());
        let with_owner = closely.flat_map(|id| [id, PortId { port: self.owner(id), ..id }]);
        let idle = exits().filter(|(_, port)| port.state != Some(PortState::Active));
        let unread = fabric.walk.iter().flat_map(|walk| walk.silent(Silence::PortInfo));
        if self.ports_differ(with_owner.chain(idle.map(|(id, _)| id)).chain(unread).collect())? {
            return Ok(true);
        }
        let without_peer =
            exits().filter(|(_, p)| p.state > Some(PortState::Down) && p.peer.is_none());
        self.peers_differ(without_peer.map(|(id, _)| id).chain(bounced).filter(leads_on).collect())
    }

    /// Looks at the known managers, and at the port that this one names as its own. A new master
    /// writes its LID there.
    pub(super) fn managers_have_changed(&mut self) -> io::Result<bool> {
        let fabric = self.fabric.clone();
        let managers = fabric.walk.as_ref().map_or(&[][..], |walk| &walk.subnet_managers);
        let local = fabric.origin.map(|id| PortId { port: self.owner(id), ..id });
        let has_master = managers.iter().any(|sm| sm.is_master == Some(true));
        let sm_lid =
            local.and_then(|id| fabric[id].sm_lid).filter(|lid| lid.is_assigned() && !has_master);
        let named = sm_lid.and_then(|lid| fabric.ports().find(|(_, port)| port.answers_to(lid)));
        let ports = managers.iter().map(|sm| sm.port).chain(local).chain(named.map(|(id, _)| id));
        let queries = BTreeSet::from_iter(ports).into_iter();
        let queries =
            queries.filter_map(|id| Some((id, PortInfo::get(self.subnet.route_to(id)?, id.port))));
        let has_changed = self.client.ask(queries)?.into_iter().any(|answer| {
            let (known, Ok(info)) = (&fabric[answer.about], answer.result) else { return false };
            let is_sm = |mask: u32| mask & PortInfo::IS_SM != 0;
            known.capability_mask.is_some_and(|mask| is_sm(mask) != is_sm(info.capabilities))
                || (Some(answer.about) == local && known.sm_lid.is_some_and(|it| it != info.sm_lid))
        });
        if has_changed {
            return Ok(true);
        }
        let queries = managers
            .iter()
            .filter_map(|sm| Some((sm, SmInfo::get(self.subnet.route_to(sm.port)?))));
        Ok(self.client.ask(queries)?.into_iter().any(|answer| {
            answer.about.is_master != answer.result.ok().map(|info| info.state == SmInfo::MASTER)
        }))
    }

    /// The port whose capabilities say how this port's speeds are to be read.
    fn owner(&self, id: PortId) -> PortNum {
        if self.fabric[id.node].is_switch() { PortNum(0) } else { id.port }
    }

    fn ports_differ(&mut self, ports: BTreeSet<PortId>) -> io::Result<bool> {
        let query = |id: PortId| Some((id, PortInfo::get(self.subnet.route_to(id)?, id.port)));
        let mut owner: Option<(NodeId, PortInfo)> = None;
        for answer in self.client.ask(ports.into_iter().filter_map(query))? {
            let (id, known) = (answer.about, &self.fabric[answer.about]);
            let Ok(info) = answer.result else {
                // The route may have broken. A port that was silent before is no news.
                if known.state.is_some() {
                    return Ok(true);
                }
                continue;
            };
            if id.port == self.owner(id) {
                owner = Some((id.node, info));
            }
            let owner = owner.as_ref().filter(|(node, _)| *node == id.node).map(|(_, info)| info);
            if known.state.is_none() || (id.port.0 != 0 && differs(known, &info, owner)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn peers_differ(&mut self, ports: BTreeSet<PortId>) -> io::Result<bool> {
        let through = |id: PortId| self.subnet.route_to(id)?.then(id.port);
        let queries = ports.into_iter().filter_map(|id| Some((id, NodeInfo::get(through(id)?))));
        Ok(self.client.ask(queries)?.into_iter().any(|answer| {
            let peer = self.fabric[answer.about].peer;
            let known = peer.map(|peer| (self.fabric[peer.node].guid, peer.port));
            known != answer.result.ok().map(|seen| (Some(seen.guid), seen.local_port))
        }))
    }
}

/// FDR10 takes a query of its own, and reads as QDR here.
fn differs(known: &Port, info: &PortInfo, owner: Option<&PortInfo>) -> bool {
    if (known.state, known.physical_state) != (info.state(), info.physical_state()) {
        return true;
    }
    let (Some(owner), Some(enabled), true) = (owner, known.enabled, info.has_link()) else {
        return false;
    };
    let speed = known.speed.map(|it| if it == LinkSpeed::Fdr10 { LinkSpeed::Qdr } else { it });
    let now = info.enabled(owner);
    (known.width, speed) != (info.width(), info.speed(owner))
        || (enabled.widths, enabled.speeds - LinkSpeed::Fdr10) != (now.widths, now.speeds)
}
