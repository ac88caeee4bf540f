//! The linear forwarding tables: read, computed or repaired, and written in rounds.

use std::sync::Arc;

use mad::Query;
use mad::wire::{ForwardingBlock, PortInfo, SwitchInfo};
use model::fabric::{ForwardingTable, Graph, NodeId, PortId};
use model::{Fabric, Lid, PortNum};
use routing::{Routes, Scope, Update};
use rustc_hash::FxHashSet;
use schema::sm::Tables;

use super::Master;
use super::plan::Plan;
use crate::view::follow;
use crate::wire::Job;

/// Bounds the requests and answers that are held at one time.
const BLOCKS_AT_ONCE: usize = 4096;
const READ_TRIES: usize = 3;
const FIRST_MULTICAST_LID: u16 = 0xc000;

/// By node.
type Held = Vec<Option<ForwardingTable>>;

pub struct Routed {
    routes: Routes,
    update: Update,
    how: Tables,
    held: Held,
}

fn port0(node: NodeId) -> PortId {
    PortId { node, port: PortNum(0) }
}

fn route(fabric: &Fabric, before: Option<Arc<Routes>>, held: Held, is_fresh: bool) -> Routed {
    let graph = Graph::of(fabric);
    let is_takeover = before.is_none();
    let (mut routes, mut how) = match before.filter(|routes| !routes.are_adopted()) {
        _ if is_fresh => (Routes::compute(fabric, &graph), Tables::Computed),
        Some(own) => (Arc::unwrap_or_clone(own), Tables::Repaired),
        None => {
            (Routes::adopt_from(fabric, &graph, |node| held[node.index()].as_ref()), Tables::Kept)
        }
    };
    if how == Tables::Kept {
        let verdict = routes.judge(fabric, &graph, &Scope::default());
        if verdict.is_sound() && is_manageable(fabric, &graph, &routes) {
            // If they keep our own rules, a later repair need not look at all of them.
            let mut own = is_takeover.then(|| routes.clone());
            own.take_if(|own| own.repair(fabric, &graph).changed > 0);
            return Routed { routes: own.unwrap_or(routes), update: Update::default(), how, held };
        }
        // A repair of so much would be badly balanced.
        (routes, how) = match verdict.unreachable * 4 > verdict.routes {
            true => (Routes::compute(fabric, &graph), Tables::Computed),
            false => (routes, Tables::Repaired),
        };
    }
    if how == Tables::Repaired {
        routes.repair(fabric, &graph);
    }
    Routed { update: routes.update_from(|node| held[node.index()].as_ref()), routes, how, held }
}

/// Whether the manager and the hosts reach every switch by its LID, and hear from it. OpenSM's
/// ftree leaves out routes between switches, so those do not count.
fn is_manageable(fabric: &Fabric, graph: &Graph, routes: &Routes) -> bool {
    let Some(origin) = fabric.origin else { return false };
    let own = if graph.is_switch(origin.node) { port0(origin.node) } else { origin };
    let arrives = |from, to: PortId| {
        let lid = fabric[to.node].lid(to.port);
        lid.and_then(|lid| follow((fabric, routes), [from, to], lid, |_| {})).is_some()
    };
    let hosts =
        graph.switches().iter().filter_map(|node| Some(graph.host_edges(*node).first()?.far_end()));
    let mut pairs = itertools::iproduct!(hosts.chain([own]), graph.switches());
    pairs.all(|(host, switch)| arrives(host, port0(*switch)) && arrives(port0(*switch), host))
}

impl Master {
    fn table_of(&mut self, node: NodeId) -> &mut Option<ForwardingTable> {
        let guid = self.subnet.attributes(node).node.guid;
        &mut self.memory.switches.entry(guid).or_default().table
    }

    /// What the switches hold from an earlier manager.
    pub(super) async fn read_tables(&mut self, plan: &Plan) {
        for node in plan.switches() {
            let top = self.subnet.attributes(node).switch.map_or(Lid(0), |it| it.forwarding_top);
            *self.table_of(node) = top.is_assigned().then(|| ForwardingTable::up_to(top));
        }
        for _ in 0..READ_TRIES {
            let mut blocks = Vec::new();
            for node in plan.switches() {
                let missing = self.table_of(node).iter().flat_map(ForwardingTable::missing_blocks);
                blocks.extend(missing.map(|block| (node, block)));
            }
            for some in blocks.chunks(BLOCKS_AT_ONCE) {
                let query = |&(node, block): &(NodeId, u16)| {
                    Some((
                        (node, block),
                        ForwardingBlock::get(self.subnet.route_to(port0(node))?, block),
                    ))
                };
                for answer in self.cx.wire.ask(some.iter().filter_map(query)).await {
                    let (node, number) = answer.about;
                    if let (Some(table), Ok(block)) = (self.table_of(node), answer.result) {
                        table.insert(number, block.ports);
                    }
                }
            }
        }
    }

    pub(super) fn start_routing(&mut self, plan: &Plan, reroutes: bool) -> Job<Routed> {
        let mut held = vec![None; plan.fabric.nodes.len()];
        plan.switches().for_each(|node| held[node.index()] = self.table_of(node).take());
        let is_fresh = reroutes || held.iter().all(Option::is_none);
        let (fabric, before) = (plan.fabric.clone(), self.routes.clone());
        Job::start(self.cx.config.uses_threads, move || route(&fabric, before, held, is_fresh))
    }

