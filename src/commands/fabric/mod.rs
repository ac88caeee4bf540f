//! `fabric`: the subnet, once.

pub mod change;

mod cables;
mod counters;
mod diff;
mod discover;
mod enforce;
mod links;
mod portstatus;
mod routes;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use import::fabric::opensm_conf;
use mad::MKey;
use model::fabric::LinkPolicy;

use crate::source::{name_of, read_bytes};
use crate::subnet::Access;

#[derive(clap::Subcommand)]
pub enum Command {
    Discover(discover::Args),
    Links(links::Args),
    Cables(cables::Args),
    Portstatus(portstatus::Args),
    Counters(counters::Args),
    Routes(routes::Args),
    Diff(diff::Args),
    Enforce(enforce::Args),
    Undo(enforce::UndoArgs),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Discover(args) => args.run(),
            Self::Links(args) => args.run(),
            Self::Cables(args) => args.run(),
            Self::Portstatus(args) => args.run(),
            Self::Counters(args) => args.run(),
            Self::Routes(args) => args.run(),
            Self::Diff(args) => args.run(),
            Self::Enforce(args) => args.run(),
            Self::Undo(args) => args.run(),
        }
    }
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Intent {
    /// Take this file's force_link_speed, force_link_speed_ext, force_link_width and fdr10 as what
    /// is intended, and its m_key unless --m-key is given
    #[arg(long, value_name = "FILE")]
    opensm_conf: Option<PathBuf>,
}

impl Intent {
    /// The file's policy, if one was named. `access` is given its M_Key.
    pub fn policy(&self, access: &mut Access) -> Result<Option<LinkPolicy>> {
        self.read(access, true)
    }

    /// An empty file, as a failed copy leaves it, would mean OpenSM's defaults for every link.
    fn policy_for_changes(&self, access: &mut Access) -> Result<Option<LinkPolicy>> {
        self.read(access, false)
    }

    fn read(&self, access: &mut Access, may_be_empty: bool) -> Result<Option<LinkPolicy>> {
        let Some(file) = &self.opensm_conf else { return Ok(None) };
        let bytes = read_bytes(file)?;
        ensure!(
            may_be_empty || !opensm_conf::is_empty(&bytes),
            "{} has no settings.",
            name_of(file)
        );
        let conf = opensm_conf::read(&bytes).with_context(|| name_of(file))?;
        if let Some(key) = conf.m_key {
            access.use_m_key_if_none(MKey::new(key.0));
        }
        Ok(Some(conf.links))
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[derive(Parser)]
    struct Flags {
        #[command(flatten)]
        intent: Intent,
        #[command(flatten)]
        access: Access,
    }

    #[test]
    fn the_m_key_comes_from_opensm_conf_unless_the_flag_gives_one() {
        let conf = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&conf, "m_key 0x0000000000000007\n").unwrap();
        for (more, key) in [(&[][..], 7), (&["--m-key", "8"], 8)] {
            let line = ["ibscope", "--opensm-conf", conf.path().to_str().unwrap()];
            let Flags { intent, mut access } = Flags::parse_from(line.iter().chain(more));
            intent.policy(&mut access).unwrap();
            assert_eq!(access.settings().unwrap().m_key, MKey::new(key));
        }
    }
}
