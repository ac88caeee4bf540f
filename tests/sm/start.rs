//! Bringing subnets up from cold, and following their changes.

use std::fs;

use lab::ibsim::{CUTS_OF_648, Ibsim, Mads, fat_tree, torus};
use lab::{Ran, need};

use crate::{IBSCOPE, assert_up, console, lids, on, opensm, ours, tree};

#[test]
fn a_damaged_tree_a_torus_and_a_real_fabric_come_up_from_cold() {
    let damaged = need!(Ibsim::start(&fat_tree(2, 36, "4xHDR")));
    damaged.cut(CUTS_OF_648);
    for sim in [
        damaged,
        need!(Ibsim::start(&torus(6, 2))),
        need!(Ibsim::of_capture("ibnetdiscover/dgx-ndr-2025.topo")),
    ] {
        Ran::of(
            sim.command(IBSCOPE).args("sm --apply --once --state state --window 64".split(' ')),
        )
        .success();
        assert_up(&sim);
    }
}

#[test]
fn the_stock_tools_work_and_a_lost_cable_is_repaired_without_a_walk() {
    let sim = need!(tree(8));
    let manager = ours(&sim, "H0", "");
    assert!(on(&sim, "H9", "sminfo").success().stdout.contains("SMINFO_MASTER"));
    for line in
        ["ibtracert -G 0x0002c90300000001 0x0002c9030000003f", "perfquery -G 0x0002c9030000003f 1"]
    {
        on(&sim, "H9", line).success();
    }
    for (command, news) in [("Unlink", "went down"), ("ReLink", "came up")] {
        sim.say(&format!("{command} \"L3\"[6]"));
        manager.wait_for_log(&format!("L3:6 <-> S1:4 {news}"));
        assert_up(&sim);
    }
    assert_eq!(console(&sim, "status --json").success().json()["discoveries"], 1);
}

#[test]
fn a_dry_run_names_the_master_and_sends_no_set() {
    let sim = need!(tree(4));
    let _opensm = opensm(&sim, "H5", "-p 3");
    let dry = Ran::of(sim.counted(IBSCOPE).args(["sm", "--json", "--state", "state"])).success();
    let report = dry.json();
    assert!(report["managers"][0]["state"] == "master" && report["managers"][0]["priority"] == 3);
    assert!(report["state"] == "standby" && report["changes"]["tables"] == "kept", "{report}");
    assert_eq!((Mads::of(&dry).unwrap().sets, sim.folder().join("state").exists()), (0, false));
    assert!(
        on(&sim, "H0", "ibscope sm --apply --once --state state").exits(2).stderr.contains("H5")
    );
}

#[test]
fn opensm_takes_our_lids_back_after_a_power_cut() {
    let (first, second) = (need!(tree(4)), need!(tree(4)));
    on(&first, "H6", "ibscope sm --apply --once --state state").success();
    fs::copy(first.folder().join("state/guid2lid"), second.folder().join("guid2lid")).unwrap();
    second.route();
    assert_eq!(lids(&second), lids(&first));
}
