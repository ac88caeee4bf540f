//! The latest that is known of the host and the fabric, and what the title says of it.

use checks::{Report, Severity};
use itertools::Itertools;
use model::Snapshot;
use model::text::{count, printable};
use schema::Finding;

use super::daemon::FabricReading;
use super::watch::HostReading;

#[derive(Default)]
pub struct Readings {
    pub host: Option<HostReading>,
    host_findings: Vec<Finding>,
    is_demo: bool,
    /// Its address.
    pub daemon: Option<String>,
    pub fabric: Option<FabricReading>,
    /// Why the daemon's latest answer did not come.
    failure: Option<String>,
}

impl Readings {
    pub fn new(daemon: Option<String>, is_demo: bool) -> Self {
        Self { daemon, is_demo, ..Self::default() }
    }

    pub fn take_host(&mut self, reading: HostReading) {
        let snapshot = Snapshot { hosts: vec![reading.host.clone()], ..Snapshot::default() };
        self.host_findings = Finding::list(&Report::of(&snapshot).judgement.findings);
        self.host = Some(reading);
    }

    /// Whether it is of a new sweep. After a failure the last good reading stays.
    pub fn take_fabric(&mut self, reading: anyhow::Result<FabricReading>) -> bool {
        self.failure = reading.as_ref().err().map(|error| printable(&error.to_string()).into());
        let Ok(reading) = reading else { return false };
        let sweep = reading.swept_at();
        self.fabric.replace(reading).is_none_or(|last| last.swept_at() != sweep)
    }

    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        let of_fabric = self.fabric.iter().flat_map(|fabric| &fabric.findings.findings);
        self.host_findings.iter().chain(of_fabric.map(|it| &it.finding))
    }

    /// `node07, fabric from head1:9315`.
    pub fn subject(&self) -> String {
        let host = self.host.as_ref().and_then(|it| it.host.name.as_ref()).map(ToString::to_string);
        let status = self.fabric.as_ref().map(|fabric| &fabric.status);
        let fabric = self.daemon.as_ref().map(|address| {
            if self.is_demo {
                return "in a simulated cluster".to_owned();
            }
            let simulated = if status.is_some_and(|it| it.simulated) { "simulated " } else { "" };
            let shard =
                status.and_then(|it| it.shard.as_ref()).map(|it| format!("shard {it} of the "));
            let address = address.trim_start_matches("http://");
            format!("{}{simulated}fabric from {address}", shard.unwrap_or_default())
        });
        host.into_iter().chain(fabric).join(", ")
    }

    /// The worst severity above a note, and counts such as `1 error, 2 warnings`.
    pub fn verdict(&self) -> Option<(Severity, String)> {
        let causes = self.findings().filter(|it| it.caused_by.is_none());
        let alarms = causes.map(|it| it.severity).filter(|it| *it > Severity::Note);
        let counts = alarms.sorted().rev().dedup_with_count().collect_vec();
        let mut words = counts.iter().map(|(many, severity)| count(*many, &severity.to_string()));
        Some((counts.first()?.1, words.join(", ")))
    }

    /// Why what is shown of the fabric is not current.
    pub fn problem(&self) -> Option<String> {
        match (&self.failure, &self.fabric) {
            (Some(why), None) => Some(format!("Cannot read the daemon: {why}. Trying again.")),
            (Some(why), Some(last)) => {
                let age = last.received.elapsed().as_secs();
                Some(format!("Lost the daemon {age} s ago, so links are stale: {why}."))
            }
            (None, last) => {
                Some(format!("The daemon says: {}.", last.as_ref()?.status.problem.as_ref()?))
            }
        }
    }
}
