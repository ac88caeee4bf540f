//! The ledger's books, one row a node.

use std::sync::Arc;

use enumset::EnumSet;
use model::{Counter, PortNum};
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use super::{Result, damaged, guid, signed, time};
use crate::account::set;
use crate::ledger::Books;
use crate::{FabricTotals, NodeTotals, PortTotals};

/// Sets have a bit for each [`Counter`], in the order of its declaration.
#[derive(Serialize, Deserialize)]
struct StoredAccount {
    port: u8,
    since: i64,
    known: u32,
    extended: u32,
    stuck: u32,
    lower_bounds: u32,
    /// For each known counter, its total and how far that is ahead of what the hardware showed.
    counts: Vec<(u64, u64)>,
}

impl From<&PortTotals> for StoredAccount {
    fn from(account: &PortTotals) -> Self {
        let PortTotals { totals, shown, .. } = account;
        let counts = totals.iter().zip(shown.iter());
        Self {
            port: account.port.0,
            since: account.since.as_millisecond(),
            known: totals.known().as_u32(),
            extended: account.extended.as_u32(),
            stuck: shown.saturated().as_u32(),
            lower_bounds: totals.saturated().as_u32(),
            counts: counts
                .map(|((_, total), (_, shown))| (total, total.wrapping_sub(shown)))
                .collect(),
        }
    }
}

impl StoredAccount {
    fn restored(self) -> Result<PortTotals> {
        let counters = EnumSet::<Counter>::from_u32_truncated;
        let mut account = PortTotals {
            port: PortNum(self.port),
            since: time(self.since)?,
            extended: counters(self.extended),
            ..PortTotals::default()
        };
        for (counter, (total, ahead)) in counters(self.known).iter().zip(self.counts) {
            set(&mut account.totals, counter, total, counters(self.lower_bounds));
            set(&mut account.shown, counter, total.wrapping_sub(ahead), counters(self.stuck));
        }
        Ok(account)
    }
}

pub fn save(database: &Connection, ledger: &FabricTotals) -> Result<()> {
    let mut put = database.prepare_cached("REPLACE INTO nodes VALUES (?, ?, ?, ?, ?)")?;
    for guid in &ledger.unsaved {
        let Some(book) = ledger.book(*guid) else {
            database.execute("DELETE FROM nodes WHERE guid = ?", [signed(*guid)])?;
            continue;
        };
        let accounts = Vec::from_iter(book.accounts.iter().map(StoredAccount::from));
        put.execute(params![
            signed(*guid),
            book.name.as_str(),
            book.kind.map(|kind| kind.to_string()),
            book.left_at.map(|at| at.as_millisecond()),
            postcard::to_stdvec(&accounts).map_err(damaged)?,
        ])?;
    }
    Ok(())
}

pub fn load(database: &Connection) -> Result<Books> {
    let mut all = database.prepare("SELECT guid, name, kind, left_at, accounts FROM nodes")?;
    let books = all.query_and_then([], |row| {
        let accounts: Vec<StoredAccount> =
            postcard::from_bytes(&row.get::<_, Vec<u8>>(4)?).map_err(damaged)?;
        let book = NodeTotals {
            name: row.get::<_, String>(1)?.into(),
            kind: row.get::<_, Option<String>>(2)?.and_then(|kind| kind.parse().ok()),
            left_at: row.get::<_, Option<i64>>(3)?.map(time).transpose()?,
            accounts: accounts.into_iter().map(StoredAccount::restored).collect::<Result<_>>()?,
        };
        Ok((guid(row.get(0)?), Arc::new(book)))
    })?;
    books.collect()
}
