//! The output of many hosts in one file, as `clush`, `pdsh`, `dshbak` and `srun --label` write it,
//! or under headings.

use std::collections::{BTreeMap, HashMap, HashSet};

use itertools::Itertools;
use model::nodeset::MAX_HOSTS;
use model::text::natural_order;
use model::{Host, Snapshot, SnapshotBuilder, Text};

use crate::headings::Heading;
use crate::labels::{Budget, block_label, complaint, is_number, label};
use crate::paste::{self, Line, unquoted};
use crate::{Error, Paste, lspci};

/// Whether a file is labelled is told from this many of its first lines.
const SAMPLE: usize = 400;
/// Whether headings part hosts is told from this many of the parts.
const HOSTS_SAMPLED: usize = 8;
/// This many characters are kept of the reason why a host gave nothing.
const MAX_REASON: usize = 200;

/// Passes on each host's snapshot, and then one that names the hosts that gave nothing.
/// Returns false, having passed on nothing, if the text is not of this kind.
pub(crate) fn read(text: &str, take: &mut dyn FnMut(Snapshot)) -> Result<bool, Error> {
    let by_headings = || Heading::ALL.into_iter().find_map(|kind| Fleet::under(kind, text));
    let Some(fleet) = Fleet::split(text).or_else(by_headings) else { return Ok(false) };
    let mut budget = Budget::default();
    let groups = fleet.groups(&mut budget)?;
    let mut silent = fleet.complaints_by_host(&mut budget)?;
    let mut heard = HashSet::new();
    for Group { streams, hosts } in &groups {
        let is_task = is_number(fleet.streams[streams[0]].label);
        let lines = streams.iter().map(|stream| &fleet.streams[*stream].lines).kmerge();
        match understood(&Paste::of(lines.copied())) {
            Ok(snapshot) => {
                budget
                    .ports((hosts.len() - 1) * snapshot.hosts.iter().map(ports).sum::<usize>())?;
                take(named(snapshot, hosts, is_task));
                heard.extend(hosts);
            }
            Err(why) => silent.extend(hosts.iter().map(|host| (host.clone(), why.clone()))),
        }
    }
    // `Rate: 40` and `155: 9 0 0` look like labelled lines too, but no reader takes what is left.
    let is_fleet = !heard.is_empty() || !fleet.complaints.is_empty();
    if is_fleet {
        for host in heard {
            silent.remove(host);
        }
        take(Snapshot { silent_hosts: silent, ..Snapshot::default() });
    }
    Ok(is_fleet)
}

/// What one host's lines hold, or else the reason why they are of no use.
fn understood(paste: &Paste) -> Result<Snapshot, Text> {
    let mut whole = SnapshotBuilder::default();
    crate::read_paste(paste, &mut |part| whole.add(part)).map_err(|e| reason(&e.to_string()))?;
    let snapshot = whole.finish();
    if snapshot.is_empty() {
        return Err(reason(paste.lines().next().unwrap_or("no output")));
    }
    Ok(snapshot)
}

fn reason(said: &str) -> Text {
    said.chars().take(MAX_REASON).collect::<String>().into()
}

fn ports(host: &Host) -> usize {
    let listed: usize = host.devices.values().map(|device| device.ports.len().max(1)).sum();
    let functions =
        host.pci.iter().filter(|it| it.is_rdma_adapter() || it.may_be_rdma_adapter()).count();
    listed.max(functions).max(1)
}

/// The label is the name by which the operator knows the host; a task's number is not.
fn named(mut snapshot: Snapshot, labels: &[Text], is_task: bool) -> Snapshot {
    let alone = snapshot.hosts.len() == 1;
    let mut others = Vec::new();
    for host in &mut snapshot.hosts {
        if host.name.is_none() || (alone && !is_task) {
            host.name = labels.first().cloned();
            if let [_, second, rest @ ..] = labels {
                others.push(Host {
                    name: Some(second.clone()),
                    alike: rest.into(),
                    ..host.clone()
                });
            }
        }
    }
    snapshot.hosts.extend(others);
    snapshot
}

