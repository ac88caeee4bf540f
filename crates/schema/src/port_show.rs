//! `port show`.

use model::Counter;
use model::fabric::End;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Judgement;
use crate::api::{EndHistory, Event};
use crate::counts::Counts;
use crate::port::{Port, PortInfo, PortName};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub simulated: bool,
    pub port: PortDetail,
    pub peer: Option<PortDetail>,
    /// Null unless the state of a daemon was read.
    #[serde(default)]
    pub history: Option<LinkHistory>,
    #[serde(flatten)]
    pub judgement: Judgement,
}

/// What `serve` has seen of a link.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LinkHistory {
    /// The other end when the daemon last saw one.
    pub last_peer: Option<PortName>,
    /// The newest first.
    pub events: Vec<Event>,
    /// With no `points`.
    pub ends: Vec<EndHistory>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PortDetail {
    #[serde(flatten)]
    pub port: Port,
    #[serde(flatten)]
    pub info: PortInfo,
    /// Absent where the counters were not read.
    #[serde(flatten)]
    pub counts: Option<Counts>,
}

impl From<End<'_>> for PortDetail {
    fn from(end: End) -> Self {
        let counts = end.port.counters.as_ref().map(|read| Counts::new(read, Counter::all()));
        Self { port: end.into(), info: end.into(), counts }
    }
}
