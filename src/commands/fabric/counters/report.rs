//! What `fabric counters` found, as its JSON gives it.

use enumset::EnumSet;
use fabric::Scope;
use model::fabric::PortId;
use model::{Counter, Counters, Fabric, Gap, PortCounters};
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use crate::commands::fabric::view::PortView;

#[derive(Serialize)]
pub struct Report<'a> {
    pub simulated: bool,
    pub ports_read: usize,
    pub ports_with_errors: usize,
    pub ports: Vec<Row<'a>>,
    pub not_checked: Vec<Gap>,
}

#[derive(Serialize)]
pub struct Row<'a> {
    #[serde(skip)]
    pub id: PortId,
    #[serde(skip)]
    pub peer_id: Option<PortId>,
    #[serde(skip)]
    pub counts: &'a PortCounters,
    #[serde(flatten)]
    port: PortView<'a>,
    peer: Option<PortView<'a>>,
    #[serde(flatten)]
    shown: Counts<'a>,
}

#[derive(Serialize)]
pub struct Counts<'a> {
    counters: Values<'a>,
    saturated: Vec<&'static str>,
    seconds: Option<f64>,
    rise: Option<Values<'a>>,
}

impl<'a> Row<'a> {
    pub fn new(fabric: &'a Fabric, id: PortId, counts: &'a PortCounters, scope: Scope) -> Self {
        let peer_id = fabric[id].peer;
        Self {
            id,
            peer_id,
            counts,
            port: fabric.end(id).into(),
            peer: peer_id.map(|peer| fabric.end(peer).into()),
            shown: Counts::new(counts, scope),
        }
    }
}

impl<'a> Counts<'a> {
    pub fn new(counts: &'a PortCounters, scope: Scope) -> Self {
        let shown = scope.counters();
        Self {
            counters: Values(&counts.totals, shown),
            saturated: (counts.totals.saturated() & shown).iter().map(key).collect(),
            seconds: counts.rise.map(|rise| rise.seconds),
            rise: counts.rise.as_ref().map(|rise| Values(&rise.counts, shown)),
        }
    }
}

/// Those of the counters that are in the set, with data in bytes.
struct Values<'a>(&'a Counters, EnumSet<Counter>);

impl Serialize for Values<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        for (counter, value) in self.0.iter().filter(|(counter, _)| self.1.contains(*counter)) {
            let scale = counter.bytes_per_count().unwrap_or(1);
            map.serialize_entry(key(counter), &value.saturating_mul(scale))?;
        }
        map.end()
    }
}

/// sysfs's name, unless that would stand for words where these are bytes.
fn key(counter: Counter) -> &'static str {
    match counter {
        Counter::XmitData => "port_xmit_data_bytes",
        Counter::RcvData => "port_rcv_data_bytes",
        _ => counter.key(),
    }
}
