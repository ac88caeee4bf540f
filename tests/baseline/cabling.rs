//! A fabric against its plan, and against its own like.

use lab::ibsim::Ibsim;
use lab::rack::Rack;
use lab::{Ran, need};

use crate::{IBSCOPE, Site, racks};

const AGAINST_PLAN: [&str; 4] = [
    "baseline.cable-missing 4 cables",
    "baseline.cable-missing gpu05:3 <-> leaf3:5",
    "baseline.cables-swapped 2 links",
    "baseline.link-slower gpu07 mlx5_3:1 <-> leaf4:7",
];

fn against(plan: &str, built: &Rack) -> Ran {
    Site::with(&[("plan", plan), ("built", &built.topology())])
        .run("check built --baseline plan --json")
}

fn changed(change: impl FnOnce(&mut Rack)) -> Ran {
    let planned = Rack::new(8, 4);
    let mut built = planned.clone();
    change(&mut built);
    against(&planned.plan(), &built)
}

#[test]
fn a_new_rack_in_ibsim_gives_four_causes_against_its_plan_and_three_without() {
    let [planned, built] = racks();
    let check = |rack: &Rack, flags: &str| {
        let mut sim = Ibsim::start(&rack.topology())?;
        sim.manage();
        std::fs::write(sim.folder().join("plan.csv"), planned.plan()).unwrap();
        let run = |flags: &str| sim.run(&format!("{IBSCOPE} check --fabric --json {flags}"));
        Ok::<_, lab::Missing>([run(flags), run("")])
    };
    let [with_plan, without] = need!(check(&built, "--baseline plan.csv"));
    assert_eq!(with_plan.causes(), AGAINST_PLAN);
    let fix = &with_plan.findings("baseline.cables-swapped")[0]["fix"];
    assert_eq!(fix, "Swap the plugs in gpu02 mlx5_0:1 and gpu02 mlx5_1:1.");
    let causes = without.causes();
    assert_eq!(causes[..2], ["fabric.uneven gpu05", "fabric.uneven leaf3"]);
    assert!(causes.len() == 3 && causes[2].ends_with(" gpu07 mlx5_3:1 <-> leaf4:7"), "{causes:?}");

    for ran in need!(check(&planned, "--baseline plan.csv")) {
        assert_eq!(ran.success().causes(), [""; 0]);
    }
}

#[test]
fn a_saved_topology_and_a_good_one_as_the_baseline_give_the_same_causes() {
    let [planned, built] = racks();
    assert_eq!(against(&planned.plan(), &built).causes(), AGAINST_PLAN);
    let by_guid = AGAINST_PLAN.map(|cause| cause.replace("gpu05:3", "gpu05 mlx5_2:1"));
    assert_eq!(against(&planned.topology(), &built).causes(), by_guid);
}

#[test]
fn what_the_plan_intends_is_no_finding() {
    let [_, built] = racks();
    for plan in [built.plan(), built.topology()] {
        assert_eq!(against(&plan, &built).success().causes(), [""; 0]);
    }
}

#[test]
fn a_plan_of_one_leaf_judges_that_leaf_and_hides_nothing_else() {
    let [mut planned, built] = racks();
    planned.cables.retain(|(ends, _)| ends.iter().any(|(node, _)| node == "leaf4"));
    assert_eq!(
        against(&planned.plan(), &built).causes(),
        [AGAINST_PLAN[3], "fabric.uneven gpu05", "fabric.uneven leaf3"]
    );
}

#[test]
fn a_missing_node_is_one_cause() {
    let dead_leaf = changed(|rack| rack.remove("leaf2"));
    assert_eq!(dead_leaf.causes(), ["baseline.node-missing leaf2"]);
    assert_eq!(dead_leaf.findings("baseline.node-missing")[1]["subject"], "gpu[01-08]");
    assert_eq!(changed(|rack| rack.remove("spine2")).causes(), ["baseline.node-missing spine2"]);
    assert_eq!(changed(|rack| rack.remove("gpu03")).causes(), ["baseline.node-missing gpu03"]);
}

#[test]
fn the_fix_says_how_to_move_the_plugs() {
    let fix = |id: &str, ports: &[&str]| {
        let ran = changed(|rack| rack.rotate(ports));
        assert_eq!(ran.causes().len(), 1, "{:?}", ran.causes());
        ran.findings(id)[0]["fix"].as_str().unwrap().to_owned()
    };
    assert_eq!(
        fix("baseline.cables-swapped", &["leaf1:3", "leaf1:4"]),
        "Swap the plugs in leaf1:4 and leaf1:3."
    );
    assert_eq!(
        fix("baseline.cables-swapped", &["leaf1:1", "leaf2:1", "leaf3:1"]),
        "Move the plugs from leaf2:1 to leaf1:1, and from leaf3:1 to leaf2:1, and from leaf1:1 to leaf3:1."
    );
    assert_eq!(
        fix("baseline.cable-moved", &["leaf1:3", "leaf1:20"]),
        "Move the plug from leaf1:20 to leaf1:3, or correct the baseline."
    );
}

#[test]
fn rails_are_counted_in_order_where_their_names_have_gaps() {
    let [planned, mut built] = racks();
    for (node, _) in built.cables.iter_mut().flat_map(|(ends, _)| ends) {
        *node = node.replace("mlx5_3", "mlx5_10").replace("mlx5_2", "mlx5_9");
    }
    let expected = AGAINST_PLAN.map(|cause| cause.replace("mlx5_3", "mlx5_10"));
    assert_eq!(against(&planned.plan(), &built).causes(), expected);
}

#[test]
fn nodes_with_no_name_of_their_own_are_found_by_their_cables() {
    let [planned, built] = racks();
    let unnamed =
        built.topology().replace("\"gpu01 mlx5_0\"", "\"MT4123 ConnectX6 Mellanox Technologies\"");
    let unnamed = ["\"spine1\"", "\"spine2\""]
        .iter()
        .fold(unnamed, |text, name| text.replace(name, "\"Quantum Mellanox Technologies\""));
    let ran = Site::with(&[("plan", &planned.plan()), ("built", &unnamed)])
        .run("check built --baseline plan --json");
    assert_eq!(ran.causes(), AGAINST_PLAN);
    assert!(ran.stdout.contains("Which host is on 1 cable"));
}

#[test]
fn a_replaced_adapter_is_a_note() {
    let planned = Rack::new(8, 4).topology();
    let old = Rack::id("gpu03 mlx5_0");
    let built = planned.replace(&old[6..19], "2c9aaaaaaaaa0");
    let ran = Site::with(&[("plan", &planned), ("built", &built)])
        .run("check built --baseline plan --json");
    assert_eq!(ran.success().findings("baseline.differs")[0]["host"], "gpu03");
}

#[test]
fn a_few_lines_of_a_fabric_prove_nothing_missing() {
    let planned = Rack::new(8, 4);
    let line = "0x0002c90300aa0010 \"gpu01 mlx5_0\" 1 1[  ] ==( 4X 53.125 Gbps Active/ LinkUp)==> 0x0002c90400aa0010 33 1[  ] \"leaf1\" ( )";
    let ran = Site::with(&[("plan", &planned.plan()), ("line", line)])
        .run("check line --baseline plan --json");
    assert!(ran.success().stdout.contains("lists only a part of the subnet"));
}
