//! The live fabric commands, judged in ibsim by OpenSM and infiniband-diags.

mod access;
mod counters;
mod discover;
mod masks;
mod trace;
mod two_way;
mod wire;

use std::process::Command;

use lab::Ran;
use lab::ibsim::{Ibsim, Mads};

const IBSCOPE: &str = env!("CARGO_BIN_EXE_ibscope");

/// Runs ibscope on the fabric, and sees that it sends no Set.
fn live(sim: &Ibsim, line: &str) -> Ran {
    let ran = Ran::of(sim.counted(IBSCOPE).args(line.split_whitespace()));
    assert_eq!(Mads::of(&ran).map(|mads| mads.sets), Some(0), "{line}: {}", ran.stderr);
    ran
}

fn ibscope(line: &str) -> Command {
    let mut command = Command::new(IBSCOPE);
    command.args(line.split_whitespace());
    command
}

/// The text with each run of white space as one space, since messages are wrapped.
fn unwrapped(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
