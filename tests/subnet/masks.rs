//! A rate that is not enabled and a rate that is reduced, from the wire to the finding.

use lab::ibsim::{Ibsim, fat_tree};
use lab::{Ran, need};
use mad::{Client, Settings};
use model::{LinkWidth, Snapshot};
use sim::Subnet;

use crate::{ibscope, live};

fn link_alarms(ran: &Ran) -> Vec<String> {
    ran.alarms().into_iter().filter(|id| id.starts_with("link.")).collect()
}

/// In ibsim a new mask changes the active value at both ends at once. So one end is given a low
/// mask, and then the other a high one.
fn planted(rate: &str, mask: &str, [low, high]: [u8; 2], expected: &str) {
    let sim = need!(Ibsim::start(&fat_tree(2, 4, rate)));
    sim.route();
    assert_eq!(link_alarms(&live(&sim, "fabric portstatus --json")), [""; 0]);
    sim.run(&format!("ibportstate -D 0,1,4 1 {mask} {low}")).success();
    sim.run(&format!("ibportstate -D 0,1 4 {mask} {high}")).success();
    for command in ["fabric links", "fabric portstatus", "check --fabric"] {
        let ran = live(&sim, &format!("{command} --json")).exits(1);
        assert_eq!(link_alarms(&ran), [expected], "{command}");
        let subject = ran.findings(expected)[0]["subject"].to_string();
        assert!(subject.contains("L0:4") && subject.contains("S1:1"), "{subject}");
    }
}

#[test]
fn an_unenabled_speed_is_not_a_reduced_one() {
    planted("4xQDR", "speed", [1, 7], "link.speed-unenabled");
}

#[test]
fn an_unenabled_extended_speed_is_not_a_reduced_one() {
    planted("4xHDR", "espeed", [1, 7], "link.speed-unenabled");
}

#[test]
fn an_unenabled_width_is_not_a_reduced_one() {
    planted("4xHDR", "width", [1, 3], "link.width-unenabled");
}

#[test]
fn a_managed_subnet_is_healthy() {
    let mut sim = need!(Ibsim::start(&fat_tree(2, 4, "4xHDR")));
    sim.manage();
    assert_eq!(live(&sim, "check --fabric --json").success().alarms(), [""; 0]);
}

fn alarms_over_sim(mut subnet: Subnet) -> Vec<String> {
    subnet.start_manager();
    let mut client = Client::new(subnet, Settings::default());
    let fabric = fabric::discover(&mut client, fabric::Detail::Ports).unwrap().fabric;
    let snapshot =
        import::snapshot::write(&Snapshot { fabric: Some(fabric), ..Snapshot::default() });
    Ran::with_input(&mut ibscope("fabric links - --json"), snapshot).alarms()
}

#[test]
fn having_2x_enabled_is_healthy_and_falling_to_it_is_not() {
    let mut subnet = Subnet::fat_tree(2, 2, 4);
    assert!(subnet["leaf1:5"].enabled.widths.contains(LinkWidth::X2));
    assert_eq!(alarms_over_sim(subnet.clone()), [""; 0]);

    subnet["leaf1:5"].cable_carries = "2xHDR".parse().ok();
    subnet.retrain(subnet.port("leaf1:5"));
    assert_eq!(alarms_over_sim(subnet), ["link.width-reduced"]);
}

#[test]
fn a_fall_from_an_extended_speed_to_qdr_is_reduced() {
    let mut subnet = Subnet::fat_tree(2, 2, 4);
    subnet["leaf1:5"].cable_carries = "4xQDR".parse().ok();
    subnet.retrain(subnet.port("leaf1:5"));
    assert_eq!(alarms_over_sim(subnet), ["link.speed-reduced"]);
}
