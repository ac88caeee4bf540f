//! In ibsim: a change goes only where it was meant, and undo loses nothing.

use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::process::Stdio;

use lab::ibsim::{Ibsim, Mads, fat_tree};
use lab::{Ran, need};
use rustix::process::{Pid, Signal, kill_process};

use crate::IBSCOPE;
use crate::live::{ibscope, port_info};

fn journal(sim: &Ibsim) -> PathBuf {
    sim.folder().join("state/fabric-undo.json")
}

#[test]
fn a_part_of_a_name_or_no_name_changes_nothing() {
    let topology =
        fat_tree(2, 4, "4xHDR").replace("H1 mlx5", "cn7 mlx5").replace("H2 mlx5", "cn70 mlx5");
    let sim = need!(Ibsim::start(&topology));
    sim.route();
    sim.say(r#"Unlink "L0"[2]"#);
    std::fs::write(sim.folder().join("empty.conf"), "# to be filled in\n").unwrap();
    for (line, said) in [
        ("port cn7 disable", "cn70 mlx5_0"),
        ("fabric enforce --speed-ext edr --node n70", "cn70 mlx5_0"),
        ("fabric enforce --speed-ext edr --node=", "empty"),
        ("fabric enforce --speed-ext edr --node=:2", "empty"),
    ] {
        let (ran, sets) = ibscope(&sim, &format!("{line} --apply"));
        assert!(sets == 0 && ran.exits(2).stderr.contains(said), "{line}");
    }
    let mut empty_conf = sim.command(IBSCOPE);
    empty_conf.args(["fabric", "enforce", "--opensm-conf", "empty.conf"]);
    assert!(Ran::of(&mut empty_conf).exits(2).stderr.contains("has no settings"));
    assert_eq!(ibscope(&sim, "port cn70 disable --apply").1, 1);
}

#[test]
fn the_link_of_a_running_opensm_is_refused() {
    let mut sim = need!(Ibsim::start(&fat_tree(2, 4, "4xHDR")));
    sim.manage();
    let mut command = sim.counted(IBSCOPE);
    command.args("port H0 disable --apply --json --state state".split(' ')).env("SIM_HOST", "H5");
    let ran = Ran::of(&mut command).exits(2);
    assert_eq!(Mads::of(&ran).unwrap().sets, 0);
    let summary = ran.findings("change.refused")[0]["summary"].to_string();
    assert!(summary.contains("master subnet manager"), "{summary}");
}

#[test]
fn undo_leaves_a_recabled_port_alone_and_shows_dates() {
    let sim = need!(Ibsim::start(&fat_tree(2, 4, "4xHDR")));
    sim.route();
    let (speeds, start) =
        (|| port_info(&sim, "0,1 2")["LinkSpeedExtEnabled"].clone(), jiff::Timestamp::now());
    let before = speeds();
    ibscope(&sim, "fabric enforce --speed-ext edr --node L0:2 --apply").0.success();
    let plan = ibscope(&sim, "fabric undo --json").0.json();
    let date: jiff::Timestamp =
        plan["changes"][0]["ends"][0]["changed_at"].as_str().unwrap().parse().unwrap();
    assert!((start..=jiff::Timestamp::now()).contains(&date));

    for command in [r#"Unlink "L0"[2]"#, r#"Unlink "H2"[1]"#, r#"Link "L0"[2] "H2"[1]"#] {
        sim.say(command);
    }
    sim.route();
    let (ran, sets) = ibscope(&sim, "fabric undo --apply --json");
    assert_eq!((sets, ran.exits(2).findings("change.refused").len()), (0, 1));
    ibscope(&sim, "fabric undo --apply --force --wait 1");
    assert_eq!(speeds(), before);
}

#[test]
fn the_fix_for_one_held_back_link_changes_that_link_alone() {
    let sim = need!(Ibsim::start(&fat_tree(2, 4, "4xHDR")));
    sim.route();
    ibscope(&sim, "fabric enforce --width 1x --node H1 --apply").0.success();
    let held_back = Ran::of(sim.command(IBSCOPE).args(["fabric", "links", "--json"]))
        .findings("link.held-back");
    let finding = held_back.iter().find(|finding| finding["severity"] == "warning").unwrap();
    let (_, command) = finding["fix"].as_str().unwrap().split_once("\n$ ibscope ").unwrap();
    assert!(command.contains("--width all"), "{command}");
    let plan = ibscope(&sim, &format!("{command} --json")).0.json();
    let [change] = &plan["changes"].as_array().unwrap()[..] else { panic!("{plan}") };
    assert_eq!(change["ends"][1]["name"], "H1 mlx5_0");
}

/// Its output is more than a pipe holds, so it cannot end before the signal.
#[test]
fn ctrl_c_gives_a_summary_and_a_journal_of_what_was_changed() {
    let topology = fat_tree(3, 14, "4xHDR").replace(" mlx5_0", &" mlx5_0".repeat(8));
    let sim = need!(Ibsim::start(&topology));
    let mut command = sim.daemon(IBSCOPE);
    command.args("fabric enforce --speed-ext edr --apply --state state".split(' '));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap());
    assert!((&mut output).lines().any(|line| line.unwrap().contains("up at")));
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let mut rest = String::new();
    output.read_to_string(&mut rest).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(2));
    assert!(rest.contains("Interrupted, with ") && rest.contains("fabric undo"), "{rest}");

    let stored: serde_json::Value =
        serde_json::from_slice(&std::fs::read(journal(&sim)).unwrap()).unwrap();
    let undone = ibscope(&sim, "fabric undo --json").0.json();
    let changed_links = undone["changes"].as_array().unwrap().len();
    assert!((1..2058).contains(&changed_links), "{changed_links}");
    assert_eq!(stored["ports"].as_array().unwrap().len(), 2 * changed_links);
}

/// Each mask that is written starts a sweep. `IBSCOPE_UNDO_RACES` sets the number of runs.
#[test]
fn beside_opensm_the_journal_is_never_gone_while_a_mask_differs() {
    let mut sim = need!(Ibsim::start(&fat_tree(2, 8, "4xHDR")));
    sim.manage();
    let rates = || sim.run("iblinkinfo -l").success().stdout;
    let before = rates();
    let runs = std::env::var("IBSCOPE_UNDO_RACES").map_or(2, |runs| runs.parse().unwrap());
    for run in 1..=runs {
        ibscope(&sim, "fabric enforce --speed-ext edr --apply");
        assert!(journal(&sim).exists());
        let undos = (0..5).position(|_| {
            ibscope(&sim, "fabric undo --apply");
            !journal(&sim).exists()
        });
        assert!(undos.is_some(), "run {run}: the journal stays");
        assert_eq!(rates(), before, "run {run}");
        let plan = ibscope(&sim, "fabric enforce --speed-ext hdr --json").0.json();
        assert_eq!(plan["changes"], serde_json::json!([]), "run {run}");
    }
}