    pub(super) async fn finish_routing(&mut self, job: Job<Routed>) -> Update {
        let Routed { routes, update, how, held } = self.cx.wire.finish(job).await;
        for (node, table) in (0..).map(NodeId).zip(held).filter(|(_, table)| table.is_some()) {
            *self.table_of(node) = table;
        }
        let how = if update.rounds.is_empty() { Tables::Kept } else { how };
        self.changes.tables =
            Some(self.changes.tables.filter(|it| *it != Tables::Kept).unwrap_or(how));
        self.changes.table_entries += update.changed;
        self.routes = Some(Arc::new(routes));
        update
    }

    /// LinearFDBTop, MulticastFDBTop and LifeTimeValue.
    pub(super) async fn write_switch_settings(&mut self, plan: &Plan) {
        let Some(routes) = self.routes.clone() else { return };
        let wanted = |master: &Self, node: NodeId| {
            let (info, own) =
                (master.subnet.attributes(node).switch?, master.subnet.port_info(port0(node))?);
            // The whole table counts, so that a new group needs no Set of it.
            let last =
                (FIRST_MULTICAST_LID - 1).saturating_add(info.multicast_capacity).min(0xfffe);
            let has_top = own.capabilities & PortInfo::HAS_MULTICAST_TOP != 0;
            Some(SwitchInfo {
                forwarding_top: if routes.are_adopted() {
                    info.forwarding_top
                } else {
                    routes.top()
                },
                multicast_top: if has_top { Lid(last) } else { info.multicast_top },
                life_time: master.cx.config.keys.packet_life_time,
                ..info.unchanged()
            })
        };
        let fields = |it: &SwitchInfo| (it.forwarding_top, it.multicast_top, it.life_time);
        let sets =
            plan.switches().filter(|node| self.is_writable(port0(*node))).filter_map(|node| {
                let (set, known) = (wanted(self, node)?, self.subnet.attributes(node));
                let written = self.memory.switches.get(&known.node.guid).and_then(|it| it.written);
                (![known.switch.as_ref().map(fields), written].contains(&Some(fields(&set))))
                    .then_some(())?;
                Some((
                    (node, fields(&set)),
                    Query::smp_set(self.subnet.route_to(port0(node))?, 0_u8, &set),
                ))
            });
        for answer in self.cx.wire.set(sets).await {
            let (node, written) = answer.about;
            match answer.result {
                Ok(info) if info.forwarding_top == written.0 => {
                    self.subnet.record_switch(node, info);
                    self.memory.switches.entry(self.key(port0(node)).guid).or_default().written =
                        Some(written);
                }
                Ok(_) => self.fail(port0(node), "It does not keep LinearFDBTop.".into()),
                Err(failure) => self.fail(port0(node), format!("SwitchInfo: {failure}.")),
            }
        }
        for node in plan.switches() {
            let known = self.subnet.attributes(node);
            let memory = self.memory.switches.entry(known.node.guid).or_default();
            memory.top = known.switch.map(|info| info.forwarding_top);
            if let (Some(table), Some(top)) = (&mut memory.table, memory.top) {
                table.top = top;
            }
            // Its links carry traffic already.
            let is_in_use = self.is_in_use(port0(node));
            self.memory.switches.entry(known.node.guid).or_default().is_routed |= is_in_use;
        }
    }

    /// Writes the blocks of the `idle` switches, or those of the others. Among switches in use, a
    /// round must be complete before the next. Gives whether all were.
    pub(super) async fn write_tables(
        &mut self,
        plan: &Plan,
        update: &Update,
        idle: &FxHashSet<NodeId>,
        of_idle: bool,
    ) -> bool {
        let top = self.routes.as_ref().map_or(Lid(0), |routes| routes.top());
        for round in &update.rounds {
            let writes =
                Vec::from_iter(round.iter().filter(|it| idle.contains(&it.switch) == of_idle));
            for some in writes.chunks(BLOCKS_AT_ONCE) {
                let some =
                    Vec::from_iter(some.iter().filter(|it| self.is_writable(port0(it.switch))));
                self.changes.table_blocks += some.len();
                let sets = some.into_iter().filter_map(|write| {
                    let (route, block) = (
                        self.subnet.route_to(port0(write.switch))?,
                        ForwardingBlock { ports: write.ports },
                    );
                    Some((*write, Query::smp_set(route, write.block, &block)))
                });
                for answer in self.cx.wire.set(sets).await {
                    let write = answer.about;
                    let table = self
                        .table_of(write.switch)
                        .get_or_insert_with(|| ForwardingTable::up_to(top));
                    match answer.result {
                        Ok(_) => table.insert(write.block, write.ports),
                        Err(failure) => {
                            table.forget(write.block);
                            self.fail(
                                port0(write.switch),
                                format!("LinearForwardingTable: {failure}."),
                            );
                        }
                    }
                }
            }
            // One that has failed for long must not keep the others from their repairs.
            let holds_up = |node: NodeId| {
                !self.is_writable(port0(node)) && !self.troubles.is_given_up(self.key(port0(node)))
            };
            if !of_idle && writes.iter().any(|write| holds_up(write.switch)) {
                return false;
            }
        }
        for node in plan.switches().filter(|node| idle.contains(node) && of_idle) {
            let is_routed = self.is_writable(port0(node));
            self.memory.switches.entry(self.key(port0(node)).guid).or_default().is_routed =
                is_routed;
        }
        true
    }
}
