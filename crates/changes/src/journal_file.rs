//! The undo journal on disk, beside that of the IRQs.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use fabric::change::{Journal, JournalStore};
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
    path: PathBuf,
    _lock: Option<File>,
}

impl JournalFile {
    /// For reading only. It creates nothing.
    pub fn in_folder(folder: &Path) -> Self {
        Self { path: Self::path_in(folder), _lock: None }
    }

    /// While this exists, no other ibscope with that folder changes links.
    pub fn locked(folder: &Path) -> io::Result<Self> {
        // Whoever can open the file could hold the lock.
        let mut options = File::options();
        options.create(true).append(true).mode(0o600);
        let open =
            fs::create_dir_all(folder).and_then(|()| options.open(folder.join("fabric-undo.lock")));
        let lock = open.map_err(because(format!(
            "cannot keep the undo journal in {} (--state names another folder)",
            folder.display()
        )))?;
        match flock(&lock, FlockOperation::NonBlockingLockExclusive) {
            Err(rustix::io::Errno::WOULDBLOCK) => {
                return Err(io::Error::other("another ibscope is changing links."));
            }
            locked => locked.map_err(because("cannot lock the undo journal"))?,
        }
        Ok(Self { _lock: Some(lock), ..Self::in_folder(folder) })
    }

    pub fn path_in(folder: &Path) -> PathBuf {
        folder.join("fabric-undo.json")
    }
}

impl JournalStore for JournalFile {
    fn load(&self) -> io::Result<Journal> {
        let path = self.path.display();
        let json = match fs::read(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Journal::default()),
            read => read.map_err(because(format!("cannot read {path}")))?,
        };
        parse(&json).map_err(|why| {
            io::Error::other(format!(
                "cannot use the old masks in {path}: {why}. Move the file away to start a new one"
            ))
        })
    }

    /// With no entries, there is no file.
    fn save(&mut self, journal: &Journal) -> io::Result<()> {
        if !journal.is_empty() {
            let stored = Stored { format: FORMAT, ports: journal };
            host::save_atomically(&self.path, &serde_json::to_vec_pretty(&stored)?)
        } else if self.path.exists() {
            fs::remove_file(&self.path)
        } else {
            Ok(())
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

fn because<E: Display>(what: impl Display) -> impl FnOnce(E) -> io::Error {
    move |error| io::Error::other(format!("{what}: {error}"))
}
