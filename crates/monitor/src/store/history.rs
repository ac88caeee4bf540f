//! A bounded history of traffic, waiting and errors.
//!
//! Each sweep stores totals, not rates. Old sweeps are thinned out by deleting them, and the
//! difference between any two that remain is still exact.

use checks::FabricPort;
use itertools::Itertools;
use jiff::Timestamp;
use model::{Counter, Gbps};
use rusqlite::{Connection, OptionalExtension, params};
use schema::api::Point;
use serde::{Deserialize, Serialize};

use super::{Result, Store, damaged, signed, time};
use crate::{FabricTotals, PortTotals};

/// For each level, the milliseconds between its sweeps and how many are kept: every sweep for 60
/// sweeps, one in five minutes for four hours, and one in two hours for a week.
const LEVELS: [(i64, usize); 3] = [(1, 60), (300_000, 48), (7_200_000, 84)];

/// One node in one sweep. Its [`Run`] is stored after it, where older versions do not look.
#[derive(Serialize, Deserialize)]
struct Sample {
    /// When it was read, which is some way into the sweep.
    at: i64,
    ports: Vec<(u8, Totals)>,
}

/// The same for all sweeps of one process: when the process before it last swept.
type Run = Option<i64>;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Totals {
    sent: Option<u64>,
    received: Option<u64>,
    waited: Option<u64>,
    errors: Option<u64>,
}

impl From<&PortTotals> for Totals {
    /// A counter that is stuck would be drawn as a port that stands still.
    fn from(port: &PortTotals) -> Self {
        let moving = |c| port.totals.get(c).filter(|_| !port.shown.saturated().contains(c));
        Self {
            sent: moving(Counter::XmitData),
            received: moving(Counter::RcvData),
            waited: moving(Counter::XmitWait),
            errors: crate::totals::link_errors(&port.totals),
        }
    }
}

pub fn save(database: &Connection, totals: &FabricTotals) -> Result<()> {
    let now = totals.now.as_millisecond();
    let latest = "SELECT at FROM sweeps ORDER BY id DESC LIMIT 1";
    let latest: Option<i64> = database.query_row(latest, [], |row| row.get(0)).optional()?;
    let opens_period = |(period, _): &(i64, _)| latest.is_none_or(|at| at / period != now / period);
    let level = LEVELS.iter().rposition(opens_period).unwrap_or(0);
    database.execute("INSERT INTO sweeps VALUES (NULL, ?, ?)", params![now, level])?;
    let sweep = database.last_insert_rowid();
    thin_out(database)?;

    let run: Run = Some(totals.resumed_from.map_or(0, |at| at.as_millisecond()));
    let mut add = database.prepare_cached("INSERT INTO samples VALUES (?, ?, ?)")?;
    for (guid, node_totals) in totals.present() {
        let read = || node_totals.ports.iter().filter(|port| port.is_read && !port.is_silent);
        let Some(tracking) = read().find_map(|port| port.tracking.as_ref()) else { continue };
        let sample = Sample {
            at: now + tracking.last_read.saturating_sub(totals.clock).as_millis() as i64,
            ports: read().map(|port| (port.port.0, port.into())).collect(),
        };
        let bytes = postcard::to_stdvec(&(sample, run)).map_err(damaged)?;
        add.execute(params![sweep, signed(guid), bytes])?;
    }
    Ok(())
}

fn thin_out(database: &Connection) -> Result<()> {
    let mut all = database.prepare_cached("SELECT id, level FROM sweeps ORDER BY id DESC")?;
    let sweeps: Vec<(i64, usize)> = all.query_map([], |row| row.try_into())?.try_collect()?;
    let mut newer = [0; LEVELS.len()];
    for (id, level) in sweeps {
        newer.iter_mut().take(level + 1).for_each(|count| *count += 1);
        if newer.iter().zip(LEVELS).take(level + 1).all(|(count, (_, most))| *count > most) {
            database.execute("DELETE FROM samples WHERE sweep = ?", [id])?;
            database.execute("DELETE FROM sweeps WHERE id = ?", [id])?;
        }
    }
    Ok(())
}

impl Store {
    /// The oldest first.
    pub fn history(&self, port: FabricPort) -> Result<Vec<Point>> {
        let mut query = self.database.prepare_cached(
            "SELECT ports FROM sweeps LEFT JOIN samples ON sweep = id AND guid = ? ORDER BY id",
        )?;
        let (mut points, mut last, mut was_read) = (Vec::new(), None, true);
        for bytes in query.query_map([signed(port.guid)], |row| row.get::<_, Option<Vec<u8>>>(0))? {
            let found = bytes?.map(|bytes| reading(&bytes, port)).transpose()?.flatten();
            if let (Some(from), Some(to)) = (last, found) {
                points.extend(point(from, to, was_read));
            }
            (last, was_read) = (found.or(last), found.is_some());
        }
        Ok(points)
    }
}

type Reading = (Timestamp, Run, Totals);

fn reading(bytes: &[u8], port: FabricPort) -> Result<Option<Reading>> {
    let (sample, rest) = postcard::take_from_bytes::<Sample>(bytes).map_err(damaged)?;
    let (at, run) = (time(sample.at)?, postcard::from_bytes::<Run>(rest).unwrap_or(None));
    let totals = sample.ports.iter().find(|(number, _)| *number == port.port.0);
    Ok(totals.map(|(_, totals)| (at, run, *totals)))
}

/// `was_read` says that no sweep between the two missed the port. An average over a time in which
/// nobody looked would be drawn as if someone had.
fn point((since, old_run, old): Reading, (at, run, new): Reading, was_read: bool) -> Option<Point> {
    let seconds = Some(at.duration_since(since).as_secs_f64()).filter(|seconds| *seconds > 0.0)?;
    let is_gap = !was_read || old_run != run;
    let rise = |old: Option<u64>, new: Option<u64>| new?.checked_sub(old?);
    let rate = |old, new| Some(rise(old, new).filter(|_| !is_gap)? as f64 / seconds);
    let gbps = |old, new| Some(Gbps::from_bytes_per_second(rate(old, new)? * 4.0));
    Some(Point {
        at,
        seconds,
        gap: is_gap,
        transmit_gbps: gbps(old.sent, new.sent),
        receive_gbps: gbps(old.received, new.received),
        wait_ticks_per_second: rate(old.waited, new.waited).map(f64::round),
        errors: rise(old.errors, new.errors),
    })
}
