//! Hosts in files of their own.

use lab::{Ran, need};
use model::fabric::{Node, NodeKind, PortId};
use model::{Fabric, Gbps, Guid, PortNum, Snapshot};
use serde_json::json;

use crate::{compare, fleet, old_bios_on_first_five, parameters};

#[test]
fn between_the_two_infinihosts_the_width_comes_first_in_either_order() {
    let folder = need!(lab::capture("lspci"));
    for (files, good_is_slower) in [("*2008-x8* *2007-x4*", false), ("*2007-x4* *2008-x8*", true)] {
        let ran = Ran::of(&mut compare(&folder, &format!("--json {files}"))).exits(1);
        let first = &ran.json()["differences"][0];
        assert_eq!(first["parameter"], "pcie.width");
        assert_eq!(format!("{:.2}", first["cost_gbps"].as_f64().unwrap()), "6.74");
        assert_eq!(first["good_is_slower"], good_is_slower);
        assert!(ran.findings("compare.differs")[0]["subject"].as_str().unwrap().contains("2007"));
    }
}

#[test]
fn names_addresses_and_counters_are_no_differences() {
    let ran = Ran::of(&mut compare(".", "--json --demo --slow node01")).success();
    assert_eq!(parameters(&ran), [""; 0]);
    let folder = fleet(|number, host| {
        let device = host.devices.get_mut("mlx5_0").unwrap();
        device.node_guid = Some(Guid(number as u64));
        device.ports.values_mut().for_each(|port| port.counters = None);
        host.system.uptime_seconds = Some(number as u64);
    });
    let pair = Ran::of(&mut compare(&folder, "node01.json node02.json")).success();
    assert_eq!(pair.stdout, "The two hosts are alike in all that is known of both.\n");
}

#[test]
fn the_groups_can_be_given_in_any_of_four_ways() {
    let folder = fleet(old_bios_on_first_five);
    let ways = [
        "--good node0[6-9]* node[1-3]* --bad node0[1-5]*",
        "--good * --bad node0[1-5]*",
        "* --bad node0[1-5]*",
        ". --slow 'node[01-05]'",
    ];
    for way in ways {
        let ran = Ran::of(&mut compare(&folder, &format!("--json {way}"))).exits(1);
        assert_eq!(parameters(&ran), ["host.bios"], "{way}");
        let first = &ran.json()["differences"][0];
        assert_eq!((&first["good"], &first["bad"]), (&json!("2.1 09/14/2023"), &json!("1.0")));
    }
    insta::assert_snapshot!(Ran::of(&mut compare(&folder, ways[0])).stdout);
}

#[test]
fn where_nothing_separates_them_it_says_so() {
    let folder = fleet(old_bios_on_first_five);
    let ran = Ran::of(&mut compare(&folder, "* --slow 'node[05-10]'")).success();
    assert!(ran.stdout.starts_with("Nothing separates them (6 slow, 24 fast)"), "{ran:?}");
}

#[test]
fn slow_hosts_alone_give_what_they_share() {
    let folder = fleet(old_bios_on_first_five);
    let ran = Ran::of(&mut compare(&folder, "--json --bad node0[1-5]*"));
    let shared = parameters(&ran.success());
    assert!(shared.contains(&"host.bios".into()) && !shared.contains(&"host.kernel".into()));
}

#[test]
fn with_no_groups_the_outliers_are_listed_costliest_first() {
    insta::assert_snapshot!(Ran::of(&mut compare(".", "--demo")).exits(1).stdout);
}

#[test]
fn test_results_make_the_groups_even_from_files_of_their_own() {
    let folder = fleet(old_bios_on_first_five);
    for number in 1..30 {
        let rate = if number <= 5 { 120.0 } else { 190.0 } + f64::from(number % 4);
        let result = format!(
            "#bytes #iterations BW peak[Gb/sec] BW average[Gb/sec] MsgRate[Mpps]\n\
             65536 5000 {rate:.2} {rate:.2} 0.3\n"
        );
        std::fs::write(folder.path().join(format!("node{number:02}.txt")), result).unwrap();
    }
    let ran = Ran::of(&mut compare(&folder, "--json *")).exits(1);
    assert_eq!(parameters(&ran), ["host.bios"]);
    assert_eq!(ran.json()["split"]["slow_up_to_gbps"], json!(Gbps(123.0)));
    assert_eq!(ran.json()["not_checked"][0]["what"], "node30");
    assert_eq!(ran.findings("compare.slower")[0]["subject"], "node[01-05]");
}

