//! The output of many hosts in one file, as `clush`, `pdsh`, `dshbak` and `srun --label` write it,
//! or under headings.

use std::collections::{BTreeMap, HashMap, HashSet};

use itertools::Itertools;
use model::text::natural_order;
use model::{Host, Snapshot, Text};

use crate::headings::Heading;
use crate::paste::{self, unquoted};
use crate::{Error, Paste, nodeset};

/// Whether a file is labelled is told from this many of its first lines.
const SAMPLE: usize = 400;
/// Whether headings part hosts is told from this many of the parts.
const HOSTS_SAMPLED: usize = 8;
/// The most hosts that all the different labels of a file may name together.
const MAX_NAMED: usize = 2_000_000;

/// Passes on each host's snapshot, and then one that names the hosts that gave nothing.
/// Returns false, having passed on nothing, if the text is not of this kind.
pub(crate) fn read(text: &str, take: &mut dyn FnMut(Snapshot)) -> Result<bool, Error> {
    let by_headings = || Heading::ALL.into_iter().find_map(|kind| Fleet::under(kind, text));
    let Some(mut fleet) = Fleet::split(text).or_else(by_headings) else { return Ok(false) };
    let mut silent = std::mem::take(&mut fleet.complaints);
    let mut heard = HashSet::new();
    for (streams, hosts) in fleet.hosts_by_streams()? {
        let is_task = is_number(fleet.streams[streams[0]].label);
        let lines = streams.iter().map(|stream| &fleet.streams[*stream].lines).kmerge();
        match understood(&Paste::of(lines.map(|(_, line)| *line))) {
            Ok(snapshot) => {
                let copies = std::iter::repeat_n(snapshot, hosts.len());
                hosts.iter().zip(copies).for_each(|(host, copy)| take(named(copy, host, is_task)));
                heard.extend(hosts);
            }
            Err(why) => silent.extend(hosts.into_iter().map(|host| (host.into(), why.clone()))),
        }
    }
    // `Rate: 40` and `155: 9 0 0` look like labelled lines too, but no reader takes what is left.
    let is_fleet = !heard.is_empty() || fleet.names_its_runner;
    if is_fleet {
        silent.retain(|host, _| !heard.contains(host.as_str()));
        take(Snapshot { silent_hosts: silent, ..Snapshot::default() });
    }
    Ok(is_fleet)
}

/// What one host's lines hold, or else the reason why they are of no use.
fn understood(paste: &Paste) -> Result<Snapshot, Text> {
    let mut snapshot = Snapshot::default();
    crate::read_paste(paste, &mut |part| snapshot.merge(part)).map_err(|e| e.to_string())?;
    let said = || paste.lines().next().unwrap_or("no output").chars().take(200).collect::<String>();
    if snapshot.is_empty() { Err(said().into()) } else { Ok(snapshot) }
}

/// The label is the name by which the operator knows the host; a task's number is not.
fn named(mut snapshot: Snapshot, label: &str, is_task: bool) -> Snapshot {
    let alone = snapshot.hosts.len() == 1;
    for host in &mut snapshot.hosts {
        if host.name.is_none() || (alone && !is_task) {
            host.name = Some(label.into());
        }
    }
    snapshot
}

/// Places in [`Fleet::streams`], and the hosts whose output is just those.
type Chorus = (Vec<usize>, Vec<String>);

struct Stream<'a> {
    label: &'a str,
    /// Each with its place in the file.
    lines: Vec<(usize, &'a str)>,
}

#[derive(Default)]
struct Fleet<'a> {
    streams: Vec<Stream<'a>>,
    places: HashMap<&'a str, usize>,
    /// What the runner itself said of a host.
    complaints: BTreeMap<Text, Text>,
    hosts_of_tasks: HashMap<String, String>,
    names_its_runner: bool,
    lines_taken: usize,
}

impl<'a> Fleet<'a> {
    fn split(text: &'a str) -> Option<Self> {
        let lines = || paste::lines(text).map(unquoted).filter(|line| !line.is_empty());
        let sample = lines().take(SAMPLE).collect_vec();
        let in_blocks = sample.windows(3).any(|three| block_label(three).is_some());
        let labelled = sample.iter().filter(|line| label(line).or(complaint(line)).is_some());
        let mut fleet = Self::default();
        if in_blocks {
            fleet.take_blocks(&lines().collect_vec());
        } else if labelled.count() * 2 > sample.len() {
            lines().for_each(|line| fleet.take_line(line));
        } else {
            return None;
        }
        Some(fleet)
    }

    /// What stands above the first heading goes with it: a prompt is often left out of a copy.
    fn under(kind: Heading, text: &'a str) -> Option<Self> {
        let lines = || paste::lines(text).map(unquoted).filter(|line| !line.is_empty());
        let mut hosts = lines().filter_map(|line| kind.host(line));
        let mut current = hosts.next().filter(|first| hosts.any(|other| other != *first))?;
        let mut fleet = Self::default();
        for line in lines() {
            let heading = kind.host(line);
            current = heading.unwrap_or(current);
            // A prompt's command says which device or test follows.
            fleet.push(
                current,
                if heading.is_some() && kind != Heading::Prompt { "" } else { line },
            );
        }
        fleet.holds_several_hosts(kind).then_some(fleet)
    }

