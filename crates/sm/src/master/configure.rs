//! Writes what differs, in an order in which no traffic meets a half-made setting.

use std::sync::Arc;

use model::fabric::PortId;
use model::{Lid, PortNum, PortState};
use rustc_hash::FxHashSet;

use super::Master;
use super::plan::{Harm, Plan};
use crate::schedule::Trigger;
use crate::view::View;

impl Master {
    pub(super) async fn configure(&mut self, reroutes: bool) {
        let plan = self.saved_plan();
        self.forget_what_has_restarted(&plan);
        if plan.ends.is_empty() {
            return;
        }
        self.write_m_keys(&plan).await;
        let is_new =
            |node: &_| !self.memory.switches.contains_key(&self.subnet.attributes(*node).node.guid);
        let new = Vec::from_iter(plan.switches().filter(is_new));
        self.catch_up(&new).await;
        if self.routes.is_none() {
            self.read_tables(&plan).await;
        }
        let routing = self.start_routing(&plan, reroutes);
        let mut writes;
        if new.is_empty() && self.is_all_up(&plan) {
            // Traffic is being lost, and a repair needs no other setting.
            writes = self.finish_routing(routing).await;
            if self.write_tables(&plan, &writes, &FxHashSet::default(), false).await {
                writes.rounds.clear();
            }
            self.write_p_keys(&plan).await;
        } else {
            self.write_p_keys(&plan).await;
            self.write_link_settings(&plan).await;
            writes = self.finish_routing(routing).await;
        }
        if self.cx.wire.may_write() && !self.may_move_lids(&plan) {
            self.is_stale = true;
            return self.cx.shared().schedule.add(Trigger::Retry, self.cx.wire.now());
        }
        // Hosts come to the SA as soon as they learn of it.
        self.publish(&plan);
        self.write_settings(&plan).await;
        self.write_switch_settings(&plan).await;
        self.write_qos(&plan).await;

        // A switch gets its table before its links carry anything, and a link between switches is
        // Active before routes in use move onto it. Hosts come last, when all can reach them.
        let idle = plan
            .switches()
            .filter(|node| !self.is_in_use(PortId { node: *node, port: PortNum(0) }));
        let idle: FxHashSet<_> = idle.collect();
        self.write_tables(&plan, &writes, &idle, true).await;
        for round in &mut writes.rounds {
            round.retain(|write| !idle.contains(&write.switch));
            round.shrink_to_fit();
        }
        let is_trunk = |id: PortId| plan.fabric.link(id).ends().all(|end| end.node.is_switch());
        let is_dry = !self.cx.wire.may_write();
        if (is_dry || self.activate(&plan, &is_trunk).await)
            && self.write_tables(&plan, &writes, &idle, false).await
        {
            self.activate(&plan, &|_| true).await;
        }
        self.publish(&plan);
        self.cx.shared().sa.groups.change_all();
    }

    /// Whether every port of the plan is Active and has its LID.
    fn is_all_up(&self, plan: &Plan) -> bool {
        let mut ports = self.subnet.fabric.ports().zip(plan.fabric.ports());
        ports.all(|((_, port), (_, planned))| {
            (planned.peer.is_none() || port.state == Some(PortState::Active))
                && planned.lid.is_none_or(|lid| port.lid == Some(lid))
        })
    }

    /// What a first sweep would do to ports that are in use. It reads, and writes nothing.
    pub async fn harm(&mut self) -> Harm {
        let plan = self.plan(None);
        self.read_p_keys(&plan).await;
        let in_use = || plan.ends.values().filter(|end| self.is_in_use(end.id));
        Harm {
            lose_partitions: in_use().filter(|end| self.loses_a_partition(end)).count(),
            change_address: in_use().filter(|end| self.changes_address(end)).count(),
        }
    }

    /// A LID is on disk before any port gets it.
    fn saved_plan(&mut self) -> Plan {
        let plan = self.plan(None);
        let saved = {
            let shared = &mut *self.cx.shared();
            if !self.cx.wire.may_write() || plan.known_lids == shared.lids {
                return plan;
            }
            (shared.save_lids)(&plan.known_lids).map(|()| shared.lids.clone_from(&plan.known_lids))
        };
        let Err(error) = saved else { return plan };
        // Try again in the next sweep.
        self.is_stale = true;
        self.plan(Some(&format!("The LIDs cannot be saved: {error}.")))
    }

    fn forget_what_has_restarted(&mut self, plan: &Plan) {
        let mut memory = std::mem::take(&mut self.memory);
        memory.switches.retain(|guid, known| {
            let Some(node) = self.nodes.get(guid).filter(|id| plan.fabric[**id].is_switch()) else {
                return false;
            };
            let top = self.subnet.attributes(*node).switch.map(|info| info.forwarding_top);
            let lid = self.subnet.fabric[*node].lid(PortNum(0)).or(Some(Lid(0)));
            (known.top.is_none() || known.top == top) && (known.lid.is_none() || known.lid == lid)
        });
        memory.ports.retain(|key, known| {
            let Some(id) = self.port(*key) else { return false };
            let port = &self.subnet.fabric[id];
            let has_restarted = known.was_armed && port.state < Some(PortState::Armed);
            let lost_switch = self.subnet.fabric[id.node].is_switch()
                && !memory.switches.contains_key(&key.guid)
                && self.routes.is_some();
            (port.peer.is_some() || id.port.0 == 0) && !has_restarted && !lost_switch
        });
        self.cx.shared().sa.groups.tables.retain(|guid, _| memory.switches.contains_key(guid));
        self.memory = memory;
    }

    fn publish(&mut self, plan: &Plan) {
        let Some(routes) = self.routes.clone().filter(|_| self.cx.wire.may_write()) else { return };
        let view = Arc::new(View::new(
            (self.subnet.clone(), routes),
            (plan.partitions.clone(), self.cx.config.keys.subnet_prefix),
            plan.ends.values().cloned().collect(),
            self.p_key_tables(),
        ));
        let shared = &mut *self.cx.shared();
        let before = shared.view.replace(view.clone());
        shared.sa.follow(before.as_deref(), &view, &self.cx.config.keys);
    }
}
