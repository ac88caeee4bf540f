//! Several managers.

use std::time::Duration;

use ibscope_sm::Command;

use crate::world::{SECOND, World};

/// Lets time pass, with never two masters.
fn pass(world: &mut World, time: Duration) {
    assert!(!world.wait(time, |world| world.masters().len() > 1));
}

#[test]
fn however_their_starts_overlap_the_best_leads_and_never_two() {
    for steps in (0..200).step_by(7) {
        let mut world = World::tree();
        world.start("node01", 1);
        (0..steps).for_each(|_| world.step(world.network.now() + SECOND));
        world.start("node05", 3);
        world.start("node08", 3);
        pass(&mut world, 30 * SECOND);
        assert_eq!((world.masters(), world.fault()), (vec!["node05"], None), "after {steps} steps");
    }
}

#[test]
fn a_standby_writes_nothing_and_takes_over_within_five_seconds() {
    let mut world = World::managed();
    let lids = world.lids();
    world.start("node08", 0);
    pass(&mut world, 30 * SECOND);
    assert_eq!(world.sets("node08"), []);
    world.kill("node01");
    assert!(
        world.wait(5 * SECOND, |world| world.masters() == ["node08"] && world.fault().is_none())
    );
    assert_eq!(world.lids(), lids);
}

#[test]
fn a_new_priority_hands_the_subnet_over() {
    let mut world = World::managed();
    world.start("node08", 0);
    pass(&mut world, 5 * SECOND);
    world.manager("node08").command(Command::Priority(9));
    pass(&mut world, 15 * SECOND);
    assert_eq!((world.masters(), world.fault()), (vec!["node08"], None));
}
