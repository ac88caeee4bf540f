//! `/history` and `/events`.

use jiff::Timestamp;
use model::{Gbps, Guid, PortNum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::port::PortName;

/// `/history`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct History {
    pub id: Option<String>,
    pub ends: Vec<EndHistory>,
    pub events: Vec<Event>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EndHistory {
    #[serde(flatten)]
    pub name: PortName,
    /// The oldest first; none for an end that is not watched.
    pub points: Vec<Point>,
    pub bursts: Vec<Burst>,
}

/// A port over the `seconds` that end `at`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Point {
    #[schemars(with = "String")]
    pub at: Timestamp,
    pub seconds: f64,
    pub transmit_gbps: Option<Gbps>,
    pub receive_gbps: Option<Gbps>,
    pub wait_ticks_per_second: Option<f64>,
    pub errors: Option<u64>,
}

/// A time in which an error counter kept rising.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Burst {
    pub counter: String,
    /// The first sweep that saw it rise.
    #[schemars(with = "String")]
    pub first_at: Timestamp,
    #[schemars(with = "String")]
    pub last_at: Timestamp,
    pub count: u64,
}

/// `/events`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Events {
    pub events: Vec<Event>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    /// The start of the sweep that noticed it.
    #[schemars(with = "String")]
    pub at: Timestamp,
    pub kind: EventKind,
    /// The node or link, by the names that it had then.
    pub subject: String,
    pub summary: String,
    pub guid: Option<Guid>,
    pub port: Option<PortNum>,
    pub peer_guid: Option<Guid>,
    pub peer_port: Option<PortNum>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, JsonSchema)]
#[derive(strum::IntoStaticStr, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum EventKind {
    LinkDown,
    LinkUp,
    /// It went down and came back between two sweeps.
    LinkBounced,
    RateChanged,
    LinkMoved,
    NodeWent,
    NodeCame,
    NodeRenamed,
    LidChanged,
    FindingStarted,
    FindingEnded,
}
