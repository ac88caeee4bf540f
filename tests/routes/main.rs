//! `fabric routes` against OpenSM, `dump_fts` and `ibdmchk` in ibsim.

use std::fs;
use std::process::Command;

use lab::ibsim::{CUTS_OF_648, Ibsim, Mads, fat_tree, torus};
use lab::{Missing, Ran, need};
use serde_json::{Value, json};

const IBSCOPE: &str = env!("CARGO_BIN_EXE_ibscope");

/// Routes it with OpenSM's engine, and saves `topo` and `fts`.
fn routed(topology: &str, cuts: &str, engine: &str) -> Result<Ibsim, Missing> {
    let sim = Ibsim::start(topology)?;
    sim.cut(cuts);
    route(&sim, engine);
    Ok(sim)
}

fn route(sim: &Ibsim, engine: &str) {
    sim.run(&format!("opensm --once -F opensm.conf -f opensm.log -D 0x43 -R {engine}")).success();
    for (file, tool) in [("topo", "ibnetdiscover"), ("fts", "dump_fts -n")] {
        fs::write(sim.folder().join(file), sim.run(tool).success().stdout).unwrap();
    }
}

fn saved(sim: &Ibsim, words: &str) -> Ran {
    Ran::of(Command::new(IBSCOPE).args(words.split(' ')).arg("--json").current_dir(sim.folder()))
}

fn edited(sim: &Ibsim, tables: &str) -> Ran {
    fs::write(sim.folder().join("edited"), tables).unwrap();
    saved(sim, "fabric routes topo edited")
}

fn figures(ran: &Ran) -> Value {
    let routes = &ran.json()["routes"];
    json!([routes["busiest"], routes["unreachable"], routes["credit_loop"]])
}

/// ibdmchk crashes as it exits, so its words count and not its status.
fn ibdmchk_finds_no_loop(sim: &Ibsim) -> Result<bool, Missing> {
    let words = "-s opensm-subnet.lst -f opensm.fdbs -m opensm.mcfdbs".split(' ');
    let said = Ran::of(lab::tool("ibdmchk")?.args(words).current_dir(sim.folder())).stdout;
    assert!(said.contains("CA to CA paths") && !said.contains("Fail to find a path"), "{said}");
    Ok(said.contains("no credit loops found"))
}

#[test]
fn a_damaged_tree_is_imbalanced_under_minhop_and_not_under_our_tables() {
    let sim = need!(routed(&fat_tree(2, 36, "4xHDR"), CUTS_OF_648, "minhop"));
    let live =
        Ran::of(sim.counted(IBSCOPE).args("fabric routes --json --compute -o ours".split(' ')))
            .success();
    assert_eq!((figures(&live), Mads::of(&live).unwrap().sets), (json!([1224, 0, false]), 0));
    assert_eq!(live.alarms(), ["route.imbalanced"]);

    route(&sim, "file -U ours");
    let after = saved(&sim, "fabric routes topo fts").success().json();
    assert_eq!(after["routes"], live.json()["computed"]);
    assert!(after["routes"]["busiest"].as_u64() <= Some(720) && need!(ibdmchk_finds_no_loop(&sim)));
}

#[test]
fn minhop_can_deadlock_a_torus_and_our_tables_cannot() {
    let sim = need!(routed(&torus(6, 2), "", "minhop"));
    let before = saved(&sim, "fabric routes topo fts --compute -o ours");
    assert!(before.alarms() == ["route.credit-loop"] && !need!(ibdmchk_finds_no_loop(&sim)));
    assert!(
        before.json()["routes"]["loop"].as_array().unwrap().len() >= 4
            && before.stdout.contains("several VLs")
    );
    route(&sim, "file -U ours");
    saved(&sim, "fabric routes topo fts").success();
    assert!(need!(ibdmchk_finds_no_loop(&sim)));
}

#[test]
fn every_form_of_the_tables_gives_the_live_verdict() {
    let sim = need!(routed(&fat_tree(2, 8, "4xHDR"), "", "ftree"));
    let live = |words: &str| Ran::of(sim.command(IBSCOPE).args(words.split(' '))).success();
    let expected = live("fabric routes --json").json();
    assert!(expected["routes"]["busiest"] == 28 && expected["tiers"][0]["oversubscription"] == 1.0);
    fs::write(sim.folder().join("long"), sim.run("dump_fts").success().stdout).unwrap();
    fs::write(sim.folder().join("all"), sim.run("dump_fts -a").success().stdout).unwrap();
    for tables in ["fts", "long", "all", "opensm.fdbs", "opensm-lfts.dump"] {
        assert_eq!(
            saved(&sim, &format!("fabric routes {tables} topo")).success().json()["routes"],
            expected["routes"],
            "{tables}"
        );
    }
    let long = fs::read_to_string(sim.folder().join("long")).unwrap();
    for (form, text) in lab::mangle::as_pasted(&long) {
        assert_eq!(edited(&sim, &text).json()["routes"], expected["routes"], "{form}");
    }
    assert_eq!(
        saved(&sim, "check topo fts --html report.html").json()["routes"],
        expected["routes"]
    );
    assert!(fs::read_to_string(sim.folder().join("report.html")).unwrap().contains("28 routes"));
    saved(&sim, "path H0 H31 topo fts").success();
    assert_eq!(saved(&sim, "fabric routes topo fts --node H[0-1,4]").json()["routes"]["routes"], 6);
}

#[test]
fn a_lost_cable_is_a_dead_end_that_a_repair_mends_with_few_entries() {
    let sim = need!(routed(&fat_tree(2, 8, "4xHDR"), "", "ftree"));
    sim.say("Unlink \"L3\"[6]");
    let live = |words: &str| Ran::of(sim.command(IBSCOPE).args(words.split(' ')));
    let ran = live("fabric routes --json").exits(1);
    assert!(
        ran.alarms() == ["route.unreachable"]
            && ran.stdout.contains("L3:6: 28 routes lost by 7 entries"),
        "{ran:?}"
    );
    let repaired = live("fabric routes --json --compute --repair").success().json();
    assert!(
        repaired["computed"]["unreachable"] == 0 && repaired["changed"].as_u64() < Some(100),
        "{repaired}"
    );
}

#[test]
fn tables_that_are_cut_or_foreign_give_their_cause_and_no_finding() {
    let sim = need!(routed(&fat_tree(2, 8, "4xHDR"), "", "minhop"));
    let other = need!(routed(&fat_tree(2, 6, "4xHDR"), "", "minhop"));
    let of_other = fs::read_to_string(other.folder().join("fts")).unwrap();
    let tables = fs::read_to_string(sim.folder().join("fts")).unwrap();
    let edits = [
        (tables[..tables.len() / 2 - 200].into(), "cut short"),
        (tables[..tables.rfind("Unicast").unwrap()].into(), "no table for"),
        (tables.replace("guid 0x0002", "guid 0x0003"), "another fabric"),
        (of_other, "another fabric"),
    ];
    for (edit, cause) in edits {
        let ran = edited(&sim, &edit).exits(2);
        assert!(
            ran.stderr.replace('\n', " ").contains(cause) && !ran.stdout.contains("route."),
            "{ran:?}"
        );
        let checked = saved(&sim, "check topo edited").success();
        assert!(checked.stdout.contains(cause) && !checked.stdout.contains("route."));
    }
    assert!(saved(&sim, "fabric routes fts").exits(2).stderr.contains("topology"));
}
