//! `/history` and `/events`.

use jiff::Timestamp;
use model::{Gbps, Guid, PortNum, Text};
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
    /// The daemon was stopped, or the port was not read, for part of that time. The rates are then null.
    #[serde(default)]
    pub gap: bool,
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

/// `events` and `/events`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Events {
    /// The newest first.
    pub events: Vec<Event>,
    /// If there are older ones, the `before` that gives them.
    #[serde(default)]
    pub next: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    /// It rises from one event to the next.
    #[serde(default)]
    pub id: u64,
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
    #[serde(default)]
    pub host: Option<Text>,
    /// The id of the finding that started or ended.
    #[serde(default)]
    pub finding: Option<Text>,
    /// The `id` of the event that stands for this one in a folded list.
    #[serde(default)]
    pub caused_by: Option<u64>,
    /// If it stands for others, what happened in all.
    #[serde(default)]
    pub headline: Option<Text>,
    /// In a folded list, how many others it stands for.
    #[serde(default)]
    pub consequences: usize,
    /// In a folded list, its host and those of the events that it stands for.
    #[serde(default)]
    pub hosts: Vec<Text>,
}

impl Event {
    pub fn new(at: Timestamp, kind: EventKind, subject: String, summary: String) -> Self {
        let (id, guid, port, peer_guid, peer_port, host) = Default::default();
        let (finding, caused_by, headline, consequences, hosts) = Default::default();
        Self {
            id,
            at,
            kind,
            subject,
            summary,
            guid,
            port,
            peer_guid,
            peer_port,
            host,
            finding,
            caused_by,
            headline,
            consequences,
            hosts,
        }
    }

    /// What happened to its own subject, in one sentence.
    pub fn sentence(&self) -> String {
        let Self { subject, summary, .. } = self;
        match self.kind {
            EventKind::FindingStarted => format!("{subject}: {summary}"),
            EventKind::FindingEnded => format!("{subject}: ended: {summary}"),
            _ => format!("{subject} {summary}"),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, JsonSchema)]
#[derive(strum::IntoStaticStr, strum::EnumString, strum::VariantNames)]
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
    /// ibscope's own subnet manager found or changed something.
    ManagerSweep,
    /// It became master, or stopped being it.
    ManagerState,
}

impl EventKind {
    /// As a user types it: in any case, with `-` or `_`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let all = <Self as strum::VariantNames>::VARIANTS.join(", ");
        let kind = text.trim().to_lowercase().replace('-', "_").parse();
        kind.map_err(|_| format!("{text:?} is no kind of event; the kinds are {all}"))
    }
}
