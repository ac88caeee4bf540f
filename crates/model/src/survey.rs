//! A run of `measure`: the ports that took part, every test, and what they showed.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{CpuSet, Gbps, PciAddress, PortNum, Text};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Survey {
    /// The versions of perftest that ran, such as `6.06`.
    pub perftest: Vec<Text>,
    /// True if more than two hosts took part, so that they were judged against each other.
    pub fleet: bool,
    /// The most that any rail took.
    pub rounds: usize,
    /// True if a signal ended it early.
    pub interrupted: bool,
    pub ports: Vec<TestedPort>,
    pub tests: Vec<Test>,
    pub slow_ports: Vec<SlowPort>,
    pub slow_paths: Vec<SlowPath>,
    pub left_out: Vec<LeftOut>,
}

impl Survey {
    pub fn slow_hosts(&self) -> impl Iterator<Item = &Text> {
        self.slow_ports.iter().map(|slow| &slow.port.host)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct PortName {
    pub host: Text,
    pub device: Text,
    pub port: PortNum,
}

/// `node3 mlx5_0`, with `:2` for a port other than the first.
impl fmt::Display for PortName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.host, self.device)?;
        if self.port == PortNum(1) { Ok(()) } else { write!(f, ":{}", self.port) }
    }
}

/// A port, with what was chosen for its tests.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TestedPort {
    #[serde(flatten)]
    pub name: PortName,
    /// Null on InfiniBand, which needs none.
    pub gid_index: Option<u16>,
    /// The CPUs of the adapter's NUMA node, if the tests were bound to them.
    pub cpus: Option<CpuSet>,
    /// The GPU whose memory was used.
    pub gpu: Option<PciAddress>,
    /// Its switch, if a topology was given.
    pub leaf: Option<Text>,
    /// One way, for large messages.
    pub ceiling_gbps: Option<Gbps>,
}

/// One start of perftest at two ends. It has a rate, a latency or an error.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Test {
    /// Counted from 1, on each rail.
    pub round: usize,
    /// Such as `ib_write_bw`.
    pub program: Text,
    /// Where the data came from.
    pub from: PortName,
    pub to: PortName,
    pub message_bytes: u32,
    pub queue_pairs: u32,
    pub server_command: Text,
    pub client_command: Text,
    pub gbps: Option<Gbps>,
    /// The lower of the two ports' ceilings.
    pub ceiling_gbps: Option<Gbps>,
    /// One way, on average.
    pub microseconds: Option<f64>,
    pub error: Option<Text>,
}

/// A port that stayed slow with partners that are known to be good.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SlowPort {
    #[serde(flatten)]
    pub port: PortName,
    pub sending: bool,
    pub receiving: bool,
    /// Its best in a slow direction. Null if each such test failed.
    pub gbps: Option<Gbps>,
    /// What the other ports of its rail reach.
    pub usual_gbps: Gbps,
    /// True if all its good partners were on other leaves, so that uplinks may be the cause.
    pub across_leaves: bool,
    /// The places in `tests` of those that show it.
    pub tests: Vec<usize>,
}

/// One direction between two ports is slow, and neither port could be blamed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SlowPath {
    pub from: PortName,
    pub to: PortName,
    /// Null if each test failed.
    pub gbps: Option<Gbps>,
    /// In a fleet, what the ports reach with others. Between two hosts, the other direction.
    pub usual_gbps: Gbps,
    /// The places in `tests` of those that show it.
    pub tests: Vec<usize>,
}

/// A host that could not be measured, or not to the end.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct LeftOut {
    pub host: Text,
    /// A sentence.
    pub why: Text,
    /// The launcher's or the host's own words.
    pub seen: Option<Text>,
    pub fix: Text,
}
