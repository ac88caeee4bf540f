//! Each driver's names, and `/proc/interrupts` as people paste it.

use lab::Ran;
use serde_json::{Value, json};

use crate::{column, ibscope, list};

/// IRQs from 40 on, over four CPUs, among other devices'.
fn listing(names: &[&str]) -> String {
    let rows = (40..).zip(names).map(|(irq, name)| {
        format!(
            " {irq}:          7          0   12345678          1  IR-PCI-MSI-edge      {name}\n"
        )
    });
    format!(
        "           CPU0       CPU1       CPU2       CPU3\n  \
         0:         44          0          0          0  IO-APIC   2-edge      timer\n{}\
         NMI:          1          1          1          1   Non-maskable interrupts\n",
        String::from_iter(rows)
    )
}

fn show(paste: &str) -> Ran {
    Ran::with_input(&mut ibscope("irq show --json --fail-on error -"), paste)
}

#[test]
fn every_drivers_names_give_its_vectors_or_none() {
    for (driver, names, vectors) in [
        (
            "mlx4",
            ["mlx4-1@0000:3b:00.0", "mlx4-2@0000:3b:00.0", "mlx4-async@pci:0000:3b:00.0"],
            json!([0, 1, null]),
        ),
        (
            "mthca",
            [
                "ib_mthca-comp@pci:0000:3b:00.0",
                "ib_mthca-async@pci:0000:3b:00.0",
                "ib_mthca-cmd@pci:0000:3b:00.0",
            ],
            json!([0, null, null]),
        ),
        (
            "irdma",
            ["irdma-0000:3b:00.0-CEQ-1", "irdma-0000:3b:00.0-CEQ-2", "irdma-0000:3b:00.0-AEQ"],
            json!([1, 2, null]),
        ),
        (
            "efa",
            [
                "efa-comp0@pci:0000:3b:00.0",
                "efa-comp1@pci:0000:3b:00.0",
                "efa-mgmnt@pci:0000:3b:00.0",
            ],
            json!([0, 1, null]),
        ),
        (
            "bnxt_re",
            [
                "bnxt_re-nq-0@pci:0000:3b:00.0",
                "bnxt_re-nq-1@pci:0000:3b:00.0",
                "bnxt_re-creq@pci:0000:3b:00.0",
            ],
            json!([null, null, null]),
        ),
        ("hfi1", ["hfi1_0 kctxt0", "hfi1_0 sdma0", "hfi1_0"], json!([null, null, null])),
    ] {
        let ran = show(&listing(&names)).success();
        assert_eq!(column(&list(&ran, "adapters"), "driver"), json!([driver]));
        let irqs = list(&ran, "irqs");
        assert_eq!((column(&irqs, "name"), column(&irqs, "vector")), (json!(names), vectors));
        assert_eq!((&irqs[0]["control"], &irqs[2]["control"]), (&json!(false), &json!(true)));
    }
}

#[test]
fn a_paste_that_was_cut_quoted_or_wrapped_reads_as_the_clean_one() {
    let clean = listing(&["mlx5_comp0@pci:0000:3b:00.0", "mlx5_comp1@pci:0000:3b:00.0"]);
    let irqs = |paste: &str| -> Vec<Value> { list(&show(paste).success(), "irqs") };
    let expected = irqs(&clean);
    assert_eq!(column(&expected, "count"), json!([12_345_686, 12_345_686]));
    assert_eq!(column(&expected, "busiest_cpu"), json!([2, 2]));

    let each_line = |change: fn(&str) -> String| String::from_iter(clean.lines().map(change));
    for paste in [
        each_line(|line| if line.contains("mlx5") { format!("{line}\n") } else { "".into() }),
        each_line(|line| format!("> > {line}\r\n")),
        each_line(|line| format!("{}\n\n", line.replace("  ", "\u{a0} "))),
        each_line(|line| format!("{}\n", textwrap::fill(line, 40))),
        format!("Here it is:\n$ cat /proc/interrupts\n{clean}$ \nAny idea?\n"),
    ] {
        assert_eq!(irqs(&paste), expected, "{paste}");
    }
}
