//! `generate`: man pages, shell completions and the JSON Schema, from the program's own definitions.

use std::io;
use std::path::{Path, PathBuf};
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
    /// Print the JSON Schema of every command's --json and of the API
    Schema,
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Man { folder } => std::fs::create_dir_all(&folder)
                .and_then(|()| write_pages(&described(), &folder))
                .with_context(|| format!("cannot write man pages into {}", folder.display()))?,
            Self::Completions { shell } => {
                // The generator panics when a write fails, as it does into a closed pipe.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "ibscope", &mut script);
                print_bytes(&script)?;
            }
            Self::Schema => print_bytes(format!("{:#}\n", schema::json_schema()).as_bytes())?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// With the full name of each subcommand filled in.
fn described() -> clap::Command {
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    command
}

fn write_pages(command: &clap::Command, folder: &Path) -> io::Result<()> {
    let page = clap_mangen::Man::new(command.clone());
    page.source(concat!("ibscope ", env!("CARGO_PKG_VERSION"))).generate_to(folder)?;
    command.get_subcommands().try_for_each(|command| write_pages(command, folder))
}
