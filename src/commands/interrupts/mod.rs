//! `irq`, `qp` and `run`.

use std::process::ExitCode;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {}
    }
}
