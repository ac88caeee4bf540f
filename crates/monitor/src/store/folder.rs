//! The state folder: its lock, and whether the files in it are still the ones that are open.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rustix::fs::{FlockOperation, flock};

use super::error::{FILE, Result, StoreError};

/// What SQLite adds to the database's name for its write-ahead log, and for that log's index.
const LOG: &str = "-wal";
const LOG_INDEX: &str = "-shm";
const DRAFT: &str = ".new";

pub struct Folder {
    path: PathBuf,
    /// The kernel unlocks it however the process ends.
    lock: File,
    /// The database and its log, as we last left them.
    seen: [Option<Metadata>; 2],
}

/// What someone else has done to the files.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outside {
    Removed,
    Replaced,
    Written,
}

pub(crate) fn is_same_file(a: &Metadata, b: &Metadata) -> bool {
    (a.dev(), a.ino()) == (b.dev(), b.ino())
}

/// Keeps any other daemon out of a state folder, which it makes if that is missing.
pub fn lock_folder(path: &Path) -> Result<File> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    let lock = File::open(path)?;
    match flock(&lock, FlockOperation::NonBlockingLockExclusive) {
        Err(rustix::io::Errno::WOULDBLOCK) => Err(StoreError::InUse),
        result => Ok(result.map(|()| lock).map_err(io::Error::from)?),
    }
}

fn unless_missing(result: io::Result<()>) -> io::Result<()> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other,
    }
}

impl Folder {
    /// Makes the folder if it is missing.
    pub fn lock(path: &Path) -> Result<Self> {
        let lock = lock_folder(path)?;
        Ok(Self { path: path.canonicalize()?, lock, seen: [None, None] })
    }

    /// Whether the folder that we have locked is still the one at its path.
    pub fn is_locked(&self) -> bool {
        let both = fs::metadata(&self.path).ok().zip(self.lock.metadata().ok());
        both.is_some_and(|(there, ours)| is_same_file(&there, &ours))
    }

    pub fn lock_again(&mut self) -> Result<()> {
        if !self.is_locked() {
            self.lock = lock_folder(&self.path)?;
        }
        Ok(())
    }

    pub fn database(&self) -> PathBuf {
        self.file("")
    }

    fn file(&self, suffix: &str) -> PathBuf {
        self.path.join(format!("{FILE}{suffix}"))
    }

    /// It opens neither file: closing one would release SQLite's locks on it.
    fn look(&self) -> [Option<Metadata>; 2] {
        ["", LOG].map(|suffix| fs::metadata(self.file(suffix)).ok())
    }

    pub fn remember_files(&mut self) {
        self.seen = self.look();
    }

    /// To be called after each of our writes to the main file. A file that took its place meanwhile
    /// is not mistaken for ours.
    pub fn remember_own_write(&mut self) {
        if self.outside_change() == Some(Outside::Written) {
            self.remember_files();
        }
    }

    pub fn outside_change(&self) -> Option<Outside> {
        let ([Some(database), log], [Some(old_database), old_log]) = (&self.look(), &self.seen)
        else {
            return Some(Outside::Removed);
        };
        let has_log = |old| log.as_ref().is_some_and(|log| is_same_file(log, old));
        if !self.is_locked() || !is_same_file(database, old_database) {
            Some(Outside::Replaced)
        } else if !old_log.as_ref().is_none_or(has_log) {
            Some(Outside::Removed)
        } else if (database.len(), database.modified().ok())
            != (old_database.len(), old_database.modified().ok())
        {
            Some(Outside::Written)
        } else {
            None
        }
    }

    /// A free name, at which to make a new database.
    pub fn draft(&self) -> io::Result<PathBuf> {
        self.remove_draft()?;
        Ok(self.file(DRAFT))
    }

    pub fn remove_draft(&self) -> io::Result<()> {
        unless_missing(fs::remove_file(self.file(DRAFT)))?;
        unless_missing(fs::remove_file(self.file(&format!("{DRAFT}-journal"))))
    }

    /// Makes the draft the database. Gives the name under which the old one is kept, if there is
    /// one. There is no moment without a database.
    pub fn install_draft(&self, label: &str) -> io::Result<Option<PathBuf>> {
        let mut kept = None;
        if self.database().exists() {
            let name = format!(".{label}-{}", Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ"));
            fs::hard_link(self.database(), self.file(&name))?;
            unless_missing(fs::rename(self.file(LOG), self.file(&format!("{name}{LOG}"))))?;
            kept = Some(self.file(&name));
        }
        // An old log must never be applied to the new database.
        unless_missing(fs::remove_file(self.file(LOG)))?;
        unless_missing(fs::remove_file(self.file(LOG_INDEX)))?;
        fs::rename(self.file(DRAFT), self.database())?;
        self.lock.sync_all()?;
        Ok(kept)
    }
}
