//! `compare`, run as a user runs it.

mod collected;
mod files;

use std::path::Path;
use std::process::Command;

use lab::Ran;
use model::{Host, Snapshot};
use tempfile::TempDir;

const IBSCOPE: &str = env!("CARGO_BIN_EXE_ibscope");

/// `ibscope compare` and these words, in a shell, so that they can hold patterns.
fn compare(folder: impl AsRef<Path>, words: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("\"$0\" compare {words}"), IBSCOPE]).current_dir(folder);
    shell
}

fn demo() -> Snapshot {
    let saved = Ran::of(Command::new(IBSCOPE).args(["snapshot", "--demo"])).success();
    import::read(saved.stdout.as_bytes()).unwrap()
}

/// `node01.json` to `node30.json`: a healthy host, after `change` has seen each with its number.
fn fleet(change: impl Fn(usize, &mut Host)) -> TempDir {
    let (folder, healthy) = (tempfile::tempdir().unwrap(), demo().hosts.remove(0));
    for number in 1..=30 {
        let name = format!("node{number:02}");
        let mut host = Host { name: Some(name.as_str().into()), ..healthy.clone() };
        change(number, &mut host);
        let saved = import::snapshot::write(&Snapshot { hosts: vec![host], ..Snapshot::default() });
        std::fs::write(folder.path().join(name + ".json"), saved).unwrap();
    }
    folder
}

fn old_bios_on_first_five(number: usize, host: &mut Host) {
    host.system.kernel = Some(format!("6.{}", number % 3).into());
    if number <= 5 {
        host.system.bios = Some("1.0".into());
    }
}

fn parameters(ran: &Ran) -> Vec<String> {
    let differences = ran.json()["differences"].as_array().unwrap().clone();
    differences.iter().map(|found| found["parameter"].as_str().unwrap().to_owned()).collect()
}
