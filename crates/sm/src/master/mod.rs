//! The master's sweeps: follow what has changed, and then write what differs.

mod configure;
mod follow;
mod joining;
mod memory;
mod multicast;
mod p_keys;
mod plan;
mod ports;
mod qos;
mod rivals;
mod settings;
mod story;
mod tables;
mod trouble;

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::Arc;

use fabric::Subnet;
use model::fabric::{NodeId, PortId, Problem};
use model::{Guid, PortKey, PortState};
use routing::Routes;
use rustc_hash::FxHashMap;
use schema::sm::{Changes, State, Sweep};

use crate::Mode;
use crate::context::{Context, Event};
use crate::peers::Peer;
use crate::schedule::{Trigger, Work};
use memory::Memory;
use trouble::Troubles;

/// Why a master stops: the manager that leads now, or `None` to walk the subnet again.
pub type Ended = Option<Box<Peer>>;

pub struct Master {
    cx: Context,
    subnet: Subnet,
    /// Of several nodes with one GUID, it has the one that is managed.
    nodes: FxHashMap<Guid, NodeId>,
    memory: Memory,
    troubles: Troubles,
    routes: Option<Arc<Routes>>,
    /// Switches that may have changed since they were read.
    suspects: BTreeSet<Guid>,
    audit_turn: usize,
    doubts: joining::Doubts,
    /// Whether the subnet may differ from what it should be.
    is_stale: bool,
    /// Those that the last plan has, beside the troubles.
    problems: Vec<Problem>,
    /// Of the sweep under way, or of all sweeps under `--once`.
    changes: Changes,
    found: Vec<String>,
}

impl Master {
    pub fn new(cx: Context, subnet: Subnet) -> Self {
        let mut master = Self {
            cx,
            subnet,
            nodes: FxHashMap::default(),
            memory: Memory::default(),
            troubles: Troubles::default(),
            routes: None,
            suspects: BTreeSet::new(),
            audit_turn: 0,
            doubts: joining::Doubts::default(),
            is_stale: true,
            problems: Vec::new(),
            changes: Changes::default(),
            found: Vec::new(),
        };
        master.index();
        master
    }

    pub fn subnet(&self) -> &Subnet {
        &self.subnet
    }

    pub fn into_subnet(self) -> Subnet {
        self.subnet
    }

    pub fn changes(&self) -> Changes {
        self.changes
    }

    /// Counts what a first sweep would change.
    pub async fn rehearse(&mut self) {
        self.changes = Changes::default();
        self.configure(false).await;
        self.cx.shared().problems = mem::take(&mut self.problems).into();
    }

    /// Sweeps until it is no longer master. It succeeds only under `--once`.
    pub async fn lead(&mut self) -> Result<(), Ended> {
        self.changes = Changes::default();
        let mut work = Work::from([Trigger::Start]);
        loop {
            self.sweep(&work).await?;
            let (cx, now) = (&self.cx, self.cx.wire.now());
            if cx.config.mode == Mode::Once && cx.shared().is_settled {
                return Ok(());
            } else if cx.config.mode != Mode::Once {
                self.changes = Changes::default();
            }
            let later = [
                (Trigger::Light, cx.config.keys.sweep_interval.map(|interval| now + interval)),
                (Trigger::Retry, self.troubles.next_try(now)),
                (Trigger::Retry, (!self.suspects.is_empty()).then_some(now)),
            ];
            for (trigger, at) in later {
                at.into_iter().for_each(|at| cx.shared().schedule.add(trigger, at));
            }
            work = cx.wire.until(|now| cx.shared().schedule.take(now)).await;
        }
    }

