//! One file per command.

pub mod fabric;
mod interrupts;

use std::process::ExitCode;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(flatten)]
    Interrupts(interrupts::Command),
    /// Read the subnet once: its cables, port states and counters
    #[command(subcommand)]
    Fabric(fabric::Command),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Interrupts(command) => command.run(),
            Self::Fabric(command) => command.run(),
        }
    }
}
