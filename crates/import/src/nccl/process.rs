//! The ranks of a log, kept apart until its end: each numbers the adapters in its own way.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use itertools::Itertools;
use model::Text;
use model::nccl::{Channel, CompletionError, HostLog, Job};

use super::scan::Origin;
use crate::Error;

const MAX_PROCESSES: usize = 200_000;
/// A process with no more lines than this may be another, behind text that had no line end.
const FEW_LINES: u64 = 3;

#[derive(Default)]
pub struct Process<'a> {
    pub log: HostLog,
    pub version: Option<Text>,
    pub ranks: Option<u32>,
    pub nodes: Option<u32>,
    /// The adapters behind each of NCCL's device numbers.
    pub devices: BTreeMap<u32, BTreeSet<Text>>,
    pub connections: BTreeMap<Connection<'a>, u64>,
    /// That of the message just read.
    pub error: Option<CompletionError>,
    lines: u64,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Connection<'a> {
    /// Its first word, and its second if it has one.
    pub network: [&'a [u8]; 2],
    pub device: u32,
    pub sending: bool,
    pub gpudirect: bool,
}

/// A host's name and a process id. Both are empty for lines without a prefix.
type Key<'a> = (&'a [u8], u32);

#[derive(Default)]
pub struct Processes<'a> {
    places: HashMap<Key<'a>, usize>,
    all: Vec<(Key<'a>, Process<'a>)>,
    /// The first of each status and peer on each process.
    errors: Vec<(usize, CompletionError)>,
    known_errors: HashSet<(usize, u8, Option<Text>)>,
}

impl<'a> Processes<'a> {
    /// Lets `read` add one message to the process that wrote it.
    pub fn add<T>(
        &mut self,
        origin: Option<Origin<'a>>,
        read: impl FnOnce(&mut Process<'a>) -> T,
    ) -> Result<T, Error> {
        let key = origin.map_or((&b""[..], 0), |origin| (origin.host, origin.pid));
        let place = *self.places.entry(key).or_insert(self.all.len());
        if place == MAX_PROCESSES {
            return Err(Error::FleetTooLarge("its NCCL log has more than 200,000 processes"));
        } else if place == self.all.len() {
            self.all.push((key, Process::default()));
        }
        let process = &mut self.all[place].1;
        process.lines += 1;
        process.log.cuda_devices.extend(origin.and_then(|origin| origin.cuda_device));
        let result = read(process);
        if let Some(error) = process.error.take()
            && self.known_errors.insert((place, error.status, error.peer.clone()))
        {
            self.errors.push((place, error));
        }
        Ok(result)
    }

    pub fn into_job(self) -> Job {
        let names = self.host_names();
        let mut job = Job::default();
        let errors = self.errors.into_iter();
        job.errors
            .extend(errors.map(|(place, it)| CompletionError { host: names[place].clone(), ..it }));

        // A rank whose own list was cut away has its neighbours', if they agree.
        let lists = names.iter().zip(&self.all).map(|(name, (_, it))| (name, &it.devices));
        let lists = lists.filter(|(_, list)| !list.is_empty()).into_group_map().into_iter();
        let shared: HashMap<_, _> = lists
            .filter_map(|(name, lists)| {
                Some((name, lists.into_iter().all_equal_value().ok()?.clone()))
            })
            .collect();

        for (name, ((host, pid), process)) in names.iter().zip(self.all) {
            let Process { mut log, version, ranks, nodes, devices, connections, .. } = process;
            let devices = shared.get(name).unwrap_or(&devices);
            for (Connection { network, device, sending, gpudirect }, count) in connections {
                let network = String::from_utf8_lossy(&network.join(&b' ')).trim().into();
                let mut channel =
                    Channel { network, device, adapters: Vec::new(), sending, gpudirect };
                let adapters = devices.get(&device).filter(|_| !channel.is_tcp());
                channel.adapters.extend(adapters.into_iter().flatten().cloned());
                log.channels.insert(channel, count);
            }
            // Helpers that a rank forks log too, and connect nothing.
            let is_rank = ranks.is_some() || !log.networks.is_empty() || !log.channels.is_empty();
            log.processes.extend((is_rank && !host.is_empty()).then_some(pid));
            job.versions.extend(version);
            (job.ranks, job.nodes) = (job.ranks.max(ranks), job.nodes.max(nodes));
            if log != HostLog::default() || job.errors.iter().any(|it| it.host == *name) {
                job.hosts.entry(name.clone()).or_default().merge(log);
            }
        }
        job
    }

    /// Each process's host. `donegpu7:4021` is `gpu7:4021` after another rank's unfinished line.
    fn host_names(&self) -> Vec<Text> {
        let name = |((host, pid), process): &(Key, Process)| {
            let is_busier = |name: &&[u8]| {
                let other = self.places.get(&(*name, *pid));
                other.is_some_and(|place| self.all[*place].1.lines > FEW_LINES)
            };
            let mut endings = (1..host.len()).map(|start| &host[start..]);
            let own = (process.lines <= FEW_LINES).then(|| endings.find(is_busier)).flatten();
            String::from_utf8_lossy(own.unwrap_or(host)).into_owned().into()
        };
        self.all.iter().map(name).collect()
    }
}
