//! The P_Key tables of end ports, and of the switch ports that enforce them.

use std::sync::Arc;

use itertools::Itertools;
use mad::Query;
use mad::wire::PKeyBlock;
use model::fabric::{PortId, ProblemKind};
use rustc_hash::FxHashSet;

use super::Master;
use super::plan::Plan;
use crate::partitions::{FULL, arrange, is_same_partition};
use crate::view::EndPort;

const KEYS_IN_BLOCK: usize = 32;

impl Master {
    /// The keys that a port's table should hold, and how many it has room for.
    fn wanted_keys<'a>(&self, plan: &'a Plan, id: PortId) -> Option<(&'a [u16], usize)> {
        let node = self.subnet.attributes(id.node);
        let (end, capacity) = match plan.ends.get(&id) {
            Some(end) => (end, node.node.partition_capacity),
            None => (plan.host_behind(id)?, node.switch?.partition_enforcement_capacity),
        };
        (capacity > 0).then_some((&end.keys, capacity.into()))
    }

    fn held_keys(&self, id: PortId) -> Option<&[u16]> {
        self.memory.ports.get(&self.key(id))?.p_keys.as_deref()
    }

    /// Inbound and outbound, for a switch's port. `None` until its table is right.
    pub(super) fn enforcement(&self, plan: &Plan, id: PortId) -> Option<[bool; 2]> {
        match self.wanted_keys(plan, id) {
            Some((keys, capacity)) if keys.len() <= capacity => {
                let held = self.held_keys(id)?;
                let switch = self.subnet.attributes(id.node).switch?;
                let [inbound, outbound] = self.cx.config.keys.enforces_partitions;
                let both = [
                    inbound && switch.can_enforce_inbound,
                    outbound && switch.can_enforce_outbound,
                ];
                keys.iter().all(|key| held.contains(key)).then_some(both)
            }
            _ => Some([false; 2]),
        }
    }

    pub(super) fn loses_a_partition(&self, end: &EndPort) -> bool {
        let mut held =
            self.held_keys(end.id).unwrap_or_default().iter().filter(|key| *key & !FULL != 0);
        held.any(|old| !end.keys.iter().any(|new| is_same_partition(*old, *new) && new >= old))
    }

    fn p_key_modifier(&self, id: PortId, block: usize) -> u32 {
        let port = if self.subnet.fabric[id.node].is_switch() { id.port.0 } else { 0 };
        u32::from(port) << 16 | block as u32
    }

    pub(super) async fn read_p_keys(&mut self, plan: &Plan) {
        let unread =
            plan.ports().filter(|id| self.held_keys(*id).is_none() && self.is_writable(*id));
        let blocks = unread
            .filter_map(|id| Some((id, self.wanted_keys(plan, id)?.1, self.subnet.route_to(id)?)));
        let master = &*self;
        let queries = blocks.flat_map(|(id, capacity, route)| {
            let query = move |n| Query::<PKeyBlock>::smp(route, master.p_key_modifier(id, n));
            (0..capacity.div_ceil(KEYS_IN_BLOCK)).map(move |n| ((id, capacity), query(n)))
        });
        let answers = self.cx.wire.ask(queries).await;
        let mut tables = FxHashSet::default();
        for blocks in answers.chunk_by(|one, other| one.about == other.about) {
            let (id, capacity) = blocks[0].about;
            let keys = blocks.iter().map(|it| it.result.map(|block| block.keys)).flatten_ok();
            match keys.take(capacity).collect() {
                Ok(table) => self.remember_keys(id, table, &mut tables),
                Err(failure) => self.fail(id, format!("P_KeyTable: {failure}.")),
            }
        }
    }

    /// Most ports have the same table, and share one copy.
    fn remember_keys(&mut self, id: PortId, table: Vec<u16>, tables: &mut FxHashSet<Arc<[u16]>>) {
        let table = tables.get(&table[..]).cloned().unwrap_or_else(|| table.into());
        tables.insert(table.clone());
        self.memory.ports.entry(self.key(id)).or_default().p_keys = Some(table);
    }

    pub(super) async fn write_p_keys(&mut self, plan: &Plan) {
        self.read_p_keys(plan).await;
        let (mut sets, mut changed) = (Vec::new(), Vec::new());
        for id in plan.ports() {
            let Some((keys, capacity)) = self.wanted_keys(plan, id) else { continue };
            if keys.len() > capacity && plan.ends.contains_key(&id) {
                let evidence = format!("It is in {}, and has room for {capacity}.", keys.len());
                self.add_problem(id, ProblemKind::TooManyPartitions, evidence);
            }
            let (Some(held), Some(route)) = (self.held_keys(id), self.subnet.route_to(id)) else {
                continue;
            };
            let table = arrange(held, keys);
            // An empty entry may be 0x8000.
            let is_same = |old: &u16, new: &u16| old == new || (old | new) & !FULL == 0;
            let blocks = held.chunks(KEYS_IN_BLOCK).zip(table.chunks(KEYS_IN_BLOCK)).enumerate();
            let blocks =
                blocks.filter(|(_, (old, new))| !old.iter().zip(*new).all(|(a, b)| is_same(a, b)));
            let before = sets.len();
            sets.extend(blocks.filter(|_| self.is_writable(id)).map(|(n, (_, new))| {
                let block =
                    PKeyBlock { keys: std::array::from_fn(|at| new.get(at).copied().unwrap_or(0)) };
                (id, Query::smp_set(route, self.p_key_modifier(id, n), &block))
            }));
            changed.extend((sets.len() > before).then_some((id, table)));
        }
        self.changes.p_key_tables += changed.len();
        for answer in self.cx.wire.set(sets).await {
            if let Err(failure) = answer.result {
                self.fail(answer.about, format!("P_KeyTable: {failure}."));
            }
        }
        let mut tables = FxHashSet::default();
        for (id, table) in changed.into_iter().filter(|_| self.cx.wire.may_write()).collect_vec() {
            if self.is_writable(id) {
                self.remember_keys(id, table, &mut tables);
            } else {
                self.memory.ports.entry(self.key(id)).or_default().p_keys = None;
            }
        }
    }
}
