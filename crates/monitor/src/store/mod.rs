//! The state: one SQLite database, written in one transaction a sweep.

mod bursts;
mod error;
mod events;
mod folder;
mod history;
mod link;
mod open;
mod salvage;
mod topology;
mod totals;
mod versions;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use checks::FabricPort;
use jiff::Timestamp;
use model::{Counter, Fabric, Guid};
use rusqlite::types::FromSql;
use rusqlite::{Connection, Row};

use crate::events::Incident;
use crate::findings::Memory;
use crate::view::Topology;
use crate::{FabricTotals, Mode};
use error::{Result, damaged};
use folder::{Folder, Outside};

pub(crate) use error::FILE;
pub use error::StoreError;
pub use events::About;
pub(crate) use folder::is_same_file;
pub use folder::lock_folder;
pub use open::Rebuild;

pub struct Store {
    database: Connection,
    /// `None` for a temporary store.
    folder: Option<Folder>,
    mode: Mode,
    /// Whether a reader has met damage, which the next save looks into.
    is_suspect: Cell<bool>,
    pub(crate) rebuilt: Option<Rebuild>,
}

/// What waits for the next transaction, besides the totals.
#[derive(Debug, Default)]
pub(crate) struct Unsaved {
    /// Whether the totals hold a sweep that the history lacks.
    pub sample: bool,
    pub topology: bool,
    /// [`Memory`] as JSON, and whether the store lacks it.
    memory: String,
    has_new_memory: bool,
    incidents: Vec<Incident>,
    /// When each counter first rose, and by how much in all.
    errors: BTreeMap<(FabricPort, Counter), (Timestamp, u64)>,
}

impl Unsaved {
    pub fn add_incidents(&mut self, incidents: impl IntoIterator<Item = Incident>) {
        self.incidents.extend(incidents);
        let mut sizes = self.incidents.iter().rev().scan(0, |sum, incident| {
            *sum += 1 + incident.effects.len();
            Some(*sum)
        });
        if let Some(newer) = sizes.position(|sum| sum > events::MAX_STORED) {
            self.incidents.drain(..self.incidents.len() - newer - 1);
        }
    }

    pub fn set_memory(&mut self, memory: &Memory) {
        let json = serde_json::to_string(memory).expect("its maps are stored as lists");
        self.has_new_memory |= json != self.memory;
        self.memory = json;
    }

    /// Whether a sweep has more to save than its totals.
    pub fn has_news(&self) -> bool {
        self.topology || self.has_new_memory || !self.incidents.is_empty()
    }

    /// The memory stays, for a database that has to be made again.
    pub fn clear(&mut self) {
        *self = Self { memory: std::mem::take(&mut self.memory), ..Self::default() };
    }

    pub fn add_errors(&mut self, errors: BTreeMap<(FabricPort, Counter), u64>, at: Timestamp) {
        for (key, count) in errors {
            let (_, sum) = self.errors.entry(key).or_insert((at, 0));
            *sum = sum.saturating_add(count);
        }
    }
}

impl Store {
    fn on(database: Connection, folder: Option<Folder>, mode: Mode) -> Self {
        Self { database, folder, mode, is_suspect: Cell::new(false), rebuilt: None }
    }

    pub fn is_persistent(&self) -> bool {
        self.folder.is_some()
    }

    /// False while the folder is gone, or is another daemon's.
    pub(crate) fn holds_folder(&self) -> bool {
        self.folder.as_ref().is_some_and(Folder::is_locked)
    }

    pub(crate) fn load(&self) -> Result<(FabricTotals, Topology, Memory)> {
        let database = &self.database;
        let (run_time, swept_at) = (versions::run_time(database)?, versions::swept_at(database)?);
        let nodes = totals::load(database)?;
        Ok((
            FabricTotals::resumed(nodes, run_time, swept_at),
            self.topology()?,
            topology::load_memory(database)?,
        ))
    }

    fn topology(&self) -> Result<Topology> {
        let (fabric, losses) = topology::load(&self.database)?;
        Ok(Topology::new(fabric.into(), losses, 0))
    }

    /// The nodes and cables as last seen, with those that have gone.
    pub fn known_fabric(&self) -> Result<Arc<Fabric>> {
        Ok(self.topology()?.fabric)
    }

