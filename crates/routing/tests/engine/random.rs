//! Random fabrics, and random failures and repairs of them. Each case has its seed.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use ibscope_routing::{Routes, Scope, Update};
use model::fabric::{ForwardingTable, Graph, NodeId, NodeKind, PortId};
use model::{Fabric, Guid, LinkSpeed, LinkWidth};

use crate::checker::{self, Fate, Tables, Waits, can_deadlock, walk};
use crate::fabrics::{self, add, add_host, join, new_port, reordered, unplug};
use crate::{compute, judge, repair, tables};

fn seeds(cases: u64) -> impl Iterator<Item = (u64, Rng)> {
    let more = std::env::var("IBSCOPE_CASES").ok().and_then(|cases| cases.parse().ok());
    (0..more.unwrap_or(cases)).map(|seed| (seed, Rng::with_seed(seed)))
}

/// A ring, a two-level tree or any tree, with more cables: parallel ones, and loop-back plugs.
fn random_fabric(random: &mut Rng) -> Fabric {
    let mut fabric = Fabric::default();
    let count = random.usize(1..=12);
    let switches =
        Vec::from_iter((0..count).map(|_| add(&mut fabric, NodeKind::Switch, random.u64(..))));
    let (shape, spines) = (random.u8(..3), count.div_ceil(3));
    for (place, &switch) in switches.iter().enumerate() {
        let peers = match shape {
            0 => vec![switches[(place + 1) % count]],
            1 if place >= spines => switches[..spines].to_vec(),
            2 if place > 0 => vec![switches[random.usize(..place)]],
            _ => Vec::new(),
        };
        peers.into_iter().for_each(|peer| _ = join(&mut fabric, switch, peer));
        let hosts = if shape == 1 && place < spines { random.u8(..5) / 4 } else { random.u8(..4) };
        (0..hosts).for_each(|_| add_host(&mut fabric, switch));
    }
    for _ in 0..random.usize(..=count) * random.usize(..3) {
        let [one, other] = [(); 2].map(|()| switches[random.usize(..count)]);
        if random.u8(..8) == 0 {
            let plug = new_port(&mut fabric, one);
            fabric.connect(plug, plug);
        } else {
            join(&mut fabric, one, other);
        }
    }
    let has_mixed_rates = random.bool();
    for port in fabric.nodes.iter_mut().flat_map(|node| &mut node.ports) {
        let is_slow = has_mixed_rates && random.u8(..6) == 0;
        port.width = Some(if is_slow { LinkWidth::X1 } else { LinkWidth::X4 });
        port.speed = Some(LinkSpeed::Hdr);
    }
    fabrics::give_lids(&mut fabric, [0, 0, 0, 1, 2][random.usize(..5)]);
    fabric
}

fn shuffled(fabric: &Fabric, random: &mut Rng, gone: &BTreeSet<NodeId>) -> Fabric {
    let mut order = Vec::from_iter(fabric.iter().map(|(id, _)| id).filter(|id| !gone.contains(id)));
    random.shuffle(&mut order);
    reordered(fabric, &order)
}

fn by_guid(fabric: &Fabric, tables: Tables) -> BTreeMap<Option<Guid>, Vec<u8>> {
    fabric.nodes.iter().map(|node| node.guid).zip(tables).collect()
}

#[track_caller]
fn assert_sound(routes: &Routes, fabric: &Fabric, seed: u64) -> Waits {
    let walked = walk(fabric, &tables(routes, fabric));
    assert_eq!(walked.needlessly_lost, 0, "seed {seed}");
    assert!(!can_deadlock(&walked.waits), "seed {seed}");
    walked.waits
}

/// Makes the writes in a random order that the rounds allow, and looks for a loop after each.
fn write(fabric: &Fabric, held: &mut Tables, update: &Update, random: &mut Rng, seed: u64) {
    let circles = |held: &Tables, lid| {
        fabric.iter().any(|(id, _)| checker::send(fabric, held, id, lid) == Fate::Circles)
    };
    for round in &update.rounds {
        let mut round = round.clone();
        random.shuffle(&mut round);
        for write in round {
            for (lid, port) in (write.block * 64..).zip(write.ports) {
                let row = &mut held[write.switch.index()];
                row.resize(row.len().max(usize::from(lid) + 1), 255);
                if row[usize::from(lid)] != port {
                    let circled = circles(held, lid);
                    held[write.switch.index()][usize::from(lid)] = port;
                    assert!(circled || !circles(held, lid), "seed {seed}, LID {lid}");
                }
            }
        }
    }
}

