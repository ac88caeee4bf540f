//! A seeded model test: commands, recabling, another writer, interruptions and kills, in any order.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::io;
use std::rc::Rc;
use std::time::Duration;

use fabric::change::{
    Action, ApplyOptions, Entry, Journal, JournalStore, Obstacle, Plan, Progress,
};
use fastrand::Rng;
use mad::Mad;
use model::LinkSpeed::*;
use model::LinkWidth::*;
use model::fabric::{Force, LinkPolicy, Masks, Matching, PortId, Selection};
use model::{Fabric, PortKey, PortNum};
use sim::Subnet;

use crate::watched::{Watched, Watcher, is_set};
use crate::{client, discover};

const SEEDS: u64 = 60;
const STEPS: usize = 14;

const HOSTS: [&str; 3] = ["node02", "node03", "node04"];
const HOST_PORTS: [&str; 3] = ["leaf1:2", "leaf2:1", "leaf2:2"];
const UPLINKS: [&str; 2] = ["leaf1:3", "leaf2:4"];

/// What the test knows, apart from the code under test.
#[derive(Default)]
struct Model {
    journal: Journal,
    /// Each port as the simulator had it after the last Set.
    ports: HashMap<PortKey, Setting>,
    /// The ports of the plans that this command has shown.
    planned: HashSet<PortKey>,
    /// What the ports that ibscope changed must go back to.
    owed_masks: HashMap<PortKey, Masks>,
    owed_state: HashMap<PortKey, bool>,
    /// The peers that a port in the journal had when `enforce` or `port` planned it.
    known_peers: HashMap<PortKey, HashSet<Option<PortId>>>,
    is_careful_undo: bool,
    sets: usize,
    kill_at: Option<usize>,
    interrupt_at: Option<usize>,
    /// How often each case came up.
    seen: HashMap<&'static str, usize>,
}

#[derive(Clone, Copy)]
struct Setting {
    masks: Masks,
    disabled: bool,
    peer: Option<PortId>,
    has_link: bool,
}

#[derive(Clone, Default)]
struct Shared(Rc<RefCell<Model>>);

fn key(subnet: &Subnet, id: PortId) -> PortKey {
    PortKey { guid: subnet[id.node].guid, port: id.port }
}

impl Model {
    fn look_at(&mut self, subnet: &Subnet) {
        let setting = |port: &sim::Port| Setting {
            masks: port.enabled,
            disabled: port.is_disabled(),
            peer: port.peer(),
            has_link: port.rate().is_some(),
        };
        self.ports = subnet.ports().map(|id| (key(subnet, id), setting(&subnet[id]))).collect();
    }

    fn note(&mut self, case: &'static str) {
        *self.seen.entry(case).or_default() += 1;
    }
}

fn entry(journal: &Journal, key: PortKey) -> Option<&Entry> {
    journal.entries().find(|entry| entry.key == key)
}

/// The port that a Set is for, by the simulator's own cables.
fn target(subnet: &Subnet, mad: &Mad) -> PortKey {
    let mut node = subnet.origin.node;
    for hop in mad.route().unwrap().hops() {
        node = subnet[PortId { node, port: PortNum(*hop) }].peer().unwrap().node;
    }
    key(subnet, PortId { node, port: PortNum(mad.header().modifier as u8) })
}

impl Watcher for Shared {
    fn sending(&mut self, subnet: &mut Subnet, mad: &Mad) {
        if is_set(mad) {
            self.0.borrow_mut().look_at(subnet);
        }
    }

    fn sent(&mut self, subnet: &mut Subnet, mad: &Mad) -> io::Result<()> {
        if !is_set(mad) {
            return Ok(());
        }
        let (model, port) = (&mut *self.0.borrow_mut(), target(subnet, mad));
        assert!(model.planned.contains(&port), "a Set reached {port:?}, which is in no plan");
        let before = model.ports[&port];
        model.look_at(subnet);
        let (after, held) = (model.ports[&port], entry(&model.journal, port));
        if before.masks != after.masks {
            let first = held.and_then(|it| it.enabled).expect("masks are saved before a Set");
            model.owed_masks.entry(port).or_insert(first);
        }
        if before.disabled != after.disabled {
            let first = held.and_then(|it| it.disabled).expect("a state is saved before a Set");
            model.owed_state.entry(port).or_insert(first);
        }
        if model.is_careful_undo && before.has_link && held.is_some() {
            let is_known = model.known_peers[&port].contains(&before.peer);
            assert!(is_known, "undo wrote to {port:?}, which has a new peer");
        }
        model.sets += 1;
        if Some(model.sets) == model.kill_at {
            model.note("killed");
            return Err(io::Error::other("killed"));
        }
        Ok(())
    }
}

impl JournalStore for Shared {
    fn load(&self) -> io::Result<Journal> {
        Ok(self.0.borrow().journal.clone())
    }

