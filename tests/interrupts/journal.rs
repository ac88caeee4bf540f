//! Undoing from a saved journal, in a constructed tree.

use std::fs;

use host::Root;
use host::irq::affinity::{Error, Outcome, Undone, undo};

use crate::tree::{ADDRESS, Tree};

const SAMPLE: &str = include_str!("../samples/irq-undo-format-1.json");
const SAMPLES_BOOT: &str = "6f1c2a9e-3b7d-4c55-8e10-2d9a7b4c1f03";
const JOURNAL: &str = "var/lib/ibscope/irq-undo.json";

/// The result, the masks of IRQs 50 and 51 afterwards, and whether the journal is still there.
fn undone(journal: &str, boot: &str) -> (Result<Undone, Error>, [u32; 2], bool) {
    let mut tree = Tree::new("mlx5_0", "mlx5_core");
    tree.irq(50, &format!("mlx5_comp0@pci:{ADDRESS}"), 1, 9);
    tree.irq(51, &format!("mlx5_comp1@pci:{ADDRESS}"), 1, 9);
    tree.write(JOURNAL, journal);
    tree.write("proc/sys/kernel/random/boot_id", boot);
    let root = Root::saved(tree.path()).unwrap();
    let result = undo(&root);
    let masks =
        [50, 51].map(|irq| root.dir(format!("proc/irq/{irq}")).hex("smp_affinity").unwrap());
    (result, masks, fs::exists(tree.path().join(JOURNAL)).unwrap())
}

#[test]
fn the_first_format_is_undone_but_not_on_an_irq_that_is_now_another_devices() {
    let (result, masks, is_kept) = undone(SAMPLE, SAMPLES_BOOT);
    let outcomes = Vec::from_iter(result.unwrap().moves.iter().map(|moved| moved.outcome));
    assert_eq!((outcomes, masks, is_kept), (vec![Outcome::Moved, Outcome::Gone], [0x4f, 2], false));
}

#[test]
fn masks_from_an_earlier_boot_are_dropped() {
    let (result, masks, is_kept) = undone(SAMPLE, "another");
    assert_eq!((result.unwrap().outdated, masks, is_kept), (true, [2, 2], false));
}

#[test]
fn a_newer_or_damaged_journal_is_refused_and_kept() {
    let newer = SAMPLE.replace("\"format\": 1", "\"format\": 2");
    for (journal, why) in [(&*newer, "needs a newer ibscope"), (&SAMPLE[..100], "damaged")] {
        let (result, masks, is_kept) = undone(journal, SAMPLES_BOOT);
        assert!(result.unwrap_err().to_string().contains(why));
        assert_eq!((masks, is_kept), ([2, 2], true));
    }
}
