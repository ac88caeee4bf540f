//! `sm`, and the subnet manager's part of the API.

use itertools::Itertools;
use jiff::Timestamp;
use model::text::count;
use model::{Guid, Lid};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Judgement;

/// A dry run, or `--apply --once`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub simulated: bool,
    pub applied: bool,
    /// What it is, or would become.
    pub state: State,
    pub switches: usize,
    /// Cabled ports of adapters and routers.
    pub hosts: usize,
    /// The other subnet managers.
    pub managers: Vec<Manager>,
    /// What it changed, or would change as master.
    pub changes: Changes,
    /// What the fabric would lose.
    pub losses: Vec<String>,
    /// Why `--apply` needs `--force`. Empty if it does not.
    pub needs_force: Vec<String>,
    /// The keys of opensm.conf that are set and not honoured.
    pub ignored_keys: Vec<String>,
    #[serde(flatten)]
    pub judgement: Judgement,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[derive(strum::Display, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[schemars(rename = "ManagerState")]
pub enum State {
    #[default]
    Inactive,
    Discovering,
    Standby,
    Master,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Manager {
    pub name: String,
    pub guid: Guid,
    pub lid: Lid,
    /// This and the next two are null if it did not answer.
    pub state: Option<State>,
    pub priority: Option<u8>,
    pub has_our_key: Option<bool>,
}

impl Manager {
    /// `node7 mlx5_0:1 (LID 7): master, priority 5`.
    pub fn sentence(&self) -> String {
        let key = if self.has_our_key == Some(false) { ", with another SM_Key" } else { "" };
        let state = match self.state.zip(self.priority) {
            Some((state, priority)) => format!("{state}, priority {priority}{key}"),
            None => "no answer".into(),
        };
        format!("{} (LID {}): {state}", self.name, self.lid)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ManagerChanges")]
pub struct Changes {
    /// Ports that had no LID.
    pub lids_given: usize,
    /// Ports that had another.
    pub lids_moved: usize,
    /// What became of the forwarding tables. Null if they were not looked at.
    pub tables: Option<Tables>,
    pub table_entries: usize,
    pub table_blocks: usize,
    pub multicast_blocks: usize,
    pub p_key_tables: usize,
    /// Blocks of SL-to-VL mapping and of VL arbitration.
    pub qos_tables: usize,
    /// Ports whose enabled widths or speeds change.
    pub masks: usize,
    /// Ports whose other settings change, such as the SM's LID, the MTU and lifetimes.
    pub port_settings: usize,
    pub ports_activated: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Tables {
    /// Those that the switches held are sound.
    Kept,
    Repaired,
    Computed,
}

impl Changes {
    /// Each count, with what it counts and what is done to that.
    pub fn counts(&self) -> [(usize, &'static str, &'static str); 9] {
        [
            (self.lids_given, "LID", "given"),
            (self.lids_moved, "LID", "moved"),
            (self.table_blocks, "forwarding block", "written"),
            (self.multicast_blocks, "multicast block", "written"),
            (self.p_key_tables, "P_Key table", "written"),
            (self.qos_tables, "QoS table", "written"),
            (self.masks, "port", "given other widths or speeds"),
            (self.port_settings, "port", "given new settings"),
            (self.ports_activated, "port", "made Active"),
        ]
    }

    /// `3 LIDs given, 6 ports made Active`. Empty if nothing changes.
    pub fn summary(&self) -> String {
        let counts = self.counts().into_iter().filter(|(number, ..)| *number > 0);
        counts.map(|(number, noun, done)| format!("{} {done}", count(number, noun))).join(", ")
    }
}

/// `/sm`, and `console sm status --json`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ManagerStatus")]
pub struct Status {
    pub state: State,
    pub priority: u8,
    pub guid: Option<Guid>,
    pub lid: Option<Lid>,
    /// The other subnet managers.
    pub managers: Vec<Manager>,
    /// The ports that have a LID from this manager.
    pub ports: usize,
    pub multicast_groups: usize,
    /// Whether it is master, and its last sweep left nothing to try again.
    pub is_settled: bool,
    #[serde(flatten)]
    pub totals: Totals,
    /// The latest that found or changed something, the newest first.
    pub sweeps: Vec<Sweep>,
}

/// Since the manager started.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ManagerTotals")]
pub struct Totals {
    pub sweep_count: u64,
    /// Discoveries of the whole subnet.
    pub discoveries: u64,
    pub traps: u64,
    pub mads: u64,
    pub lost_mads: u64,
    pub table_blocks: u64,
    pub sa_requests: u64,
    /// Requests that were invalid, or asked too much.
    pub sa_refusals: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ManagerSweep")]
pub struct Sweep {
    /// When it ended.
    #[schemars(with = "String")]
    pub at: Timestamp,
    pub cause: String,
    /// How the subnet had changed.
    pub found: Vec<String>,
    pub changes: Changes,
    pub seconds: f64,
    pub mads: u64,
    /// Ports and switches that failed in it, and will be tried again.
    pub failures: usize,
}

impl Sweep {
    /// What it found and did.
    pub fn outcome(&self) -> String {
        let changes = Some(self.changes.summary()).filter(|it| !it.is_empty());
        let changes = changes.unwrap_or_else(|| "nothing changed".into());
        let failed = (self.failures > 0).then(|| format!("{} to try again", self.failures));
        self.found.iter().cloned().chain([changes]).chain(failed).join("; ")
    }

    pub fn sentence(&self) -> String {
        let mads = count(self.mads as usize, "MAD");
        format!("swept for {}: {} ({:.3} s, {mads})", self.cause, self.outcome(), self.seconds)
    }
}
