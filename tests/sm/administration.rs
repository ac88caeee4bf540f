//! The SA beside OpenSM's.

use std::collections::BTreeMap;
use std::fs;

use lab::ibsim::Ibsim;
use lab::{Ran, need};
use rustix::process::Signal;

use crate::{lids, on, opensm, ours, tree};

fn sorted_paths(sim: &Ibsim) -> Vec<String> {
    let paths = on(sim, "H3", "saquery -t 30000 -p").success().stdout;
    let mut paths = Vec::from_iter(paths.split("PathRecord").map(String::from));
    paths.sort();
    paths
}

/// What `lab/programs/sa_client.c` gets for each request that Linux sends.
fn hosts_requests(sim: &Ibsim, host: &str, steps: &str) -> String {
    Ran::of(sim.command(sim.program("sa_client")).arg(steps).env("SIM_HOST", host)).success().stdout
}

fn passes_osmtest(radix: u8) {
    let sim = need!(tree(radix));
    let mut theirs = opensm(&sim, "H0", "");
    // It waits four times as long as -t for an answer, and for the silence after a wrong key.
    let osmtest = |flow| on(&sim, "H3", &format!("osmtest -t 2000 -f {flow}")).success();
    osmtest("c");
    let before = (lids(&sim), sorted_paths(&sim));
    theirs.end(Signal::TERM);
    let _ours = ours(&sim, "H0", "");
    assert!((lids(&sim), sorted_paths(&sim)) == before);
    // `a` includes `v` and `s`.
    for flow in ["a", "m", "q"] {
        osmtest(flow);
    }
}

#[test]
fn osmtest_passes_with_opensms_inventory_at_8_hosts() {
    passes_osmtest(4);
}

#[test]
fn osmtest_passes_with_opensms_inventory_at_72_hosts() {
    passes_osmtest(12);
}

#[test]
fn what_hosts_ask_gets_opensms_answers() {
    let sim = need!(tree(4));
    let mut manager = opensm(&sim, "H0", "");
    let theirs = hosts_requests(&sim, "H3", "all");
    manager.end(Signal::TERM);
    let _ours = ours(&sim, "H0", "");
    let ours = hosts_requests(&sim, "H3", "all");
    assert!(theirs.lines().count() > 15 && ours.lines().count() == theirs.lines().count());
    theirs.lines().zip(ours.lines()).for_each(|(theirs, ours)| assert_eq!(ours, theirs));
}

/// In the form of `opensm.mcfdbs`. `ibroute -M` marks each port with an x under its number.
fn multicast_tables(sim: &Ibsim) -> String {
    let (mut tables, mut columns) = (String::new(), BTreeMap::new());
    for line in sim.run("dump_fts -M").success().stdout.lines() {
        if let Some((_, rest)) = line.split_once(" guid ") {
            tables += &format!("\nSwitch {}\nLID    : Out Port(s)\n", &rest[..18]);
        } else if line.trim_start().starts_with("Ports:") {
            columns =
                line.match_indices(char::is_numeric).map(|(column, _)| column).zip(0..).collect();
        } else if line.starts_with("0xc") {
            let ports = line
                .match_indices('x')
                .skip(1)
                .map(|(column, _)| format!(" 0x{:03X} ", columns[&column]));
            tables += &format!("0x{} :{}\n", line[2..6].to_uppercase(), String::from_iter(ports));
        }
    }
    tables
}

#[test]
fn multicast_trees_pass_ibdmchk_before_and_after_a_spine_fails() {
    let sim = need!(tree(8));
    let manager = ours(&sim, "H0", "");
    for host in ["H1", "H2", "H9", "H18", "H31"] {
        hosts_requests(&sim, host, "join");
    }
    for cut in [None, Some("S0"), Some("S1")] {
        if let Some(spine) = cut {
            sim.say(&format!("Unlink \"{spine}\""));
            manager.wait_for_log(&format!("{spine} left"));
        }
        manager.wait_for("both trees", || multicast_tables(&sim).matches("0xC001").count() == 5);
        // Only OpenSM writes the other two files, so it is run on a copy of the fabric.
        let copy = need!(Ibsim::start(&sim.run("ibnetdiscover").success().stdout));
        copy.run("opensm --once -F opensm.conf -f opensm.log -D 0x43").success();
        fs::write(copy.folder().join("ours.mcfdbs"), multicast_tables(&sim)).unwrap();
        let words = "-s opensm-subnet.lst -f opensm.fdbs -m ours.mcfdbs -M".split(' ');
        let said =
            Ran::of(need!(lab::tool("ibdmchk")).args(words).current_dir(copy.folder())).stdout;
        assert_eq!(said.matches("has:5 switches and:5 ").count(), 2, "{said}");
        assert!(said.contains("no credit loops found") && !said.contains("-E-"), "{said}");
    }
}
