//! Other people's `/proc/interrupts`.

use lab::{Ran, need};
use serde_json::{Value, json};

use crate::{column, ibscope, list};

fn show(capture: &str, flags: &str) -> Result<Ran, lab::Missing> {
    let path = lab::capture(&format!("interrupts/{capture}"))?;
    Ok(Ran::of(ibscope(&format!("irq show {flags}")).arg(path)).success())
}

fn irq(ran: &Ran, number: u32) -> Value {
    list(ran, "irqs").into_iter().find(|irq| irq["irq"] == number).unwrap()
}

#[test]
fn the_connectx_3_paste_has_16_irqs_over_24_cpus() {
    let text = need!(show("cx3pro-forum-paste.txt", "")).stdout;
    assert!(
        text.contains("16 IRQs over 24 CPUs. The busiest is IRQ 155, ens1-0, on CPU 18."),
        "{text}"
    );

    let ran = need!(show("cx3pro-forum-paste.txt", "--json"));
    let busiest = irq(&ran, 155);
    assert_eq!((&busiest["count"], &busiest["busiest_cpu"]), (&json!(1_975_255_376), &json!(18)));
    assert_eq!(
        irq(&ran, 149)["count"],
        319_141_058 + 340_480 + 13_057_634 + 94_143 + 217_826 + 232_449
    );
    // Its 0 is a ring's number.
    assert_eq!(column(&list(&ran, "irqs"), "vector"), json!(vec![Value::Null; 16]));
}

#[test]
fn old_mlx4_names_hold_spaces() {
    let ran = need!(show("mlx4-2013-grep.transcribed.txt", "--json"));
    assert_eq!(column(&list(&ran, "adapters"), "pci"), json!(["0000:07:00.0"]));
    assert_eq!(list(&ran, "irqs").len(), 12);
    let busy = irq(&ran, 102);
    assert_eq!(busy["name"], "mlx4-ib-1-0@PCI Bus 0000:07");
    assert_eq!((&busy["vector"], &busy["busiest_cpu"]), (&json!(0), &json!(5)));
    assert_eq!(ran.findings("irq.imbalanced").len(), 1);
}

#[test]
fn two_mlx5_functions_are_told_apart() {
    let ran = need!(show("mlx5-msix-grep.transcribed.txt", "--json --device 01:00.0"));
    let irqs = list(&ran, "irqs");
    assert_eq!(column(&irqs, "vector"), json!([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, null]));
    assert_eq!((&irqs[6]["irq"], &irqs[6]["count"]), (&json!(114), &json!(1_024_477)));
}

#[test]
fn a_host_without_rdma_is_said_to_have_no_adapter() {
    let path = need!(lab::capture("interrupts/ocp-sno-no-rdma.txt"));
    let ran = Ran::of(ibscope("irq show").arg(path)).exits(2);
    assert!(ran.stderr.contains("shows no RDMA adapter"), "{ran:?}");
}

#[test]
fn the_dell_tree_adds_affinity_to_the_dell_paste() {
    let pasted = need!(show("dell-mlx5-104cpu.txt", "--json"));
    let tree = need!(lab::unpacked_capture("sysfs/dell-mlx5-104cpu-irq.tar.gz"));
    let read = Ran::of(ibscope("irq show --json").arg(tree.path())).success();
    for ran in [&pasted, &read] {
        assert_eq!(column(&list(ran, "adapters"), "cpus"), json!([104, 104]));
        assert_eq!(list(ran, "irqs").len(), 128);
        assert_eq!(irq(ran, 268)["count"], 198_809_397);
        assert_eq!(irq(ran, 502)["vector"], 54);
    }
    let first = irq(&read, 268);
    assert_eq!((&first["allowed_cpus"], &first["local"]), (&json!("14"), &json!(true)));
    assert_eq!(irq(&pasted, 268)["allowed_cpus"], Value::Null);

    let text = Ran::of(ibscope("irq show").arg(tree.path())).stdout.replace('\n', " ");
    assert!(text.contains("most on CPU 90, now on 14."), "{text}");

    // Node 0 has the even CPUs, and CPUs from 52 are siblings.
    let plan = list(&Ran::of(ibscope("irq plan --json").arg(tree.path())).success(), "irqs");
    assert!(plan.iter().all(|irq| irq["cpu"].as_u64().unwrap() % 2 == 0));
    let low = plan.iter().filter(|irq| irq["vector"].as_u64().is_some_and(|vector| vector < 13));
    let mut cpus: Vec<_> = low.map(|irq| irq["cpu"].as_u64().unwrap()).collect();
    cpus.sort_unstable();
    assert_eq!(cpus, Vec::from_iter((0..52).step_by(2)));
}
