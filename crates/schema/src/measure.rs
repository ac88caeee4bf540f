//! `measure`.

use model::Text;
use model::survey::{PortName, Survey};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// With `--apply`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report<Check = crate::check::Report> {
    /// What `check` says of the saved file.
    #[serde(flatten)]
    pub check: Check,
    #[serde(flatten)]
    pub survey: Survey,
    /// The counters of errors, loss and congestion that rose during the run.
    pub rises: Vec<Rise>,
    /// What `compare` says of the saved file, if some of many hosts are slow.
    pub comparison: Option<crate::compare::Report>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rise {
    #[serde(flatten)]
    pub port: PortName,
    pub counter: Text,
    pub count: u64,
}

/// Without `--apply`. No host has been asked, so words in capitals stand for what is chosen later.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Plan {
    pub hosts: Vec<PlannedHost>,
    /// What each host's shell runs before and after the tests.
    pub read_script: String,
    /// The first round's. A topology changes them.
    pub pairs: Vec<[String; 2]>,
    /// The first pair's, on each of its matching ports. Every pair runs the same.
    pub tests: Vec<PlannedTest>,
    /// For each rail, if nothing is slow.
    pub seconds: u64,
    pub max_rounds: usize,
    pub max_connections: usize,
    /// After this time, each command is ended on its own host.
    pub limit_seconds: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PlannedHost {
    pub name: String,
    /// The command that starts a shell there.
    pub shell: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PlannedTest {
    pub server: String,
    pub server_command: String,
    pub client: String,
    pub client_command: String,
    pub seconds: u64,
}
