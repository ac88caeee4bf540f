//! `check` on an NCCL log of 1,024 ranks and on ten times as much, beside `grep` reading the same.

use std::process::Command;

use lab::bench::{peak_megabytes, quietly, race};

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let [small, large] = [200, 2000].map(|channels| {
        let file = folder.path().join(channels.to_string());
        let without_gpudirect =
            |host, line: String| if host == 7 { line.replace("/GDRDMA", "") } else { line };
        std::fs::write(&file, lab::nccl::log(128, channels, without_gpudirect)).unwrap();
        file
    });
    let check = |file| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ibscope"));
        command.args(["check", "--json"]).arg(file);
        command
    };
    assert_eq!(lab::Ran::of(&mut check(&large)).causes(), ["nccl.no-gpudirect gpu007"]);
    let mut grep =
        || drop(lab::Ran::of(Command::new("grep").args(["-c", "NCCL INFO"]).arg(&large)));
    let [tenth, whole, grep] = race(
        5,
        [&mut || quietly(&mut check(&small)), &mut || quietly(&mut check(&large)), &mut grep],
    );
    let megabytes = large.metadata().unwrap().len() as f64 / 1e6;
    println!(
        "{megabytes:.0} MB: {whole:.2} s, {:.1} times grep, {:.1} times a tenth of it; memory {:.2} times the input",
        whole / grep,
        whole / tenth,
        peak_megabytes(&check(&large)) / megabytes
    );
}