    /// Headings also part one host's tools or cards, and a test's client from its server.
    fn holds_several_hosts(&self, kind: Heading) -> bool {
        let first = self.streams.iter().take(HOSTS_SAMPLED).filter_map(|stream| {
            understood(&Paste::of(stream.lines.iter().map(|(_, line)| *line))).ok()?.hosts.pop()
        });
        let (described, tested): (Vec<Host>, Vec<_>) =
            first.partition(|host| !host.pci.is_empty() || !host.devices.is_empty());
        let repeats = |(one, other): (&Host, &Host)| {
            one.conflicts_with(other)
                || one.pci.iter().any(|it| other.pci.iter().any(|its| its.address == it.address))
        };
        match kind {
            Heading::Ansible => true,
            Heading::Prompt => described.len() > 1,
            Heading::Banner if described.is_empty() => tested.len() > 2,
            Heading::Banner => described.iter().tuple_combinations().any(repeats),
        }
    }

    fn take_line(&mut self, line: &'a str) {
        if !self.take_complaint(line)
            && let Some((label, said)) = label(line)
        {
            self.push(label, said);
        }
    }

    fn take_blocks(&mut self, mut lines: &[&'a str]) {
        let mut current = None;
        while let [line, rest @ ..] = lines {
            if let Some(label) = block_label(lines) {
                (current, lines) = (Some(label), &lines[3..]);
                continue;
            }
            if let (false, Some(label)) = (self.take_complaint(line), current) {
                self.push(label, line);
            }
            lines = rest;
        }
    }

    fn take_complaint(&mut self, line: &str) -> bool {
        let Some((hosts, said)) = complaint(line) else { return false };
        self.names_its_runner = true;
        let tasks = said.split_once(':').and_then(|(tasks, _)| {
            let numbers = tasks.strip_prefix("task")?.trim_start_matches(['s', ' ']);
            nodeset::expand(&format!("[{numbers}]")).ok()
        });
        let on_host = |task| (task, hosts.to_owned());
        self.hosts_of_tasks.extend(tasks.into_iter().flatten().map(on_host));
        for host in nodeset::expand(hosts).unwrap_or_default() {
            self.complaints.entry(host.into()).or_insert_with(|| said.into());
        }
        true
    }

    fn push(&mut self, label: &'a str, line: &'a str) {
        let place = *self.places.entry(label).or_insert(self.streams.len());
        if place == self.streams.len() {
            self.streams.push(Stream { label, lines: Vec::new() });
        }
        self.streams[place].lines.push((self.lines_taken, line));
        self.lines_taken += 1;
    }

    /// A host is in several streams where `clush -bL` labels each line with all that gave it.
    fn hosts_by_streams(&self) -> Result<Vec<Chorus>, Error> {
        let (mut streams_of, mut named) = (HashMap::<String, Vec<usize>>::new(), 0);
        for (place, Stream { label, .. }) in self.streams.iter().enumerate() {
            let hosts = match self.hosts_of_tasks.get(*label) {
                Some(host) => vec![host.clone()],
                None if is_number(label) => vec![format!("task {label}")],
                None => nodeset::expand(label).unwrap_or_default(),
            };
            named += hosts.len();
            if named > MAX_NAMED {
                return Err(Error::TooManyHosts);
            }
            hosts.into_iter().for_each(|host| streams_of.entry(host).or_default().push(place));
        }
        let sorted = streams_of.into_iter().sorted_by(|a, b| natural_order(&a.0, &b.0));
        let groups = sorted.map(|(host, streams)| (streams, host)).into_group_map();
        Ok(groups.into_iter().sorted_by(|a, b| natural_order(&a.1[0], &b.1[0])).collect())
    }
}

/// `node7: text`, or `node7:` for an empty line.
fn label(line: &str) -> Option<(&str, &str)> {
    let (label, said) = line.split_once(':')?;
    let is_apart = said.is_empty() || said.starts_with(' ');
    (is_apart && is_host_set(label)).then_some((label, said))
}

/// The hosts between two rules, which open a block of `clush -b` or `dshbak`.
fn block_label<'a>(lines: &[&'a str]) -> Option<&'a str> {
    let is_rule = |line: &str| matches!(line.len(), 15 | 16) && line.bytes().all(|b| b == b'-');
    let [above, title, below, ..] = lines else { return None };
    let hosts = without_count(title);
    (is_rule(above) && is_rule(below) && is_host_set(hosts)).then_some(hosts)
}

/// `clush: node3: …`, `pdsh@login: node3: …` or `srun: error: node3: …`.
fn complaint(line: &str) -> Option<(&str, &str)> {
    let by_pdsh = || Some(line.strip_prefix("pdsh@")?.split_once(": ")?.1);
    let by_others = ["clush: ", "srun: error: "].iter().find_map(|name| line.strip_prefix(name));
    let (hosts, said) = by_others.or_else(by_pdsh)?.split_once(": ")?;
    let hosts = without_count(hosts);
    is_host_set(hosts).then_some((hosts, said))
}

/// clush follows a set with its size: `node[1-3] (3)`.
fn without_count(hosts: &str) -> &str {
    hosts.split_once(" (").map_or(hosts, |(hosts, _)| hosts)
}

/// `srun` labels lines with the number of the task.
fn is_number(label: &str) -> bool {
    label.bytes().all(|byte| byte.is_ascii_digit())
}

/// `Rate` and `LnkSta` are fields of some tool, not hosts.
pub(crate) fn is_host_set(word: &str) -> bool {
    let is_field = word.starts_with(char::is_uppercase)
        && word.contains(char::is_lowercase)
        && !word.contains(|c: char| c.is_ascii_digit());
    let plain = word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-[],".contains(&byte));
    plain && !is_field && !matches!(word, "" | "srun" | "clush" | "slurmstepd")
}
