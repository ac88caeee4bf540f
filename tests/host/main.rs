//! `check`, `pcie`, `bandwidth` and `snapshot`, run as a user runs them.

mod archives;
mod bandwidth;
mod behaviour;
mod captures;
mod drivers;
mod files;
mod findings;
mod guest;
mod limits;
mod pastes;
mod snapshots;

use std::process::Command;

const IBSCOPE: &str = env!("CARGO_BIN_EXE_ibscope");
const TICKET: &str = include_str!("../../docs/examples/ticket.txt");

/// The command with these words, which hold no spaces.
fn ibscope(words: &str) -> Command {
    let mut command = Command::new(IBSCOPE);
    command.args(words.split_whitespace()).current_dir(lab::project(""));
    command
}

fn rounded(number: &serde_json::Value) -> String {
    format!("{:.2}", number.as_f64().unwrap())
}
