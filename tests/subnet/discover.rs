use std::collections::BTreeSet;

use lab::ibsim::{Ibsim, Mads, fat_tree};
use lab::{Ran, need};

use crate::{ibscope, live, unwrapped};

/// Each node's lines, in any order of nodes, without the comments at the top.
fn records(topology: &str) -> BTreeSet<&str> {
    topology.split("\n\n").map(str::trim).filter(|record| record.starts_with("vendid")).collect()
}

fn equals_ibnetdiscover(sim: &Ibsim, nodes: usize) -> String {
    let ours = live(sim, "fabric discover --window 64").success().stdout;
    let theirs = sim.run("ibnetdiscover -o 64").success().stdout;
    let (our_records, their_records) = (records(&ours), records(&theirs));
    assert_eq!(our_records.symmetric_difference(&their_records).next(), None);
    assert_eq!(our_records.len(), nodes);
    ours
}

/// Before a subnet manager has run and after; then ibsim loads the result as the same subnet.
fn is_found_and_reloaded(sim: &Ibsim, nodes: usize) {
    equals_ibnetdiscover(sim, nodes);
    sim.route();
    let saved = equals_ibnetdiscover(sim, nodes);
    let reloaded = Ibsim::start(&saved).unwrap().run("ibnetdiscover -o 64").success().stdout;
    assert_eq!(records(&saved).symmetric_difference(&records(&reloaded)).next(), None);
}

fn nodes_in(capture: &str) -> usize {
    let text = std::fs::read_to_string(lab::capture(capture).unwrap()).unwrap();
    text.lines().filter(|line| line.starts_with("Switch") || line.starts_with("Ca")).count()
}

#[test]
fn a_qdr_cluster_is_found_as_ibnetdiscover_finds_it() {
    let capture = "ibnetdiscover/colorado-qdr-2014.topo";
    is_found_and_reloaded(&need!(Ibsim::of_capture(capture)), nodes_in(capture));
}

#[test]
fn an_fdr10_cluster_is_found_as_ibnetdiscover_finds_it() {
    let capture = "ibnetdiscover/sx6036-2014.topo";
    is_found_and_reloaded(&need!(Ibsim::of_capture(capture)), nodes_in(capture));
}

#[test]
fn two_thousand_hosts_are_found_as_ibnetdiscover_finds_them() {
    let sim = need!(Ibsim::start(&fat_tree(3, 20, "4xHDR")));
    is_found_and_reloaded(&sim, 2500);
    let ours = Mads::of(&live(&sim, "fabric discover --window 64")).unwrap();
    let theirs = Mads::of(&Ran::of(sim.counted("ibnetdiscover").args(["-o", "64"]))).unwrap();
    assert!(ours.all * 10 <= theirs.all * 9, "{ours:?} {theirs:?}");
}

#[test]
fn a_saved_topology_is_written_as_it_was_read() {
    for capture in ["colorado-qdr-2014", "sx6036-2014", "dgx-ndr-2025"] {
        let file = need!(lab::capture(&format!("ibnetdiscover/{capture}.topo")));
        let words = |text: &str| BTreeSet::from_iter(records(text).into_iter().map(unwrapped));
        let written = words(&Ran::of(ibscope("fabric discover").arg(&file)).success().stdout);
        let read = words(&std::fs::read_to_string(file).unwrap());
        assert_eq!(written.symmetric_difference(&read).next(), None);
        assert!(written.len() > 100);
    }
}

#[test]
fn the_demo_is_labelled_and_has_json() {
    let text = Ran::of(&mut ibscope("fabric discover --demo")).success().stdout;
    assert!(text.contains("from a simulated cluster") && records(&text).len() == 12);
    let json = Ran::of(&mut ibscope("fabric discover --demo --json")).success().json();
    let host = serde_json::json!({
        "name": "node01 mlx5_0", "guid": "0x0002c90300000010", "kind": "ca", "port": 1, "lid": 1
    });
    assert_eq!((&json["simulated"], &json["origin"]), (&true.into(), &host));
    assert_eq!(json["nodes"][1]["ports"][0]["peer"], host);
    assert_eq!(json["nodes"][1]["ports"][5]["rate"], "2xHDR");
}

/// L1 drops 30%, L2 is dead, L3 has a cable between two of its ports, and H1 has H15's GUID.
#[test]
fn a_broken_subnet_is_read_as_far_as_it_can_be() {
    let sim = need!(Ibsim::start(&fat_tree(2, 6, "4xHDR")));
    for command in [
        r#"Error "L1" 30"#,
        r#"Error "L2" 100"#,
        r#"Unlink "L3"[1]"#,
        r#"Unlink "L3"[2]"#,
        r#"Link "L3"[1] "L3"[2]"#,
        r#"Guid "H1" 0x0002c9030000001e"#,
    ] {
        sim.say(command);
    }
    let ran = live(&sim, "fabric discover --json").success();
    let json = ran.json();
    let nodes = json["nodes"].as_array().unwrap();
    let node = |name: &str| nodes.iter().find(|node| node["name"] == name);
    for name in ["L0", "L1", "L4", "L5", "S0", "S1", "S2", "H1 mlx5_0", "H15 mlx5_0", "H17 mlx5_0"]
    {
        assert!(node(name).is_some(), "{name}");
    }
    assert!(node("L2").is_none());
    let looped = &node("L3").unwrap()["ports"][0]["peer"];
    assert_eq!((&looped["name"], &looped["port"]), (&"L3".into(), &2.into()));
    let said = unwrapped(&ran.stderr);
    assert!(said.contains("S0:3, S1:3 and S2:3") || said.contains("S0:3, S1:3, S2:3"), "{said}");
    assert!(said.contains("2 nodes have that GUID, behind L0:2 and L5:1"), "{said}");

    std::fs::write(sim.folder().join("old"), live(&sim, "fabric discover").stdout).unwrap();
    let missed = live(&sim, "fabric diff old --json").json()["not_checked"].to_string();
    assert!(missed.contains("S0:3"), "{missed}");

    let judged = live(&sim, "fabric links --json").exits(1);
    assert!(!judged.findings("node.unreachable").is_empty());
    assert_eq!(judged.findings("fabric.duplicate-guid").len(), 1);
}
