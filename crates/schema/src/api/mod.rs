//! The daemon's answers under `/api/v1/`. `/findings` and `/path` are with the commands' types.

mod history;
mod links;
mod nodes;
mod status;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use history::{Burst, EndHistory, Event, EventKind, Events, History, Point};
pub use links::{
    Activity, EndActivity, EndDetail, Health, LinkDetail, LinkStatus, Links, ListedLink, Load,
    Totals,
};
pub use nodes::{NodeDetail, NodeHealth, NodePort, Nodes};
pub use status::{Cost, FabricSize, FindingCounts, LastSweep, Status};

/// The answer with any HTTP status but 200.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Error {
    pub error: String,
}
