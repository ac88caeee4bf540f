//! `check` on a large `lspci -vvv` dump and on ten times as much, beside `grep` reading the same.

use std::process::Command;

use lab::bench::{peak_megabytes, quietly, race};

fn main() {
    let dump =
        std::fs::read_to_string(lab::need!(lab::capture("lspci/h100-host-cx7-gen5.txt"))).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let [once, tenfold] = [1, 10].map(|copies| {
        let file = folder.path().join(copies.to_string());
        std::fs::write(
            &file,
            (0..copies).map(|domain| in_domain(&dump, domain)).collect::<String>(),
        )
        .unwrap();
        file
    });
    let check = |file| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ibscope"));
        command.arg("check").arg(file);
        command
    };

    let [small, large, grep] = race(
        21,
        [&mut || quietly(&mut check(&once)), &mut || quietly(&mut check(&tenfold)), &mut || {
            drop(lab::Ran::of(
                Command::new("grep").args(["-E", "Lnk(Cap|Sta)|MaxPayload"]).arg(&once),
            ))
        }],
    );
    println!(
        "517 devices:   {:6.1} ms, {:.0} MB, {:.1} times grep",
        small * 1e3,
        peak_megabytes(&check(&once)),
        small / grep
    );
    println!(
        "5,170 devices: {:6.1} ms, {:.0} MB, {:.1} times as long",
        large * 1e3,
        peak_megabytes(&check(&tenfold)),
        large / small
    );
}

/// The dump with its devices in another PCI domain, so that copies of it are different devices.
fn in_domain(dump: &str, domain: u32) -> String {
    let is_heading = |line: &str| {
        line.split(' ').next().is_some_and(|word| word.parse::<model::PciAddress>().is_ok())
    };
    dump.lines()
        .map(
            |line| {
                if is_heading(line) {
                    format!("{domain:04x}:{line}\n")
                } else {
                    format!("{line}\n")
                }
            },
        )
        .collect()
}
