//! A port's counters, wherever they appear.

use std::borrow::Cow;

use enumset::EnumSet;
use model::{Counter, Counters, PortCounters};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::{As, Map, Same};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Counts {
    pub counters: CounterValues,
    /// The counters that have stuck at their maximum.
    pub saturated: Vec<CounterName>,
    /// The time between two readings, if there were two.
    pub seconds: Option<f64>,
    pub rise: Option<CounterValues>,
}

impl Counts {
    pub fn new(read: &PortCounters, shown: EnumSet<Counter>) -> Self {
        let values = |counters: &Counters| {
            let values = counters.iter().filter(|(counter, _)| shown.contains(*counter));
            let in_bytes = values.map(|(counter, value)| {
                let value = value.saturating_mul(counter.bytes_per_count().unwrap_or(1));
                (name_with_unit(counter), Count(value.into()))
            });
            CounterValues(in_bytes.collect())
        };
        Self {
            counters: values(&read.totals),
            saturated: (read.totals.saturated() & shown).iter().map(name_with_unit).collect(),
            seconds: read.rise.map(|rise| rise.seconds),
            rise: read.rise.as_ref().map(|rise| values(&rise.counts)),
        }
    }
}

/// sysfs's name, unless that would stand for words where these are bytes.
fn name_with_unit(counter: Counter) -> CounterName {
    Cow::Borrowed(match counter {
        Counter::XmitData => "port_xmit_data_bytes",
        Counter::RcvData => "port_rcv_data_bytes",
        _ => counter.key(),
    })
}

/// Text, so that a reader accepts the counters that a later release adds.
pub type CounterName = Cow<'static, str>;

/// Counters by name. Data is in bytes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CounterValues(
    #[serde(with = "As::<Map<Same, Same>>")]
    #[schemars(with = "std::collections::BTreeMap<String, u128>")]
    pub Vec<(CounterName, Count)>,
);

impl CounterValues {
    pub fn get(&self, name: &str) -> Option<u128> {
        self.0.iter().find(|(known, _)| known == name).map(|(_, count)| count.0)
    }
}

/// A daemon's total of bytes can pass 64 bits. It is then read as the nearest float.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(from = "serde_json::Number")]
pub struct Count(pub u128);

impl From<serde_json::Number> for Count {
    fn from(number: serde_json::Number) -> Self {
        Self(number.as_u128().unwrap_or_else(|| number.as_f64().unwrap_or_default() as u128))
    }
}
