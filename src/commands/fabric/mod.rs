//! `fabric`: the subnet, once.

pub mod change;
pub mod counters;
pub mod portstatus;
pub mod view;

mod diff;
mod discover;
mod enforce;
mod links;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use import::fabric::opensm_conf::{self, OpensmConf};
use model::fabric::LinkPolicy;
use model::{Fabric, Snapshot};

use crate::source::{Source, name_of, read_bytes};
use crate::subnet::Access;
use fabric::Depth;

#[derive(clap::Subcommand)]
pub enum Command {
    Discover(discover::Args),
    Links(links::Args),
    Portstatus(portstatus::Args),
    Counters(counters::Args),
    Diff(diff::Args),
    Enforce(enforce::Args),
    Undo(enforce::UndoArgs),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Discover(args) => args.run(),
            Self::Links(args) => args.run(),
            Self::Portstatus(args) => args.run(),
            Self::Counters(args) => args.run(),
            Self::Diff(args) => args.run(),
            Self::Enforce(args) => args.run(),
            Self::Undo(args) => args.run(),
        }
    }
}

/// The fabric in the files or the demo, or else the live one, with its nodes named; and whether it
/// is simulated, as a file saved from the demo is too.
pub fn read_labelled(source: &Source, access: &Access, depth: Depth) -> Result<(Fabric, bool)> {
    let live = || Ok(Snapshot { fabric: Some(access.read(depth)?), ..Snapshot::default() });
    let Snapshot { fabric, simulated, .. } = source.read(live)?;
    let mut fabric = fabric.context(
        "this input is about a host, not a fabric. Give it to `ibscope check`, or give this \
         command the output of ibnetdiscover, iblinkinfo or `ibscope snapshot --fabric`.",
    )?;
    access.name_nodes(&mut fabric)?;
    Ok((fabric, simulated))
}

/// Applies the node name map in `file`.
pub fn name_nodes(file: &Path, fabric: &mut Fabric) -> Result<()> {
    let map = import::fabric::name_map::read(&read_bytes(file)?).with_context(|| name_of(file))?;
    map.apply(fabric);
    Ok(())
}

pub fn read_opensm_conf(file: &Path) -> Result<OpensmConf> {
    opensm_conf::read(&read_bytes(file)?).with_context(|| name_of(file))
}

#[derive(clap::Args)]
#[group(skip)]
struct Intent {
    /// Take this file's force_link_speed, force_link_speed_ext, force_link_width and fdr10 as what
    /// is intended
    #[arg(long, value_name = "FILE")]
    opensm_conf: Option<PathBuf>,
}

impl Intent {
    fn policy(&self) -> Result<LinkPolicy> {
        let conf = self.opensm_conf.as_deref().map(read_opensm_conf).transpose()?;
        Ok(conf.unwrap_or_default().links)
    }
}
