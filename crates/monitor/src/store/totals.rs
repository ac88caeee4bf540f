//! The totals, one row a node.

use std::sync::Arc;
use std::time::Duration;

use enumset::EnumSet;
use model::{Counter, Guid, PortNum};
use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};

use super::{Result, damaged, guid, signed, time};
use crate::totals::{Entry, Recent, TotalsByGuid, set};
use crate::{FabricTotals, NodeTotals, PortTotals};

/// Each mask has a bit for each [`Counter`], at its stored id.
#[derive(Serialize, Deserialize)]
struct StoredPort {
    port: u8,
    since: i64,
    known: u64,
    extended: u64,
    stuck: u64,
    lower_bounds: u64,
    /// For each known counter, by id: its total, and how far that is ahead of the hardware.
    counts: Vec<(u64, u64)>,
}

#[derive(Serialize, Deserialize)]
struct StoredEntry {
    port: u8,
    /// Its stored id.
    counter: Option<u32>,
    count: u64,
    /// `after`, `first_at` and `last_at`.
    times: [i64; 3],
}

fn stored_entries(node: &NodeTotals) -> Vec<StoredEntry> {
    let ports = node.ports.iter().filter_map(|port| Some((port.port.0, port.recent.as_ref()?)));
    let entries = ports.flat_map(|(port, recent)| {
        recent.of_day().map(move |entry| StoredEntry {
            port,
            counter: entry.counter.map(Counter::stored_id),
            count: entry.count,
            times: [entry.after, entry.first_at, entry.last_at].map(|at| at.as_millisecond()),
        })
    });
    entries.collect()
}

fn counters(mask: u64) -> EnumSet<Counter> {
    Counter::from_stored_mask(mask).collect()
}

impl From<&PortTotals> for StoredPort {
    fn from(port: &PortTotals) -> Self {
        let PortTotals { totals, shown, .. } = port;
        let known = Counter::stored_mask(totals.known());
        let mut counts = Vec::with_capacity(totals.known().len());
        counts.extend(Counter::from_stored_mask(known).map(|counter| {
            let total = totals.get(counter).unwrap_or(0);
            (total, total.wrapping_sub(shown.get(counter).unwrap_or(0)))
        }));
        Self {
            port: port.port.0,
            since: port.since.as_millisecond(),
            known,
            extended: Counter::stored_mask(port.extended),
            stuck: Counter::stored_mask(shown.saturated()),
            lower_bounds: Counter::stored_mask(totals.saturated()),
            counts,
        }
    }
}

impl StoredPort {
    fn restored(self) -> Result<PortTotals> {
        let (lower_bounds, stuck) = (counters(self.lower_bounds), counters(self.stuck));
        let mut port = PortTotals {
            port: PortNum(self.port),
            since: time(self.since)?,
            extended: counters(self.extended),
            ..PortTotals::default()
        };
        for (counter, (total, ahead)) in Counter::from_stored_mask(self.known).zip(self.counts) {
            set(&mut port.totals, counter, total, lower_bounds);
            set(&mut port.shown, counter, total.wrapping_sub(ahead), stuck);
        }
        Ok(port)
    }
}

pub fn save_changed(database: &Connection, totals: &FabricTotals) -> Result<()> {
    save(database, totals, totals.unsaved.iter().copied())
}

pub fn save_all(database: &Connection, totals: &FabricTotals) -> Result<()> {
    database.execute("DELETE FROM nodes", [])?;
    save(database, totals, totals.nodes.keys().copied())
}

fn save(
    database: &Connection,
    totals: &FabricTotals,
    guids: impl Iterator<Item = Guid>,
) -> Result<()> {
    let mut put = database.prepare_cached("REPLACE INTO nodes VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?;
    for guid in guids {
        let Some(node) = totals.node(guid) else {
            database.execute("DELETE FROM nodes WHERE guid = ?", [signed(guid)])?;
            continue;
        };
        let ports = Vec::from_iter(node.ports.iter().map(StoredPort::from));
        let clearing = node.ports.iter().filter(|port| !port.clearing.is_empty());
        let clearing =
            Vec::from_iter(clearing.map(|it| (it.port.0, Counter::stored_mask(it.clearing))));
        let clearing = (!clearing.is_empty()).then(|| postcard::to_stdvec(&clearing));
        let recent = stored_entries(node);
        let recent = (!recent.is_empty()).then(|| postcard::to_stdvec(&recent));
        put.execute(params![
            signed(guid),
            node.name.as_str(),
            node.kind.map(|kind| kind.to_string()),
            node.left_at.map(|at| at.as_millisecond()),
            postcard::to_extend(&ports, Vec::with_capacity(128 * ports.len())).map_err(damaged)?,
            node.left_at_run_time.as_millis() as u64,
            clearing.transpose().map_err(damaged)?,
            recent.transpose().map_err(damaged)?,
        ])?;
    }
    Ok(())
}

const ALL: &str =
    "SELECT guid, name, kind, left_at, accounts, left_at_run_time, clearing, recent FROM nodes";

fn node(row: &Row) -> Result<NodeTotals> {
    let ports: Vec<StoredPort> =
        postcard::from_bytes(&row.get::<_, Vec<u8>>(4)?).map_err(damaged)?;
    let mut ports = ports.into_iter().map(StoredPort::restored).collect::<Result<Vec<_>>>()?;
    if let Some(clearing) = row.get::<_, Option<Vec<u8>>>(6)? {
        let clearing: Vec<(u8, u64)> = postcard::from_bytes(&clearing).map_err(damaged)?;
        for (number, mask) in clearing {
            if let Some(port) = ports.iter_mut().find(|port| port.port.0 == number) {
                port.clearing = counters(mask);
            }
        }
    }
    if let Some(recent) = row.get::<_, Option<Vec<u8>>>(7)? {
        for stored in postcard::from_bytes::<Vec<StoredEntry>>(&recent).map_err(damaged)? {
            let [after, first_at, last_at] = stored.times.map(time);
            let (counter, count) = (stored.counter.and_then(Counter::from_stored_id), stored.count);
            let entry =
                Entry { counter, count, after: after?, first_at: first_at?, last_at: last_at? };
            if let Some(port) = ports.iter_mut().find(|port| port.port.0 == stored.port) {
                let recent: &mut Recent = port.recent.get_or_insert_default();
                recent.now = recent.now.max(entry.last_at);
                recent.entries.push(entry);
            }
        }
    }
    Ok(NodeTotals {
        name: row.get::<_, String>(1)?.into(),
        kind: row.get::<_, Option<String>>(2)?.and_then(|kind| kind.parse().ok()),
        left_at: row.get::<_, Option<i64>>(3)?.map(time).transpose()?,
        left_at_run_time: Duration::from_millis(row.get(5)?),
        ports,
    })
}

pub fn load(database: &Connection) -> Result<TotalsByGuid> {
    let mut all = database.prepare(ALL)?;
    all.query_and_then([], |row| Ok((guid(row.get(0)?), Arc::new(node(row)?))))?.collect()
}

/// Deletes the rows that [`load`] would fail on, and gives whether there were any.
pub fn drop_unreadable(database: &Connection) -> Result<bool> {
    let mut all = database.prepare(ALL)?;
    let rows = all.query_map([], |row| Ok((row.get::<_, i64>(0)?, node(row).is_ok())))?;
    let mut unreadable = rows.collect::<Result<Vec<_>, _>>()?;
    unreadable.retain(|(_, is_readable)| !is_readable);
    for (guid, _) in &unreadable {
        database.execute("DELETE FROM nodes WHERE guid = ?", [guid])?;
    }
    Ok(!unreadable.is_empty())
}
