//! A result of nccl-tests against what the hosts' adapters can carry.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use model::fabric::short_host_name;
use model::nccl::{Collective, CollectiveTest, Job, TestRow};
use model::text::{count, size};
use model::{Gap, Gbps, Text};

use super::capacity::{Capacity, Hardware};
use super::ranks::subject;
use crate::host::measured::{AT_LIMIT, BELOW_EXPECTED};
use crate::{Case, Judgement, Rule, Severity};

rules! {
    NOT_NETWORK = "nccl.not-a-network-test" {
        meaning: "A run of nccl-tests cannot show what the network carries: it stays on one host, its messages are small, or most of its work is done inside the hosts.",
        fix: "Run a ring on two or more hosts, with large messages:\n$ NCCL_ALGO=Ring all_reduce_perf -b 1G -e 8G -f 2",
    }
    RATE_FALLS = "nccl.rate-falls" {
        meaning: "In a run of nccl-tests, the largest messages get less than half the rate of smaller ones. A healthy rate levels off. Packet loss, other traffic or a throttled GPU can do this.",
        fix: "Run `sudo ibscope check --interval 10` on these hosts during the test, and `ibscope path` between them. Then pair each with another host, to see which is slow.",
    }
    WRONG_VALUES = "nccl.wrong-values" {
        meaning: "nccl-tests checked its results, and found wrong values. Data is damaged in a GPU, on PCIe or in software.",
        fix: "Repeat the test on each host alone, and then with NCCL_NET_GDR_LEVEL=0. Look for Xid lines in the kernel's log.",
    }
}

/// Just under 1 GiB, since sizes are rounded down to a multiple of the ranks.
const LARGE_BYTES: u64 = 1_000_000_000;
/// Published healthy runs reach 80 to 96% of the bound. Nobody publishes where "slow" starts.
const HEALTHY_SHARE: f64 = 0.75;
const SLOW_SHARE: f64 = 0.6;

/// Faults of hosts and of the job that lower a result.
const FAMILIES: [&str; 4] = ["nccl", "gpu", "pcie", "port"];

struct Run<'a> {
    test: &'a CollectiveTest,
    /// The ranks on each host. Empty if that is unknown.
    hosts: BTreeMap<&'a Text, u32>,
    largest: TestRow,
    is_ring: bool,
}

pub fn judge<'a>(
    job: &Job,
    hardware: &Hardware,
    others: impl Iterator<Item = &'a Case>,
) -> Judgement<Case> {
    let faults =
        others.filter(|it| it.severity > Severity::Note && FAMILIES.contains(&it.rule.family()));
    let mut by_host = HashMap::new();
    for fault in faults {
        by_host.entry(fault.subject.host.as_deref().map(short_host_name)).or_insert(fault);
    }
    let mut judgement = Judgement::default();
    for run in job.tests.iter().filter_map(|test| Run::of(test, job)) {
        let hosts = run.hosts.keys().map(|host| Some(short_host_name(host)));
        let fault = hosts.chain([None]).find_map(|host| by_host.get(&host)).copied();
        if run.test.has_wrong_values {
            let summary = format!("The results of {} have wrong values.", run.name());
            judgement.findings.extend(run.cases(&WRONG_VALUES, Severity::Error, summary, &[]));
        }
        match run.falling().map_or_else(|| run.verdict(hardware, fault), Ok) {
            Ok(cases) => judgement.findings.extend(cases),
            Err((why, how)) => {
                let what = format!("The measured {} of {}", busbw(run.largest.busbw), run.name());
                judgement.not_checked.push(Gap::new(what, why, how));
            }
        }
    }
    judgement
}

/// In nccl-tests' own unit.
fn busbw(rate: Gbps) -> String {
    format!("{:.2} GB/s", rate.bytes_per_second() / 1e9)
}