    fn save(&mut self, journal: &Journal) -> io::Result<()> {
        let model = &mut *self.0.borrow_mut();
        for (port, now) in model.ports.clone() {
            let (old, new) = (entry(&model.journal, port), entry(journal, port));
            let (masks, state) = (new.and_then(|it| it.enabled), new.and_then(|it| it.disabled));
            if old.and_then(|it| it.enabled).is_none() {
                assert!(masks.is_none_or(|masks| masks == now.masks), "{port:?} is saved wrongly");
            }
            if old.and_then(|it| it.disabled).is_none() {
                assert!(state.is_none_or(|it| it == now.disabled), "{port:?} is saved wrongly");
            }
            if model.owed_masks.get(&port).is_some_and(|owed| masks != Some(*owed)) {
                assert_eq!(model.owed_masks.remove(&port), Some(now.masks), "{port:?} is lost");
                model.note("masks restored");
            }
            if model.owed_state.get(&port).is_some_and(|owed| state != Some(*owed)) {
                assert_eq!(model.owed_state.remove(&port), Some(now.disabled), "{port:?} is lost");
                model.note("state restored");
            }
            if new.is_none() {
                model.known_peers.remove(&port);
            } else if !model.is_careful_undo && model.planned.contains(&port) {
                model.known_peers.entry(port).or_default().insert(now.peer);
            } else {
                model.known_peers.entry(port).or_insert([now.peer].into());
            }
        }
        model.journal = serde_json::from_slice(&serde_json::to_vec(journal)?)?;
        Ok(())
    }
}

impl Progress for Shared {
    fn starting(&mut self, fabric: &Fabric, plan: &Plan) {
        let model = &mut *self.0.borrow_mut();
        let ends = plan.changes().flat_map(|change| change.ends());
        model.planned.extend(ends.map(|end| fabric.end(end.port).key().unwrap()));
        if plan.left_out.iter().any(|(_, obstacle)| *obstacle == Obstacle::PeerChanged) {
            model.note("new peer refused");
        }
    }

    fn is_interrupted(&self) -> bool {
        let model = &mut *self.0.borrow_mut();
        let is_interrupted = model.interrupt_at.is_some_and(|at| model.sets >= at);
        if is_interrupted {
            model.note("interrupted");
        }
        is_interrupted
    }
}

fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

fn any_port(rng: &mut Rng) -> &'static str {
    pick(rng, &[&HOST_PORTS[..], &UPLINKS[..]].concat())
}

/// `None` if the port that it drew cannot be reached.
fn any_plan(rng: &mut Rng, fabric: &Fabric, options: ApplyOptions) -> Option<Plan> {
    if rng.bool() {
        let port = fabric.select_port(any_port(rng), Matching::Strict).ok()?;
        let action = pick(rng, &[Action::Enable, Action::Enable, Action::Disable, Action::Retrain]);
        return Some(Plan::for_port(fabric, port, action, options));
    }
    let policy = LinkPolicy {
        width: pick(rng, &[Force::LeaveAlone, Force::AllSupported, Force::Only(X1 | X2)]),
        speed_ext: pick(
            rng,
            &[Force::AllSupported, Force::Only(Fdr | Edr), Force::Only(Fdr.into())],
        ),
        ..LinkPolicy::LEAVE_ALONE
    };
    let names = Vec::from_iter((0..rng.usize(..3)).map(|_| any_port(rng)));
    let selection = Selection::of(fabric, &names, Matching::Strict).ok()?;
    Some(Plan::enforce(fabric, &policy, |link| selection.has_link(link), options))
}

fn run_a_command(rng: &mut Rng, subnet: Subnet, shared: &Shared) -> Subnet {
    let options = ApplyOptions {
        batch: rng.usize(1..4),
        wait: Duration::from_secs(8),
        force: rng.u8(..4) == 0,
        date: None,
    };
    let is_undo = rng.u8(..5) < 2;
    let mut model = shared.0.borrow_mut();
    model.look_at(&subnet);
    model.planned.clear();
    (model.sets, model.is_careful_undo) = (0, is_undo && !options.force);
    model.kill_at = (rng.u8(..5) == 0).then(|| rng.usize(1..8));
    model.interrupt_at = (rng.u8(..5) == 0).then(|| rng.usize(1..8));
    drop(model);

    let mut client = client(Watched { subnet, watcher: shared.clone() });
    let fabric = discover(&mut client);
    let (store, progress) = (&mut shared.clone(), &mut shared.clone());
    let result = if is_undo {
        Some(fabric::change::undo(&mut client, fabric, options, store, progress))
    } else {
        let plan = any_plan(rng, &fabric, options);
        plan.map(|plan| {
            fabric::change::apply(&mut client, &fabric, &plan, options, store, progress)
        })
    };
    let model = shared.0.borrow();
    assert_eq!(matches!(result, Some(Err(_))), model.kill_at == Some(model.sets), "{result:?}");
    client.transport.into_subnet()
}

#[test]
fn no_set_leaves_the_plan_and_no_port_is_lost() {
    let mut seen = HashMap::new();
    for seed in 0..SEEDS {
        println!("seed {seed}");
        let (mut rng, shared) = (Rng::with_seed(seed), Shared::default());
        shared.0.borrow_mut().seen = seen;
        let mut subnet = Subnet::fat_tree(2, 2, 2);
        subnet.start_manager();
        for _ in 0..STEPS {
            match rng.u8(..10) {
                0 | 1 => subnet.join(pick(&mut rng, &HOSTS), pick(&mut rng, &HOST_PORTS)),
                2 => subnet[any_port(&mut rng)].enabled.speeds ^= Hdr,
                3 => subnet.set_disabled(subnet.port(pick(&mut rng, &HOST_PORTS)), rng.bool()),
                _ => subnet = run_a_command(&mut rng, subnet, &shared),
            }
            subnet.pass(Duration::from_secs(pick(&mut rng, &[0, 10, 10])));
        }
        seen = shared.0.take().seen;
    }
    for case in ["killed", "interrupted", "new peer refused", "masks restored", "state restored"] {
        assert!(seen.get(case) >= Some(&5), "too few of {case:?}: {seen:?}");
    }
}
