//! `compare` on 10,000 snapshots of a real server, beside `cat` reading the same files.

use std::process::Command;

use lab::Ran;
use lab::bench::{peak_megabytes, quietly, race};

const HOSTS: usize = 10_000;
const SLOW: usize = 500;
const IBSCOPE: &str = env!("CARGO_BIN_EXE_ibscope");

fn main() {
    for dump in ["icelake-host-cx5-ib.txt", "h100-host-cx7-gen5.txt"] {
        let capture = lab::need!(lab::capture(&format!("lspci/{dump}")));
        let mut snapshot = import::read(&std::fs::read(capture).unwrap()).unwrap();
        let folder = tempfile::tempdir().unwrap();
        let files = Vec::from_iter((0..HOSTS).map(|number| format!("node{number}")));
        let mut bytes = 0;
        for (number, file) in files.iter().enumerate() {
            let host = &mut snapshot.hosts[0];
            host.name = Some(file.as_str().into());
            host.system.bios = Some(if number < SLOW { "1.0" } else { "2.0" }.into());
            host.system.kernel = Some(format!("6.{}", number % 7).into());
            host.system.board = Some(format!("rev {}", number % 11).into());
            let saved = import::snapshot::write(&snapshot);
            bytes += saved.len();
            std::fs::write(folder.path().join(file), saved).unwrap();
        }
        let compare = || {
            let mut command = Command::new(IBSCOPE);
            command.args(["compare", "--json", "--bad"]).args(&files[..SLOW]);
            command.arg("--good").args(&files[SLOW..]).current_dir(&folder);
            command
        };
        assert_eq!(Ran::of(&mut compare()).json()["differences"][0]["parameter"], "host.bios");

        let mut cat = || quietly(Command::new("cat").args(&files).current_dir(&folder));
        let [ours, cat] = race(3, [&mut || quietly(&mut compare()), &mut cat]);
        println!(
            "{} devices a host, {} MB in all: {ours:.1} s, {:.0} MB, {:.1} times cat",
            snapshot.hosts[0].pci.len(),
            bytes / 1_000_000,
            peak_megabytes(&compare()),
            ours / cat
        );
    }
}