/// The ranks on each host, by the test's own list or else by a log of as many hosts as it says.
pub fn hosts_of<'a>(test: &'a CollectiveTest, job: &'a Job) -> BTreeMap<&'a Text, u32> {
    if !test.hosts.is_empty() {
        return test.hosts.iter().map(|(host, ranks)| (host, *ranks)).collect();
    }
    let logged = job.hosts.iter().filter(|(name, _)| !name.is_empty());
    let (ranks, hosts) = (test.ranks.or(job.ranks).unwrap_or(0), logged.clone().count() as u32);
    let each = ranks.checked_div(hosts).filter(|each| each * hosts == ranks).unwrap_or(0);
    let most = logged.clone().map(|(_, log)| log.gpu_count() as u32).max();
    let is_whole = job.nodes.map_or(most == Some(each), |nodes| nodes == hosts);
    logged.filter(|_| is_whole && each > 0).map(|(name, _)| (name, each)).collect()
}

impl<'a> Run<'a> {
    fn of(test: &'a CollectiveTest, job: &'a Job) -> Option<Self> {
        let logged = job.hosts.values().flat_map(|log| log.setting("NCCL_ALGO"));
        let mut algorithms = test.algorithm.iter().chain(logged).peekable();
        let is_ring =
            algorithms.peek().is_some() && algorithms.all(|it| it.eq_ignore_ascii_case("ring"));
        Some(Self { test, hosts: hosts_of(test, job), largest: test.largest()?, is_ring })
    }

    fn name(&self) -> String {
        match self.test.collective {
            Some(Collective::Other) | None => "nccl-tests".into(),
            Some(collective) => collective.to_string(),
        }
    }

    fn figure(&self) -> String {
        format!(
            "{}: busbw {} at {}",
            self.name(),
            busbw(self.largest.busbw),
            size(self.largest.bytes)
        )
    }

    fn cases(
        &self,
        rule: &'static Rule,
        severity: Severity,
        summary: String,
        evidence: &[String],
    ) -> Vec<Case> {
        let nobody = Text::default();
        let hosts = self.hosts.keys().copied().chain(self.hosts.is_empty().then_some(&nobody));
        let case = |host| rule.case(severity, subject(host), summary.clone()).evidence(evidence);
        hosts.map(case).collect()
    }

    /// It needs no knowledge of the adapters.
    fn falling(&self) -> Option<Vec<Case>> {
        let best_of = |wanted: &dyn Fn(&&TestRow) -> bool| {
            self.test.rows.iter().filter(wanted).max_by(|a, b| a.busbw.0.total_cmp(&b.busbw.0))
        };
        let (best, last) = (best_of(&|_| true)?, best_of(&|row| row.bytes == self.largest.bytes)?);
        (last.bytes >= LARGE_BYTES && last.busbw < best.busbw * 0.5).then(|| {
            let summary = "The rate falls to less than half as the messages grow, where it should level off. The output does not show why.";
            let evidence = format!("{}, after {} at {}", self.figure(), busbw(best.busbw), size(best.bytes));
            let cases = self.cases(&RATE_FALLS, Severity::Warning, summary.into(), &[evidence]);
            cases.into_iter().map(|case| case.cost(best.busbw - last.busbw)).collect()
        })
    }

    fn no_measure(&self, why: &str) -> Vec<Case> {
        let summary = format!("This run does not measure the network: {why}.");
        self.cases(&NOT_NETWORK, Severity::Note, summary, &[self.figure()])
    }

