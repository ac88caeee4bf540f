//! `fabric`: the subnet, once.

mod counters;
mod discover;

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use model::{Fabric, Snapshot};

use crate::source::Source;
use crate::subnet::{Access, Depth};

#[derive(clap::Subcommand)]
pub enum Command {
    Discover(discover::Args),
    Counters(counters::Args),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Discover(args) => args.run(),
            Self::Counters(args) => args.run(),
        }
    }
}

/// The fabric in the files or the demo, or else the live one, with its nodes named.
pub fn read(source: &Source, access: &Access, depth: Depth) -> Result<Fabric> {
    let live = || Ok(Snapshot { fabric: Some(access.read(depth)?), ..Snapshot::default() });
    let mut fabric = source.read(live)?.fabric.context("these files hold no fabric")?;
    access.name_nodes(&mut fabric)?;
    Ok(fabric)
}

/// Applies the node name map in `file`.
pub fn name_nodes(_file: &Path, _fabric: &mut Fabric) -> Result<()> {
    anyhow::bail!("this build reads no node name map")
}
