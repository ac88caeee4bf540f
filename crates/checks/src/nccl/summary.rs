//! What a job is seen to do, whether or not that is wrong.

use itertools::Itertools;
use model::Text;
use model::nccl::{HostLog, Job};
use model::text::natural_order;
use schema::gpu::{JobHost, JobSummary, TestSummary};

use super::results::hosts_of;

pub fn of(job: &Job) -> Option<JobSummary> {
    let hosts = job.hosts.iter().sorted_by(|a, b| natural_order(a.0, b.0));
    let tests = job.tests.iter().filter_map(|test| {
        let (largest, hosts) = (test.largest()?, hosts_of(test, job));
        Some(TestSummary {
            collective: test.collective,
            ranks: test.ranks,
            hosts: hosts.into_keys().cloned().collect(),
            largest_bytes: largest.bytes,
            busbw_gbps: largest.busbw,
        })
    });
    (!job.is_empty()).then(|| JobSummary {
        versions: job.versions.iter().cloned().collect(),
        ranks: job.ranks,
        hosts: hosts.map(|(name, log)| host(name, log)).collect(),
        tests: tests.collect(),
        printed_busbw_gbps: job.printed_range(),
    })
}

fn host(name: &Text, log: &HostLog) -> JobHost {
    fn in_order<'a>(names: impl IntoIterator<Item = &'a Text>) -> Vec<Text> {
        names.into_iter().unique().cloned().sorted_by(|a, b| natural_order(a, b)).collect()
    }
    JobHost {
        host: Some(name.clone()).filter(|name| !name.is_empty()),
        networks: in_order(log.networks.iter().chain(log.channels.keys().map(|it| &it.network))),
        adapters: in_order(log.adapters.keys()),
        used_adapters: log.used_adapters().map(in_order),
        connections: log.count_channels(|_| true),
        gpudirect_connections: log.count_channels(|channel| channel.gpudirect),
    }
}