/// Places in [`Fleet::streams`], and the hosts whose output is just those.
struct Group {
    streams: Vec<usize>,
    hosts: Vec<Text>,
}

struct Stream<'a> {
    label: &'a str,
    lines: Vec<Line<'a>>,
    bytes: usize,
}

#[derive(Default)]
struct Fleet<'a> {
    streams: Vec<Stream<'a>>,
    places: HashMap<&'a str, usize>,
    /// Sets of hosts, each with what the runner itself said of it.
    complaints: Vec<(&'a str, &'a str)>,
}

fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let plain = paste::lines(text).map(|(number, line)| (number, unquoted(line)));
    plain.filter(|(_, line)| !line.is_empty())
}

impl<'a> Fleet<'a> {
    fn split(text: &'a str) -> Option<Self> {
        let sample = lines(text).take(SAMPLE).collect_vec();
        let in_blocks = sample.windows(3).any(|three| block_label(three).is_some());
        // Its fields look like labels, and telling them apart takes longer than reading them.
        let is_lspci = lspci::end_of_device(&Paste::of(paste::lines(text).take(2)), 0).is_some();
        let labelled = sample.iter().filter(|(_, line)| label(line).or(complaint(line)).is_some());
        let mut fleet = Self::default();
        // Prose may put a word and a colon before one line of output.
        let is_remark = matches!(sample[..], [(_, line)] if line.starts_with(char::is_uppercase));
        if in_blocks {
            fleet.take_blocks(&lines(text).collect_vec());
        } else if !is_lspci && labelled.count() * 2 > sample.len() && !is_remark {
            lines(text).for_each(|line| fleet.take_line(line));
        } else {
            return None;
        }
        Some(fleet)
    }

    /// What stands above the first heading goes with it: a prompt is often left out of a copy.
    fn under(kind: Heading, text: &'a str) -> Option<Self> {
        let mut hosts = lines(text).filter_map(|(_, line)| kind.host(line));
        let mut current = hosts.next().filter(|first| hosts.any(|other| other != *first))?;
        let mut fleet = Self::default();
        for (number, line) in lines(text) {
            let heading = kind.host(line);
            current = heading.unwrap_or(current);
            // A prompt's command says which device or test follows.
            let kept = if heading.is_some() && kind != Heading::Prompt { "" } else { line };
            fleet.push(current, (number, kept));
        }
        fleet.holds_several_hosts(kind).then_some(fleet)
    }

    /// Headings also part one host's tools or cards, and a test's client from its server.
    fn holds_several_hosts(&self, kind: Heading) -> bool {
        let first = self.streams.iter().take(HOSTS_SAMPLED).filter_map(|stream| {
            understood(&Paste::of(stream.lines.iter().copied())).ok()?.hosts.pop()
        });
        let (described, tested): (Vec<Host>, Vec<_>) =
            first.partition(|host| host.has_hardware() || host.has_surroundings());
        // `=== before ===` and `=== after ===` part two readings of one host's counters.
        let are_numbered = self.streams.iter().all(|it| it.label.contains(char::is_numeric));
        let repeats = |(one, other): (&Host, &Host)| {
            one.conflicts_with(other)
                || (are_numbered && one.repeats_counters_or_log_of(other))
                || (!one.gpus.is_empty() && one.gpus == other.gpus)
                || one.pci.iter().any(|it| other.pci.iter().any(|its| its.address == it.address))
        };
        match kind {
            Heading::Ansible => true,
            Heading::Prompt => described.len() > 1,
            Heading::Banner if described.is_empty() => tested.len() > 2,
            Heading::Banner => described.iter().tuple_combinations().any(repeats),
        }
    }

    fn take_line(&mut self, (number, line): Line<'a>) {
        if !self.take_complaint(line)
            && let Some((label, said)) = label(line)
        {
            self.push(label, (number, said));
        }
    }

