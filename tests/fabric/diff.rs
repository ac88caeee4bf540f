//! `fabric diff`, on a saved topology and an edited copy of it.

use lab::Ran;

use crate::{ibscope, sample};

/// The sample without the lines that hold `dropped`, and with these replacements made in turn.
fn diff(flags: &str, dropped: &[&str], replaced: &[(&str, &str)]) -> Ran {
    let old = sample("ibnetdiscover");
    let text = std::fs::read_to_string(&old).unwrap();
    let kept = text.split_inclusive('\n').filter(|line| !dropped.iter().any(|d| line.contains(d)));
    let new = replaced.iter().fold(String::from_iter(kept), |text, (from, to)| {
        assert!(text.contains(from), "{from}");
        text.replace(from, to)
    });
    Ran::with_input(&mut ibscope(&format!("fabric diff{flags}"), &[&old, &"-"]), new)
}

fn changes(ran: &Ran) -> Vec<String> {
    let changes = ran.json()["changes"].as_array().unwrap().clone();
    changes.iter().map(|change| change["change"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn new_lids_and_another_tool_are_no_change() {
    assert!(changes(&diff(" --json", &[], &[("lid 5", "lid 55")]).success()).is_empty());
    let ran =
        Ran::of(&mut ibscope("fabric diff", &[&sample("iblinkinfo"), &sample("ibnetdiscover-p")]));
    assert_eq!(ran.success().stdout, "Nothing changed: 7 nodes and 8 cables.\n");
}

#[test]
fn a_link_that_got_faster_is_no_failure() {
    let ran = diff(" --json", &[], &[("1xQDR", "4xQDR")]).success();
    assert_eq!(changes(&ran), ["rate_changed"]);
    assert_eq!(ran.json()["changes"][0]["old_rate"], "1xQDR");
}

#[test]
fn two_swapped_hosts_are_two_moves() {
    let swap = [
        ("[1]\t\"H-0002c90300b00010", "[2]\t\"H-0002c90300b00010"),
        ("[2]\t\"H-0002c90300b00020", "[1]\t\"H-0002c90300b00020"),
        ("b00011) \t\"S-7cfe900300a00010\"[1]", "b00011) \t\"S-7cfe900300a00010\"[2]"),
        ("b00021) \t\"S-7cfe900300a00010\"[2]", "b00021) \t\"S-7cfe900300a00010\"[1]"),
    ];
    assert_eq!(changes(&diff(" --json", &[], &swap).exits(1)), ["cable_moved"; 2]);
}

#[test]
fn every_kind_of_change_as_text() {
    let replaced = [
        ("b0004", "b0009"),
        ("node2 mlx4_0", "login mlx4_0"),
        ("1xQDR", "1xSDR"),
        ("[3]\t\"H-0002c90300b00050\"[2]", "[5]\t\"H-0002c90300b00050\"[2]"),
        ("\"S-7cfe900300a00020\"[3]", "\"S-7cfe900300a00020\"[5]"),
    ];
    insta::assert_snapshot!(diff("", &["[8]"], &replaced).exits(1).stdout);
}

#[test]
fn counters_alone_cannot_be_compared() {
    let ran = Ran::of(&mut ibscope("fabric diff", &[&sample("iblinkinfo"), &sample("perfquery")]));
    assert!(ran.exits(2).stderr.contains("no cables"));
}
