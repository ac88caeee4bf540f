//! The monitor follows a subnet that changes, and its findings start and end.

use std::time::Duration;

use ibscope_monitor::{Settings, SweepError};
use mad::Transport;
use model::Counter::*;
use model::Gbps;

use crate::{Rig, calendar, tree};

fn rig() -> Rig {
    let mut rig = Rig::new(tree(), Settings::default());
    rig.sweep();
    rig
}

#[test]
fn a_healthy_busy_subnet_has_no_finding_no_event_and_no_second_walk() {
    let mut subnet = tree();
    Vec::from_iter(subnet.ports()).into_iter().for_each(|port| subnet.carry(port, Gbps(150.0)));
    let mut rig = Rig::new(subnet, Settings::default());
    for _ in 0..10 {
        rig.sweep();
        assert_eq!((rig.findings(), rig.events(), rig.walks()), (vec![], vec![], 0));
    }
}

#[test]
fn a_host_that_leaves_and_returns_elsewhere_keeps_its_totals() {
    let mut rig = rig();
    rig.count("node02", XmitData, 1000);
    rig.sweep();
    for host in ["node02", "node05"] {
        rig.at(host, |subnet, port| subnet.unplug(port));
    }
    rig.sweep();
    rig.subnet().join("node02", "leaf2:1");
    rig.at("node02", |subnet, port| subnet.reboot(port.node));
    rig.count("node02", XmitData, 30);
    rig.sweep();
    assert_eq!(rig.total("node02", XmitData), Some(1030));
    assert_eq!(
        rig.events(),
        [
            "node02 mlx5_0 left the subnet",
            "node05 mlx5_0 left the subnet",
            "node02 mlx5_0:1 <-> leaf1:2 went down",
            "node05 mlx5_0:1 <-> leaf2:1 went down",
            "node02 mlx5_0 joined the subnet",
            "node02 mlx5_0:1 <-> leaf2:1 came up at 4xHDR",
        ]
    );
}

#[test]
fn hosts_that_swap_lids_do_not_swap_counts() {
    let mut rig = rig();
    rig.count("node02", XmitData, 1_000_000);
    rig.count("node03", XmitData, 5);
    rig.sweep();
    let subnet = rig.subnet();
    (subnet["node02"].lid, subnet["node03"].lid) = (subnet["node03"].lid, subnet["node02"].lid);
    subnet.start_manager();
    rig.count("node03", XmitData, 1);
    rig.sweep();
    assert_eq!(["node02", "node03"].map(|it| rig.total(it, XmitData)), [Some(1_000_000), Some(6)]);
    assert_eq!(rig.events()[0], "node02 mlx5_0 went from LID 2 to LID 3");
    assert_eq!(rig.findings(), [""; 0]);
}

#[test]
fn a_new_rate_and_swapped_cables_are_events() {
    let mut rig = rig();
    rig.subnet()["leaf1:5"].cable_carries = "2xHDR".parse().ok();
    rig.at("leaf1:5", |subnet, port| subnet.retrain(port));
    rig.sweep();
    assert!(rig.events().contains(&"leaf1:5 <-> spine1:1 went from 4xHDR to 2xHDR".into()));
    assert!(rig.findings().contains(&"warning link.width-reduced".into()));

    rig.subnet().join("node02", "leaf1:3");
    rig.subnet().join("node03", "leaf1:2");
    rig.sweep();
    let moved = "node02 mlx5_0:1 <-> leaf1:3 was node02 mlx5_0:1 <-> leaf1:2";
    assert!(rig.events().contains(&moved.into()), "{:?}", rig.events());
}

#[test]
fn drops_in_different_sweeps_make_a_link_flap_until_ten_minutes_have_passed() {
    let mut rig = rig();
    for finding in ["note link.flapping", "warning link.flapping"] {
        rig.at("leaf2:6", |subnet, port| subnet.retrain(port));
        rig.sweep();
        assert_eq!(rig.walks(), 0);
        rig.sweep();
        assert_eq!(rig.findings(), [finding]);
    }
    assert_eq!(rig.events(), ["leaf2:6 <-> spine2:2 went down and came back once"; 2]);
    rig.sweep_after(Duration::from_secs(600));
    assert_eq!(rig.findings(), [""; 0]);
}

#[test]
fn congestion_is_seen_in_its_sweep_beside_errors_and_ends_with_it() {
    let mut rig = rig();
    rig.count("leaf1:5", RcvErrors, 9);
    (0..10).for_each(|_| rig.sweep());
    rig.count("leaf1:5", XmitWait, 1_000_000_000);
    rig.sweep();
    assert_eq!(rig.findings(), ["warning link.congested", "warning link.errors"]);
    assert!(rig.0.view().since(1) < rig.0.view().since(0));
    rig.sweep();
    assert_eq!(rig.findings(), ["warning link.errors"]);
}

#[test]
fn a_dead_node_costs_only_itself_and_one_walk() {
    let mut rig = rig();
    rig.at("node04", |subnet, port| subnet[port.node].loss = 1.0);
    rig.count("node05", RcvData, 8);
    rig.sweep();
    assert_eq!((rig.walks(), rig.total("node05", RcvData)), (1, Some(8)));
    rig.sweep();
    assert_eq!((rig.walks(), rig.findings()), (0, vec!["warning node.unreachable".into()]));
    rig.at("node04", |subnet, port| subnet[port.node].loss = 0.0);
    rig.sweep();
    assert_eq!(rig.findings(), [""; 0]);
}

#[test]
fn our_own_cable_coming_out_fails_the_sweep_and_removes_nobody() {
    let mut rig = rig();
    rig.at("node01", |subnet, port| subnet.unplug(port));
    let now = calendar(rig.subnet().now());
    assert!(matches!(rig.0.sweep(now), Err(SweepError::CutOff)));
    rig.subnet().join("node01", "leaf1:1");
    rig.sweep();
    assert_eq!(rig.events(), ["node01 mlx5_0:1 <-> leaf1:1 went down and came back once"]);
}

#[test]
fn counting_begins_when_a_subnet_manager_does() {
    let mut rig = Rig::new(sim::Subnet::fat_tree(2, 2, 4), Settings::default());
    assert_eq!(rig.total("node02", XmitData), None);
    assert!(rig.findings()[0].starts_with("error"));
    rig.subnet().start_manager();
    rig.sweep();
    assert_eq!((rig.total("node02", XmitData), rig.findings()), (Some(0), vec![]));
}

#[test]
fn nodes_that_share_a_guid_get_no_totals() {
    let mut subnet = tree();
    let (one, twin) = (subnet.node("leaf2"), subnet.node("spine2"));
    subnet[twin].guid = subnet[one].guid;
    let mut rig = Rig::new(subnet, Settings::default());
    assert_eq!((rig.total("leaf2:1", XmitData), rig.total("leaf1:1", XmitData)), (None, Some(0)));
}
