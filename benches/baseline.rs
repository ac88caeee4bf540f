//! `check --baseline` beside `check`, on 11,664 hosts; see docs/benchmarks/hosts.md.

use std::fmt::Write;
use std::process::Command;

use lab::Ran;
use lab::bench::{quietly, race};
use lab::ibsim::{Ibsim, fat_tree};

const IBSCOPE: &str = env!("CARGO_BIN_EXE_ibscope");
const TARGET: f64 = 2.0;

fn main() {
    let sim = Ibsim::start(&fat_tree(3, 36, "4xHDR")).expect("ibsim, which scripts/test installs");
    let topology = sim.run("ibnetdiscover -o 64").success().stdout;
    let fabric = import::read(topology.as_bytes()).unwrap().fabric.unwrap();
    let mut plan = String::from("StartDevice,StartPort,EndDevice,EndPort,Speed\n");
    for ends in fabric.cables() {
        for end in ends {
            let node = &fabric[end.node];
            write!(plan, "{},{},", node.host().unwrap_or(&node.name()), end.port).unwrap();
        }
        plan += "4xHDR\n";
    }
    std::fs::write(sim.folder().join("fabric.topo"), topology).unwrap();
    std::fs::write(sim.folder().join("plan.csv"), plan).unwrap();

    let mut is_met = true;
    for input in ["fabric.topo", "--fabric"] {
        let [mut plain, mut by_guid, mut by_name] =
            ["", "--baseline fabric.topo", "--baseline plan.csv"].map(|flags| {
                let mut command =
                    if input == "--fabric" { sim.command(IBSCOPE) } else { Command::new(IBSCOPE) };
                command
                    .current_dir(sim.folder())
                    .args(["check", "--json", input])
                    .args(flags.split_whitespace());
                assert!(
                    Ran::of(&mut command)
                        .causes()
                        .iter()
                        .all(|cause| !cause.starts_with("baseline."))
                );
                command
            });
        let [plain, by_guid, by_name] = race(
            if input == "--fabric" { 3 } else { 21 },
            [&mut || quietly(&mut plain), &mut || quietly(&mut by_guid), &mut || {
                quietly(&mut by_name)
            }],
        );
        let (by_guid, by_name) = (by_guid / plain, by_name / plain);
        println!(
            "check {input}: {plain:.3} s; with a topology {by_guid:.2} times that, with a spreadsheet {by_name:.2}"
        );
        is_met &= by_guid.max(by_name) <= TARGET;
    }
    assert!(is_met, "the target is {TARGET} times");
}
