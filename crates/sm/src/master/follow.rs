//! Brings the master's picture of the subnet up to date, by looking only where it has changed.

use std::collections::BTreeSet;
use std::mem;

use itertools::Itertools;
use mad::Query;
use mad::wire::{NodeDescription, NodeInfo, PortInfo, SwitchInfo};
use model::fabric::{NodeId, PortId, Silence};
use model::{Guid, Lid, PortKey, PortNum, PortState};

use super::{Ended, Master};
use crate::schedule::{Trigger, Work};

/// In so many periodic sweeps, every port is read once.
const AUDIT_SWEEPS: usize = 60;

fn port0(node: NodeId) -> PortId {
    PortId { node, port: PortNum(0) }
}

impl Master {
    pub(super) async fn follow(&mut self, work: &Work) -> Result<(), Ended> {
        if work.contains(&Trigger::Resweep) || work.contains(&Trigger::Conflict) {
            self.walk().await?;
        }
        self.check_own_port().await?;
        let view = self.cx.shared().view.clone();
        let at = |lid: Lid| {
            let view = view.as_ref()?;
            view.subnet.fabric.end(view.with_lid(lid)?.id).key()
        };
        let (mut ports, mut renamed) = (Vec::from_iter(self.troubles.due()), Vec::new());
        self.is_stale |= !ports.is_empty() || work.contains(&Trigger::Retry);
        // The way to a silent switch may be broken, with no PortStateChange left to tell of it.
        let silent = ports.iter().filter(|key| key.port.0 == 0).filter_map(|key| self.port(*key));
        self.suspects.extend(silent.flat_map(|id| self.switches_on_the_way(id)).collect_vec());
        for trigger in work {
            match *trigger {
                Trigger::Links(lid) => ports.extend(at(lid)),
                Trigger::Port(lid) => renamed.extend(at(lid)),
                _ => {}
            }
        }
        let (switches, mut ports): (Vec<_>, Vec<_>) = ports.iter().partition(|it| it.port.0 == 0);
        self.suspects.extend(switches.iter().map(|key: &PortKey| key.guid));
        switches.into_iter().for_each(|switch| self.troubles.wake(switch));

        // A change that is nearer to us may have cut the way to any of them.
        let mut polled = BTreeSet::new();
        let own = self.suspects.iter().map(|guid| PortKey { guid: *guid, port: PortNum(0) });
        for id in own.chain(ports.iter().copied()).filter_map(|key| self.port(key)) {
            polled.extend(self.switches_on_the_way(id));
        }
        if work.contains(&Trigger::Light) {
            let switches = self.subnet.fabric.nodes.iter().filter(|node| node.is_switch());
            polled.extend(switches.filter_map(|node| node.guid));
            let audited = self.next_to_audit();
            self.suspects.extend(audited);
            let unnamed = self.subnet.fabric.ports().filter(|(id, port)| {
                port.guid.is_some() && self.subnet.attributes(id.node).description.is_none()
            });
            renamed.extend(unnamed.map(|(id, _)| self.key(id)));
        }
        self.poll_switches(polled).await?;
        ports.extend(&renamed);
        self.look(ports.iter().filter_map(|key| self.port(*key)).collect()).await?;
        self.read_descriptions(&renamed).await;

        for port in Vec::from_iter(self.silent_ports()) {
            if !self.troubles.is_resting(self.key(port)) {
                self.fail(port, String::new());
            }
        }
        Ok(())
    }

    pub(super) fn silent_ports(&self) -> impl Iterator<Item = PortId> {
        self.subnet.fabric.walk.iter().flat_map(|walk| &walk.unreachable).map(|silent| silent.port)
    }

    /// PortStateChange is lost if another program clears it, so now and then each switch is read
    /// whole.
    fn next_to_audit(&mut self) -> Vec<Guid> {
        let switches = self.subnet.fabric.nodes.iter().filter(|node| node.is_switch());
        self.audit_turn = (self.audit_turn + 1) % AUDIT_SWEEPS;
        switches.skip(self.audit_turn).step_by(AUDIT_SWEEPS).filter_map(|node| node.guid).collect()
    }

    async fn walk(&mut self) -> Result<(), Ended> {
        self.subnet = self.cx.discover().await.map_err(|it| self.cut_off(&it.to_string()))?;
        self.is_stale = true;
        self.index();
        self.check_link()
    }

