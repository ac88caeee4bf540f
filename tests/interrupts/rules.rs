//! The rules and the plan, on constructed hosts and on the demo.

use host::Root;
use lab::Ran;
use model::Snapshot;
use model::qp::{Cq, QueuePair};
use serde_json::json;

use crate::tree::{ADDRESS, Tree};
use crate::{column, ibscope, list};

/// 20,000 a second over the tree's uptime.
const BUSY: u64 = 20_000_000;

/// Each vector's CPU and count.
fn host(vectors: &[(u32, u64)]) -> Tree {
    let mut tree = Tree::new("mlx5_0", "mlx5_core");
    for (vector, (cpu, count)) in (0..).zip(vectors) {
        tree.irq(50 + vector, &format!("mlx5_comp{vector}@pci:{ADDRESS}"), *cpu, *count);
    }
    tree
}

/// What `check` says about interrupts, as `severity id`.
fn said(ran: &Ran) -> Vec<String> {
    let each = list(ran, "findings").into_iter().map(|f| format!("{} {}", f["severity"], f["id"]));
    each.map(|text| text.replace('"', ""))
        .filter(|f| f.contains(" irq.") || f.contains(" qp."))
        .collect()
}

fn checked(tree: &Tree) -> Vec<String> {
    said(&tree.ibscope("check --json"))
}

fn busy_on(cpus: &[u32]) -> Tree {
    host(&Vec::from_iter(cpus.iter().map(|cpu| (*cpu, BUSY))))
}

const NOTHING: [&str; 0] = [];

#[test]
fn spread_irqs_are_healthy_even_where_the_driver_uses_every_node() {
    assert_eq!(checked(&busy_on(&[0, 1, 2, 3])), NOTHING);
    let remote_flows = [0, 1, 2, 3, 4, 5, 6, 7].map(|cpu| (cpu, if cpu < 4 { 9 } else { BUSY }));
    assert_eq!(checked(&host(&remote_flows)), NOTHING);
}

#[test]
fn misplaced_irqs_are_a_warning_in_use_and_a_note_when_idle() {
    assert_eq!(checked(&busy_on(&[4, 5, 6, 7])), ["warning irq.remote-numa"]);
    assert_eq!(checked(&busy_on(&[1, 1, 1, 1])), ["warning irq.one-cpu"]);
    assert_eq!(checked(&busy_on(&[1, 1, 1, 2])), ["warning irq.imbalanced"]);
    assert_eq!(checked(&host(&[(4, 9), (5, 9), (6, 9)])), ["note irq.remote-numa"]);
    assert_eq!(checked(&host(&[(1, 9), (1, 9), (1, 9)])), ["note irq.one-cpu"]);
    assert_eq!(checked(&host(&[(0, BUSY), (1, 9), (2, 9)])), ["note irq.imbalanced"]);
}

#[test]
fn the_one_cpu_that_is_not_isolated_may_take_everything() {
    let tree = busy_on(&[4, 4, 4, 4]);
    tree.write("sys/devices/system/cpu/isolated", "0-3");
    tree.write("sys/devices/system/cpu/nohz_full", "5-7");
    assert_eq!(checked(&tree), NOTHING);
}

#[test]
fn a_move_that_waits_for_an_interrupt_counts_as_made() {
    let tree = busy_on(&[5, 5, 5]);
    (0..3).for_each(|cpu| {
        tree.write(&format!("proc/irq/5{cpu}/smp_affinity"), &(1 << cpu).to_string())
    });
    assert_eq!(checked(&tree), NOTHING);
    let irqs = list(&tree.ibscope("irq show --json"), "irqs");
    assert_eq!(column(&irqs, "pending"), json!([true, true, true]));
}

#[test]
fn irqbalance_is_a_note_until_a_plan_is_made() {
    let tree = busy_on(&[0, 1, 2]);
    tree.write("proc/77/comm", "irqbalance");
    tree.write("proc/77/cmdline", "irqbalance\0--foreground\0-i\x0050\0");
    assert_eq!(checked(&tree), ["note irq.irqbalance-running"]);
    let plan = tree.ibscope("irq plan").exits(1).stdout;
    assert!(plan.contains(" --banirq=51 --banirq=52\n") && !plan.contains("=50"), "{plan}");

    for bans in ["--banirq=50\0-i51\0--banirq\x0052", "--banmod=mlx5_core"] {
        tree.write("proc/77/cmdline", &format!("irqbalance\0{bans}\0"));
        assert_eq!(said(&tree.ibscope("irq plan --json").success()), NOTHING);
    }
    // That is the module of the RDMA device, and irqbalance looks at the PCI function's.
    tree.write("proc/77/cmdline", "irqbalance\0--banmod=mlx5_ib\0");
    assert_eq!(checked(&tree), ["note irq.irqbalance-running"]);
}

