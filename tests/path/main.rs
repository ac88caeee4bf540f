//! `path`: against ibtracert in ibsim, over the simulator, and on saved files.

mod live;
mod simulated;

use std::process::Command;

use serde_json::Value;

const IBSCOPE: &str = env!("CARGO_BIN_EXE_ibscope");

fn ibscope(line: &str) -> Command {
    let mut command = Command::new(IBSCOPE);
    command.args(line.split_whitespace());
    command
}

/// `leaf1:5 > spine1:1` for each hop of one direction.
fn hops(direction: &Value) -> Vec<String> {
    let end = |end: &Value| format!("{}:{}", end["name"].as_str().unwrap(), end["port"]);
    let hops = direction["hops"].as_array().unwrap().iter();
    hops.map(|hop| format!("{} > {}", end(&hop["from"]), end(&hop["to"]))).collect()
}
