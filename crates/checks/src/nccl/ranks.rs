//! The ranks of a job on one host: the subject of its rules.

use model::finding::{Part, Subject};
use model::nccl::{HostLog, Job};
use model::{Host, Text};

use super::capacity::Hardware;

pub struct Ranks<'a> {
    pub job: &'a Job,
    /// Empty where the log's lines name no host.
    pub name: &'a Text,
    pub log: &'a HostLog,
    /// What the rest of the input says of the host.
    pub host: Option<&'a Host>,
}

pub fn subject(host: &Text) -> Subject {
    Subject { host: Some(host.clone()).filter(|name| !name.is_empty()), part: Part::Ranks }
}

impl<'a> Ranks<'a> {
    pub fn all_of(job: &'a Job, hardware: &Hardware<'a>) -> Vec<Self> {
        let ranks = |(name, log): (&'a Text, _)| Self { job, name, log, host: hardware.host(name) };
        job.hosts.iter().map(ranks).collect()
    }

    pub fn subject(&self) -> Subject {
        subject(self.name)
    }

    /// `NCCL_IB_HCA=mlx5_1`, for each of these that is set.
    pub fn settings(&self, names: &[&str]) -> Vec<String> {
        let each = |name| self.log.setting(name).map(move |value| format!("{name}={value}"));
        names.iter().copied().flat_map(each).collect()
    }

    pub fn is_set(&self, name: &str, value: &str) -> bool {
        self.log.setting(name).any(|found| found.eq_ignore_ascii_case(value))
    }

    /// Whether an adapter that no connection names can be taken as unused. An excerpt is no proof.
    pub fn shows_all_connections(&self) -> bool {
        let log = self.log;
        let goes = |sending| log.channels.keys().any(|channel| channel.sending == sending);
        let has_all_ranks = !log.processes.is_empty() && log.processes.is_subset(&log.connected);
        has_all_ranks && goes(true) && goes(false) && log.used_adapters().is_some()
    }
}
