//! The commands on the demo, and their journal file.

use std::process::Command;

use lab::Ran;

use crate::IBSCOPE;

fn ibscope(line: &str) -> Ran {
    Ran::of(Command::new(IBSCOPE).args(line.split_whitespace()))
}

#[test]
fn a_plan_as_text() {
    insta::assert_snapshot!(ibscope("fabric enforce --demo --speed-ext edr").exits(1).stdout);
}

#[test]
fn an_undo_as_text() {
    insta::assert_snapshot!(ibscope("fabric undo --demo --apply").success().stdout);
}

#[test]
fn a_port_as_text() {
    insta::assert_snapshot!(ibscope("port leaf1:6 show --demo").exits(1).stdout);
}

#[test]
fn json_gives_each_change_with_its_outcome() {
    let planned = ibscope("port node06 retrain --demo --json").success().json();
    assert_eq!(planned["hosts_dropped"], serde_json::json!(["node06 mlx5_0"]));
    assert!(planned["changes"][0]["outcome"].is_null() && planned["applied"] == false);

    let ran = ibscope("port leaf1:6 retrain --demo --apply --json").exits(1);
    let change = &ran.json()["changes"][0];
    assert_eq!(
        [&change["outcome"], &change["expected_rate"], &change["new_rate"]],
        ["other_rate", "4xHDR", "2xHDR"]
    );
    assert_eq!(ran.alarms(), ["change.not-as-intended"]);
}

#[test]
fn the_manager_is_warned_of_only_if_it_would_write_something_else() {
    let folder = tempfile::tempdir().unwrap();
    let conf = folder.path().join("opensm.conf");
    std::fs::write(&conf, "force_link_speed_ext 3\n").unwrap();
    let with_conf = format!("--opensm-conf {}", conf.display());
    let overridden = format!("{with_conf} --speed-ext fdr");
    for (flags, warnings) in
        [("--speed-ext edr", 1), ("--speed-ext all", 0), (&with_conf, 0), (&overridden, 1)]
    {
        let ran = ibscope(&format!("fabric enforce --demo --json {flags}"));
        assert!(!ran.json()["changes"].as_array().unwrap().is_empty());
        assert_eq!(ran.findings("change.manager-overwrites").len(), warnings, "{flags}");
    }
}

#[test]
fn a_refusal_is_a_failure_once_it_was_to_be_applied() {
    assert_eq!(ibscope("port node01 disable --demo --json").exits(1).alarms(), ["change.refused"]);
    ibscope("port node01 disable --demo --apply").exits(2);
    ibscope("port node01 disable --demo --apply --force").success();
}

#[test]
fn a_mask_that_looks_like_a_number_of_lanes_is_explained() {
    let said = ibscope("fabric enforce --demo --width 4").exits(1).stderr;
    assert!(said.contains("mask for 8X. For 4 lanes, write 4x."), "{said}");
}

#[test]
fn a_port_that_is_not_one_is_an_error() {
    for (line, said) in
        [("leaf1", "say which port"), ("leaf1:0", "takes no cable"), ("leaf1:9", "has no port 9")]
    {
        assert!(ibscope(&format!("port {line} retrain --demo")).exits(2).stderr.contains(said));
    }
}

#[test]
fn a_journal_that_cannot_be_used_is_refused_and_kept() {
    let folder = tempfile::tempdir().unwrap();
    let undo = || ibscope(&format!("fabric undo --apply --state {}", folder.path().display()));
    assert_eq!(undo().success().stdout, "Nothing to undo.\n");
    let file = folder.path().join("fabric-undo.json");
    for (content, said) in
        [(r#"{"format": 2}"#, "newer"), (r#"{"format": 1, "ports": [{"#, "damaged")]
    {
        std::fs::write(&file, content).unwrap();
        assert!(undo().exits(2).stderr.contains(said));
        assert_eq!(std::fs::read_to_string(&file).unwrap(), content);
    }
    let lock = std::fs::File::open(folder.path().join("fabric-undo.lock")).unwrap();
    rustix::fs::flock(&lock, rustix::fs::FlockOperation::LockExclusive).unwrap();
    assert!(undo().exits(2).stderr.contains("another ibscope"));
}

#[test]
fn undo_in_a_folder_that_does_not_exist_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let typo = folder.path().join("typo");
    for flag in ["", "--apply"] {
        let ran = ibscope(&format!("fabric undo {flag} --state {}", typo.display()));
        assert!(ran.exits(2).stderr.contains("exist") && !typo.exists());
    }
}
