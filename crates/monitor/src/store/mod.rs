//! The state: one SQLite database, written in one transaction a sweep.

mod bursts;
mod events;
mod history;
mod totals;

use std::collections::BTreeMap;
use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use checks::FabricPort;
use jiff::Timestamp;
use model::{Counter, Fabric, Guid};
use rusqlite::Connection;
use rusqlite::config::DbConfig;
use rustix::fs::{FlockOperation, flock};

use crate::{Event, FabricTotals};

pub use bursts::Burst;
pub use events::About;
pub use history::Point;

const FILE: &str = "state.db";
/// "ibsc", which marks the database as ours.
const APPLICATION: i32 = 0x6962_7363;
const SCHEMA: i32 = 1;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("another `ibscope serve` is using it. Stop that one, or give this one its own --state")]
    InUse,
    #[error(
        "{FILE} has schema {0}, from a newer ibscope; this one knows schema {SCHEMA}. It was left \
         as it is. Upgrade, or give another --state"
    )]
    Newer(i32),
    #[error("{FILE} is not an ibscope database. It was left as it is; give another --state")]
    Foreign,
    #[error("{FILE} is damaged ({0}). Move it away to start afresh")]
    Damaged(String),
    #[error(transparent)]
    Database(rusqlite::Error),
    #[error(transparent)]
    Folder(#[from] io::Error),
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(rusqlite::ErrorCode::NotADatabase) => Self::Foreign,
            Some(rusqlite::ErrorCode::DatabaseCorrupt) => damaged(error),
            _ => Self::Database(error),
        }
    }
}

fn damaged(error: impl ToString) -> StoreError {
    StoreError::Damaged(error.to_string())
}

type Result<T, E = StoreError> = std::result::Result<T, E>;

pub struct Store {
    database: Connection,
    /// The locked folder. The kernel unlocks it however the process ends.
    folder: Option<File>,
}

/// What waits for the next transaction, besides the totals.
#[derive(Debug, Default)]
pub(crate) struct Unsaved {
    /// Whether the totals hold a sweep that the history lacks.
    pub sample: bool,
    pub fabric: Option<Arc<Fabric>>,
    events: Vec<Event>,
    /// When each counter first rose, and by how much in all.
    errors: BTreeMap<(FabricPort, Counter), (Timestamp, u64)>,
}

impl Unsaved {
    pub fn add_events(&mut self, events: impl IntoIterator<Item = Event>) {
        self.events.extend(events);
        self.events.drain(..self.events.len().saturating_sub(events::MAX_STORED));
    }

    pub fn add_errors(&mut self, errors: BTreeMap<(FabricPort, Counter), u64>, at: Timestamp) {
        for (key, count) in errors {
            let (_, sum) = self.errors.entry(key).or_insert((at, 0));
            *sum = sum.saturating_add(count);
        }
    }
}

impl Store {
    /// Opens the state in `folder`, making either if it is missing.
    pub fn open(folder: &Path) -> Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let lock = File::open(folder)?;
        match flock(&lock, FlockOperation::NonBlockingLockExclusive) {
            Err(rustix::io::Errno::WOULDBLOCK) => return Err(StoreError::InUse),
            result => result.map_err(io::Error::from)?,
        }
        let database = Connection::open(folder.canonicalize()?.join(FILE))?;
        Self { database, folder: Some(lock) }.prepared()
    }

    /// A state that ends with the process. SQLite keeps it in a file that it has already deleted.
    pub fn temporary() -> Result<Self> {
        Self { database: Connection::open("")?, folder: None }.prepared()
    }

    fn prepared(self) -> Result<Self> {
        let database = &self.database;
        // Until it is known to be ours, even closing it must not write to it.
        database.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        let number = |query: &str| database.query_row(query, [], |row| row.get::<_, i32>(0));
        let is_empty = number("SELECT count(*) FROM sqlite_schema")? == 0;
        match (number("PRAGMA application_id")?, number("PRAGMA user_version")?) {
            (APPLICATION, SCHEMA) => {}
            (0, 0) if is_empty => {}
            (APPLICATION, newer) if newer > SCHEMA => return Err(StoreError::Newer(newer)),
            _ => return Err(StoreError::Foreign),
        }
        database.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        database.execute_batch(
            "PRAGMA page_size = 16384; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
             PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = 67108864;",
        )?;
        if is_empty {
            database.execute_batch(&format!(
                "BEGIN; {} PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {SCHEMA}; COMMIT;",
                include_str!("schema.sql")
            ))?;
        }
        Ok(self)
    }

    pub fn is_persistent(&self) -> bool {
        self.folder.is_some()
    }

    /// The totals, and the fabric as it was last seen.
    pub(crate) fn load(&self) -> Result<(FabricTotals, Fabric)> {
        let totals =
            FabricTotals { nodes: totals::load(&self.database)?, ..FabricTotals::default() };
        Ok((totals, events::load_topology(&self.database)?))
    }

    pub(crate) fn save(&mut self, totals: &FabricTotals, unsaved: &Unsaved) -> Result<()> {
        let transaction = self.database.transaction()?;
        // A temporary store is never loaded.
        if self.folder.is_some() {
            totals::save(&transaction, totals)?;
            if let Some(fabric) = &unsaved.fabric {
                events::save_topology(&transaction, fabric)?;
            }
        }
        events::save(&transaction, &unsaved.events)?;
        bursts::save(&transaction, &unsaved.errors, totals.now)?;
        if unsaved.sample {
            history::save(&transaction, totals)?;
        }
        Ok(transaction.commit()?)
    }

    /// Moves the log into the database, once the sweep is served. If that fails the log grows, and a
    /// save will say why.
    pub(crate) fn tidy(&self) {
        let _ = self.database.execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
    }

    /// Leaves all of the state in the one file.
    pub(crate) fn close(&self) {
        let _ = self.database.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
    }
}

/// A reader that panicked has changed nothing, and must not end the sweeps.
pub(crate) fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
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