    /// The error is why it cannot be judged, and what to do about that.
    fn verdict(
        &self,
        hardware: &Hardware,
        fault: Option<&Case>,
    ) -> Result<Vec<Case>, (&'static str, &'static str)> {
        let whole = "Give the whole output of nccl-tests, with its command line.";
        let (hosts, gpus) = (self.hosts.len(), self.hosts.values().copied().max().unwrap_or(0));
        if hosts == 1 {
            return Ok(self.no_measure("it stays on one host, and measures NVLink or PCIe"));
        } else if self.largest.bytes < LARGE_BYTES {
            return Ok(self.no_measure("its messages are below 1 GiB, and latency sets their rate"));
        } else if hosts == 0 {
            return Err(("its hosts are not all listed", whole));
        }
        let collective = self.test.collective.ok_or(("the collective is not named", whole))?;
        if collective == Collective::SendReceive && gpus > 1 {
            return Ok(self.no_measure("send-receive leaves each host through one pair of ranks, and not through all adapters"));
        } else if collective == Collective::Other {
            return Err(("no bound is known for its collective", "Run all_reduce_perf."));
        }

        let known = self
            .hosts
            .iter()
            .filter_map(|(name, gpus)| Some((name, Capacity::of(hardware.host(name)?, *gpus)?)));
        let known = known.collect_vec();
        let slowest = known.iter().min_by(|a, b| a.1.total().0.total_cmp(&b.1.total().0));
        let bound = slowest.map(|(_, capacity)| self.bound(collective, capacity.total()));
        let share = bound.map(|bound| self.largest.busbw / bound);
        // Tree and NVLS reduce inside the host first, and on two hosts reach nearly twice a ring.
        let may_hide =
            collective == Collective::AllReduce && hosts == 2 && gpus > 1 && !self.is_ring;
        if may_hide && share.is_none_or(|share| share >= SLOW_SHARE) {
            return Ok(self.no_measure("on two hosts, all-reduce does much of its work inside each, and can hide that half of the adapters are missing"));
        }
        let (Some((name, capacity)), Some(bound), Some(share)) = (slowest, bound, share) else {
            return Err((
                "the hosts' adapters are unknown",
                "Add `ibstat` or `ibscope snapshot` from its hosts.",
            ));
        };
        if share > 1.04 {
            return Ok(self.no_measure("it is above what the adapters can carry, as with Tree, NVLS, SHARP or NVLink between hosts"));
        }

        let whose =
            if known.iter().map(|(_, it)| it.total().0).all_equal() { "a host" } else { name };
        let mut evidence = vec![format!(
            "The {} of {whose} can carry {}, which allows busbw {} for {} on {}",
            count(capacity.0.len(), "adapter"),
            capacity.total(),
            busbw(bound),
            count(self.hosts.values().map(|ranks| *ranks as usize).sum(), "rank"),
            count(hosts, "host")
        )];
        if known.len() < hosts {
            evidence.push(format!(
                "The adapters of {} are known; the others are taken to be alike",
                count(known.len(), "host")
            ));
        }
        let said = format!(
            "The busbw of {}, {} at {}, is {:.0}% of what the adapters allow.",
            self.name(),
            busbw(self.largest.busbw),
            size(self.largest.bytes),
            (share * 100.0).floor()
        );
        if share >= HEALTHY_SHARE {
            let cases = self.cases(&AT_LIMIT, Severity::Note, said, &evidence).into_iter();
            return Ok(cases
                .map(|case| case.fix("None is needed. More takes more or faster adapters."))
                .collect());
        }
        let severity = if share < SLOW_SHARE { Severity::Warning } else { Severity::Note };
        let summary = format!("{said} Healthy clusters report 80% or more.");
        let fix = "Add the run's log with NCCL_DEBUG=INFO, and a snapshot of each host. Then halve the set of hosts until the slow one is found, and run `sudo ibscope check --fabric` on one.";
        let cases = self.cases(&BELOW_EXPECTED, severity, summary, &evidence).into_iter();
        let cost = bound * HEALTHY_SHARE - self.largest.busbw;
        Ok(cases
            .map(|case| fault.into_iter().fold(case.fix(fix).cost(cost), Case::caused_by))
            .collect())
    }

    /// The most busbw that hosts give whose adapters carry `total` each.
    fn bound(&self, collective: Collective, total: Gbps) -> Gbps {
        let ranks: f64 = self.hosts.values().copied().map(f64::from).sum();
        let gpus = ranks / self.hosts.len() as f64;
        match collective {
            // Each rank sends to all others, and those on its own host take no adapter.
            Collective::AllToAll => total * ((ranks - 1.0) / (ranks - gpus) / gpus),
            _ => total,
        }
    }
}
