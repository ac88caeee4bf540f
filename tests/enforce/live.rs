//! In ibsim, judged by smpquery.

use std::collections::BTreeMap;

use lab::ibsim::{Ibsim, Mads, fat_tree};
use lab::{Ran, need};

use crate::IBSCOPE;

/// Both ends of a host's cable and of a cable between switches.
const PORTS: [&str; 4] = ["0,1 2", "0,1,2 1", "0,1 4", "0,1,4 1"];

/// With the number of Sets sent.
pub fn ibscope(sim: &Ibsim, line: &str) -> (Ran, u64) {
    let ran =
        Ran::of(sim.counted(IBSCOPE).args(line.split_whitespace()).args(["--state", "state"]));
    let sets = Mads::of(&ran).unwrap_or_else(|| panic!("{ran:?}")).sets;
    (ran, sets)
}

pub fn port_info(sim: &Ibsim, port: &str) -> BTreeMap<String, String> {
    let text = sim.run(&format!("smpquery -K -D portinfo {port}")).success().stdout;
    let fields = text.lines().filter_map(|line| line.split_once(':'));
    fields.map(|(name, value)| (name.into(), value.trim_matches('.').into())).collect()
}

fn masks_change_and_nothing_else(rate: &str, flags: &str, changed: &[(&str, &str)]) {
    let sim = need!(Ibsim::start(&fat_tree(2, 4, rate)));
    sim.route();
    let read = || PORTS.map(|port| port_info(&sim, port));
    let before = read();
    let journal = sim.folder().join("state/fabric-undo.json");

    assert_eq!(ibscope(&sim, &format!("fabric enforce {flags}")).1, 0);
    assert!(!sim.folder().join("state").exists());
    let (ran, sets) = ibscope(&sim, &format!("fabric enforce {flags} --apply --json"));
    assert_eq!((ran.alarms(), sets), (vec!["change.refused".into()], 30), "{ran:?}");
    let mut expected = before.clone();
    for port in &mut expected {
        port.extend(changed.iter().map(|(field, value)| (field.to_string(), value.to_string())));
    }
    assert_eq!(read(), expected);

    assert_eq!((ibscope(&sim, "fabric undo").1, journal.exists()), (0, true));
    ibscope(&sim, "fabric undo --apply").0.success();
    assert_eq!((read(), journal.exists()), (before, false));
}

#[test]
fn a_speed_is_enforced_and_undone() {
    let changed = [("LinkSpeedEnabled", "2.5 Gbps or 5.0 Gbps"), ("LinkSpeedActive", "5.0 Gbps")];
    masks_change_and_nothing_else("4xQDR", "--speed 3", &changed);
}

#[test]
fn an_extended_speed_and_a_width_are_enforced_and_undone() {
    let changed = [
        ("LinkSpeedExtEnabled", "14.0625 Gbps or 25.78125 Gbps"),
        ("LinkSpeedExtActive", "25.78125 Gbps"),
        ("LinkWidthEnabled", "1X"),
        ("LinkWidthActive", "1X"),
    ];
    masks_change_and_nothing_else("4xHDR", "--speed-ext edr --width 1x", &changed);
}

#[test]
fn a_port_is_disabled_at_its_switch_and_only_on_request() {
    let sim = need!(Ibsim::start(&fat_tree(2, 4, "4xHDR")));
    sim.route();
    for verb in ["show", "enable", "disable", "retrain"] {
        assert_eq!(ibscope(&sim, &format!("port H1 {verb}")).1, 0);
    }
    let mut expected = port_info(&sim, PORTS[0]);
    expected.insert("PhysLinkState".into(), "Disabled".into());
    let (ran, sets) = ibscope(&sim, "port H1 disable --apply");
    assert!(ran.success().stdout.contains("$ sudo ibscope fabric undo --state state --apply"));
    assert_eq!((port_info(&sim, PORTS[0]), sets), (expected, 1));
    ibscope(&sim, "port L0:2 enable --apply --wait 1");
    assert_eq!(port_info(&sim, PORTS[0])["PhysLinkState"], "Polling");
}

/// A port that ibsim is told to retrain never comes back.
#[test]
fn a_link_that_stays_down_is_a_failure() {
    let mut sim = need!(Ibsim::start(&fat_tree(2, 4, "4xHDR")));
    sim.manage();
    let ran = ibscope(&sim, "port H1 retrain --apply --wait 1 --json").0.exits(2);
    assert_eq!(ran.findings("change.failed")[0]["summary"], "This link stayed down.");
}

#[test]
fn the_journal_of_format_1_is_still_undone() {
    let sim = need!(Ibsim::start(&fat_tree(2, 4, "4xQDR")));
    sim.route();
    let state = sim.folder().join("state");
    std::fs::create_dir(&state).unwrap();
    let sample = lab::project("tests/samples/fabric-undo-format-1.json");
    std::fs::copy(sample, state.join("fabric-undo.json")).unwrap();
    ibscope(&sim, "fabric undo --apply").0.success();
    for port in &PORTS[..2] {
        assert_eq!(port_info(&sim, port)["LinkSpeedEnabled"], "2.5 Gbps or 5.0 Gbps");
    }
}
