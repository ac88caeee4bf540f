//! Reads the hosts that are to be compared, each reduced to its profile as soon as it is read.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;
use checks::compare::Profile;
use itertools::Itertools;
use model::{Fabric, Snapshot, Text};
use rayon::prelude::*;

use crate::source::{name_of, read_each};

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
    fabric: Option<Fabric>,
}

impl Hosts {
    pub fn read(files: &[(&PathBuf, Group)]) -> Result<Self> {
        let read = files.par_iter().map(|(file, group)| Self::of_file(file, *group));
        Ok(read.try_reduce(Self::default, |all, more| Ok(all.join(more)))?.completed())
    }

    pub fn of_snapshot(snapshot: Snapshot) -> Self {
        let mut hosts = Self::default();
        hosts.add(snapshot, "demo".as_ref(), Group::Unsorted);
        hosts.completed()
    }

    /// A file that cannot be opened is an error. One that holds nothing is a host that gave nothing.
    fn of_file(file: &Path, group: Group) -> Result<Self> {
        let mut hosts = Self::default();
        let why = match read_each(file, &mut |snapshot| hosts.add(snapshot, file, group)) {
            Err(error) => error.downcast::<import::Error>()?.to_string(),
            Ok(()) if hosts.is_empty() => "nothing in it was understood".into(),
            Ok(()) => return Ok(hosts),
        };
        hosts.silent.insert(name_of(file).into(), why.into());
        Ok(hosts)
    }

    fn is_empty(&self) -> bool {
        self.members.is_empty() && self.silent.is_empty() && self.fabric.is_none()
    }

    fn add(&mut self, snapshot: Snapshot, file: &Path, group: Group) {
        let by_file = || if file.is_dir() { file.file_name() } else { file.file_stem() };
        for host in &snapshot.hosts {
            let name = match (&host.name, by_file().filter(|name| *name != "-")) {
                (Some(name), _) => name.to_string(),
                (None, Some(name)) => name.display().to_string(),
                (None, None) => name_of(file),
            };
            let profile = Profile::of(name.clone(), host);
            for name in [name].into_iter().chain(host.alike.iter().map(Text::to_string)) {
                let mut profile = profile.clone();
                profile.name = name;
                self.members.push(Member { profile, group, origin: name_of(file) });
            }
        }
        self.silent.extend(snapshot.silent_hosts);
        self.simulated |= snapshot.simulated;
        self.keep_larger(snapshot.fabric);
    }

    fn join(mut self, other: Self) -> Self {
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

    fn completed(mut self) -> Self {
        self.attach_results();
        if let Some(fabric) = self.fabric.take() {
            checks::compare::place_in(&fabric, self.members.iter_mut().map(|m| &mut m.profile));
        }
        self.tell_namesakes_apart();
        self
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