#[track_caller]
fn assert_holds(held: &Tables, routes: &Routes, fabric: &Fabric, seed: u64) {
    for (held, wanted) in held.iter().zip(tables(routes, fabric)) {
        let held = held.iter().copied().chain(std::iter::repeat(255)).take(wanted.len());
        assert_eq!(Vec::from_iter(held), wanted, "seed {seed}");
    }
}

#[test]
fn fresh_tables_are_sound_whatever_the_order_of_discovery() {
    for (seed, mut random) in seeds(300) {
        let fabric = random_fabric(&mut random);
        let routes = compute(&fabric);
        assert_sound(&routes, &fabric, seed);
        let other = shuffled(&fabric, &mut random, &BTreeSet::new());
        assert_eq!(
            by_guid(&fabric, tables(&routes, &fabric)),
            by_guid(&other, tables(&compute(&other), &other)),
            "seed {seed}"
        );
    }
}

#[test]
fn two_hosts_back_to_back_and_an_empty_fabric_need_no_table() {
    let mut fabric = Fabric::default();
    let mut routes = compute(&fabric);
    let [one, other] = [1, 2].map(|guid| add(&mut fabric, NodeKind::Ca, guid));
    join(&mut fabric, one, other);
    fabrics::give_lids(&mut fabric, 0);
    assert_eq!(repair(&mut routes, &fabric), Update::default());
    assert!(judge(&compute(&fabric), &fabric).is_sound());
}

#[test]
fn failures_and_repairs_leave_sound_tables_and_no_loop_midway() {
    for (seed, mut random) in seeds(150) {
        let whole = random_fabric(&mut random);
        let cables = Vec::from_iter(whole.cables());
        let (mut cut, mut gone) = (BTreeSet::<PortId>::new(), BTreeSet::new());
        let mut routes = compute(&whole);
        let mut held = by_guid(&whole, tables(&routes, &whole));
        for _ in 0..12 {
            for _ in 0..random.u8(1..3) {
                match (random.u8(..8), random.choice(&cables)) {
                    (0, _) => _ = gone.insert(NodeId(random.u32(..whole.nodes.len() as u32))),
                    (1, _) => _ = gone.pop_first(),
                    (2 | 3, _) => _ = cut.pop_first(),
                    (_, cable) => cut.extend(cable.map(|[end, _]| *end)),
                }
            }
            let mut fabric = whole.clone();
            cut.iter().for_each(|port| unplug(&mut fabric, *port));
            let fabric = shuffled(&fabric, &mut random, &gone);
            let row = |node: &model::fabric::Node| held.remove(&node.guid).unwrap_or_default();
            let mut now = Vec::from_iter(fabric.nodes.iter().map(row));

            let update = repair(&mut routes, &fabric);
            assert_sound(&routes, &fabric, seed);
            write(&fabric, &mut now, &update, &mut random, seed);
            assert_holds(&now, &routes, &fabric, seed);
            assert_eq!(repair(&mut routes, &fabric), Update::default(), "seed {seed}");
            held = by_guid(&fabric, now);
        }
    }
}

/// Our own tables with some entries changed at random, as the fabric's `forwarding`.
fn spoil(fabric: &mut Fabric, random: &mut Rng) -> Tables {
    let routes = compute(fabric);
    let mut spoilt = tables(&routes, fabric);
    for (to, last) in checker::endpoints(fabric) {
        // Along a random tree, which delivers but obeys no rule.
        let (mut joined, mut open) = (BTreeSet::from([last]), vec![last]);
        while !open.is_empty() && random.u8(..16) > 0 {
            let next = open.swap_remove(random.usize(..open.len()));
            for from in fabric[next].ports.iter().filter_map(|port| port.peer) {
                if fabric[from.node].is_switch() && joined.insert(from.node) {
                    spoilt[from.node.index()][usize::from(fabric[to].lid.unwrap().0)] = from.port.0;
                    open.push(from.node);
                }
            }
        }
    }
    let one_in = random.u32(2..60);
    for (node, row) in fabric.nodes.iter_mut().zip(&mut spoilt).filter(|(n, _)| n.is_switch()) {
        for port in row.iter_mut().skip(1) {
            if random.u32(..one_in) == 0 {
                *port =
                    if random.u8(..6) == 0 { 255 } else { random.u8(..=node.ports.len() as u8) };
            }
        }
        node.forwarding = Some(ForwardingTable::complete(routes.top(), row));
    }
    spoilt
}

