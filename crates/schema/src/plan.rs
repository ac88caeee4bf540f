//! `fabric enforce`, `fabric undo`, and `port` with a change.

use jiff::Timestamp;
use model::fabric::{Hazard, LinkAction, Masks};
use model::{LinkRate, Text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Judgement;
use crate::port::Port;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LinkPlan {
    pub simulated: bool,
    /// Whether `--apply` was given.
    pub applied: bool,
    /// Whether a signal ended the run early.
    #[serde(default)]
    pub interrupted: bool,
    /// The port of this machine from which the MADs are sent.
    pub local_port: Option<Text>,
    pub changes: Vec<PlannedChange>,
    /// The adapters and routers whose links go down.
    pub hosts_dropped: Vec<Text>,
    #[serde(flatten)]
    pub judgement: Judgement,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PlannedChange {
    /// The first is the one that can be reached while the link is down.
    pub ends: Vec<PlannedEnd>,
    pub action: LinkAction,
    /// Counted from 1, for the links that go down or come up.
    pub batch: Option<usize>,
    pub hazard: Option<Hazard>,
    pub rate: Option<LinkRate>,
    pub expected_rate: Option<LinkRate>,
    /// Null if the change was not started.
    pub outcome: Option<ChangeOutcome>,
    pub new_rate: Option<LinkRate>,
    pub error: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PlannedEnd {
    #[serde(flatten)]
    pub port: Port,
    pub enabled: Masks,
    pub new_enabled: Masks,
    /// In an undo: when the port was first changed, if the journal says.
    #[schemars(with = "Option<String>")]
    pub changed_at: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChangeOutcome {
    Done,
    OtherRate,
    NotRetrained,
    NoLink,
    Failed,
}
