//! As much of the daemon's JSON as `top` shows. `docs/serve.md` describes all of it.

use std::collections::BTreeMap;

use checks::Severity;
use model::Text;
use schema::Finding;
use serde::{Deserialize, Deserializer};

#[derive(Deserialize)]
pub struct Version {
    pub format: u32,
}

#[derive(Clone, Deserialize)]
pub struct Status {
    pub simulated: bool,
    /// Why its data cannot be taken as current.
    pub problem: Option<Text>,
    pub shard: Option<Text>,
    pub last_sweep: Option<Sweep>,
}

#[derive(Clone, PartialEq, Deserialize)]
pub struct Sweep {
    at: jiff::Timestamp,
}

#[derive(Clone, Deserialize)]
pub struct Findings {
    pub findings: Vec<Finding>,
}

#[derive(Clone, Deserialize)]
pub struct Links {
    /// Of all that match, which may be more than were sent.
    pub count: usize,
    pub links: Vec<Link>,
}

#[derive(Clone, Deserialize)]
pub struct Link {
    pub id: Option<String>,
    pub state: Option<Text>,
    pub rate: Option<Text>,
    pub rate_gbps: Option<f64>,
    #[serde(deserialize_with = "severity")]
    pub health: Option<Severity>,
    #[serde(rename = "use")]
    pub used: Option<f64>,
    pub waiting: Option<f64>,
    pub errors_per_second: Option<f64>,
    pub errors: Option<u64>,
    pub finding_ids: Vec<Text>,
    pub ends: Vec<End>,
    /// Only a link that was asked for alone has these, and its ends' LIDs and counters.
    #[serde(default)]
    pub findings: Vec<Finding>,
    #[serde(skip)]
    pub history: Option<History>,
}

#[derive(Clone, Deserialize)]
pub struct History {
    pub ends: Vec<Past>,
}

#[derive(Clone, Deserialize)]
pub struct Past {
    /// The oldest first; none for an end that is not watched.
    pub points: Vec<Point>,
}

#[derive(Clone, Deserialize)]
pub struct Point {
    pub seconds: f64,
    pub transmit_gbps: Option<f64>,
    pub receive_gbps: Option<f64>,
    pub errors: Option<f64>,
}

#[derive(Clone, Deserialize)]
pub struct End {
    pub name: Text,
    pub guid: Option<Text>,
    pub port: u8,
    pub lid: Option<u16>,
    pub transmit_gbps: Option<f64>,
    pub receive_gbps: Option<f64>,
    pub counters: Option<Totals>,
}

#[derive(Clone, Deserialize)]
pub struct Totals {
    pub totals: BTreeMap<String, f64>,
    pub at_least: Vec<String>,
}

/// `None` for a health of `ok`.
fn severity<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Severity>, D::Error> {
    Ok(String::deserialize(from)?.parse().ok())
}
