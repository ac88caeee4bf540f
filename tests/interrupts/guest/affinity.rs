//! `irq apply` and `irq undo` on real IRQs: vmxnet3's, which move, and nvme's, which are managed.

use std::path::Path;
use std::process::Command;

use lab::Ran;
use serde_json::json;

use super::{as_nobody, require_guest, shell};
use crate::{column, ibscope, list, programs};

const JOURNAL: &str = "/var/lib/ibscope/irq-undo.json";

/// The numbers of eth1's four queue IRQs, each given a mask that no plan would choose.
fn prepare() -> Vec<String> {
    require_guest();
    // IPv6 sends by itself, and each interrupt could move a pending IRQ between two readings.
    let numbers = shell(
        "modprobe vmxnet3; echo 1 > /proc/sys/net/ipv6/conf/eth1/disable_ipv6
         ip link set eth1 up; rm -f /var/lib/ibscope/*
         awk -F: '/eth1-rxtx/ { print $1 + 0 }' /proc/interrupts",
    );
    let numbers: Vec<String> = numbers.lines().map(Into::into).collect();
    assert_eq!(numbers.len(), 4);
    for (number, cpus) in numbers.iter().zip(["0-3", "0,2", "1,3", "0-1"]) {
        std::fs::write(format!("/proc/irq/{number}/smp_affinity_list"), cpus).unwrap();
    }
    numbers
}

fn every_mask() -> String {
    shell("grep . /proc/irq/*/smp_affinity")
}

fn cpus_of(numbers: &[String]) -> Vec<String> {
    let read = |number| std::fs::read_to_string(format!("/proc/irq/{number}/smp_affinity_list"));
    numbers.iter().map(|number| read(number).unwrap().trim().to_owned()).collect()
}

fn run(arguments: &str) -> Ran {
    Ran::of(&mut ibscope(arguments)).success()
}

#[test]
#[ignore = "runs in the guest"]
fn undo_restores_every_mask_after_two_applies() {
    let (numbers, before) = (prepare(), every_mask());
    let plan = list(&run("irq plan --device eth1 --json"), "irqs");
    assert_eq!(column(&plan[..4], "cpu"), json!([2, 3, 2, 3]), "eth1 is on node 1");
    let refused = Ran::of(&mut as_nobody(ibscope("irq apply --device eth1"))).exits(2);
    assert!(refused.stderr.contains("sudo"));
    assert_eq!(every_mask(), before);

    let moves = list(&run("irq apply --device eth1 --json"), "irqs");
    assert_eq!(cpus_of(&numbers), ["2", "3", "2", "3"]);
    for (number, moved) in numbers.iter().zip(&moves) {
        let effective = shell(&format!("cat /proc/irq/{number}/effective_affinity_list"));
        let outcome = if moved["to"] == effective.trim() { "moved" } else { "pending" };
        assert_eq!(moved["outcome"], outcome, "{moved}");
    }
    run("irq apply --device eth1 --cpus 1");
    assert_eq!(cpus_of(&numbers), ["1"; 4]);

    run("irq undo");
    assert_eq!(every_mask(), before);
    assert!(!Path::new(JOURNAL).exists());
    assert_eq!(run("irq undo").stdout, "Nothing to undo.\n");
}

#[test]
#[ignore = "runs in the guest"]
fn undo_restores_every_mask_after_an_apply_that_was_killed() {
    let (numbers, before) = (prepare(), every_mask());
    let mut strace = Command::new("strace");
    strace.args(["-e", "trace=write", "-e", "inject=write:signal=KILL", "-P"]);
    strace.arg(format!("/proc/irq/{}/smp_affinity", numbers[2])).arg(programs::ibscope());
    assert_eq!(Ran::of(strace.args(["irq", "apply", "--device", "eth1"])).status, None);
    let half_way = cpus_of(&numbers);
    assert_eq!((&*half_way[0], &*half_way[3]), ("2", "0-1"));

    run("irq undo");
    assert_eq!(every_mask(), before);
}

#[test]
#[ignore = "runs in the guest"]
fn managed_irqs_are_reported_and_left() {
    prepare();
    let before = every_mask();
    let nvme = shell("cat /sys/class/nvme/nvme0/address");
    let moves = list(&run(&format!("irq apply --json --cpus 0 --device {nvme}")), "irqs");
    let last_queue = moves.last().unwrap();
    assert_eq!(
        (&last_queue["name"], &last_queue["outcome"]),
        (&json!("nvme0q4"), &json!("managed"))
    );
    run("irq undo");
    assert_eq!(every_mask(), before);
}

#[test]
#[ignore = "runs in the guest"]
fn rates_are_measured_and_a_running_irqbalance_is_noticed() {
    let numbers = prepare();
    let shown = list(&run("irq show --device eth1 --interval 0.1 --json"), "irqs");
    let is_shown =
        |number: &String| shown.iter().any(|irq| irq["irq"].as_u64() == number.parse().ok());
    assert!(numbers.iter().all(is_shown), "{shown:?}");
    assert!(shown.iter().all(|irq| irq["per_second"].is_u64()), "{shown:?}");

    shell("cp /bin/sleep /run/irqbalance");
    let mut stand_in = Command::new("/run/irqbalance").arg("100").spawn().unwrap();
    let applied = Ran::of(&mut ibscope("irq apply --device eth1 --json"));
    stand_in.kill().and_then(|()| stand_in.wait()).unwrap();
    assert_eq!(applied.exits(1).alarms(), ["irq.irqbalance-running"]);
    run("irq undo");
}
