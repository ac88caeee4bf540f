//! What people paste about a slow training job: GPUs, NCCL, the kernel's log, RoCE and cables.

mod cables;
mod gpus;
mod guest;
mod jobs;
mod pastes;
mod roce;

use std::process::Command;

use lab::{Missing, Ran};
use serde_json::Value;

const IBSCOPE: &str = env!("CARGO_BIN_EXE_ibscope");

fn ibscope(words: &str) -> Command {
    let mut command = Command::new(IBSCOPE);
    command.args(words.split_whitespace());
    command
}

fn on_captures(words: &str, files: &[&str]) -> Result<Ran, Missing> {
    let files = files.iter().map(|file| lab::capture(file)).collect::<Result<Vec<_>, _>>()?;
    Ok(Ran::of(ibscope(words).args(files)))
}

fn check_capture(file: &str) -> Result<Ran, Missing> {
    on_captures("check --json", &[file])
}

fn check(paste: &str) -> Ran {
    Ran::with_input(&mut ibscope("check --json -"), paste)
}

/// Asserts that some finding with this id says each of these things.
#[track_caller]
fn says(ran: &Ran, id: &str, parts: &[&str]) {
    let has_all = |finding: &Value| parts.iter().all(|part| finding.to_string().contains(part));
    assert!(ran.findings(id).iter().any(has_all), "{id} {parts:?}: {:#}", ran.json()["findings"]);
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn figure(value: &Value, decimals: usize) -> String {
    format!("{:.decimals$}", value.as_f64().unwrap())
}
