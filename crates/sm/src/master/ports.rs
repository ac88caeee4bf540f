//! Writes PortInfo: keys, link settings, addresses, and then the states.

use std::time::Duration;

use mad::wire::PortInfo;
use mad::{Failure, Query};
use model::fabric::PortId;
use model::{PhysicalState, PortState};

use super::Master;
use super::plan::Plan;
use super::settings::polling_when_down;

/// How long a link may take to come back in Initialize.
const RESET_POLLS: usize = 40;
const BETWEEN_POLLS: Duration = Duration::from_millis(100);

/// Bounds the requests and answers that are held at one time.
const PORTS_AT_ONCE: usize = 8192;

fn address(info: &PortInfo) -> [u16; 3] {
    [info.lid.0, info.sm_lid.0, info.lmc.into()]
}

impl Master {
    /// Records the replies, and gives the ports that failed with their reasons. Those have been read
    /// again: a repeated change of state is refused, though the first one was made.
    async fn set_ports(
        &mut self,
        sets: impl Fn(&Self, PortId) -> Option<PortInfo>,
        ports: &[PortId],
    ) -> Vec<(PortId, Failure)> {
        let mut failed = Vec::new();
        for some in ports.chunks(PORTS_AT_ONCE) {
            let query = |id: &PortId| {
                let (set, owner) =
                    (sets(self, *id)?, self.subnet.port_info(self.subnet.owner(*id))?);
                Some((*id, polling_when_down(set).set(self.subnet.route_to(*id)?, id.port, owner)))
            };
            for answer in self.cx.wire.set(some.iter().filter_map(query)).await {
                match answer.result {
                    Ok(info) => self.subnet.record_port(answer.about, info),
                    Err(failure) => failed.push((answer.about, failure)),
                }
            }
        }
        let refused = failed.iter().filter(|(_, failure)| matches!(failure, Failure::Refused(_)));
        self.read_ports(&Vec::from_iter(refused.map(|(id, _)| *id))).await;
        failed
    }

    async fn read_ports(&mut self, ports: &[PortId]) {
        for answer in self.cx.wire.ask(self.port_queries(ports)).await {
            answer.result.into_iter().for_each(|info| self.subnet.record_port(answer.about, info));
        }
    }

    fn state(&self, id: PortId) -> Option<PortState> {
        self.subnet.fabric[id].state
    }

    /// A port that shows another key takes a Set only with that key.
    pub(super) async fn write_m_keys(&mut self, plan: &Plan) {
        let sets = plan.ends.values().filter(|end| self.is_writable(end.id)).filter_map(|end| {
            let (key, route) = (self.foreign_m_key(end)?, self.subnet.route_to(end.id)?);
            let set = self.with_m_key(self.subnet.port_info(end.id)?.unchanged());
            Some((end.id, Query::smp_set_with(key, route, end.id.port.0.into(), &set)))
        });
        // A reply is lost for good if the first Set took effect, so the next Sets tell.
        for answer in self.cx.wire.set(Vec::from_iter(sets)).await {
            answer.result.into_iter().for_each(|info| self.subnet.record_port(answer.about, info));
        }
    }

    /// As OpenSM does, it takes an adapter's link Down for a new MTU or new VLs.
    pub(super) async fn write_link_settings(&mut self, plan: &Plan) {
        let differs = |id: &PortId| {
            let had = self.subnet.port_info(*id).map(|it| [it.neighbor_mtu, it.operational_vls]);
            let is_done =
                self.memory.ports.get(&self.key(*id)).is_some_and(|it| it.has_link_settings);
            had != self.link_settings(plan, *id) && !is_done && self.is_writable(*id)
        };
        let ports = Vec::from_iter(plan.ports().filter(differs));
        self.changes.port_settings += ports.len();
        if !self.cx.wire.may_write() {
            return;
        }
        let wanted = std::collections::BTreeMap::from_iter(
            ports.iter().map(|id| (*id, self.link_settings(plan, *id))),
        );
        let set = |master: &Self, id: PortId| {
            let [neighbor_mtu, operational_vls] = wanted[&id]?;
            let state = if plan.fabric[id.node].is_switch() { 0 } else { PortState::Down as u8 };
            Some(PortInfo {
                neighbor_mtu,
                operational_vls,
                state,
                ..master.subnet.port_info(id)?.unchanged()
            })
        };
        let (of_switches, mut of_hosts): (Vec<_>, Vec<_>) =
            ports.iter().partition(|id| plan.fabric[id.node].is_switch());
        for (id, failure) in self.set_ports(set, &of_switches).await {
            self.fail(id, format!("PortInfo: {failure}."));
        }
        // All other Sets go through our own link.
        let own = Vec::from_iter(of_hosts.extract_if(.., |id| plan.fabric.origin == Some(*id)));
        for hosts in [of_hosts, own] {
            // The reply can go down with the link.
            self.set_ports(set, &hosts).await;
            self.wait_for_links(plan, hosts).await;
        }
        for id in ports {
            if self.is_writable(id) {
                self.memory.ports.entry(self.key(id)).or_default().has_link_settings = true;
            }
        }
    }

