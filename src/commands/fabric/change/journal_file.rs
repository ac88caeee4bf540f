//! The undo journal on disk, beside that of the IRQs.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use fabric::change::Journal;
use rustix::fs::{FlockOperation, flock};
use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored<J> {
    format: u32,
    ports: J,
}

#[derive(Deserialize)]
struct Version {
    format: u32,
}

pub struct JournalFile {
    /// `None` for the demo.
    pub path: Option<PathBuf>,
    _lock: Option<File>,
}

impl JournalFile {
    pub fn nowhere() -> Self {
        Self { path: None, _lock: None }
    }

    pub fn in_folder(folder: &Path) -> Self {
        Self { path: Some(folder.join("fabric-undo.json")), _lock: None }
    }

    /// While this exists, no other ibscope with that folder changes links.
    pub fn locked(folder: &Path) -> Result<Self> {
        // Whoever can open the file could hold the lock.
        let mut options = File::options();
        options.create(true).append(true).mode(0o600);
        let open =
            fs::create_dir_all(folder).and_then(|()| options.open(folder.join("fabric-undo.lock")));
        let lock = open.with_context(|| {
            format!(
                "cannot keep the undo journal in {} (--state names another folder)",
                folder.display()
            )
        })?;
        match flock(&lock, FlockOperation::NonBlockingLockExclusive) {
            Err(rustix::io::Errno::WOULDBLOCK) => bail!("another ibscope is changing links."),
            locked => locked.context("cannot lock the undo journal")?,
        }
        Ok(Self { _lock: Some(lock), ..Self::in_folder(folder) })
    }

    pub fn read(&self) -> Result<Journal> {
        let Some(path) = &self.path else { return Ok(Journal::default()) };
        let json = match fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Journal::default()),
            read => read.with_context(|| format!("cannot read {}", path.display()))?,
        };
        parse(&json).or_else(|why| {
            bail!(
                "cannot use the old masks in {}: {why}. Move the file away to start afresh",
                path.display()
            )
        })
    }

    /// The entries are on the disk when this returns. With none, there is no file.
    pub fn save(&self, journal: &Journal) -> io::Result<()> {
        match &self.path {
            Some(path) if !journal.is_empty() => {
                let stored = Stored { format: FORMAT, ports: journal };
                host::save_atomically(path, &serde_json::to_vec_pretty(&stored)?)
            }
            Some(path) if path.exists() => fs::remove_file(path),
            _ => Ok(()),
        }
    }
}

fn parse(json: &[u8]) -> Result<Journal, String> {
    let damaged = |error| format!("it is damaged ({error})");
    match serde_json::from_slice::<Version>(json).map_err(damaged)?.format {
        FORMAT => Ok(serde_json::from_slice::<Stored<_>>(json).map_err(damaged)?.ports),
        other => Err(format!("it has format {other}, which needs a newer ibscope")),
    }
}