    fn check_link(&self) -> Result<(), Ended> {
        match &self.subnet.fabric.nodes[..] {
            [only] if !only.is_switch() => Err(self.cut_off("its own link is down")),
            _ => Ok(()),
        }
    }

    /// No trap tells of our own link, or of another master that has written here.
    async fn check_own_port(&mut self) -> Result<(), Ended> {
        let Some(own) = self.subnet.fabric.origin.map(|it| self.subnet.owner(it)) else {
            return Ok(());
        };
        let Ok(info) = self.cx.wire.ask_one(PortInfo::get(mad::DrPath::HERE, own.port)).await
        else {
            return Ok(());
        };
        // ibsim clears it when it notices that an earlier manager here was killed.
        self.cx.shared().wants_claim |= info.capabilities & PortInfo::IS_SM == 0;
        let known = self.subnet.port_info(own).copied().unwrap_or(info);
        if known.sm_lid != info.sm_lid && info.sm_lid.is_assigned() && info.sm_lid != info.lid {
            return Err(
                self.cut_off(&format!("a manager at LID {} has written to its port", info.sm_lid))
            );
        }
        if (known.state, known.lid) != (info.state, info.lid) {
            self.look(vec![own]).await?;
        }
        Ok(())
    }

    pub(super) fn switches_on_the_way(&self, port: PortId) -> Vec<Guid> {
        let fabric = &self.subnet.fabric;
        let (Some(route), Some(origin)) = (self.subnet.route_to(port), fabric.origin) else {
            return Vec::new();
        };
        let nodes = route.hops().iter().scan(origin.node, |node, exit| {
            *node = fabric[*node].port(PortNum(*exit))?.peer?.node;
            Some(*node)
        });
        let nodes = nodes.chain([origin.node]).map(|id| &fabric[id]);
        nodes.filter(|node| node.is_switch()).filter_map(|node| node.guid).collect()
    }

    /// Asks each for PortStateChange, the nearest first, and looks at those that have it set.
    async fn poll_switches(&mut self, mut waiting: BTreeSet<Guid>) -> Result<(), Ended> {
        let mut asked = BTreeSet::new();
        loop {
            waiting.extend(self.suspects.difference(&asked));
            // A switch that has died shows only in its neighbours, whose traps it may have carried.
            waiting.extend(self.neighbours_of_the_silent().filter(|guid| !asked.contains(guid)));
            let route = |guid: &Guid| {
                let id = port0(*self.nodes.get(guid)?);
                Some((id, self.subnet.route_to(id)?)).filter(|_| self.is_writable(id))
            };
            let nearest =
                waiting.iter().filter_map(route).min_set_by_key(|(_, to)| to.hops().len());
            if nearest.is_empty() {
                self.suspects.retain(|guid| asked.contains(guid));
                return Ok(());
            }
            let queries = nearest.into_iter().map(|(id, to)| (id, SwitchInfo::get(to)));
            let (mut changed, mut has_failed) = (Vec::new(), false);
            for answer in self.cx.wire.ask(queries).await {
                let (id, guid) = (answer.about, self.key(answer.about).guid);
                waiting.remove(&guid);
                asked.insert(guid);
                let is_suspect = self.suspects.remove(&guid);
                let Ok(info) = answer.result else {
                    self.fail(id, "It does not answer.".into());
                    has_failed = true;
                    continue;
                };
                let known = self.subnet.attributes(id.node).switch.map(|it| it.forwarding_top);
                let has_changed = info.port_state_change || known != Some(info.forwarding_top);
                changed.extend((is_suspect || has_changed).then_some(id.node));
                self.is_stale |= known != Some(info.forwarding_top);
                self.subnet.record_switch(id.node, info);
            }
            // Clear first: a change after this sets the bit again.
            self.clear_state_change(&changed).await;
            if !changed.is_empty() {
                self.look(changed.iter().flat_map(|node| self.ports_of(*node)).collect()).await?;
            } else if has_failed {
                self.find_routes()?;
            }
        }
    }

    fn neighbours_of_the_silent(&self) -> impl Iterator<Item = Guid> {
        let fabric = &self.subnet.fabric;
        let unread = fabric
            .walk
            .iter()
            .flat_map(|walk| &walk.unreachable)
            .filter(|it| it.silence == Silence::PortInfo);
        let failed = self
            .troubles
            .failed_now()
            .filter(|key| key.port.0 == 0)
            .filter_map(|key| self.port(key));
        let silent = unread
            .map(|it| it.port)
            .chain(failed)
            .map(|id| &fabric[id.node])
            .filter(|node| node.is_switch());
        let peers =
            silent.flat_map(|node| &node.ports).filter_map(|port| Some(&fabric[port.peer?.node]));
        peers.filter(|node| node.is_switch()).filter_map(|node| node.guid)
    }

