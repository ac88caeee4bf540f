//! Small inputs that ask for much work. Each runs under a cap on memory.

use std::process::Command;

use itertools::Itertools;
use lab::Ran;

use crate::{IBSCOPE, TICKET};

/// The cap on processor time is far above what is needed: it only ends a run that is quadratic.
fn capped(arguments: &str, input: &str) -> Ran {
    let line = format!("ulimit -d 300000; ulimit -t 60; exec \"$0\" {arguments}");
    Ran::with_input(Command::new("sh").args(["-c", &line, IBSCOPE]), input)
}

#[track_caller]
fn is_refused(input: &str, limit: &str) {
    let said = capped("check -", input).exits(2).stderr.replace('\n', " ");
    assert!(said.contains(limit), "{said}");
}

fn block(hosts: &str, text: &str) -> String {
    format!("---------------\n{hosts}\n---------------\n{text}\n")
}

fn ibstat(adapters: usize) -> String {
    let adapter = |n| format!("CA 'mlx5_{n}'\nPort 1:\nState: Active\nRate: 200\nBase lid: 1{n}\n");
    (0..adapters).map(adapter).collect()
}

#[test]
fn every_kind_of_label_counts_towards_the_limit() {
    for (line, limit) in [
        ("clush: r#n[1-99999]: exited with exit code 1", "2,000,000"),
        ("pdsh@login: r#n[1-99999]: ssh exited with exit code 255", "2,000,000"),
        ("srun: error: n#: tasks 0-99999: Exited with exit code 1", "2,000,000"),
        ("r#n[1-99999]: Rate: 40", "100,000"),
        (&block("r#n[1-99999]", "Rate: 40"), "100,000"),
    ] {
        let lines = (1..=400).map(|n| line.replace('#', &n.to_string()));
        is_refused(&lines.format("\n").to_string(), limit);
    }
}

#[test]
fn a_label_past_its_limit_is_refused_and_not_dropped() {
    let good = block("n1", TICKET);
    is_refused(&(block("m[1-100001]", TICKET) + &good), "100,000 hosts");
    is_refused(&format!("{good}clush: m[1-100001]: timeout\n"), "100,000 hosts");
    is_refused("n1: CA 'mlx5_0'\nm[1-400]x[1-400]: CA 'mlx5_0'\n", "100,000 hosts");

    let no_set = capped("check - --json", &(block("m[3-1]", TICKET) + &good)).exits(1);
    assert_eq!(no_set.json()["adapters"][0]["host"], "m[3-1]");
}

#[test]
fn text_that_many_hosts_share_is_limited_as_if_each_had_given_it() {
    is_refused(&block("n[1-100000]", &ibstat(6)), "500,000");
    let shared = format!("n[1-2000]: {}\n", "x".repeat(300_000));
    is_refused(&(shared + &(1..=2000).map(|n| format!("n{n}: own\n")).join("")), "512 MiB");
}

#[test]
fn twenty_thousand_hosts_with_one_text_share_it() {
    let input = block("n[1-20000] (20000)", &ibstat(4));
    let shown = capped("check -", &input).success().stdout;
    assert!(shown.contains("n[1-20000] mlx5_3"), "{shown}");
    let one = capped("check - --host n777 --json", &input).success().json();
    assert_eq!(one["adapters"][3]["host"], "n777");
}

#[test]
fn hosts_that_share_a_block_read_as_if_each_had_its_own() {
    let shared = block("n[1-4]", TICKET);
    let apart = (1..=4).map(|n| block(&format!("n{n}"), TICKET)).join("");
    for command in ["check - --json", "pcie -", "snapshot -", "compare - --json"] {
        let (shared, apart) = (capped(command, &shared), capped(command, &apart));
        assert!(apart.stdout.contains("n4"), "{apart:?}");
        assert_eq!(shared.stdout, apart.stdout, "{command}");
    }
}

#[test]
fn more_facts_about_one_host_of_a_block_go_to_it_alone() {
    for name in ["n1", "n2", "n4"] {
        let mut snapshot = import::read(block("n[1-4]", &ibstat(1)).as_bytes()).unwrap();
        snapshot
            .merge(import::read(block(name, "CA 'more'\nPort 1:\nRate: 40").as_bytes()).unwrap());
        let devices =
            snapshot.named_hosts().map(|(name, host)| (name.unwrap(), host.devices.len()));
        let expected = ["n1", "n2", "n3", "n4"].map(|n| (n.into(), if n == name { 2 } else { 1 }));
        assert_eq!(devices.sorted().collect_vec(), expected);
    }
}

#[test]
fn a_very_long_name_is_shown_whole() {
    let shown = capped("check -", &ibstat(1).replace("mlx5_0", &"Z".repeat(400_000)));
    assert!(shown.success().stdout.matches('Z').count() >= 400_000);
}
