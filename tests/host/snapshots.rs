//! Saved snapshots: they give the same report, and those of every released format still open.

use lab::Ran;
use serde_json::Value;

use crate::{TICKET, ibscope};

const FORMAT_1: &str = include_str!("../samples/snapshot-format-1.json");

#[test]
fn a_snapshot_gives_the_report_of_its_source() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("saved.json");
    for source in ["--demo", "docs/examples/ticket.txt"] {
        Ran::of(ibscope(&format!("snapshot {source} -o")).arg(&file)).success();
        let direct = Ran::of(&mut ibscope(&format!("check --json {source}"))).exits(1);
        assert_eq!(Ran::of(ibscope("check --json").arg(&file)).json(), direct.json());
    }
}

#[test]
fn a_snapshot_may_be_pasted_into_a_mail() {
    let saved = Ran::with_input(&mut ibscope("snapshot -"), TICKET).stdout;
    let quoted: String = saved.lines().map(|line| format!("> {line}\r\n")).collect();
    let again = Ran::with_input(&mut ibscope("snapshot -"), format!("Here it is:\n{quoted}Thanks"));
    assert_eq!(again.stdout, saved);
}

#[test]
fn a_failed_snapshot_leaves_the_old_file() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "old").unwrap();
    Ran::with_input(ibscope("snapshot - -o").arg(file.path()), "nonsense").exits(2);
    assert_eq!(std::fs::read_to_string(&file).unwrap(), "old");
}

/// Later versions may store more, and never less.
fn assert_holds(whole: &Value, part: &Value) {
    match part {
        Value::Object(fields) => {
            fields.iter().for_each(|(name, field)| assert_holds(&whole[name], field))
        }
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(n, item)| assert_holds(&whole[n], item))
        }
        _ => assert_eq!(whole, part),
    }
}

#[test]
fn format_1_opens_whole() {
    let saved_again = Ran::with_input(&mut ibscope("snapshot -"), FORMAT_1).success().json();
    assert_holds(
        &saved_again["snapshot"],
        &serde_json::from_str::<Value>(FORMAT_1).unwrap()["snapshot"],
    );
}

#[test]
fn a_newer_or_damaged_snapshot_is_refused_by_name() {
    let newer = FORMAT_1
        .replacen("\"format\": 1", "\"format\": 2", 1)
        .replace("\"hosts\": [", "\"hosts\": [7,");
    assert!(Ran::with_input(&mut ibscope("check -"), newer).exits(2).stderr.contains("format 2"));
    assert!(
        Ran::with_input(&mut ibscope("check -"), &FORMAT_1[..900])
            .exits(2)
            .stderr
            .contains("cut short")
    );
}
