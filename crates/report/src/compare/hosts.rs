//! The hosts that are to be compared, each reduced to its profile as soon as it is added.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::{Result, ensure};
use checks::compare::Profile;
use itertools::Itertools;
use model::fabric::short_host_name as short;
use model::text::listed;
use model::{Fabric, Snapshot, Text};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Group {
    Good,
    Bad,
    Unsorted,
}

pub struct Member {
    pub profile: Profile,
    pub group: Group,
    /// The file that it came from.
    origin: String,
}

#[derive(Default)]
pub struct Hosts {
    pub members: Vec<Member>,
    pub silent: BTreeMap<Text, Text>,
    pub simulated: bool,
    /// The largest that was seen: every host may have saved the same one.
    pub(super) fabric: Option<Fabric>,
}

impl Hosts {
    pub fn is_empty(&self) -> bool {
        self.members.is_empty() && self.silent.is_empty() && self.fabric.is_none()
    }

    /// `origin` names the file, and `default_name` is for a host that has no name of its own.
    pub fn add(&mut self, snapshot: Snapshot, origin: &str, default_name: &str, group: Group) {
        let slow: HashSet<_> = snapshot.surveys.iter().flat_map(|it| it.slow_hosts()).collect();
        for host in &snapshot.hosts {
            let is_slow = host.name.as_ref().is_some_and(|name| slow.contains(name));
            let group = if is_slow && group == Group::Unsorted { Group::Bad } else { group };
            let name = host.name.as_deref().unwrap_or(default_name);
            let mut profile = Profile::of(name.to_owned(), host);
            if group != Group::Good {
                profile.judge(host);
            }
            for name in [name].into_iter().chain(host.alike.iter().map(|name| &**name)) {
                let mut profile = profile.clone();
                profile.name = name.to_owned();
                self.members.push(Member { profile, group, origin: origin.to_owned() });
            }
        }
        self.silent.extend(snapshot.silent_hosts);
        self.simulated |= snapshot.simulated;
        self.keep_larger(snapshot.fabric);
    }

    pub fn join(mut self, other: Self) -> Self {
        self.members.extend(other.members);
        self.silent.extend(other.silent);
        self.simulated |= other.simulated;
        self.keep_larger(other.fabric);
        self
    }

    fn keep_larger(&mut self, fabric: Option<Fabric>) {
        self.fabric =
            [fabric, self.fabric.take()].into_iter().flatten().max_by_key(|f| f.nodes.len());
    }

    /// Call it once, after the last host is added.
    pub fn completed(mut self) -> Self {
        self.attach_results();
        if let Some(fabric) = &self.fabric {
            checks::compare::place_in(fabric, self.members.iter_mut().map(|m| &mut m.profile));
        }
        self.tell_namesakes_apart();
        self
    }

    /// Those of these hosts that are missing count as silent.
    pub fn expect(&mut self, names: &[String]) {
        for name in self.absent(names) {
            self.silent.entry(name.as_str().into()).or_insert_with(|| "no output".into());
        }
    }

    pub fn mark_slow(&mut self, names: &[String]) -> Result<()> {
        let mut unknown = self.absent(names);
        unknown.retain(|name| !self.silent.contains_key(name.as_str()));
        ensure!(
            unknown.is_empty(),
            "--slow names {}, which the input does not hold",
            listed(unknown, 5)
        );
        let slow: HashSet<_> = names.iter().map(|name| short(name)).collect();
        for member in self.members.iter_mut().filter(|m| slow.contains(short(&m.profile.name))) {
            member.group = Group::Bad;
        }
        Ok(())
    }

    fn absent<'a>(&self, names: &'a [String]) -> Vec<&'a String> {
        let read: HashSet<_> = self.members.iter().map(|m| short(&m.profile.name)).collect();
        names.iter().filter(|name| !read.contains(short(name))).collect()
    }

    /// Test results that were saved apart go to the host of their name.
    fn attach_results(&mut self) {
        let (bare, mut members): (Vec<_>, Vec<_>) =
            self.members.drain(..).partition(|member| member.profile.is_bare());
        let names = members.iter().map(|member| member.profile.name.clone());
        let places: HashMap<String, usize> = names.zip(0..).collect();
        for results in bare {
            match places.get(&results.profile.name) {
                Some(place) => members[*place].profile.take_results(&results.profile),
                None => members.push(results),
            }
        }
        self.members = members;
    }

    /// One host before and after a change is told by its files; failing that, by a number.
    fn tell_namesakes_apart(&mut self) {
        let namesakes = self.members.iter_mut().into_group_map_by(|m| m.profile.name.clone());
        for members in namesakes.into_values().filter(|members| members.len() > 1) {
            let by_file = members.iter().map(|member| &member.origin).all_unique();
            for (number, Member { profile, origin, .. }) in (1..).zip(members) {
                profile.name =
                    if by_file { origin.clone() } else { format!("{} #{number}", profile.name) };
            }
        }
    }
}
