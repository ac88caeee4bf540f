//! `/links` and `/link`.

use jiff::Timestamp;
use model::{Gbps, Lid, LinkRate, PortState, Text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Severity;
use crate::counts::{CounterName, CounterValues};
use crate::finding::DaemonFinding;
use crate::port::{PortInfo, PortName};

/// `/links`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Links {
    #[schemars(with = "Option<String>")]
    pub at: Option<Timestamp>,
    /// Of all that match, which may be more than were sent.
    pub count: usize,
    pub links: Vec<ListedLink>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ListedLink {
    #[serde(flatten)]
    pub link: LinkStatus,
    pub ends: Vec<EndActivity>,
}

/// `/link`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LinkDetail {
    #[schemars(with = "Option<String>")]
    pub at: Option<Timestamp>,
    #[serde(flatten)]
    pub link: LinkStatus,
    pub ends: Vec<EndDetail>,
    pub findings: Vec<DaemonFinding>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LinkStatus {
    /// One end as `GUID:PORT`, which other routes take as `port`.
    pub id: Option<String>,
    pub state: Option<PortState>,
    pub rate: Option<LinkRate>,
    pub rate_gbps: Option<Gbps>,
    #[serde(flatten)]
    pub load: Load,
    pub finding_ids: Vec<Text>,
    /// When it went down, if it is down. Its ends are then the last that it had.
    #[serde(default)]
    #[schemars(with = "Option<String>")]
    pub lost_at: Option<Timestamp>,
}

/// A link's two ends taken together.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Load {
    pub health: Health,
    /// The busier direction's share of the link's rate.
    #[serde(rename = "use")]
    pub used: Option<f64>,
    /// About what share of its time the end that waits more does so.
    pub waiting: Option<f64>,
    pub errors_per_second: Option<f64>,
    pub errors: Option<u64>,
}

/// The highest severity among the findings about something.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Ok,
    Note,
    Warning,
    Error,
}

impl Health {
    pub fn severity(self) -> Option<Severity> {
        match self {
            Self::Ok => None,
            Self::Note => Some(Severity::Note),
            Self::Warning => Some(Severity::Warning),
            Self::Error => Some(Severity::Error),
        }
    }
}

impl From<Option<Severity>> for Health {
    fn from(worst: Option<Severity>) -> Self {
        match worst {
            None => Self::Ok,
            Some(Severity::Note) => Self::Note,
            Some(Severity::Warning) => Self::Warning,
            Some(Severity::Error) => Self::Error,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EndActivity {
    #[serde(flatten)]
    pub name: PortName,
    #[serde(flatten)]
    pub activity: Activity,
}

/// What one end does now. Where it is not watched, its peer's counters give its traffic.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Activity {
    pub transmit_gbps: Option<Gbps>,
    pub receive_gbps: Option<Gbps>,
    pub wait_ticks_per_second: Option<f64>,
    /// Over the last ten minutes.
    pub errors_per_second: Option<f64>,
    pub errors: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EndDetail {
    #[serde(flatten)]
    pub end: EndActivity,
    pub lid: Option<Lid>,
    #[serde(flatten)]
    pub info: PortInfo,
    pub counters: Option<Totals>,
}

/// What the daemon has counted on a port.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Totals {
    #[schemars(with = "String")]
    pub since: Timestamp,
    pub totals: CounterValues,
    /// The totals that may be too low, since their counter was stuck for a time.
    pub at_least: Vec<CounterName>,
    /// The counters that are stuck now.
    pub saturated: Vec<CounterName>,
    /// The port did not answer in the last sweep.
    pub silent: bool,
}