    async fn wait_for_links(&mut self, plan: &Plan, hosts: Vec<PortId>) {
        let near_end =
            |id: &PortId| plan.peer(*id).filter(|_| !self.subnet.leads_on(*id)).unwrap_or(*id);
        let mut waiting = Vec::from_iter(hosts.iter().map(near_end));
        for _ in 0..RESET_POLLS {
            self.read_ports(&waiting).await;
            waiting.retain(|id| self.state(*id) == Some(PortState::Down));
            if waiting.is_empty() {
                break;
            }
            self.cx.wire.sleep(BETWEEN_POLLS).await;
        }
        self.read_ports(&hosts).await;
    }

    /// Whether the port lacks its settings. One that has acknowledged them is believed.
    fn lacks_settings(&self, plan: &Plan, id: PortId) -> bool {
        let Some(info) = self.subnet.port_info(id) else { return false };
        match self.memory.ports.get(&self.key(id)).and_then(|it| it.written) {
            Some(written) => written != (self.hash_of_settings(plan, id), address(info)),
            None => {
                self.settings(plan, id) != Some(info.unchanged())
                    || info.link_down_default != PhysicalState::Polling as u8
                    || self.reregisters(plan, id)
            }
        }
    }

    /// Its programs must join their groups again with a new manager, or a new LID.
    fn reregisters(&self, plan: &Plan, id: PortId) -> bool {
        let (Some(end), Some(info)) = (plan.ends.get(&id), self.subnet.port_info(id)) else {
            return false;
        };
        let is_new = self.memory.ports.get(&self.key(id)).is_none_or(|it| it.written.is_none());
        info.capabilities & PortInfo::HAS_CLIENT_REREGISTER != 0
            && !self.cx.config.keys.no_clients_rereg
            && (is_new || (info.lid, info.sm_lid) != (end.lid, plan.own_lid))
    }

    /// Of end ports, and of switches' ports that are up. The others get theirs when they are armed.
    pub(super) async fn write_settings(&mut self, plan: &Plan) {
        let is_due = |id: &PortId| {
            !self.waits_for_arming(plan, *id)
                && self.is_writable(*id)
                && self.lacks_settings(plan, *id)
        };
        let ports = Vec::from_iter(plan.ports().filter(is_due));
        for id in &ports {
            let (had, lid) = (self.subnet.fabric[*id].lid, plan.ends.get(id).map(|end| end.lid));
            let changes = &mut self.changes;
            *match had.filter(|had| Some(*had) != lid && lid.is_some()) {
                Some(had) if had.is_assigned() => &mut changes.lids_moved,
                Some(_) => &mut changes.lids_given,
                None => &mut changes.port_settings,
            } += 1;
        }
        self.write_masks(plan, &ports).await;
        let set = |master: &Self, id: PortId| {
            let client_reregister = master.reregisters(plan, id);
            Some(PortInfo { client_reregister, ..master.settings(plan, id)? })
        };
        for (id, failure) in self.set_ports(set, &ports).await {
            self.fail(id, format!("PortInfo: {failure}."));
        }
        for id in ports.into_iter().filter(|_| self.cx.wire.may_write()).collect::<Vec<_>>() {
            let (has, wanted) = (self.subnet.fabric[id].lid, plan.ends.get(&id).map(|end| end.lid));
            match wanted {
                _ if !self.is_writable(id) => {}
                Some(lid) if has != wanted => self.fail(id, format!("It does not keep LID {lid}.")),
                _ => self.remember_settings(plan, id),
            }
        }
    }

