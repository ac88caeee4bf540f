//! `fabric counters`.

mod text;

use std::collections::HashSet;

use anyhow::{Result, ensure};
use enumset::EnumSet;
use model::fabric::{End, Names, PortId, Selection, Silence};
use model::text::{count, listed, natural_order};
use model::{Counter, Fabric, Gap, PortCounters};
use schema::Lazy;
use schema::counters::{CountedPort, Report};
use schema::counts::Counts;
use serde::Serialize;

pub(crate) use self::text::amount;

pub struct CounterReport<'a> {
    simulated: bool,
    fabric: &'a Fabric,
    names: Names<'a>,
    only_errors: bool,
    pub ports_read: usize,
    ports_with_errors: usize,
    rows: Vec<Row<'a>>,
    not_checked: Vec<Gap>,
}

struct Row<'a> {
    end: End<'a>,
    counts: &'a PortCounters,
}

impl<'a> CounterReport<'a> {
    pub fn of(
        fabric: &'a Fabric,
        selection: &Selection,
        only_errors: bool,
        simulated: bool,
    ) -> Result<Self> {
        let names = Names::of(fabric);
        let (read, unread): (Vec<_>, Vec<_>) =
            chosen(fabric, selection)?.into_iter().partition(|id| fabric[*id].counters.is_some());
        let mut not_checked = gaps(fabric, &names, &read, &unread);
        if matches!(selection, Selection::All) {
            not_checked.extend(crate::discover::gaps(fabric));
        }
        let row = |id: &PortId| {
            Some(Row { end: fabric.end(*id), counts: fabric[*id].counters.as_deref()? })
        };
        let mut rows = Vec::from_iter(read.iter().filter_map(row));
        let ports_with_errors = rows.iter().filter(|row| has_errors(row.counts)).count();
        rows.retain(|row| !only_errors || has_errors(row.counts));
        let ports_read = read.len();
        Ok(Self {
            simulated,
            fabric,
            names,
            only_errors,
            ports_read,
            ports_with_errors,
            rows,
            not_checked,
        })
    }

    /// With only these counters.
    pub fn json(&self, shown: EnumSet<Counter>) -> impl Serialize {
        let port = move |row: &Row| CountedPort {
            port: row.end.into(),
            peer: row.end.port.peer.map(|peer| self.fabric.end(peer).into()),
            counts: Counts::new(row.counts, shown),
        };
        Report {
            simulated: self.simulated,
            ports_read: self.ports_read,
            ports_with_errors: self.ports_with_errors,
            ports: Lazy(move || self.rows.iter().map(port)),
            not_checked: self.not_checked.clone(),
        }
    }
}

/// The ports that were asked for, by their nodes' names.
fn chosen(fabric: &Fabric, selection: &Selection) -> Result<Vec<PortId>> {
    let counted = fabric.ports().filter(|(id, port)| id.port.0 != 0 || port.counters.is_some());
    let ports = Vec::from_iter(counted.map(|(id, _)| id).filter(|id| selection.has_port(*id)));
    let mut nodes = Vec::from_iter(ports.chunk_by(|a, b| a.node == b.node));
    nodes.sort_by(|a, b| natural_order(&fabric[a[0].node].name(), &fabric[b[0].node].name()));
    if let Some((id, _)) = fabric.ports().find(|(id, _)| selection.names_port(*id)) {
        ensure!(!ports.is_empty(), "there are no counters of {}", fabric.port_name(id));
    }
    Ok(nodes.concat())
}

fn gaps(fabric: &Fabric, names: &Names, read: &[PortId], unread: &[PortId]) -> Vec<Gap> {
    // Another tool's output lists what it lists, and its silence about a port is no failure.
    let Some(walk) = &fabric.walk else { return Vec::new() };
    let silent: HashSet<PortId> = walk.silent(Silence::Counters).collect();
    let gap = |ports: Vec<&PortId>, why: &str, how: &str| {
        let examples = listed(ports.iter().map(|id| names.port(**id)), 5);
        let what = format!("counters of {} ({examples})", count(ports.len(), "port"));
        (!ports.is_empty()).then(|| Gap::new(what, why, how))
    };
    let own = [
        gap(
            read.iter().chain(unread).filter(|id| silent.contains(id)).collect(),
            "their nodes did not give them",
            "Try a longer -t. In a partitioned subnet, run this on a full member.",
        ),
        gap(
            unread.iter().filter(|id| !silent.contains(id)).collect(),
            "they are not active, or have no LID of their own",
            "See `ibscope fabric portstatus`.",
        ),
    ];
    own.into_iter().flatten().collect()
}

fn has_errors(port: &PortCounters) -> bool {
    Counter::errors().iter().any(|counter| port.totals.get(counter) > Some(0))
}

/// Why no port's counters are known.
pub fn why_none(fabric: &Fabric, is_live: bool) -> &'static str {
    if !is_live {
        "this input holds no counters for that. Give the output of perfquery, ibqueryerrors or \
         `ibscope snapshot --fabric`."
    } else if fabric.walk.iter().any(|walk| walk.silent(Silence::Counters).next().is_some()) {
        "no query for counters was answered. Try a longer -t. In a partitioned subnet, run this on \
         a full member of the default partition."
    } else {
        "no counters can be read: that takes active ports with LIDs of their own, which a subnet \
         manager sets up. `ibscope fabric portstatus` tells whether one has."
    }
}
