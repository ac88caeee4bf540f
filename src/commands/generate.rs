//! `generate`: man pages and shell completions, from the same definitions as `--help`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::CommandFactory;

use crate::Cli;
use crate::output::print_bytes;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a man page for each command into a folder
    Man {
        /// Such as ~/.local/share/man/man1. It is made if it is missing
        folder: PathBuf,
    },
    /// Print the completions for a shell
    Completions {
        /// The shell that will read them
        shell: clap_complete::Shell,
    },
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Man { folder } => std::fs::create_dir_all(&folder)
                .and_then(|()| clap_mangen::generate_to(Cli::command(), &folder))
                .with_context(|| format!("cannot write man pages into {}", folder.display()))?,
            Self::Completions { shell } => {
                // The generator panics when a write fails, as it does into a closed pipe.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "ibscope", &mut script);
                print_bytes(&script)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