    fn take_blocks(&mut self, mut lines: &[Line<'a>]) {
        let mut current = None;
        while let [line, rest @ ..] = lines {
            if let Some(label) = block_label(lines) {
                (current, lines) = (Some(label), &lines[3..]);
                continue;
            }
            if let (false, Some(label)) = (self.take_complaint(line.1), current) {
                self.push(label, *line);
            }
            lines = rest;
        }
    }

    fn take_complaint(&mut self, line: &'a str) -> bool {
        let found = complaint(line);
        self.complaints.extend(found);
        found.is_some()
    }

    fn push(&mut self, label: &'a str, line: Line<'a>) {
        let place = *self.places.entry(label).or_insert(self.streams.len());
        if place == self.streams.len() {
            self.streams.push(Stream { label, lines: Vec::new(), bytes: 0 });
        }
        self.streams[place].lines.push(line);
        self.streams[place].bytes += line.1.len() + 1;
    }

    /// The first thing that the runner said of each host.
    fn complaints_by_host(&self, budget: &mut Budget) -> Result<BTreeMap<Text, Text>, Error> {
        // All are counted before any name is made.
        let mut counted = Vec::new();
        for (hosts, said) in self.complaints.iter().unique_by(|(hosts, _)| *hosts) {
            let (set, said) = (budget.set(hosts)?, reason(said));
            let count = set.as_ref().map_or(1, |set| set.count());
            budget.bytes(count * (hosts.len().min(MAX_REASON) + said.len()))?;
            counted.push((hosts, set, said));
        }
        // Of two entries for one host, a map that is collected keeps the later.
        let mut entries = Vec::new();
        for (hosts, set, said) in counted.into_iter().rev() {
            match set {
                Some(set) => entries.extend(set.names().map(|host| (host.into(), said.clone()))),
                None => entries.push((Text::from(*hosts), said)),
            }
        }
        Ok(entries.into_iter().collect())
    }

    /// From `srun: error: node3: tasks 4-7: …`, for the tasks that have output.
    fn hosts_of_tasks(&self, budget: &mut Budget) -> Result<HashMap<usize, &'a str>, Error> {
        let mut hosts = HashMap::new();
        for (host, said) in self.complaints.iter().unique() {
            let tasks = said.split_once(':').and_then(|(tasks, _)| tasks.strip_prefix("task"));
            let Some(tasks) = tasks else { continue };
            let tasks = format!("[{}]", tasks.trim_start_matches(['s', ' ']));
            let Some(set) = budget.set(&tasks)? else { continue };
            if !self.places.is_empty() {
                let places = set.names().filter_map(|task| self.places.get(task.as_str()));
                hosts.extend(places.map(|place| (*place, *host)));
            }
        }
        Ok(hosts)
    }

    /// A host is in several streams where `clush -bL` labels each line with all that gave it.
    fn groups(&self, budget: &mut Budget) -> Result<Vec<Group>, Error> {
        let hosts_of_tasks = self.hosts_of_tasks(budget)?;
        let mut streams_of = HashMap::<String, Vec<usize>>::new();
        for (place, Stream { label, .. }) in self.streams.iter().enumerate() {
            let hosts = match hosts_of_tasks.get(&place) {
                Some(host) => {
                    budget.bytes(host.len())?;
                    vec![host.to_string()]
                }
                None if is_number(label) => vec![format!("task {label}")],
                None => match budget.set(label)? {
                    Some(set) => set.names().unique().collect(),
                    None => vec![label.to_string()],
                },
            };
            let is_set = hosts.len() > 1;
            hosts.into_iter().for_each(|host| streams_of.entry(host).or_default().push(place));
            if is_set && streams_of.len() > MAX_HOSTS {
                return Err(Error::FleetTooLarge("it holds output of more than 100,000 hosts"));
            }
        }
        let sorted = streams_of.into_iter().sorted_by(|a, b| natural_order(&a.0, &b.0));
        let by_streams = sorted.map(|(host, streams)| (streams, Text::from(host))).into_group_map();
        let mut groups = Vec::new();
        for (streams, hosts) in by_streams {
            budget.bytes(streams.iter().map(|stream| self.streams[*stream].bytes).sum())?;
            groups.push(Group { streams, hosts });
        }
        groups.sort_by(|a, b| natural_order(&a.hosts[0], &b.hosts[0]));
        Ok(groups)
    }
}
