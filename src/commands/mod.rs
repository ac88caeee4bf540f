//! One file per command.

pub mod fabric;

mod bandwidth;
mod check;
mod compare;
mod console;
mod events;
mod explain;
mod generate;
mod interrupts;
mod measure;
mod path;
mod pcie;
mod port;
mod serve;
mod sm;
mod snapshot;
mod top;

use std::process::ExitCode;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    Check(check::Args),
    Measure(measure::Args),
    Pcie(pcie::Args),
    Bandwidth(bandwidth::Args),
    Snapshot(snapshot::Args),
    Compare(compare::Args),
    Path(path::Args),
    #[command(flatten)]
    Interrupts(interrupts::Command),
    /// Read the subnet once, or put its links right
    #[command(subcommand)]
    Fabric(fabric::Command),
    Port(port::Args),
    Serve(serve::Args),
    Sm(sm::Args),
    Console(console::Args),
    Events(events::Args),
    Top(top::Args),
    Explain(explain::Args),
    /// Make man pages, shell completions or the JSON Schema
    #[command(subcommand)]
    Generate(generate::Command),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Check(args) => args.run(),
            Self::Measure(args) => args.run(),
            Self::Pcie(args) => args.run(),
            Self::Bandwidth(args) => args.run(),
            Self::Snapshot(args) => args.run(),
            Self::Compare(args) => args.run(),
            Self::Path(args) => args.run(),
            Self::Serve(args) => args.run(),
            Self::Sm(args) => args.run(),
            Self::Console(args) => args.run(),
            Self::Events(args) => args.run(),
            Self::Top(args) => args.run(),
            Self::Explain(args) => args.run(),
            Self::Generate(command) => command.run(),
            Self::Interrupts(command) => command.run(),
            Self::Fabric(command) => command.run(),
            Self::Port(args) => args.run(),
        }
    }
}
