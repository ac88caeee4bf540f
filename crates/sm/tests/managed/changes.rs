//! Cables and hosts that come and go under a master.

use itertools::{Itertools, iproduct};
use model::fabric::ProblemKind;
use sim::Subnet;

use crate::soundness::route;
use crate::world::{SECOND, World};

#[test]
fn a_trap_leads_to_a_look_at_its_switch_and_no_packet_loops_during_the_repair() {
    let mut world = World::new(Subnet::fat_tree(12, 4, 4));
    world.start("node01", 0);
    world.settle();
    let cold = world.sweeps("node01")[0].mads;
    world.unplug("leaf7:6");
    let untouched = |world: &World| {
        let (lids, subnet) = (world.lids(), world.network.subnet());
        let pairs = iproduct!(lids.keys().step_by(5), lids.values());
        pairs.filter(|(from, lid)| route(&subnet, **from, **lid).is_some()).count()
    };
    let mut arriving = untouched(&world);
    world.wait(SECOND, |world| {
        let now = untouched(world);
        assert!(now >= std::mem::replace(&mut arriving, now));
        false
    });
    assert_eq!(world.fault(), None);
    let sweeps = world.sweeps("node01");
    assert!(
        sweeps[0].cause.starts_with("a link trap from")
            && sweeps[0].found[0].ends_with("went down"),
        "{sweeps:?}"
    );
    assert!(sweeps.iter().map(|it| it.mads).sum::<u64>() < cold / 10, "{sweeps:?}");
    assert_eq!(world.status("node01").totals.discoveries, 1);
}

#[test]
fn a_dead_spine_is_repaired_in_one_sweep_though_it_took_most_traps_with_it() {
    for spine in ["spine1", "spine2"] {
        let mut world = World::managed();
        world.sweeps("node01");
        (1..=4).for_each(|port| world.unplug(&format!("{spine}:{port}")));
        world.settle();
        let sweeps = world.sweeps("node01");
        assert!(
            sweeps.len() == 1 && sweeps[0].found.contains(&format!("{spine} left")),
            "{sweeps:?}"
        );
    }
}

#[test]
fn a_host_that_goes_and_comes_keeps_its_lid_and_changes_no_other_route() {
    let mut world = World::managed();
    let (lids, lid) = (world.lids(), usize::from(world.network.subnet()["node05"].lid.0));
    let others = |world: &World| {
        let tables = world.tables().into_iter();
        tables
            .map(|ports| ports.into_iter().enumerate().filter(|it| it.0 != lid).collect_vec())
            .collect_vec()
    };
    let before = others(&world);
    world.unplug("node05");
    world.settle();
    assert_eq!(others(&world), before);
    let node = world.network.subnet().node("node05");
    world.network.subnet().power_cycle(node);
    world.network.subnet().join("node05", "leaf3:1");
    world.settle();
    assert_eq!((others(&world), world.lids()), (before, lids));
}

#[test]
fn the_periodic_sweep_catches_a_lost_trap() {
    let mut world = World::managed();
    for switch in ["leaf3:0", "spine1:0"] {
        world.network.subnet()[switch].sm_lid = model::Lid(999);
    }
    world.unplug("leaf3:3");
    world.sweeps("node01");
    world.pass(11 * SECOND);
    assert_eq!(world.sweeps("node01")[0].cause, "the periodic check");
    assert_eq!(world.fault(), None);
}

#[test]
fn a_flapping_cable_is_left_out_until_it_is_steady() {
    let mut world = World::managed();
    for _ in 0..5 {
        world.unplug("leaf3:3");
        world.pass(2 * SECOND);
        world.network.subnet().join("leaf3:3", "spine1:3");
        world.pass(2 * SECOND);
    }
    let problems = world.manager("node01").problems();
    assert_eq!(problems.iter().map(|it| it.kind).collect_vec(), [ProblemKind::Flapping]);
    let leaf = world.network.subnet().node("leaf3");
    assert!(!world.tables()[leaf.index()].contains(&3));
    world.settle();
    assert!(
        world.tables()[leaf.index()].contains(&3) && world.manager("node01").problems().is_empty()
    );
}
