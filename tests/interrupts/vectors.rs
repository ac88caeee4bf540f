//! From a vector to its IRQ and back, on constructed trees. No real adapter has checked this hop.

use host::Root;
use lab::Ran;
use model::qp::{Cq, CqSource, QueuePair, join_vectors_and_irqs};
use model::{Host, Snapshot};
use serde_json::json;

use crate::tree::{ADDRESS, Tree};
use crate::{column, ibscope, list};

/// Each IRQ's number, name and place in the MSI-X table. `@` stands for `@pci:` and the address.
fn tree(device: &str, chip: &str, irqs: &[(u32, &str, u64)]) -> Tree {
    let mut tree = Tree::new(device, &format!("{}_core", &device[..4]));
    for (cpu, (number, name, index)) in (0..).zip(irqs) {
        tree.irq(*number, &name.replace('@', &format!("@pci:{ADDRESS}")), cpu, 50);
        let function = if chip.contains(ADDRESS) { 0 } else { 0x3b00 << 11 };
        tree.write(&format!("sys/kernel/irq/{number}/hwirq"), &(function | index).to_string());
        tree.write(&format!("sys/kernel/irq/{number}/chip_name"), chip);
    }
    tree
}

/// The tree's host with a QP for each CQ, joined as on a live host.
fn with_cqs(tree: &Tree, cqs: impl Iterator<Item = Cq>) -> Host {
    let mut host = host::read(&Root::saved(tree.path()).unwrap(), None);
    let device = host.devices.keys().next().unwrap();
    let qp = |(qpn, cq): (u32, Cq)| QueuePair {
        device: device.clone(),
        qpn,
        send_cq: cq.clone(),
        recv_cq: cq,
        ..QueuePair::default()
    };
    let mut queue_pairs: Vec<_> = (100..).zip(cqs).map(qp).collect();
    join_vectors_and_irqs(&mut queue_pairs, host.interrupts.as_ref().unwrap());
    host.queue_pairs = Some(queue_pairs);
    host
}

fn on_vector(vector: u32) -> Cq {
    Cq { vector: Some(vector), source: Some(CqSource::Shim), ..Cq::default() }
}

#[track_caller]
fn assert_irqs_of_vectors(tree: &Tree, irqs: [Option<u32>; 3]) {
    let cqs = |host: Host| host.queue_pairs.unwrap().into_iter().map(|qp| qp.send_cq);
    let forwards = cqs(with_cqs(tree, (0..3).map(on_vector)));
    assert_eq!(Vec::from_iter(forwards.map(|cq| cq.irq)), irqs);

    let backwards = cqs(with_cqs(tree, irqs.into_iter().map(|irq| Cq { irq, ..Cq::default() })));
    let vectors = (0..).zip(irqs).map(|(vector, irq)| irq.map(|_| vector));
    assert_eq!(Vec::from_iter(backwards.map(|cq| cq.vector)), Vec::from_iter(vectors));
}

fn mlx4_ofed() -> Tree {
    let irqs = [(40, "mlx4-async@", 0), (45, "ens1-1", 1), (41, "mlx4_0-1", 2), (43, "ens1-0", 3)];
    tree("mlx4_0", "IR-PCI-MSI", &irqs)
}

#[test]
fn mlx4_inbox_names_count_from_one() {
    let irqs = [(40, "mlx4-async@", 0), (43, "mlx4-1@", 1), (42, "mlx4-2@", 2), (41, "mlx4-3@", 3)];
    assert_irqs_of_vectors(&tree("mlx4_0", "IR-PCI-MSI", &irqs), [43, 42, 41].map(Some));
}

#[test]
fn mlx4_ofed_goes_by_the_msix_index_and_not_by_the_ring() {
    let tree = mlx4_ofed();
    assert_irqs_of_vectors(&tree, [45, 41, 43].map(Some));

    std::fs::remove_dir_all(tree.path().join("sys/kernel/irq")).unwrap();
    assert_irqs_of_vectors(&tree, [None; 3]);
}

#[test]
fn mlx5_inbox_goes_by_the_name_and_a_vector_may_have_no_irq_yet() {
    let irqs = [
        (60, "mlx5_async0@", 0),
        (61, "mlx5_comp2@", 1),
        (62, "mlx5_comp0@", 2),
        (63, "mlx5_sf_comp1@", 3),
    ];
    let tree = tree("mlx5_0", &format!("IR-PCI-MSIX-{ADDRESS}"), &irqs);
    assert_irqs_of_vectors(&tree, [Some(62), None, Some(61)]);
}

#[test]
fn mlx5_ofed_rings_are_their_vectors() {
    let irqs =
        [(60, "mlx5_pages_eq@", 0), (66, "ib0-0", 4), (65, "ib0-1", 5), (64, "mlx5_comp2@", 6)];
    assert_irqs_of_vectors(&tree("mlx5_0", "IR-PCI-MSI", &irqs), [66, 65, 64].map(Some));
}

#[test]
fn an_irq_that_is_no_adapters_is_not_believed() {
    let host = with_cqs(&mlx4_ofed(), [Cq { irq: Some(0), ..Cq::default() }].into_iter());
    assert_eq!(host.queue_pairs.unwrap()[0].send_cq, Cq::default());
}

#[test]
fn qp_says_which_queue_pairs_are_under_ens1_0() {
    let cqs = [on_vector(2), on_vector(0), on_vector(2), Cq::default()];
    let hosts = vec![with_cqs(&mlx4_ofed(), cqs.into_iter())];
    let saved = import::snapshot::write(&Snapshot { hosts, ..Snapshot::default() });
    let qp = |flags: &str| Ran::with_input(&mut ibscope(&format!("qp - {flags}")), &saved);

    for irq in ["ens1-0", "43"] {
        let qps = list(&qp(&format!("--json --irq {irq}")).success(), "qps");
        assert_eq!(column(&qps, "qpn"), json!([100, 102]));
        assert_eq!((&qps[0]["adapter"], &qps[0]["recv_cq"]["cpu"]), (&json!("mlx4_0"), &json!(3)));
    }
    let text = qp("--irq ens1-0").stdout;
    assert!(
        text.starts_with("2 queue pairs under IRQ ens1-0; the IRQ of 1 more is not known."),
        "{text}"
    );

    let irqs = list(&qp("--json --by irq"), "irqs");
    assert_eq!(column(&irqs, "irq"), json!([45, 43, null]));
    assert_eq!(column(&irqs, "qps"), json!([1, 2, 1]));
    assert!(qp("--irq ens1-9").exits(2).stderr.contains("ens1-0"));
    assert!(qp("--ca mlx5_0").exits(2).stderr.contains("mlx4_0"));
}
