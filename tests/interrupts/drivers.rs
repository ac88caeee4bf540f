//! Functions whose Ethernet driver has IRQs of its own, which a plan must leave alone.

use serde_json::json;

use crate::tree::Tree;
use crate::{column, ibscope, list};

/// Two Ethernet queues, then IRQs with these names, in the order of the MSI-X table.
fn beside_ethernet(device: &str, driver: &str, names: &[&str]) -> Tree {
    let mut tree = Tree::new(device, driver);
    let ethernet = [0, 1].map(|queue| format!("{driver}-eth0-TxRx-{queue}"));
    for (index, name) in (0..).zip(ethernet.iter().map(String::as_str).chain(names.to_vec())) {
        tree.irq(100 + index, name, 5, 50);
        let hardware_irq = (0x3b00 << 11) + index;
        tree.write(&format!("sys/kernel/irq/{}/hwirq", 100 + index), &hardware_irq.to_string());
    }
    tree
}

#[test]
fn irdma_is_known_by_its_old_names_and_its_new() {
    let new =
        ["irdma-0000:3b:00.0-AEQCEQ-0", "irdma-0000:3b:00.0-CEQ-1", "irdma-0000:3b:00.0-CEQ-2"];
    for (names, irqs, vectors) in [
        (["AEQCEQ", "CEQ", "CEQ"], json!([102, 103, 104]), json!([0, 1, 2])),
        (["irdma", "CEQ", "CEQ"], json!([103, 104, 102]), json!([0, 1, null])),
        (new, json!([102, 103, 104]), json!([0, 1, 2])),
    ] {
        let ran = beside_ethernet("irdma0", "ice", &names).ibscope("irq plan --json").success();
        let plan = list(&ran, "irqs");
        assert_eq!((column(&plan, "irq"), column(&plan, "vector")), (irqs, vectors), "{names:?}");
    }
}

#[test]
fn an_unknown_driver_has_its_irqs_moved_only_when_it_is_named() {
    let tree = beside_ethernet("new0", "newnic", &["newnic_rdma0"]);
    for command in ["irq plan", "irq plan --cpus 0-1", "irq plan --systemd"] {
        let ran = tree.ibscope(command).exits(2);
        assert!(ran.stdout.is_empty() && ran.stderr.contains("--device=new0"), "{ran:?}");
    }
    let asked = list(&tree.ibscope("irq plan --json --device new0").success(), "irqs");
    assert_eq!(column(&asked, "irq"), json!([100, 101, 102]));
}

#[test]
fn beside_a_known_driver_the_unknown_one_is_named_as_not_checked() {
    let saved = |tree: Tree| host::read(&host::Root::saved(tree.path()).unwrap(), None);
    let mut known = saved(beside_ethernet("irdma0", "ice", &["AEQCEQ"]));
    let unknown = saved(beside_ethernet("new0", "newnic", &[]));
    known.interrupts.as_mut().unwrap().adapters.extend(unknown.interrupts.unwrap().adapters);
    let both =
        import::snapshot::write(&model::Snapshot { hosts: vec![known], ..Default::default() });

    let ran = lab::Ran::with_input(&mut ibscope("irq plan --json -"), both).success();
    assert_eq!(column(&list(&ran, "irqs"), "irq"), json!([102]));
    assert_eq!(column(&list(&ran, "not_checked"), "what"), json!(["The IRQs of new0"]));
}
