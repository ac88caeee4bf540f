//! `/status`.

use jiff::Timestamp;
use model::Text;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Status {
    pub version: Text,
    pub healthy: bool,
    /// Why its data cannot be taken as current.
    pub problem: Option<Text>,
    /// The time since the last good sweep ended.
    pub age_seconds: Option<f64>,
    pub stale: bool,
    pub sweep_time_seconds: f64,
    pub shard: Option<Text>,
    pub ignore_cas: bool,
    pub clear: bool,
    pub topology_version: u64,
    pub fabric: FabricSize,
    pub findings: FindingCounts,
    pub simulated: bool,
    /// Whether this is `serve --local`.
    pub local: bool,
    /// False after the console's `perfmgr disable`.
    pub enabled: bool,
    pub sweeping: bool,
    pub sweeps: u64,
    pub failed_sweeps: u64,
    /// Sweeps that took longer than the time between two.
    pub overruns: u64,
    pub last_sweep: Option<LastSweep>,
    /// Why the latest sweep failed, if it did.
    pub sweep_error: Option<String>,
    /// Whether there is a state folder.
    pub persistent: bool,
    /// Why the latest save failed, if it did.
    pub save_error: Option<String>,
    /// Since the daemon started.
    pub cost: Cost,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FabricSize {
    pub switches: usize,
    pub hosts: usize,
    pub links: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FindingCounts {
    pub error: usize,
    pub warning: usize,
    pub note: usize,
    #[serde(default)]
    pub ignored: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LastSweep {
    #[schemars(with = "String")]
    pub at: Timestamp,
    /// From its first query until its results were saved, judged and served.
    pub seconds: f64,
    /// Until every reading was in the totals, rediscovery included.
    pub read_seconds: f64,
    pub save_seconds: f64,
    pub ports: usize,
    pub silent_ports: usize,
    #[serde(flatten)]
    pub cost: Cost,
}

/// What sweeps asked of the fabric.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Cost {
    pub performance_mads: u64,
    /// SMPs: the checks that nothing has changed, and any discovery.
    pub discovery_mads: u64,
    pub discovery_seconds: f64,
    /// Discoveries of the whole subnet.
    pub discoveries: u64,
    pub lost_mads: u64,
    pub cleared_ports: u64,
}
