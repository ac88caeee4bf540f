//! `compare`.

use std::collections::BTreeMap;

use model::{Gbps, Text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Judgement;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub simulated: bool,
    pub verdict: Verdict,
    pub good_hosts: Vec<String>,
    pub bad_hosts: Vec<String>,
    /// Where test results made the groups.
    pub split: Option<Split>,
    /// Best first.
    pub differences: Vec<Difference>,
    /// Where nothing separates the groups, what comes nearest.
    pub closest: Option<Difference>,
    #[serde(flatten)]
    pub judgement: Judgement,
    /// Hosts that gave nothing of use, each with the reason.
    pub silent_hosts: BTreeMap<Text, Text>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Two hosts, and all that differs between them.
    Pair,
    /// Two groups, and what separates them beyond chance.
    Separated,
    /// Too few hosts to rule out chance; what separates them wholly is listed all the same.
    TooFew,
    NothingSeparates,
    /// Only slow hosts, and what they all have.
    Shared,
    /// No groups: the values that few hosts have.
    Outliers,
}

/// Where the test results part.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Split {
    pub slow_up_to_gbps: Gbps,
    pub fast_from_gbps: Gbps,
}

/// How many hosts of a group have a value, among those where it is known.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Share {
    pub with: usize,
    pub of: usize,
}

/// One way in which hosts differ.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Difference {
    /// A parameter's id, or two joined by `+`.
    pub parameter: String,
    pub label: String,
    /// The fast, usual or first host's value; null where there are only slow hosts.
    pub good: Option<String>,
    pub bad: String,
    /// What one host loses, where the arithmetic knows.
    pub cost_gbps: Option<Gbps>,
    /// True where it is the `good` value that costs it.
    pub good_is_slower: bool,
    pub affects_bandwidth: bool,
    /// The hosts on the `bad` side that have that value.
    pub hosts: Vec<String>,
    #[serde(rename = "bad_share")]
    pub slow: Option<Share>,
    #[serde(rename = "good_share")]
    pub fast: Option<Share>,
    /// How often chance alone would separate the groups as well, by any parameter tried.
    pub p_value: Option<f64>,
    pub cannot_be_told_from: Vec<String>,
}

impl Difference {
    /// The cost, if it is more than nothing.
    pub fn loss(&self) -> Option<Gbps> {
        self.cost_gbps.filter(|cost| cost.0 > 0.0)
    }

    /// `7 of 7 slow, 0 of 93 fast`.
    pub fn evidence(&self) -> Option<String> {
        let shares = [(self.slow, "slow"), (self.fast, "fast")].into_iter();
        let known = shares.filter_map(|(share, group)| {
            share.map(|Share { with, of }| format!("{with} of {of} {group}"))
        });
        known.reduce(|slow, fast| format!("{slow}, {fast}"))
    }
}
