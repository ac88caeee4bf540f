//! `snapshot`: saves all that was read.

use std::process::ExitCode;

use anyhow::Result;
use host::output::{Format, OutputFile};

use crate::gather::Gather;
use crate::output_file;

/// Save all that was read, for any other command to take as a FILE
#[derive(clap::Args)]
pub struct Args {
    /// Write to this file, whole or not at all. - is standard output
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    #[arg(value_parser = output_file::of(Format::Any))]
    output: OutputFile,

    /// A snapshot is always JSON; scripts that pass this to every command need no exception
    #[arg(long, hide = true)]
    json: bool,

    #[command(flatten)]
    gather: Gather,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let snapshot = self.gather.hosts.keep(self.gather.read()?)?;
        self.output.save_with(&|out| import::snapshot::write_to(&snapshot, out))?;
        Ok(ExitCode::SUCCESS)
    }
}
