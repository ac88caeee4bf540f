//! The database's versions, and what it says about itself.

use std::time::Duration;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};

use super::error::{Result, StoreError, damaged};
use super::{guid, time, topology};
use crate::Mode;

/// "ibsc", which marks the database as ours.
const APPLICATION: i32 = 0x6962_7363;

/// Each leads from one version to the next. One that has been released never changes.
const MIGRATIONS: [&str; 3] =
    [include_str!("schema-1.sql"), include_str!("schema-2.sql"), include_str!("schema-3.sql")];

/// Refuses what is not ours to open. A database with nothing in it has version 0.
pub fn version(database: &Connection) -> Result<usize> {
    let number = |query: &str| database.query_row(query, [], |row| row.get::<_, i32>(0));
    match (number("PRAGMA application_id")?, number("PRAGMA user_version")?) {
        (APPLICATION, version @ 1..) if version as usize > MIGRATIONS.len() => {
            Err(StoreError::Newer(version as usize))
        }
        (APPLICATION, version @ 1..) => Ok(version as usize),
        (0, 0) if number("SELECT count(*) FROM sqlite_schema")? == 0 => Ok(0),
        _ => Err(StoreError::Foreign),
    }
}

/// Brings the database to the newest version, in one transaction.
pub fn migrate(database: &mut Connection, mode: Mode) -> Result<()> {
    database.execute_batch("PRAGMA page_size = 16384; PRAGMA synchronous = FULL")?;
    let pending = &MIGRATIONS[version(database)?..];
    if pending.is_empty() {
        return Ok(());
    }
    let transaction = database.transaction()?;
    pending.iter().try_for_each(|migration| transaction.execute_batch(migration))?;
    transaction.pragma_update(None, "application_id", APPLICATION)?;
    transaction.pragma_update(None, "user_version", MIGRATIONS.len())?;
    transaction
        .execute("INSERT OR IGNORE INTO daemon VALUES (1, ?, 0, NULL)", [<&str>::from(mode)])?;
    Ok(transaction.commit()?)
}

/// `None` if the database does not tell.
pub fn mode(database: &Connection) -> Result<Option<Mode>> {
    match version(database)? {
        0 => Ok(None),
        1 => {
            let mut all = database.prepare("SELECT guid FROM nodes")?;
            let guids = all.query_map([], |row| row.get(0).map(guid))?;
            let guids = guids.collect::<Result<Vec<_>, _>>()?;
            Ok(Mode::of_schema_1(&topology::load(database)?.0, &guids))
        }
        _ => {
            let mode: String = database.query_row("SELECT mode FROM daemon", [], |r| r.get(0))?;
            Ok(Some(mode.parse().map_err(damaged)?))
        }
    }
}

pub fn run_time(database: &Connection) -> Result<Duration> {
    let stored = database.query_row("SELECT run_time FROM daemon", [], |row| row.get(0));
    Ok(Duration::from_millis(stored.optional()?.unwrap_or(0)))
}

/// A state of an earlier schema tells it by its history.
pub fn swept_at(database: &Connection) -> Result<Option<Timestamp>> {
    let query =
        "SELECT coalesce(swept_at, (SELECT at FROM sweeps ORDER BY id DESC LIMIT 1)) FROM daemon";
    let stored: Option<Option<i64>> = database.query_row(query, [], |row| row.get(0)).optional()?;
    stored.flatten().map(time).transpose()
}

pub fn save_times(
    database: &Connection,
    run_time: Duration,
    swept_at: Option<Timestamp>,
) -> Result<()> {
    let times = params![run_time.as_millis() as u64, swept_at.map(|at| at.as_millisecond())];
    database.execute("UPDATE daemon SET run_time = ?, swept_at = ?", times)?;
    Ok(())
}