#[test]
fn the_judge_agrees_with_the_checker_on_spoilt_tables() {
    let mut loops = 0;
    for (seed, mut random) in seeds(300) {
        let mut fabric = random_fabric(&mut random);
        let spoilt = spoil(&mut fabric, &mut random);
        let walked = walk(&fabric, &spoilt);
        let verdict = ibscope_routing::judge(&fabric, &Graph::of(&fabric), &Scope::default());
        assert_eq!(verdict.unreachable, walked.unreachable, "seed {seed}");
        assert_eq!(
            verdict.faults.iter().map(|fault| fault.routes).sum::<u64>(),
            walked.unreachable
        );
        let used = verdict.loads.iter().copied().filter(|(_, routes)| *routes > 0);
        assert_eq!(BTreeMap::from_iter(used), walked.loads, "seed {seed}");
        let ring = verdict.credit_loop;
        assert_eq!(!ring.is_empty(), can_deadlock(&walked.waits), "seed {seed}");
        let mut pairs = ring.iter().copied().zip(ring.iter().copied().cycle().skip(1));
        assert!(pairs.all(|pair| walked.waits.contains(&pair)), "seed {seed}");
        loops += usize::from(!ring.is_empty());
    }
    assert!(loops > 10, "only {loops} cases had a credit loop");
}

#[test]
fn adopted_tables_are_made_sound_or_replaced_with_no_loop_midway() {
    for (seed, mut random) in seeds(150) {
        let mut fabric = random_fabric(&mut random);
        let spoilt = spoil(&mut fabric, &mut random);
        let (fresh, mut adopted) = (compute(&fabric), Routes::adopt(&fabric, &Graph::of(&fabric)));
        let replacing = fresh.update_from(|node| fabric[node].forwarding.as_ref());
        let mending = repair(&mut adopted, &fabric);
        for (routes, update) in [(fresh, replacing), (adopted, mending)] {
            assert_sound(&routes, &fabric, seed);
            let mut held = spoilt.clone();
            write(&fabric, &mut held, &update, &mut random, seed);
            assert_holds(&held, &routes, &fabric, seed);
        }
    }
}

#[test]
fn a_multicast_packet_reaches_each_member_once_and_adds_no_credit_loop() {
    for (seed, mut random) in seeds(200) {
        let mut fabric = random_fabric(&mut random);
        let mut routes = compute(&fabric);
        if let Some([end, _]) = random.choice(Vec::from_iter(fabric.cables())) {
            unplug(&mut fabric, end);
            repair(&mut routes, &fabric);
        }
        let mut waits = assert_sound(&routes, &fabric, seed);
        for mlid in 0xc000..0xc004 {
            let mut members = checker::endpoints(&fabric);
            members.retain(|(id, _)| id.port.0 != 0 && random.bool());
            let ids = Vec::from_iter(members.iter().map(|(id, _)| *id));
            let tree = routes.multicast().tree(mlid, &ids);
            for &(sender, switch) in &members {
                let (mut heard, mut flying) = (vec![sender], vec![sender]);
                while let Some(out) = flying.pop() {
                    let into = fabric[out].peer.unwrap();
                    let Some(branch) = tree.iter().find(|branch| branch.switch == into.node) else {
                        heard.push(into);
                        continue;
                    };
                    for &port in branch.ports.iter().filter(|port| **port != into.port) {
                        flying.push(PortId { port, ..into });
                        waits.insert((out, PortId { port, ..into }));
                    }
                    assert!(heard.len() + flying.len() <= 200, "seed {seed}: a storm");
                }
                heard.sort();
                let island = checker::island(&fabric, switch);
                let near = members.iter().filter(|(_, switch)| island.contains(switch));
                assert_eq!(heard, Vec::from_iter(near.map(|(id, _)| *id)), "seed {seed}");
            }
        }
        assert!(!can_deadlock(&waits), "seed {seed}");
    }
}
