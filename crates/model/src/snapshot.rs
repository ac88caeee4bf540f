//! All that was read, in the form that is judged and saved.

use std::collections::BTreeMap;

use itertools::Itertools;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::listed;
use crate::{Fabric, Host, Text};

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Snapshot {
    pub taken_at: Option<Timestamp>,
    /// True for the built-in demo, and for anything saved from it.
    pub simulated: bool,
    pub hosts: Vec<Host>,
    pub fabric: Option<Fabric>,
    /// Hosts that were asked and gave nothing of use, each with what was said of it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub silent_hosts: BTreeMap<Text, Text>,
}

impl Snapshot {
    pub fn is_empty(&self) -> bool {
        self.hosts.is_empty() && self.fabric.is_none()
    }

    /// Each host with its name. Among several, one that has none is called by its place.
    pub fn named_hosts(&self) -> impl Iterator<Item = (Option<String>, &Host)> {
        (1..).zip(&self.hosts).map(|(place, host)| {
            let by_place = || (self.hosts.len() > 1).then(|| format!("host {place}"));
            (host.name.as_ref().map(Text::to_string).or_else(by_place), host)
        })
    }

    /// A lone host joins the one host that it can be more facts about. Others are added as they are.
    pub fn add_hosts(&mut self, mut hosts: Vec<Host>) {
        if let [host] = &hosts[..]
            && let Ok(known) =
                self.hosts.iter_mut().filter(|known| !known.conflicts_with(host)).exactly_one()
        {
            known.merge(hosts.remove(0));
        }
        self.hosts.extend(hosts);
    }

    /// Adds what another source holds.
    pub fn merge(&mut self, other: Self) {
        self.taken_at = self.taken_at.max(other.taken_at);
        self.simulated |= other.simulated;
        self.add_hosts(other.hosts);
        self.silent_hosts.extend(other.silent_hosts);
        match (&mut self.fabric, other.fabric) {
            (Some(fabric), Some(more)) => fabric.merge(more),
            (fabric, more) => *fabric = fabric.take().or(more),
        }
    }
}

/// Something that was not checked.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Gap {
    pub what: Text,
    pub why: Text,
    /// How to get it.
    pub how: Text,
}

impl Gap {
    pub fn new(what: impl Into<Text>, why: impl Into<Text>, how: impl Into<Text>) -> Self {
        Self { what: what.into(), why: why.into(), how: how.into() }
    }

    /// One gap for each reason that hosts gave nothing.
    pub fn of_silent(hosts: &BTreeMap<Text, Text>) -> Vec<Self> {
        let reasons = hosts.iter().map(|(host, said)| (said.replace(host.as_str(), "HOST"), host));
        let gap = |(said, hosts): (String, Vec<&Text>)| {
            let said = if let [host] = hosts[..] { said.replace("HOST", host) } else { said };
            let why = format!("gave nothing ({said})");
            Self::new(listed(hosts, 20), why, "Run `ibscope snapshot` there.")
        };
        reasons.into_group_map().into_iter().sorted().map(gap).collect()
    }
}