    fn ports_of(&self, node: NodeId) -> impl Iterator<Item = PortId> {
        self.subnet.fabric[node].ports.iter().map(move |port| PortId { node, port: port.number })
    }

    async fn clear_state_change(&mut self, switches: &[NodeId]) {
        let sets = switches.iter().filter_map(|node| {
            let info = self.subnet.attributes(*node).switch.filter(|it| it.port_state_change)?;
            Some((*node, Query::smp_set(self.subnet.route_to(port0(*node))?, 0_u8, &info)))
        });
        for answer in self.cx.wire.set(sets).await {
            match answer.result {
                Ok(info) => self.subnet.record_switch(answer.about, info),
                Err(failure) => self.fail(port0(answer.about), format!("SwitchInfo: {failure}.")),
            }
        }
    }

    /// A walk reads a switch's ports and leaves its PortStateChange set, so a change just after it
    /// would go unseen. Ports in Initialize are left out, since arming them reads them again.
    pub(super) async fn catch_up(&mut self, switches: &[NodeId]) {
        let is_set = |node: &&NodeId| {
            self.subnet.attributes(**node).switch.is_some_and(|it| it.port_state_change)
        };
        let switches = Vec::from_iter(switches.iter().filter(is_set).copied());
        self.clear_state_change(&switches).await;
        let ports = switches.iter().flat_map(|node| self.ports_of(*node));
        let ports = ports.filter(|id| {
            self.cx.wire.may_write()
                && id.port.0 != 0
                && self.subnet.fabric[*id].state != Some(PortState::Initialize)
        });
        let ports = Vec::from_iter(ports);
        for answer in self.cx.wire.ask(self.port_queries(&ports)).await {
            if answer.result.ok().and_then(|it| it.state())
                != self.subnet.fabric[answer.about].state
            {
                self.suspects.insert(self.key(answer.about).guid);
            }
        }
    }

    pub(super) fn port_queries(
        &self,
        ports: &[PortId],
    ) -> impl Iterator<Item = (PortId, Query<PortInfo>)> {
        ports
            .iter()
            .filter_map(|id| Some((*id, PortInfo::get(self.subnet.route_to(*id)?, id.port))))
    }

    /// Reads these ports, drops the cables that have gone, and walks on through those that are new.
    async fn look(&mut self, ports: Vec<PortId>) -> Result<(), Ended> {
        if ports.is_empty() {
            return Ok(());
        }
        let (mut gone, mut restarted, mut again) = (Vec::new(), Vec::new(), Vec::new());
        for answer in self.cx.wire.ask(self.port_queries(&ports)).await {
            let id = answer.about;
            let Ok(info) = answer.result else {
                self.fail(self.subnet.owner(id), "It does not answer.".into());
                continue;
            };
            let before = self.subnet.fabric[id].clone();
            self.subnet.record_port(id, info);
            self.is_stale |= before != self.subnet.fabric[id];
            let is_down = info.state() <= Some(PortState::Initialize);
            match before.peer {
                _ if id.port.0 == 0 => {}
                Some(_) if !info.has_link() => gone.push(id),
                Some(_) if is_down => restarted.push(id),
                None if info.has_link() || before.state.is_none() => again.push(id),
                _ => {}
            }
            if let Some(peer) = before.peer.filter(|_| is_down) {
                let is_trunk =
                    [id, peer].iter().all(|end| self.subnet.fabric[end.node].is_switch());
                let is_first = self.subnet.fabric[peer].state >= before.state;
                if is_trunk && is_first && (before.state > info.state()) {
                    self.troubles.add_drop([self.key(id), self.key(peer)]);
                }
            }
        }
        // Only a walk takes a port off the list of the silent.
        again.extend(self.silent_ports().filter(|id| ports.contains(id)));
        gone.extend(self.moved(&restarted).await);
        let ends =
            gone.iter().chain(&restarted).flat_map(|id| [Some(*id), self.subnet.fabric[*id].peer]);
        again.extend(ends.flatten());
        for id in &restarted {
            // The switch at the other end may have started again.
            let peer =
                self.subnet.fabric[*id].peer.filter(|it| self.subnet.fabric[it.node].is_switch());
            let is_news =
                |peer: &PortId| self.subnet.fabric[*peer].state > Some(PortState::Initialize);
            self.suspects.extend(peer.filter(is_news).map(|peer| self.key(peer).guid));
        }
        if again.is_empty() {
            return Ok(());
        }
        gone.into_iter().for_each(|id| self.subnet.disconnect(id));
        let ids = self.find_routes()?;
        let again =
            again.into_iter().filter_map(|id| Some(PortId { node: ids[id.node.index()]?, ..id }));
        let again = again.filter(|id| self.subnet.fabric.port(*id).is_some());
        self.walk_on(again.sorted_unstable().dedup().collect()).await
    }

