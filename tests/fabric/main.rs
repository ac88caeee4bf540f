//! `fabric links`, `fabric portstatus` and `fabric diff`, run as a user runs them.

mod diff;
mod live;
mod saved;

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;

fn ibscope(words: &str, files: &[&dyn AsRef<OsStr>]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ibscope"));
    command.args(words.split(' ')).args(files);
    command
}

fn sample(name: &str) -> PathBuf {
    lab::project(&format!("tests/fabric/samples/{name}.txt"))
}
