//! Where a reading command gets its snapshot: files, the demo, or this machine.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use checks::Scope;
pub use host::input::{name_of, read_bytes, read_each, read_file};
use model::text::listed;
use model::{Baseline, Gap, Snapshot, SnapshotBuilder};

use crate::output::tell;

pub const WHAT_IS_READ: &str = "\
ibscope reads its own snapshots, a folder that holds sys/ and proc/, /proc/interrupts, and the \
output of lspci -vv, ibstat, ibstatus, ibv_devinfo, rdma link, mlnx_tune, dmesg, perftest \
(ib_write_bw and its like), osu_bw, nvidia-smi, NCCL, nccl-tests, mlnx_qos, dcb, ethtool -S and -m, \
show_gids, mlxlink, ibnetdiscover, iblinkinfo, ibqueryerrors, perfquery and ibdiagnet. They \
may be compressed, or in an archive.";

#[derive(clap::Args)]
#[group(skip)]
pub struct Source {
    /// Snapshots, other tools' saved output, folders, archives, or - for standard
    /// input. With none, this machine is read
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Read a simulated cluster with planted faults
    #[arg(long, conflicts_with = "files")]
    demo: bool,
}

impl Source {
    /// For a command that parses its own positional arguments.
    pub fn new(files: Vec<PathBuf>, demo: bool) -> Result<Self> {
        ensure!(files.is_empty() || !demo, "--demo cannot be used with files");
        Ok(Self { files, demo })
    }

    pub fn is_live(&self) -> bool {
        self.files.is_empty() && !self.demo
    }

    pub fn is_demo(&self) -> bool {
        self.demo
    }

    /// The files or the demo; with neither, what `live` reads.
    pub fn read(&self, live: impl FnOnce() -> Result<Snapshot>) -> Result<Snapshot> {
        let snapshot = self.read_quietly(live)?;
        if let [first, rest @ ..] = &snapshot.unread[..] {
            let more = if rest.is_empty() { "" } else { " `ibscope check` lists the rest." };
            tell(&format!(
                "part of the input was not read: {}{more}",
                render::words::unread(first)
            ));
        }
        Ok(snapshot)
    }

    /// For a command that reports the snapshot's `unread` itself.
    pub fn read_quietly(&self, live: impl FnOnce() -> Result<Snapshot>) -> Result<Snapshot> {
        if self.demo {
            demo::whole_site()
        } else if self.files.is_empty() {
            Ok(Snapshot { taken_at: Some(jiff::Timestamp::now()), ..live()? })
        } else {
            read_files(&self.files)
        }
    }
}

#[derive(clap::Args)]
#[group(skip)]
pub struct ChosenHosts {
    /// Only these hosts, their cables and the links between them: a name, or a set such as
    /// gpu[01-16]. Can be repeated
    #[arg(long, visible_alias = "node", value_name = "SET")]
    host: Vec<String>,
}

impl ChosenHosts {
    pub fn keep(&self, mut snapshot: Snapshot) -> Result<Snapshot> {
        self.narrow(&mut snapshot, &Baseline::default())?;
        Ok(snapshot)
    }

    pub fn narrow(&self, snapshot: &mut Snapshot, baseline: &Baseline) -> Result<Scope> {
        Ok(Scope::narrow(snapshot, &self.host, baseline)?)
    }
}

/// Combines what the files hold. One that is not understood is named and skipped.
pub fn read_files(files: &[PathBuf]) -> Result<Snapshot> {
    let mut parts: Vec<_> = files.iter().map(|file| read_file(file)).collect::<Result<_>>()?;
    let empty = files.iter().zip(&parts).filter(|(_, part)| part.is_empty());
    let names = listed(empty.map(|(file, _)| name_of(file)), 5);
    // Of one adapter at two times, the later is judged.
    if parts.iter().all(|part| part.taken_at.is_some()) {
        parts.sort_by_key(|part| part.taken_at);
    }
    let mut combined = SnapshotBuilder::default();
    parts.into_iter().for_each(|part| combined.add(part));
    let combined = combined.finish().joined();
    if combined.is_empty() && names.is_empty() {
        bail!("the input cannot be judged.{}", what_was_not_read(&combined));
    } else if combined.is_empty() {
        bail!("nothing in {names} was understood.{}\n{WHAT_IS_READ}", what_was_not_read(&combined));
    } else if !names.is_empty() {
        tell(&format!("nothing in {names} was understood; going on without it."));
    }
    Ok(combined)
}

/// Lines to follow a message: what failed in the input, and the tools that are only known by sight.
pub fn what_was_not_read(snapshot: &Snapshot) -> String {
    let failed = snapshot.gaps.iter().map(|Gap { what, why, how }| format!("{what}: {why}. {how}"));
    let known = snapshot.unread.iter().filter(|unread| unread.instead.is_some());
    failed.chain(known.map(render::words::unread)).take(5).map(|line| format!("\n{line}")).collect()
}
