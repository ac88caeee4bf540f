//! `snapshot`: saves all that was read.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::gather::Gather;
use crate::output::print_bytes;

/// Save all that was read, for any other command to take as a FILE
#[derive(clap::Args)]
pub struct Args {
    /// Write to this file, whole or not at all, and not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// A snapshot is always JSON; scripts that pass this to every command need no exception
    #[arg(long, hide = true)]
    json: bool,

    #[command(flatten)]
    gather: Gather,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let saved = import::snapshot::write(&self.gather.read()?);
        match self.output.filter(|path| path.as_os_str() != "-") {
            Some(path) => host::save_atomically(&path, &saved)
                .with_context(|| format!("cannot write {}", path.display()))?,
            None => print_bytes(&saved)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