#[test]
fn crowding_is_a_warning_only_where_the_crowd_interrupts() {
    let crowded = |count, events, spread: u32| {
        let tree = host(&[(0, count), (1, 9), (2, 9)]);
        let mut host = host::read(&Root::saved(tree.path()).unwrap(), None);
        let qp = |qpn| {
            let cq = Cq { cqn: Some(qpn), irq: Some(50 + qpn % spread), events, ..Cq::default() };
            let device = "mlx5_0".into();
            QueuePair { device, qpn, send_cq: cq.clone(), recv_cq: cq, ..QueuePair::default() }
        };
        host.queue_pairs = Some((0..30).map(qp).collect());
        let saved = import::snapshot::write(&Snapshot { hosts: vec![host], ..Snapshot::default() });
        said(&Ran::with_input(&mut ibscope("check --json -"), saved))
    };
    assert_eq!(crowded(BUSY, Some(700), 1), ["warning qp.crowded-vector"]);
    assert_eq!(crowded(9, None, 1), ["note qp.crowded-vector"]);
    // The IRQ is busy with something else, such as Ethernet, or the CQs are spread.
    assert_eq!(crowded(BUSY, Some(0), 1), ["note irq.imbalanced"]);
    assert_eq!(crowded(BUSY, Some(700), 3), ["note irq.imbalanced"]);
}

#[test]
fn a_snapshot_is_judged_as_its_host_is() {
    let tree = busy_on(&[4, 4, 4, 5]);
    let saved = tree.ibscope("snapshot -o -").success().stdout;
    for command in ["check --json", "irq show --json", "irq plan --json"] {
        let again = Ran::with_input(ibscope(command).arg("-"), &saved);
        assert_eq!(again.json(), tree.ibscope(command).json(), "{command}");
    }
}

#[test]
fn the_plan_keeps_to_the_node_or_to_the_chosen_cpus() {
    let tree = busy_on(&[7, 7, 7, 7]);
    tree.write("sys/devices/system/cpu/isolated", "0");
    tree.write("sys/devices/system/cpu/cpu2/topology/thread_siblings_list", "1-2");
    let cpus = |flags| column(&list(&tree.ibscope(flags).success(), "irqs"), "cpu");
    assert_eq!(cpus("irq plan --json"), json!([1, 3, 2, 1]));
    assert_eq!(cpus("irq plan --json --cpus 5,6"), json!([5, 6, 5, 6]));
    assert!(tree.ibscope("irq plan --cpus 6-9").exits(2).stderr.contains("CPU 8-9 is not online"));
    assert!(tree.ibscope("irq plan --device eth9").exits(2).stderr.contains("found mlx5_0"));

    let unit = tree.ibscope("irq plan --systemd --cpus 5,6 --device mlx5_0").success().stdout;
    assert!(unit.contains(" irq apply --device=mlx5_0 --cpus=5-6 "), "{unit}");
}

#[test]
fn masks_hold_8192_cpus() {
    let tree = busy_on(&[0]);
    tree.write("proc/irq/50/smp_affinity", &format!("80000000{}", ",00000000".repeat(255)));
    assert_eq!(list(&tree.ibscope("irq show --json"), "irqs")[0]["allowed_cpus"], "8191");
}

#[test]
fn the_demo_has_one_host_with_all_interrupts_on_one_cpu() {
    let ran = Ran::of(&mut ibscope("irq show --demo --json")).exits(1);
    assert_eq!(said(&ran), ["warning irq.one-cpu"]);
    assert_eq!(ran.findings("irq.one-cpu")[0]["subject"], "node07 mlx5_0");

    let qps = list(&Ran::of(&mut ibscope("qp --demo --json --host node07")).success(), "qps");
    assert!(qps.len() > 1 && qps.iter().all(|qp| qp["send_cq"]["cpu"] == 0));
    for command in ["irq show", "irq show --host node07", "irq plan", "qp", "qp --by irq"] {
        let text = Ran::of(ibscope(command).arg("--demo")).stdout;
        assert!(text.contains("simulated") && text.lines().all(|line| line.len() <= 100), "{text}");
    }
}
