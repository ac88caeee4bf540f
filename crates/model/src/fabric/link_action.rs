//! What can be done to a link, and why it can be dangerous.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LinkAction {
    /// The link stays up.
    WriteMasks,
    Retrain,
    /// Has a port without a link look for one.
    Enable,
    Disable,
}

/// Why taking a link down is dangerous.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Hazard {
    /// It is this machine's cable.
    #[serde(rename = "own_way")]
    OwnLink,
    /// It is the cable of the master subnet manager.
    ManagerLink,
    /// No other path joins its two switches.
    Separates,
    /// Nothing would make it active again. Its masks can still be written.
    NoManager,
}