    /// If the database is damaged or gone, it is first made again.
    pub(crate) fn save(
        &mut self,
        totals: &FabricTotals,
        topology: &Topology,
        unsaved: &Unsaved,
    ) -> Result<()> {
        let Some(folder) = &self.folder else { return self.commit(totals, topology, unsaved) };
        let (why, label) = match folder.outside_change() {
            Some(Outside::Removed) => (format!("{FILE} or its log was removed"), "old"),
            Some(Outside::Replaced) => (format!("{FILE} was replaced by another file"), "other"),
            change => {
                let checked = self.check_if(change.is_some() || self.is_suspect.get());
                match checked.and_then(|()| self.commit(totals, topology, unsaved)) {
                    Err(error @ StoreError::Damaged(_)) => (error.to_string(), "damaged"),
                    Err(StoreError::Foreign) => (format!("{FILE} was overwritten"), "damaged"),
                    result => return result,
                }
            }
        };
        let write_current = |database: &Connection| {
            totals::save_all(database, totals)?;
            versions::save_times(database, totals.run_time(), totals.swept_at())?;
            if !unsaved.memory.is_empty() {
                topology::save_memory(database, &unsaved.memory)?;
            }
            topology::save(database, topology)
        };
        self.rebuild(&why, label, Some(&write_current))?;
        self.is_suspect.set(false);
        self.commit(totals, topology, unsaved)
    }

    fn check_if(&mut self, is_suspect: bool) -> Result<()> {
        if let Some(folder) = self.folder.as_mut().filter(|_| is_suspect) {
            salvage::check_pages(&self.database)?;
            // Damage inside a row passes that check, and the totals must not be lost to it.
            totals::load(&self.database)?;
            folder.remember_files();
            self.is_suspect.set(false);
        }
        Ok(())
    }

    fn commit(
        &mut self,
        totals: &FabricTotals,
        topology: &Topology,
        unsaved: &Unsaved,
    ) -> Result<()> {
        let transaction = self.database.transaction()?;
        // A temporary store is never loaded.
        if self.folder.is_some() {
            totals::save_changed(&transaction, totals)?;
            versions::save_times(&transaction, totals.run_time(), totals.swept_at())?;
            if unsaved.topology {
                topology::save(&transaction, topology)?;
            }
            if unsaved.has_new_memory {
                topology::save_memory(&transaction, &unsaved.memory)?;
            }
        }
        events::save(&transaction, &unsaved.incidents)?;
        bursts::save(&transaction, &unsaved.errors, totals.now)?;
        if unsaved.sample {
            history::save(&transaction, totals)?;
        }
        Ok(transaction.commit()?)
    }

    /// Runs a reader's query, and notes any damage that it meets.
    pub(crate) fn read<T>(&self, query: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let result = query(self);
        if let Err(StoreError::Damaged(_) | StoreError::Foreign) = result {
            self.is_suspect.set(true);
        }
        result
    }

    /// Moves the log into the database, once the sweep is served. If that fails the log grows, and a
    /// save will say why.
    pub(crate) fn checkpoint(&mut self) {
        if let Some(folder) = self.folder.as_mut().filter(|it| it.outside_change().is_none()) {
            let _ = self.database.execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
            folder.remember_own_write();
        }
    }

    /// Leaves all of the state in the one file.
    pub(crate) fn close(&self) {
        if self.folder.as_ref().is_some_and(|folder| folder.outside_change().is_none()) {
            let _ = self.database.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
            let _ = open::checkpoint_on_close(&self.database, true);
        }
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        // A database that was refused has no remembered files, and so is not touched.
        self.close();
    }
}

/// A reader that panicked has changed nothing, and must not end the sweeps.
pub(crate) fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A column that an earlier schema lacks. A state that is only read is not migrated.
fn later_column<T: FromSql>(row: &Row, name: &str) -> rusqlite::Result<Option<T>> {
    match row.get(name) {
        Err(rusqlite::Error::InvalidColumnName(_)) => Ok(None),
        value => value,
    }
}

fn signed(guid: Guid) -> i64 {
    guid.0.cast_signed()
}

fn guid(stored: i64) -> Guid {
    Guid(stored.cast_unsigned())
}

fn time(milliseconds: i64) -> Result<Timestamp> {
    Timestamp::from_millisecond(milliseconds).map_err(damaged)
}
