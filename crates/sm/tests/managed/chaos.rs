//! Everything at once: loss, failures, reboots, two subnets that join, and managers that are killed.

use std::time::Duration;

use fastrand::Rng;
use model::fabric::PortId;
use sim::Faults;

use crate::world::{SECOND, World};

const MANAGERS: [&str; 2] = ["node01", "node08"];
/// Without these, the tree is two subnets.
const BETWEEN_HALVES: [&str; 4] = ["leaf1:4", "leaf2:4", "leaf3:3", "leaf4:3"];

fn strike(world: &mut World, cables: &[[PortId; 2]], rng: &mut Rng) {
    let ([one, other], host) = (cables[rng.usize(..cables.len())], MANAGERS[rng.usize(..2)]);
    let network = world.network.clone();
    let of_node = cables.iter().filter(|ends| ends.iter().any(|end| end.node == other.node));
    let kind = rng.u8(..9);
    println!("{:.3?}: strike {kind} at {host}, {one:?} or {other:?}", network.now());
    match kind {
        0 => network.subnet().unplug(one),
        1 => of_node.for_each(|[end, _]| network.subnet().unplug(*end)),
        2 => network.subnet().reboot(one.node),
        3 => network.subnet().power_cycle([one, other][rng.usize(..2)].node),
        4 => world.kill(host),
        5 => world.start(host, rng.u8(..3)),
        6 => network.subnet().cable(one, other),
        _ => {
            let subnet = &mut *network.subnet();
            let loose =
                Vec::from_iter(cables.iter().filter(|[end, _]| subnet[*end].peer().is_none()));
            loose.into_iter().for_each(|[one, other]| subnet.cable(*one, *other));
        }
    }
}

fn run(seed: u64) {
    let (mut rng, mut world) = (Rng::with_seed(seed), World::tree());
    // Together, a fifth of all exchanges fail.
    world.faults =
        Faults { seed: seed << 16, lost_requests: 0.1, lost_replies: 0.112, ..Faults::default() };
    let cables = {
        let subnet = world.network.subnet();
        let cables = subnet.ports().filter_map(|id| Some([id, subnet[id].peer()?]));
        Vec::from_iter(cables.filter(|[one, other]| one < other))
    };
    BETWEEN_HALVES.iter().for_each(|port| world.unplug(port));
    MANAGERS.iter().for_each(|host| world.start(host, rng.u8(..3)));
    if rng.bool() {
        world.settle();
    }
    for _ in 0..3 {
        for _ in 0..rng.u8(1..8) {
            // Either in the midst of a sweep, or after it.
            let end = world.network.now() + SECOND * rng.u32(1..20);
            for _ in 0..if rng.bool() { rng.u32(..300) } else { u32::MAX } {
                if world.network.now() >= end {
                    break;
                }
                world.step(end);
            }
            strike(&mut world, &cables, &mut rng);
        }
        if world.running.is_empty() {
            world.start(MANAGERS[rng.usize(..2)], 0);
        }
        world.pass(Duration::from_millis(1));
        world.settle();
    }
}

/// `SEEDS=1000..5000` tries others.
#[test]
fn it_always_settles_to_a_sound_subnet_and_gives_no_lid_twice() {
    let seeds = std::env::var("SEEDS").unwrap_or("0..40".into());
    let (first, end) = seeds.split_once("..").unwrap();
    let fails = |seed: &u64| std::panic::catch_unwind(|| run(*seed)).is_err();
    let failed = Vec::from_iter((first.parse().unwrap()..end.parse().unwrap()).filter(fails));
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
}
