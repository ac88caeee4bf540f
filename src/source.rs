//! Where a reading command gets its snapshot: files, the demo, or this machine.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
pub use host::input::{name_of, read_bytes, read_each, read_file};
use model::text::listed;
use model::{Snapshot, SnapshotBuilder};

pub const WHAT_IS_READ: &str = "\
ibscope reads its own snapshots, a folder that holds sys/ and proc/, /proc/interrupts, and the \
output of lspci -vv, lspci -xxx, ibstat, ibstatus, ibv_devinfo, perftest (ib_write_bw and its \
like), ibnetdiscover, iblinkinfo, ibqueryerrors and perfquery.";

#[derive(clap::Args)]
#[group(skip)]
pub struct Source {
    /// Snapshots, other tools' saved output, folders that hold sys/ and proc/, or - for standard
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
        if self.demo {
            demo::snapshot()
        } else if self.files.is_empty() {
            Ok(Snapshot { taken_at: Some(jiff::Timestamp::now()), ..live()? })
        } else {
            read_files(&self.files)
        }
    }
}

#[derive(clap::Args)]
#[group(skip)]
pub struct OneHost {
    /// Only this host, where the input holds several
    #[arg(long, value_name = "NAME")]
    host: Option<String>,
}

impl OneHost {
    pub fn keep(&self, snapshot: Snapshot) -> Result<Snapshot> {
        let Some(wanted) = &self.host else { return Ok(snapshot) };
        let Some(host) = snapshot.host_called(wanted) else {
            let known = listed(snapshot.named_hosts().filter_map(|(name, _)| name), 8);
            let known = if known.is_empty() { "none" } else { &known };
            bail!("no host is called {wanted:?}; the input names {known}.");
        };
        let hosts = vec![host];
        Ok(Snapshot { hosts, silent_hosts: Default::default(), ..snapshot })
    }
}

/// Combines what the files hold. One that is not understood is named and skipped.
pub fn read_files(files: &[PathBuf]) -> Result<Snapshot> {
    let mut combined = SnapshotBuilder::default();
    let mut not_understood = Vec::new();
    for file in files {
        match read_file(file)? {
            snapshot if snapshot.is_empty() => not_understood.push(name_of(file)),
            snapshot => combined.add(snapshot),
        }
    }
    let combined = combined.finish();
    let names = listed(&not_understood, 5);
    if combined.is_empty() {
        bail!("nothing in {names} was understood.\n{WHAT_IS_READ}");
    } else if !not_understood.is_empty() {
        crate::output::tell(&format!("nothing in {names} was understood; going on without it."));
    }
    Ok(combined)
}