    /// Counts the masks that the next Sets change, and writes FDR10, which has its own attribute.
    async fn write_masks(&mut self, plan: &Plan, ports: &[PortId]) {
        let differs =
            |id: &&PortId| self.masks(plan, **id).is_some_and(|[had, wanted]| had != wanted);
        self.changes.masks += ports.iter().filter(differs).count();
        let sets = ports.iter().filter_map(|id| {
            let info = self.subnet.attributes(id.node).fdr10.get(&id.port)?;
            let enabled = self.wants_other_fdr10(plan, *id)?;
            Some((*id, info.set_fdr10(self.subnet.route_to(*id)?, id.port, enabled)))
        });
        // The link works without it.
        for answer in self.cx.wire.set(sets).await {
            answer.result.into_iter().for_each(|info| self.subnet.record_fdr10(answer.about, info));
        }
    }

    fn remember_settings(&mut self, plan: &Plan, id: PortId) {
        let (key, hash) = (self.key(id), self.hash_of_settings(plan, id));
        let Some(info) = self.subnet.port_info(id) else { return };
        self.memory.ports.entry(key).or_default().written = Some((hash, address(info)));
        if id.port.0 == 0 {
            self.memory.switches.entry(key.guid).or_default().lid = Some(info.lid);
        }
    }

    /// Those of these ports that get their settings only when they are armed.
    fn unwritten(&self, plan: &Plan, ports: &[PortId]) -> Vec<PortId> {
        ports.iter().copied().filter(|id| self.waits_for_arming(plan, *id)).collect()
    }

    fn waits_for_arming(&self, plan: &Plan, id: PortId) -> bool {
        !plan.ends.contains_key(&id) && self.state(id) == Some(PortState::Initialize)
    }

    /// Arms the chosen ports, and then makes them Active. Gives whether all of them now are.
    pub(super) async fn activate(
        &mut self,
        plan: &Plan,
        is_chosen: &dyn Fn(PortId) -> bool,
    ) -> bool {
        let is_dry = !self.cx.wire.may_write();
        let is_waiting = |master: &Self, id: PortId| {
            let has_state = id.port.0 != 0 || plan.fabric[id.node].enhanced_port0 == Some(true);
            has_state && matches!(master.state(id), Some(PortState::Initialize | PortState::Armed))
        };
        let waiting =
            Vec::from_iter(plan.ports().filter(|id| is_waiting(self, *id) && is_chosen(*id)));
        if is_dry {
            self.changes.ports_activated += waiting.len();
            self.write_masks(plan, &self.unwritten(plan, &waiting)).await;
            return true;
        }
        let ends = |id: PortId| [id].into_iter().chain(plan.peer(id));
        let is_ready = |master: &Self, id: PortId| {
            let switch = master.memory.switches.get(&master.key(id).guid);
            master.is_writable(id)
                && (!plan.fabric[id.node].is_switch() || switch.is_some_and(|it| it.is_routed))
        };
        for (from, to) in
            [(PortState::Initialize, PortState::Armed), (PortState::Armed, PortState::Active)]
        {
            let is_due = |id: &PortId| {
                self.state(*id) == Some(from)
                    && ends(*id).all(|end| is_ready(self, end) && self.state(end) >= Some(from))
            };
            let ports = Vec::from_iter(waiting.iter().copied().filter(is_due));
            if to == PortState::Armed {
                self.write_masks(plan, &self.unwritten(plan, &ports)).await;
            }
            let set = |master: &Self, id| {
                Some(PortInfo { state: to as u8, ..master.settings(plan, id)? })
            };
            let failed = std::collections::BTreeMap::from_iter(self.set_ports(set, &ports).await);
            for id in ports {
                if self.state(id) >= Some(to) {
                    self.remember_settings(plan, id);
                    self.memory.ports.entry(self.key(id)).or_default().was_armed = true;
                } else {
                    let why =
                        failed.get(&id).map(|failure| format!(": {failure}")).unwrap_or_default();
                    self.fail(id, format!("It does not become {to}{why}."));
                }
            }
        }
        let active =
            waiting.iter().filter(|id| self.state(**id) == Some(PortState::Active)).count();
        self.changes.ports_activated += active;
        let mut cables = waiting.iter().filter(|id| id.port.0 != 0);
        cables.all(|id| self.state(*id) == Some(PortState::Active))
    }
}