    async fn sweep(&mut self, work: &Work) -> Result<(), Ended> {
        let (started, sent) = (self.cx.wire.now(), self.cx.wire.inner().engine.stats().sent);
        let (cause, before) = (self.cause(work), self.cx.shared().view.clone());
        let blocks = self.changes.table_blocks;
        self.troubles.start_sweep(started);
        let is_routine = work.iter().all(|trigger| *trigger == Trigger::Multicast);
        // Another master may have come meanwhile, so ask before the first Set.
        self.check_rivals(work, false).await?;
        if !is_routine {
            self.follow(work).await?;
            self.check_rivals(work, true).await?;
        }
        self.is_stale |= work.contains(&Trigger::Partitions) || work.contains(&Trigger::Reroute);
        let is_held = self.must_look_again();
        if !is_held && mem::take(&mut self.is_stale) {
            self.configure(work.contains(&Trigger::Reroute)).await;
        }
        self.write_multicast().await;
        let failures = self.troubles.end_sweep(!is_routine);

        let mut problems = self.troubles.problems();
        problems.extend(self.problems.iter().cloned());
        let (at, mads) = (self.cx.date(), self.cx.wire.inner().engine.stats().sent - sent);
        let shared = &mut *self.cx.shared();
        let mut found = mem::take(&mut self.found);
        if let Some((before, after)) = before.zip(shared.view.as_ref()) {
            found.extend(story::between(&before, after));
        }
        problems.extend(rivals::problems(&shared.peers));
        shared.problems = problems.into();
        shared.is_settled = self.troubles.is_settled() && self.suspects.is_empty() && !is_held;
        shared.totals.sweep_count += 1;
        shared.totals.table_blocks += (self.changes.table_blocks - blocks) as u64;
        let is_asked = work.first().is_some_and(|first| *first <= Trigger::Partitions);
        let has_news = !found.is_empty() || !self.changes.summary().is_empty();
        if is_asked || (has_news && !is_routine) {
            let seconds = (self.cx.wire.now() - started).as_secs_f64();
            let changes = self.changes;
            shared.events.push(Event::Sweep(Sweep {
                at,
                cause,
                found,
                changes,
                seconds,
                mads,
                failures,
            }));
        }
        Ok(())
    }

    fn cause(&self, work: &Work) -> String {
        story::cause(work, self.cx.shared().view.as_deref())
    }

    fn cut_off(&self, because: &str) -> Ended {
        self.cx.enter(State::Discovering, because);
        None
    }

    /// Call it whenever nodes have come or gone.
    fn index(&mut self) {
        let mut nodes = FxHashMap::<Guid, NodeId>::default();
        let fabric = &self.subnet.fabric;
        let is_in_use = |id: NodeId| {
            let mut ports = fabric[id].ports.iter();
            ports.any(|port| port.peer.is_some() && port.state == Some(PortState::Active))
        };
        for (id, guid) in fabric.iter().filter_map(|(id, node)| Some((id, node.guid?))) {
            let first = nodes.entry(guid).or_insert(id);
            let is_own = fabric.origin.is_some_and(|origin| origin.node == *first);
            if *first != id && !is_own && !is_in_use(*first) && is_in_use(id) {
                *first = id;
            }
        }
        self.nodes = nodes;
    }

    fn key(&self, id: PortId) -> PortKey {
        PortKey { guid: self.subnet.attributes(id.node).node.guid, port: id.port }
    }

    fn port(&self, key: PortKey) -> Option<PortId> {
        let id = PortId { node: *self.nodes.get(&key.guid)?, port: key.port };
        self.subnet.fabric.port(id).map(|_| id)
    }

    fn fail(&mut self, id: PortId, what: String) {
        self.troubles.add(self.key(id), what, self.cx.wire.now());
    }

    /// Whether it is worth sending to this port in this sweep.
    fn is_writable(&self, id: PortId) -> bool {
        [id, self.subnet.owner(id)].iter().all(|id| !self.troubles.is_resting(self.key(*id)))
    }

    /// The P_Key tables that are known.
    fn p_key_tables(&self) -> BTreeMap<PortId, Arc<[u16]>> {
        let known = self.memory.ports.iter();
        known.filter_map(|(key, port)| Some((self.port(*key)?, port.p_keys.clone()?))).collect()
    }
}
