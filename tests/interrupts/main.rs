//! `irq`, `qp` and `run`, as a user starts them.

mod captures;
mod drivers;
mod guest;
mod journal;
mod pastes;
mod programs;
mod rules;
mod run;
mod tree;
mod vectors;

use std::process::Command;

use lab::Ran;
use serde_json::Value;

/// The command with these arguments, which hold no spaces.
fn ibscope(arguments: &str) -> Command {
    let mut command = Command::new(programs::ibscope());
    command.args(arguments.split_whitespace());
    command
}

impl tree::Tree {
    fn ibscope(&self, arguments: &str) -> Ran {
        Ran::of(ibscope(arguments).arg(self.path()))
    }
}

/// The list called `name` in a JSON report.
fn list(ran: &Ran, name: &str) -> Vec<Value> {
    ran.json()[name].as_array().unwrap_or_else(|| panic!("no {name} in {ran:?}")).clone()
}

/// One field of each item, as a JSON array.
fn column(items: &[Value], field: &str) -> Value {
    items.iter().map(|item| item[field].clone()).collect()
}
