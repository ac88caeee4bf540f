//! `fabric routes`.

use model::Gbps;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Judgement;
use crate::port::PortName;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub simulated: bool,
    /// The present tables. With `--compute` it is null if none were given.
    pub routes: Option<Routes>,
    /// The tables of `--compute`.
    pub computed: Option<Routes>,
    /// The entries in which the two differ.
    pub changed: Option<usize>,
    pub tiers: Vec<Tier>,
    #[serde(flatten)]
    pub judgement: Judgement,
}

/// A host is a cabled port of an adapter. A route is an ordered pair of hosts; with an LMC, there
/// is one for each LID of its target.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Routes {
    pub hosts: u64,
    pub routes: u64,
    /// The routes that meet a missing entry, a dead port, a forwarding loop or the wrong host.
    pub unreachable: u64,
    /// The routes that meet an entry that was not read. No other figure counts them.
    pub unknown: u64,
    /// Whether the routes that arrive can deadlock on one VL.
    pub credit_loop: bool,
    /// The ring of ports by which they can.
    #[serde(rename = "loop")]
    pub ring: Vec<PortName>,
    /// The cables on the longest route, with the two of its hosts.
    pub longest: u32,
    /// The routes that are longer than the shortest way.
    pub detours: u64,
    /// The most routes on one direction of a cable between switches.
    pub busiest: u64,
    /// Such directions that carry no route.
    pub idle: u64,
}

/// The switches that are equally far from the hosts. Leaves are tier 0.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tier {
    pub tier: usize,
    pub switches: usize,
    pub down_gbps: Gbps,
    pub up_gbps: Gbps,
    /// The first divided by the second. Null at the top.
    pub oversubscription: Option<f64>,
}
