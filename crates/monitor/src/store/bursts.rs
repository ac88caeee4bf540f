//! When each error counter began to rise, and when it last did: when a link started failing.

use std::collections::BTreeMap;

use checks::FabricPort;
use jiff::{SignedDuration, Timestamp};
use model::Counter;
use rusqlite::{Connection, params};
use schema::api::Burst;

use super::{Result, Store, signed, time};

/// Errors after a pause this long start a new burst.
const PAUSE: SignedDuration = SignedDuration::from_hours(1);
/// Past this many, those that ended longest ago are dropped.
const MAX_STORED: i64 = 200_000;
const MAX_LISTED: usize = 200;

pub fn save(
    database: &Connection,
    errors: &BTreeMap<(FabricPort, Counter), (Timestamp, u64)>,
    now: Timestamp,
) -> Result<()> {
    // SQLite would turn a sum past 63 bits into a float, which the table refuses. After the clock
    // has gone back, several bursts can seem open: only the last one that began before now is.
    let mut extend = database.prepare_cached(
        "UPDATE bursts SET last_at = max(last_at, ?5), count = min(count, 0x7fffffffffffffff - ?6) + ?6
         WHERE guid = ?1 AND port = ?2 AND counter = ?3 AND first_at = (
             SELECT max(first_at) FROM bursts
             WHERE guid = ?1 AND port = ?2 AND counter = ?3 AND last_at > ?4 AND first_at <= ?5)",
    )?;
    let mut start = database.prepare_cached("REPLACE INTO bursts VALUES (?, ?, ?, ?, ?, ?)")?;
    let mut has_grown = false;
    for ((port, counter), (first_at, count)) in errors {
        let (guid, port, name) = (signed(port.guid), port.port.0, counter.key());
        let (now, count) = (now.as_millisecond(), i64::try_from(*count).unwrap_or(i64::MAX));
        let first_at = (*first_at).min(time(now)?);
        let open_since = (first_at - PAUSE).as_millisecond();
        if extend.execute(params![guid, port, name, open_since, now, count])? == 0 {
            start.execute(params![guid, port, name, first_at.as_millisecond(), now, count])?;
            has_grown = true;
        }
    }
    let held = || database.query_row("SELECT count(*) FROM bursts", [], |row| row.get::<_, i64>(0));
    if has_grown && let excess @ 1.. = held()? - MAX_STORED {
        database.execute(
            "DELETE FROM bursts WHERE (guid, port, counter, first_at) IN
             (SELECT guid, port, counter, first_at FROM bursts ORDER BY last_at LIMIT ?)",
            [excess],
        )?;
    }
    Ok(())
}

impl Store {
    /// The newest first.
    pub fn bursts(&self, port: FabricPort) -> Result<Vec<Burst>> {
        let mut query = self.database.prepare_cached(
            "SELECT counter, first_at, last_at, count FROM bursts WHERE guid = ? AND port = ?
             ORDER BY last_at DESC LIMIT ?",
        )?;
        let bursts =
            query.query_and_then(params![signed(port.guid), port.port.0, MAX_LISTED], |row| {
                let (first_at, last_at) = (time(row.get(1)?)?, time(row.get(2)?)?);
                Ok(Burst { counter: row.get(0)?, first_at, last_at, count: row.get(3)? })
            })?;
        bursts.collect()
    }
}
