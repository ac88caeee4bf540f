//! All that was read, in the form that is judged and saved.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use crate::nccl::Job;
use crate::survey::Survey;
use crate::text::listed;
use crate::{Fabric, Host, Text};

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Snapshot {
    pub taken_at: Option<Timestamp>,
    /// True for the built-in demo, and for anything saved from it.
    pub simulated: bool,
    /// An entry may stand for [many hosts](Host::alike), but a lone entry never does. To list
    /// them all, use [`Snapshot::named_hosts`].
    #[serde(serialize_with = "each_in_full")]
    pub hosts: Vec<Host>,
    pub fabric: Option<Fabric>,
    #[serde(skip_serializing_if = "Job::is_empty")]
    pub job: Job,
    /// Until [`Snapshot::joined`] gives them to the fabric's switches.
    #[serde(skip)]
    pub tables: Vec<crate::fabric::DumpedTable>,
    /// Hosts that were asked and gave nothing of use, each with what was said of it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub silent_hosts: BTreeMap<Text, Text>,
    /// The parts of the input that gave nothing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unread: Vec<Unread>,
    /// What the tools' own error messages say is missing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<Gap>,
    /// Where another tool's queries to the fabric timed out, such as `directed route 0,1,7`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub timeouts: Vec<Text>,
    /// Runs of `measure` among these hosts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub surveys: Vec<Survey>,
}

impl Snapshot {
    pub fn is_empty(&self) -> bool {
        self.hosts.is_empty()
            && self.fabric.is_none()
            && self.job.is_empty()
            && self.tables.is_empty()
    }

    pub fn host_count(&self) -> usize {
        self.hosts.iter().map(|host| 1 + host.alike.len()).sum()
    }

    /// Each host with its name. Among several, one that has none is called by its place.
    /// Hosts that are alike follow one another, and are given the same reference.
    pub fn named_hosts(&self) -> impl Iterator<Item = (Option<String>, &Host)> {
        let all = self.hosts.iter().flat_map(|host| {
            let names = [host.name.as_ref()].into_iter().chain(host.alike.iter().map(Some));
            names.map(move |name| (name, host))
        });
        (1..).zip(all).map(|(place, (name, host))| {
            let by_place = || (self.hosts.len() > 1).then(|| format!("host {place}"));
            (name.map(Text::to_string).or_else(by_place), host)
        })
    }

    /// The host that [`Snapshot::named_hosts`] calls `name`, on its own.
    pub fn host_called(&self, name: &str) -> Option<Host> {
        let (_, host) = self.named_hosts().find(|(known, _)| known.as_deref() == Some(name))?;
        let name = host.name.as_ref().map(|_| name.into());
        Some(Host { name, alike: Vec::new(), ..host.clone() })
    }

    /// A lone host joins the one host that it can be more facts about. Others are added as they are.
    pub fn add_hosts(&mut self, hosts: Vec<Host>) {
        self.merge(Self { hosts, ..Self::default() });
    }

    /// Adds what another source holds. For many sources, use a [`SnapshotBuilder`].
    pub fn merge(&mut self, other: Self) {
        let mut builder = SnapshotBuilder::default();
        builder.add(std::mem::take(self));
        builder.add(other);
        *self = builder.finish();
    }
}

fn each_in_full<S: Serializer>(hosts: &[Host], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(hosts.iter().cloned().flat_map(Host::unfold))
}

/// Merges snapshots. It finds a host by its name, so that a fleet takes linear time.
#[derive(Default)]
pub struct SnapshotBuilder {
    whole: Snapshot,
    /// Places in `whole.hosts`.
    by_name: HashMap<Option<Text>, Vec<usize>>,
}

impl SnapshotBuilder {
    pub fn add(&mut self, other: Snapshot) {
        let Snapshot {
            taken_at,
            simulated,
            mut hosts,
            fabric,
            job,
            tables,
            silent_hosts,
            unread,
            gaps,
            timeouts,
            surveys,
        } = other;
        if let [host] = &hosts[..]
            && let Some(place) = self.place_of(host)
        {
            self.join(place, hosts.remove(0));
        }
        hosts.into_iter().for_each(|host| self.push(host));

        let whole = &mut self.whole;
        whole.taken_at = whole.taken_at.max(taken_at);
        whole.simulated |= simulated;
        whole.job.merge(job);
        whole.tables.extend(tables);
        whole.unread.extend(unread);
        whole.gaps.extend(gaps);
        whole.timeouts.extend(timeouts);
        whole.surveys.extend(surveys);
        if whole.silent_hosts.is_empty() {
            whole.silent_hosts = silent_hosts;
        } else {
            whole.silent_hosts.extend(silent_hosts);
        }
        match (&mut whole.fabric, fabric) {
            (Some(fabric), Some(more)) => fabric.merge(more),
            (fabric, more) => *fabric = fabric.take().or(more),
        }
    }

    pub fn finish(self) -> Snapshot {
        self.whole
    }

    fn push(&mut self, host: Host) {
        for name in [host.name.clone()].into_iter().chain(host.alike.iter().cloned().map(Some)) {
            self.by_name.entry(name).or_default().push(self.whole.hosts.len());
        }
        self.whole.hosts.push(host);
    }

    /// The one host that `host` can be more facts about.
    fn place_of(&self, host: &Host) -> Option<usize> {
        let known = &self.whole.hosts;
        let agrees = |place: &usize| !known[*place].facts_conflict_with(host);
        if host.name.is_none() {
            let only = (0..known.len()).filter(agrees).exactly_one().ok();
            return only.filter(|place| known[*place].alike.is_empty());
        }
        let places = [&host.name, &None].into_iter().filter_map(|name| self.by_name.get(name));
        places.flatten().copied().filter(agrees).exactly_one().ok()
    }

    fn join(&mut self, place: usize, host: Host) {
        let known = &mut self.whole.hosts[place];
        let had_name = known.name.clone();
        if known.alike.is_empty() {
            known.merge_later(host);
            let name = known.name.clone();
            if name != had_name {
                self.forget(had_name, place);
                self.by_name.entry(name).or_default().push(place);
            }
            return;
        }
        // What is learnt of one host is not true of those that were alike.
        let mut others = std::mem::take(&mut known.alike);
        let mut alone = Host { name: host.name.clone(), ..known.clone() };
        if had_name == host.name {
            known.name = Some(others.remove(0));
        }
        others.retain(|name| Some(name) != host.name.as_ref());
        known.alike = others;
        self.forget(host.name.clone(), place);
        alone.merge_later(host);
        self.push(alone);
    }

    fn forget(&mut self, name: Option<Text>, place: usize) {
        self.by_name.entry(name).or_default().retain(|known| *known != place);
    }
}

/// Part of the input that looks like a tool's output, and gave nothing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Unread {
    /// A member of an archive follows the archive's name, as if that were a folder.
    pub file: Text,
    /// Counted from 1. Null for a folder, and for a file that is empty or is not text.
    pub first_line: Option<usize>,
    pub last_line: Option<usize>,
    /// The tool, where it is known by sight.
    pub looks_like: Text,
    /// What to give instead.
    pub instead: Option<Text>,
}

impl Unread {
    pub fn whole(file: &str, looks_like: &str) -> Self {
        let (file, looks_like) = (file.into(), looks_like.into());
        Self { file, first_line: None, last_line: None, looks_like, instead: None }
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
