//! Opens the state, and makes it again when it is damaged or gone.

use std::fs;
use std::path::Path;

use jiff::Timestamp;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};
use tracing::warn;

use super::error::{FILE, Result, StoreError, damaged};
use super::folder::Folder;
use super::{Store, salvage, versions};
use crate::Mode;

type Writer<'a> = &'a dyn Fn(&Connection) -> Result<()>;

/// The last time that the database had to be made again.
#[derive(Debug, Clone)]
pub struct Rebuild {
    /// How many times that has been, since the daemon started.
    pub count: u64,
    pub at: Timestamp,
    /// Why, and what was lost.
    pub summary: String,
}

/// Until it is known to be ours and whole, even closing it must not write to it.
fn connect(path: &Path) -> Result<Connection> {
    let database =
        Connection::open_with_flags(path, OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE)?;
    checkpoint_on_close(&database, false)?;
    Ok(database)
}

pub(super) fn checkpoint_on_close(database: &Connection, wanted: bool) -> Result<()> {
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, !wanted)?;
    Ok(())
}

impl Store {
    /// Opens the state in `folder`, making either if it is missing.
    pub fn open(folder: &Path, mode: Mode) -> Result<Self> {
        let folder = Folder::lock(folder)?;
        let path = folder.database();
        let mut store = Self::on(Connection::open_in_memory()?, Some(folder), mode);
        let opened = match fs::metadata(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                store.install(|_, _| Ok(()), "")?;
                return Ok(store);
            }
            // SQLite would take it for a new database, and delete its log.
            Ok(file) if file.len() == 0 => Err(damaged("it is empty")),
            _ => store.open_existing(&path),
        };
        if let Err(error @ StoreError::Damaged(_)) = opened {
            store.rebuild(&error.to_string(), "damaged", None)?;
        } else {
            opened?;
        }
        Ok(store)
    }

    /// For reading beside a daemon, or after one. It changes nothing, and takes any earlier schema.
    pub fn open_to_read(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        fs::File::open(&path)?;
        // With no log, the file is whole. SQLite would make a log, which needs the right to write.
        let is_whole = !folder.join(format!("{FILE}-wal")).exists();
        let bytes = std::path::absolute(path)?.into_os_string().into_encoded_bytes();
        let escaped = String::from_iter(bytes.iter().map(|byte| format!("%{byte:02x}")));
        let uri = format!("file:{escaped}?immutable={}", u8::from(is_whole));
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        let database = Connection::open_with_flags(uri, flags)?;
        let mode = versions::mode(&database)?.unwrap_or(Mode::Fabric);
        Ok(Self::on(database, None, mode))
    }

    /// A state that ends with the process. SQLite keeps it in a file that it has already deleted.
    pub fn temporary() -> Result<Self> {
        // No other daemon can ever read its mode.
        let mode = Mode::Demo;
        let mut database = Connection::open("")?;
        versions::migrate(&mut database, mode)?;
        Ok(Self::on(database, None, mode))
    }

    fn open_existing(&mut self, path: &Path) -> Result<()> {
        self.database = connect(path)?;
        salvage::tolerate_damage(&self.database, true)?;
        if let Some(stored) = versions::mode(&self.database)?.filter(|stored| *stored != self.mode)
        {
            return Err(StoreError::OtherMode { stored, wanted: self.mode });
        }
        salvage::tolerate_damage(&self.database, false)?;
        salvage::check_pages(&self.database)?;
        versions::migrate(&mut self.database, self.mode)?;
        self.load()?;
        self.start_writing()
    }

    fn start_writing(&mut self) -> Result<()> {
        self.database.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 0;
             PRAGMA journal_size_limit = 67108864;",
        )?;
        // The first read makes the log.
        versions::run_time(&self.database)?;
        if let Some(folder) = &mut self.folder {
            folder.remember_files();
        }
        Ok(())
    }

    /// Makes a new database of what can be read from the open one. The daemon's own totals and
    /// topology, if it has any yet, are written over those by `write_current`.
    pub(super) fn rebuild(
        &mut self,
        why: &str,
        label: &str,
        write_current: Option<Writer>,
    ) -> Result<()> {
        let mut lost = Vec::new();
        let fill = |old: &Connection, new: &Connection| {
            lost = salvage::copy(old, new)?;
            if let Some(write) = write_current {
                lost.retain(|part| {
                    ![salvage::TOTALS, salvage::TOPOLOGY, salvage::MEMORY].contains(part)
                });
                write(new)?;
            }
            Ok(())
        };
        let kept = self.install(fill, label)?;

        let mut summary = format!("{why}. A new {FILE} was written");
        if lost.contains(&salvage::TOTALS) {
            summary += ". Totals that could not be read start again from the ports' counters";
        } else {
            summary += ", with all totals";
        }
        if !lost.is_empty() {
            summary += &format!(". Lost, wholly or in part: {}", lost.join(", "));
        }
        if let Some(kept) = kept {
            summary += &format!(". The old file is kept as {}", kept.display());
        }
        warn!("{summary}");
        let count = self.rebuilt.as_ref().map_or(0, |last| last.count) + 1;
        self.rebuilt = Some(Rebuild { count, at: Timestamp::now(), summary });
        Ok(())
    }

    /// The new database is whole and on the disk before it takes the old one's place.
    fn install(
        &mut self,
        fill: impl FnOnce(&Connection, &Connection) -> Result<()>,
        label: &str,
    ) -> Result<Option<std::path::PathBuf>> {
        let folder = self.folder.as_mut().expect("a temporary store is never rebuilt");
        folder.lock_again()?;
        let write_draft = || -> Result<_> {
            let mut draft = Connection::open(folder.draft()?)?;
            versions::migrate(&mut draft, self.mode)?;
            let transaction = draft.transaction()?;
            fill(&self.database, &transaction)?;
            transaction.commit()?;
            drop(draft);
            Ok(folder.install_draft(label)?)
        };
        // A part of a draft would only keep a full disk full.
        let kept = write_draft().inspect_err(|_| drop(folder.remove_draft()))?;
        self.database = connect(&folder.database())?;
        self.start_writing()?;
        Ok(kept)
    }
}