    /// Those of these ports whose cable now leads elsewhere.
    async fn moved(&mut self, ports: &[PortId]) -> Vec<PortId> {
        let ports = ports.iter().filter(|id| self.subnet.leads_on(**id));
        let queries =
            ports.filter_map(|id| Some((*id, NodeInfo::get(self.subnet.route_through(*id)?))));
        let answers = self.cx.wire.ask(queries).await.into_iter();
        let moved = answers.filter(|answer| {
            let seen = answer.result.ok().map(|it| PortKey { guid: it.guid, port: it.local_port });
            seen != self.subnet.fabric[answer.about].peer.map(|peer| self.key(peer))
        });
        moved.map(|answer| answer.about).collect()
    }

    async fn walk_on(&mut self, ports: Vec<PortId>) -> Result<(), Ended> {
        let twins = |master: &Self| master.subnet.fabric.nodes.len() - master.nodes.len();
        let (known_twins, size) = (twins(self), self.subnet.fabric.cables().count());
        let before = Vec::from_iter(ports.iter().map(|id| self.subnet.fabric[*id].clone()));
        let walked = self.cx.wire.resume(mem::take(&mut self.subnet), ports.clone()).await;
        self.subnet = walked.map_err(|error| self.cut_off(&error.to_string()))?;
        self.cx.config.names.apply(&mut self.subnet.fabric);
        self.index();
        let fabric = &self.subnet.fabric;
        self.is_stale |= size != fabric.cables().count()
            || ports.iter().zip(before).any(|(id, before)| fabric[*id] != before);
        // A node that has moved looks like its own twin, until its old place is read again.
        if twins(self) > known_twins {
            return self.walk().await;
        }
        let is_dead =
            |port: &model::fabric::Port| port.peer.is_some() && port.state == Some(PortState::Down);
        let dead =
            Vec::from_iter(fabric.ports().filter(|(_, port)| is_dead(port)).map(|(id, _)| id));
        for id in dead {
            let Some(peer) = self.subnet.fabric.port(id).and_then(|port| port.peer) else {
                continue;
            };
            // One of the two readings is out of date.
            let switches =
                [id, peer].into_iter().filter(|end| self.subnet.fabric[end.node].is_switch());
            self.suspects.extend(Vec::from_iter(switches.map(|end| self.key(end).guid)));
            self.subnet.disconnect(id);
        }
        self.find_routes().map(drop)
    }

    /// Around silent switches and flapping cables, where that is possible.
    fn find_routes(&mut self) -> Result<Vec<Option<NodeId>>, Ended> {
        let silent = self.troubles.resting().filter(|key| key.port.0 == 0);
        let silent = silent.filter_map(|key| self.port(key)).flat_map(|id| self.ports_of(id.node));
        let flapping =
            self.troubles.flapping(self.cx.wire.now()).filter_map(|(key, _)| self.port(key));
        let avoided = Vec::from_iter(silent.chain(flapping));
        let ids = self.subnet.find_routes(&avoided);
        self.is_stale |= ids.contains(&None);
        self.index();
        self.check_link().map(|()| ids)
    }

    async fn read_descriptions(&mut self, ports: &[PortKey]) {
        let ports = ports.iter().filter_map(|key| self.port(*key));
        let queries =
            ports.filter_map(|id| Some((id.node, NodeDescription::get(self.subnet.route_to(id)?))));
        for answer in self.cx.wire.ask(queries).await {
            if let Ok(description) = answer.result {
                self.is_stale |=
                    self.subnet.attributes(answer.about).description != Some(description);
                self.subnet.record_description(answer.about, description);
            }
        }
    }
}
