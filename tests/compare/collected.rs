//! Hosts in one stream, as the tools that clusters already run collect them.

use std::process::Command;

use itertools::Itertools;
use lab::{Ran, need};
use tempfile::TempDir;

use crate::{IBSCOPE, compare, fleet, old_bios_on_first_five, parameters};

/// Runs a collector, to which node31 gives nothing, and compares what it printed.
fn collect_and_compare(line: &str) {
    let folder = fleet(old_bios_on_first_five);
    let mut collect = Command::new("sh");
    collect.args(["-c", &format!("({line}) 2>&1")]).env("IBSCOPE", IBSCOPE).current_dir(&folder);
    finds_the_bios(&folder, &Ran::of(&mut collect).stdout);
}

#[track_caller]
fn finds_the_bios(folder: &TempDir, collected: &str) {
    let mut command = compare(folder, "--json - --slow 'node[01-05]'");
    let ran = Ran::with_input(&mut command, collected).exits(1);
    assert_eq!(parameters(&ran), ["host.bios"]);
    assert_eq!(ran.json()["differences"][0]["good_share"]["of"], 25);
    assert_eq!(ran.json()["silent_hosts"].as_object().unwrap().keys().collect_vec(), ["node31"]);
}

#[test]
fn clush_feeds_it_line_by_line_and_in_blocks() {
    need!(lab::tool("clush"));
    for form in ["", "-b", "-bL"] {
        collect_and_compare(&format!(
            "clush -n -R exec {form} -w 'node[01-31]' \"$IBSCOPE\" snapshot %h.json"
        ));
    }
}

#[test]
fn pdsh_feeds_it_with_and_without_dshbak() {
    need!(lab::tool("pdsh"));
    for after in ["", "| dshbak -c"] {
        collect_and_compare(&format!(
            "pdsh -R exec -w 'node[01-31]' \"$IBSCOPE\" snapshot %h.json {after}"
        ));
    }
}

fn snapshots(folder: &TempDir) -> Vec<String> {
    let read = |n| std::fs::read_to_string(folder.path().join(format!("node{n:02}.json"))).unwrap();
    (1..=30).map(read).collect()
}

#[test]
fn interleaved_tasks_of_srun_are_known_by_their_hosts_names() {
    let folder = fleet(old_bios_on_first_five);
    let saved = snapshots(&folder);
    let lines = saved.iter().enumerate().flat_map(|(task, snapshot)| {
        snapshot.lines().enumerate().map(move |(n, line)| (n, format!("{task:2}: {line}")))
    });
    let failure = "30: slurmstepd: error: execve(): ibscope: No such file or directory\n\
                   srun: error: node31: task 30: Exited with exit code 2\n";
    let labelled = lines.sorted().map(|(_, line)| line + "\n").join("") + failure;
    finds_the_bios(&folder, &labelled);
    finds_the_bios(&folder, &labelled.replace('\n', "\r"));
    let mailed = labelled.lines().map(|line| format!("> {line}\r\n")).join("");
    finds_the_bios(&folder, &format!("$ srun -l ibscope snapshot\n\n{mailed}"));
}

#[test]
fn snapshots_one_after_another_are_as_many_hosts_and_the_missing_are_named() {
    let folder = fleet(old_bios_on_first_five);
    let mut command = compare(&folder, "--json - --slow 'node[01-05]' --expect 'node[01-32]'");
    let ran = Ran::with_input(&mut command, snapshots(&folder).concat()).exits(1);
    assert_eq!(parameters(&ran), ["host.bios"]);
    assert_eq!(ran.json()["not_checked"][0]["what"], "node31 and node32");
}

#[test]
fn other_tools_output_is_labelled_alike_and_check_reads_it_too() {
    let ticket = include_str!("../../docs/examples/ticket.txt");
    let wide = ticket.replace("Width x8", "Width x16");
    let labelled = |hosts, text: &str| text.lines().map(|l| format!("{hosts}: {l}\n")).join("");
    let collected = labelled("gpu[1-3]", &wide) + &labelled("gpu4", ticket);
    let ran = Ran::with_input(&mut compare(".", "--json -"), &collected).exits(1);
    assert_eq!(ran.findings("compare.differs")[0]["subject"], "gpu4");
    let checked = Ran::with_input(Command::new(IBSCOPE).args(["check", "--json", "-"]), &collected);
    let narrow = checked.findings("pcie.width-reduced");
    assert!(narrow.len() == 1 && narrow[0]["subject"].as_str().unwrap().starts_with("gpu4 "));
}

/// Three hosts' tickets, the second in a narrow slot, each under its own heading.
fn in_turn(heading: impl Fn(usize) -> String) -> String {
    let ticket = include_str!("../../docs/examples/ticket.txt");
    let each = (1..=3).map(|n| {
        let own = ticket.replace(
            "hca_id:\tmlx5_0",
            &format!("hca_id:\tmlx5_0\nnode_guid: 0002:c903:0000:000{n}"),
        );
        heading(n) + "\n" + &if n == 2 { own } else { own.replace("Width x8", "Width x16") }
    });
    each.collect()
}

#[test]
fn hosts_in_turn_are_parted_by_their_headings_or_else_by_their_dumps() {
    for (heading, slow) in [
        ("node# | CHANGED | rc=0 >>", "node2"),
        ("=== node# ===\n--- lspci ---", "node2"),
        ("==> out/node#.txt <==", "node2"),
        ("[root@node# ~]$ lspci -vv", "node2"),
        ("me@login:~$ ssh root@node# lspci -vv", "node2"),
        ("", "standard input #2"),
    ] {
        let collected = in_turn(|n| heading.replace('#', &n.to_string()));
        let ran = Ran::with_input(&mut compare(".", "--json -"), collected).exits(1);
        assert_eq!(ran.json()["bad_hosts"], serde_json::json!([slow]), "{heading}");
        assert_eq!(ran.json()["good_hosts"].as_array().unwrap().len(), 2, "{heading}");
    }
}

#[test]
fn headings_that_part_one_hosts_tools_make_no_second_host() {
    let ticket = include_str!("../../docs/examples/ticket.txt");
    let parted = (ticket.replace("> # lspci -vv", "=== pci ===\n[me@a ~]$ lspci -vv"))
        .replace("> # ibv_devinfo", "=== ports ===\n# ibv_devinfo")
        .replace("> # ib_write_bw", "=== test ===\n[me@b ~]$ ib_write_bw");
    let ran = Ran::with_input(Command::new(IBSCOPE).args(["check", "--json", "-"]), parted);
    assert_eq!(ran.findings("measured.at-limit").len(), 1);
    assert_eq!(ran.json()["adapters"].as_array().unwrap().len(), 1);
}
