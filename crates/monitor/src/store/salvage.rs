//! Finds damage in a database, and copies what can still be read into a new one.

use rusqlite::config::DbConfig;
use rusqlite::types::Value;
use rusqlite::{Connection, params_from_iter};

use super::error::{Result, StoreError, damaged};
use super::{topology, totals, versions};

/// Each table, the columns of its key, and what it is to the user.
const TABLES: [(&str, &[&str], &str); 7] = [
    ("nodes", &["guid"], TOTALS),
    ("topology", &["id"], TOPOLOGY),
    ("memory", &["id"], MEMORY),
    ("events", &["id"], "events"),
    ("bursts", &["guid", "port", "counter", "first_at"], "bursts"),
    ("sweeps", &["id"], HISTORY),
    ("samples", &["sweep", "guid"], HISTORY),
];
pub const TOTALS: &str = "totals";
pub const TOPOLOGY: &str = "the last topology";
pub const MEMORY: &str = "when findings began";
const HISTORY: &str = "history";

/// Lets SQLite read the first part of a file that was cut short.
pub fn tolerate_damage(database: &Connection, tolerate: bool) -> Result<()> {
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_WRITABLE_SCHEMA, tolerate)?;
    Ok(())
}

/// Reads every page from the file, and not from SQLite's cache.
pub fn check_pages(database: &Connection) -> Result<()> {
    database.execute_batch("PRAGMA shrink_memory")?;
    let first: String = database.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    if first == "ok" {
        return Ok(());
    }
    Err(damaged(first.lines().last().unwrap_or_default()))
}

/// Gives the parts of which something was lost.
pub fn copy(old: &Connection, new: &Connection) -> Result<Vec<&'static str>> {
    tolerate_damage(old, true)?;
    let mut lost = Vec::new();
    let has_memory = !matches!(versions::version(old), Ok(..3));
    for (table, key, part) in TABLES.into_iter().filter(|(.., it)| has_memory || *it != MEMORY) {
        if !copy_rows(old, new, table, &key.join(", "))? {
            // A scan ends at a bad page, so the rows beyond it are reached from the other end.
            copy_rows(old, new, table, &format!("{} DESC", key.join(" DESC, ")))?;
            lost.push(part);
        }
    }
    // The next sweeps would take the ids of the lost ones.
    new.execute("DELETE FROM samples WHERE sweep NOT IN (SELECT id FROM sweeps)", [])?;
    let swept_at = versions::swept_at(old).unwrap_or_default();
    versions::save_times(new, versions::run_time(old).unwrap_or_default(), swept_at)?;
    if totals::drop_unreadable(new)? {
        lost.push(TOTALS);
    }
    if let Err(StoreError::Damaged(_)) = topology::load(new) {
        new.execute("DELETE FROM topology", [])?;
        lost.push(TOPOLOGY);
    }
    if let Err(StoreError::Damaged(_)) = topology::load_memory(new) {
        new.execute("DELETE FROM memory", [])?;
        lost.push(MEMORY);
    }
    lost.sort_unstable();
    lost.dedup();
    Ok(lost)
}

/// Gives whether every row was copied. An error means that `new` cannot be written.
fn copy_rows(old: &Connection, new: &Connection, table: &str, order: &str) -> Result<bool> {
    let Ok(mut select) = old.prepare(&format!("SELECT * FROM {table} ORDER BY {order}")) else {
        return Ok(false);
    };
    let (columns, width) = (select.column_names().join(", "), select.column_count());
    let values = vec!["?"; width].join(", ");
    let insert = new.prepare(&format!("REPLACE INTO {table} ({columns}) VALUES ({values})"));
    let (Ok(mut insert), Ok(mut rows)) = (insert, select.query([])) else { return Ok(false) };
    let mut is_whole = true;
    loop {
        let row = match rows.next() {
            Ok(Some(row)) => row,
            Ok(None) => return Ok(is_whole),
            Err(_) => return Ok(false),
        };
        let Some(values) = (0..width).map(|n| value(row, n)).collect::<Option<Vec<_>>>() else {
            is_whole = false;
            continue;
        };
        match insert.execute(params_from_iter(values)) {
            Ok(_) => {}
            Err(error) if is_bad_row(&error) => is_whole = false,
            Err(error) => return Err(error.into()),
        }
    }
}

/// rusqlite's own conversion panics on text that is not UTF-8.
fn value(row: &rusqlite::Row, column: usize) -> Option<Value> {
    match row.get_ref(column).ok()? {
        rusqlite::types::ValueRef::Text(text) => {
            Some(Value::Text(String::from_utf8(text.to_vec()).ok()?))
        }
        other => Some(other.into()),
    }
}

fn is_bad_row(error: &rusqlite::Error) -> bool {
    use rusqlite::ErrorCode::{ConstraintViolation, TypeMismatch};
    matches!(error.sqlite_error_code(), Some(ConstraintViolation | TypeMismatch))
}