#[test]
fn a_saved_fabric_adds_the_leaf_switch() {
    let folder = fleet(|_, host| {
        let ports = host.devices.values_mut().flat_map(|device| device.ports.values_mut());
        ports.for_each(|port| port.guid = None);
    });
    let mut fabric = Fabric::default();
    let mut add = |kind, name: String| {
        fabric.add(Node { kind: Some(kind), description: Some(name.into()), ..Node::default() })
    };
    let leaves = [0, 1, 2].map(|n| add(NodeKind::Switch, format!("leaf-{n}")));
    let hosts = Vec::from_iter((1..=30).map(|n| add(NodeKind::Ca, format!("node{n:02} mlx5_0"))));
    for (n, host) in (0..).zip(hosts) {
        let leaf = PortId { node: leaves[usize::from(n / 10)], port: PortNum(n + 1) };
        fabric.connect(PortId { node: host, port: PortNum(1) }, leaf);
    }
    let saved = import::snapshot::write(&Snapshot { fabric: Some(fabric), ..Snapshot::default() });
    std::fs::write(folder.path().join("fabric.json"), saved).unwrap();
    let ran = Ran::of(&mut compare(&folder, "--json * --slow 'node[11-19]'")).exits(1);
    assert_eq!(parameters(&ran), ["fabric.leaf_switch"]);
    assert_eq!(ran.json()["differences"][0]["bad"], "leaf-1");
}

#[test]
fn an_empty_or_cut_file_is_named_and_the_rest_compared() {
    let folder = fleet(old_bios_on_first_five);
    let whole = std::fs::read(folder.path().join("node29.json")).unwrap();
    std::fs::write(folder.path().join("node29.json"), &whole[..whole.len() / 2]).unwrap();
    std::fs::write(folder.path().join("node30.json"), "").unwrap();
    let ran = Ran::of(&mut compare(&folder, "--json * --bad node0[1-5]*")).exits(1);
    assert_eq!(parameters(&ran), ["host.bios"]);
    let silent = &ran.json()["silent_hosts"];
    assert!(silent["node29.json"].as_str().unwrap().contains("cut short"));
    assert_eq!(silent["node30.json"], "nothing in it was understood");
}

#[test]
fn what_cannot_be_compared_is_refused_with_its_cause() {
    let folder = fleet(|_, _| {});
    for (words, cause) in [
        ("node01.json", "needs two hosts"),
        ("node01.json missing.json", "cannot read missing.json"),
        ("* --slow node99", "--slow names node99"),
        ("* --slow 'node[1-'", "is not a set"),
        ("--good *", "no slow host"),
    ] {
        let ran = Ran::of(&mut compare(&folder, words)).exits(2);
        assert!(ran.stderr.contains(cause), "{words}: {ran:?}");
    }
}

#[test]
fn a_lost_adapter_or_port_costs_all_that_it_carried() {
    let folder = fleet(|number, host| match number {
        3 => {
            host.pci.pop();
            host.devices.clear();
        }
        4 => {
            let ports = host.devices.values_mut().flat_map(|device| device.ports.values_mut());
            ports.for_each(|port| port.state = Some(model::PortState::Down));
        }
        _ => {}
    });
    let ran = Ran::of(&mut compare(&folder, "--json *")).exits(1);
    assert_eq!(parameters(&ran), ["adapter.count", "port.active"]);
    assert_eq!(ran.json()["differences"][1]["hosts"], json!(["node03", "node04"]));
    assert!(ran.json()["differences"][0]["cost_gbps"].as_f64() > Some(198.0));
}

#[test]
fn where_most_hosts_are_narrow_it_is_they_that_are_named() {
    let narrow = "gen4x8".parse().ok();
    let folder = fleet(|number, host| {
        host.pci.iter_mut().filter(|_| number <= 18).for_each(|end| end.link = narrow);
    });
    let ran = Ran::of(&mut compare(&folder, "--json *")).exits(1);
    assert_eq!(ran.json()["differences"][0]["bad"], "x8");
    assert_eq!(ran.json()["bad_hosts"].as_array().unwrap().len(), 18);
}
