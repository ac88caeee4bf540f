//! The totals, one row a node.

use std::sync::Arc;

use enumset::EnumSet;
use model::{Counter, PortNum};
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use super::{Result, damaged, guid, signed, time};
use crate::totals::TotalsByGuid;
use crate::totals::set;
use crate::{FabricTotals, NodeTotals, PortTotals};

/// Sets have a bit for each [`Counter`], at its stored id.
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

impl From<&PortTotals> for StoredPort {
    fn from(port_totals: &PortTotals) -> Self {
        let PortTotals { totals, shown, .. } = port_totals;
        let known = Counter::stored_mask(totals.known());
        let count = |counter| {
            let total = totals.get(counter).unwrap_or(0);
            (total, total.wrapping_sub(shown.get(counter).unwrap_or(0)))
        };
        Self {
            port: port_totals.port.0,
            since: port_totals.since.as_millisecond(),
            known,
            extended: Counter::stored_mask(port_totals.extended),
            stuck: Counter::stored_mask(shown.saturated()),
            lower_bounds: Counter::stored_mask(totals.saturated()),
            counts: Counter::from_stored_mask(known).map(count).collect(),
        }
    }
}

impl StoredPort {
    fn restored(self) -> Result<PortTotals> {
        let counters = |mask| EnumSet::from_iter(Counter::from_stored_mask(mask));
        let (lower_bounds, stuck) = (counters(self.lower_bounds), counters(self.stuck));
        let mut port_totals = PortTotals {
            port: PortNum(self.port),
            since: time(self.since)?,
            extended: counters(self.extended),
            ..PortTotals::default()
        };
        for (counter, (total, ahead)) in Counter::from_stored_mask(self.known).zip(self.counts) {
            set(&mut port_totals.totals, counter, total, lower_bounds);
            set(&mut port_totals.shown, counter, total.wrapping_sub(ahead), stuck);
        }
        Ok(port_totals)
    }
}

pub fn save(database: &Connection, totals: &FabricTotals) -> Result<()> {
    let mut put = database.prepare_cached("REPLACE INTO nodes VALUES (?, ?, ?, ?, ?)")?;
    for guid in &totals.unsaved {
        let Some(node_totals) = totals.node(*guid) else {
            database.execute("DELETE FROM nodes WHERE guid = ?", [signed(*guid)])?;
            continue;
        };
        let ports = Vec::from_iter(node_totals.ports.iter().map(StoredPort::from));
        put.execute(params![
            signed(*guid),
            node_totals.name.as_str(),
            node_totals.kind.map(|kind| kind.to_string()),
            node_totals.left_at.map(|at| at.as_millisecond()),
            postcard::to_stdvec(&ports).map_err(damaged)?,
        ])?;
    }
    Ok(())
}

pub fn load(database: &Connection) -> Result<TotalsByGuid> {
    let mut all = database.prepare("SELECT guid, name, kind, left_at, accounts FROM nodes")?;
    let nodes = all.query_and_then([], |row| {
        let ports: Vec<StoredPort> =
            postcard::from_bytes(&row.get::<_, Vec<u8>>(4)?).map_err(damaged)?;
        let node_totals = NodeTotals {
            name: row.get::<_, String>(1)?.into(),
            kind: row.get::<_, Option<String>>(2)?.and_then(|kind| kind.parse().ok()),
            left_at: row.get::<_, Option<i64>>(3)?.map(time).transpose()?,
            ports: ports.into_iter().map(StoredPort::restored).collect::<Result<_>>()?,
        };
        Ok((guid(row.get(0)?), Arc::new(node_totals)))
    })?;
    nodes.collect()
}
