//! A whole run: read the hosts, test each rail, and read them again.

use std::collections::HashMap;
use std::time::Instant;

use anyhow::{Result, ensure};
use itertools::Itertools;
use model::survey::{LeftOut, Survey};
use model::text::listed;
use model::{Fabric, Gap, Host, Snapshot, Text};
use rayon::prelude::*;

use crate::cluster::{Cluster, Trouble};
use crate::hosts::Hosts;
use crate::inventory::Inventory;
use crate::options::Options;
use crate::rails::{self, Endpoint, Leaves};
use crate::tester::{Progress, Tester};
use crate::{fleet, pair};

/// The hosts with their results, and the survey. It fails only if no test could run.
pub fn run(
    cluster: &dyn Cluster,
    hosts: &Hosts,
    topology: Option<&Fabric>,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Snapshot> {
    let names = hosts.names();
    let tester = Tester {
        cluster,
        options,
        progress,
        pool: rayon::ThreadPoolBuilder::new()
            .num_threads(options.fanout.min(names.len()))
            .build()?,
        survey: Survey::default(),
        figures: Vec::new(),
        results: vec![Host::default(); names.len()],
        lost: Default::default(),
        gaps: Vec::new(),
    };
    let mut run = Run { names, tester, found: Vec::new() };
    let started = Instant::now();
    run.found = run.read("Reading the hosts", |_| true);

    let rails = run.rails(topology);
    let taking_part = rails.iter().flatten().map(|end| end.host).unique().collect_vec();
    let versions =
        taking_part.iter().filter_map(|host| run.found[*host].as_ref()?.perftest.clone());
    run.tester.survey.perftest = versions.unique().collect();
    run.tester.survey.fleet = taking_part.len() > 2;
    for rail in rails.iter().take_while(|_| !cluster.is_interrupted()) {
        run.tester.survey.ports.extend(rail.iter().map(|end| end.port.clone()));
        if run.tester.survey.fleet {
            fleet::measure(&mut run.tester, rail);
        } else {
            pair::measure(&mut run.tester, rail);
        }
    }
    run.tester.survey.interrupted = cluster.is_interrupted();
    run.finish(started)
}

struct Run<'a> {
    names: &'a [String],
    tester: Tester<'a>,
    /// What each host said before the tests.
    found: Vec<Option<Inventory>>,
}

impl Run<'_> {
    fn read(&mut self, stage: &str, is_wanted: impl Fn(usize) -> bool) -> Vec<Option<Inventory>> {
        let Tester { cluster, progress, pool, lost, .. } = &mut self.tester;
        let wanted =
            (0..self.names.len()).filter(|host| is_wanted(*host) && !lost.contains_key(host));
        let wanted = wanted.collect_vec();
        progress.stage(stage.into(), wanted.len());
        let read = |host: &usize| {
            let found = cluster.read(*host);
            cluster.release(*host);
            progress.step();
            found
        };
        let answers: Vec<_> =
            pool.install(|| wanted.par_iter().with_max_len(1).map(read).collect());
        let mut all = vec![None; self.names.len()];
        for (host, answer) in wanted.into_iter().zip(answers) {
            match answer {
                Ok(mut found) => {
                    found.host.name = Some(self.names[host].as_str().into());
                    all[host] = Some(found);
                }
                Err(Trouble::Interrupted) => {}
                Err(trouble) => drop(lost.insert(host, trouble)),
            }
        }
        all
    }

    /// The rails that have ports to test. Whatever is in none of them is named.
    fn rails(&mut self, topology: Option<&Fabric>) -> Vec<Vec<Endpoint>> {
        let ends = self.endpoints(&Leaves::of(topology));
        let has_device = |host: usize, name: &str| {
            self.found[host].as_ref().is_some_and(|found| found.host.devices.contains_key(name))
        };
        let (mut rails, lone): (Vec<_>, Vec<_>) = rails::rails(ends, has_device)
            .into_iter()
            .partition(|rail| rail.len() > 1 || self.names.len() == 1);

        let mut gap = |ends: Vec<&Endpoint>, why, how| {
            let what = listed(ends.iter().map(|end| &end.port.name), 20);
            self.tester.gaps.extend((!ends.is_empty()).then(|| Gap::new(what, why, how)));
        };
        let how = "Add a host that has one.";
        gap(lone.iter().flatten().collect(), "no other host has a matching active port", how);
        let unplaced =
            rails.iter().flatten().filter(|end| topology.is_some() && end.port.leaf.is_none());
        let why = "not in the topology, so paired without regard to leaves";
        gap(unplaced.collect(), why, "Save the topology again with `ibnetdiscover`.");
        let wants_gpu = self.tester.options.gpu;
        gap(
            rails.iter().flatten().filter(|end| wants_gpu && end.port.gpu.is_none()).collect(),
            "no GPU that its perftest can use was found, so the whole rail was tested with host memory",
            "Build perftest with CUDA or ROCm.",
        );
        // Results from two kinds of memory cannot be compared.
        for rail in rails.iter_mut().filter(|rail| rail.iter().any(|end| end.port.gpu.is_none())) {
            rail.iter_mut().for_each(|end| (end.port.gpu, end.gpu_arguments) = (None, Vec::new()));
        }
        rails
    }

    /// The ports of the hosts that can take part.
    fn endpoints(&mut self, leaves: &Leaves) -> Vec<Endpoint> {
        let read =
            self.found.iter().enumerate().filter_map(|(host, it)| Some((host, it.as_ref()?)));
        let versions = read.clone().filter_map(|(_, found)| found.perftest.as_ref()).counts();
        let usual = versions.iter().max_by_key(|(version, hosts)| (**hosts, **version));
        let (mut all, mut machines) = (Vec::new(), HashMap::new());
        for (host, found) in read {
            let name = &self.names[host];
            let mut leave_out = |why: &str, seen: Option<String>, fix: &str| {
                let (host, seen) = (name.as_str().into(), seen.map(Text::from));
                self.tester.survey.left_out.push(LeftOut {
                    host,
                    why: why.into(),
                    seen,
                    fix: fix.into(),
                });
            };
            let ends = rails::endpoints(host, found, leaves, self.tester.options);
            let first_name = found.identity.as_ref().map(|it| *machines.entry(it).or_insert(name));
            let Some((version, (usual, agreeing))) = found.perftest.as_ref().zip(usual) else {
                let fix = "Install the perftest package, and put it on the PATH of a shell that is not interactive.";
                leave_out("The host has no working ib_write_bw.", None, fix);
                continue;
            };
            if ends.is_empty() {
                let ports = found.host.devices.keys();
                let seen = (ports.len() > 0).then(|| format!("It has {}", listed(ports, 16)));
                let fix = "Check -C and -P, and run `ibscope check` there.";
                leave_out("The host has no active RDMA port to test.", seen, fix);
            } else if let Some(first) = first_name.filter(|it| *it != name && self.names.len() > 2)
            {
                let why = format!("it is the same machine as {first}");
                self.tester.gaps.push(Gap::new(name.as_str(), why, "Name each host once."));
            } else if version == *usual {
                all.extend(ends);
            } else {
                let fix =
                    "Install the same version on all hosts: different ones can fail or disagree.";
                if *agreeing > 1 {
                    let seen = format!("It has {version}, and most have {usual}");
                    leave_out("The host has another version of perftest.", Some(seen), fix);
                } else {
                    // Nothing could be measured without it.
                    let why = format!("it is {version}, and was run against {usual}");
                    self.tester.gaps.push(Gap::new(format!("The perftest of {name}"), why, fix));
                    all.extend(ends);
                }
            }
        }
        all
    }

    fn finish(mut self, started: Instant) -> Result<Snapshot> {
        let has_run = !self.tester.survey.tests.is_empty();
        let was_read = self.found.iter().map(Option::is_some).collect_vec();
        let after = self.read("Reading the hosts again", |host| has_run && was_read[host]);
        let Tester { mut survey, results, lost, mut gaps, options, .. } = self.tester;
        let left_out = lost.into_iter().map(|(host, it)| left_out(&self.names[host], it, options));
        survey.left_out.extend(left_out);
        ensure!(has_run, nothing_ran(&survey, &gaps));

        let (mut hosts, mut read_once) = (Vec::new(), Vec::new());
        for ((before, after), results) in self.found.into_iter().zip(after).zip(results) {
            let Some(Inventory { host: mut known, .. }) = before else { continue };
            match after {
                Some(Inventory { mut host, .. }) if host.has_hardware() => {
                    host::note_rises(&known, &mut host, started.elapsed());
                    known = host;
                }
                _ => read_once.extend(known.name.clone()),
            }
            hosts.push(Host {
                measurements: results.measurements,
                other_runs: results.other_runs,
                ..known
            });
        }
        if survey.interrupted {
            gaps.push(Gap::new("The rest of the run", "it was interrupted", "Run it again."));
        } else if !read_once.is_empty() {
            let what = format!("The counters of {} during the run", listed(read_once, 20));
            gaps.push(Gap::new(
                what,
                "they could not be read afterwards",
                "Run `ibscope check` there.",
            ));
        }
        Ok(Snapshot { hosts, gaps, surveys: vec![survey], ..Snapshot::default() })
    }
}

fn left_out(host: &str, trouble: Trouble, options: &Options) -> LeftOut {
    let (why, seen, fix) = match trouble {
        Trouble::Unreachable(said) => {
            ("No shell could be started on the host.", said, options.launcher.remedy())
        }
        Trouble::Disconnected(said) => (
            "The connection to the host was lost.",
            said,
            "See whether it is still up, and read its kernel's log.",
        ),
        Trouble::Hangs | Trouble::Interrupted => (
            "The host stopped answering.",
            Some(format!("A command had not ended after {} s", options.limit()).into()),
            "Look there for processes in state D, and read its kernel's log. If it is only busy, raise --timeout.",
        ),
    };
    LeftOut { host: host.into(), why: why.into(), seen, fix: fix.into() }
}

fn nothing_ran(survey: &Survey, gaps: &[Gap]) -> String {
    if survey.interrupted {
        return "interrupted before any test had ended.".into();
    }
    let alike = survey.left_out.iter().into_group_map_by(|it| (&it.why, &it.fix));
    let hosts = alike.into_iter().sorted_by_key(|(key, _)| *key).map(|((why, fix), hosts)| {
        let seen = hosts[0].seen.as_ref().map(|seen| format!(" ({seen})")).unwrap_or_default();
        format!("\n{}: {why}{seen} {fix}", listed(hosts.iter().map(|it| &it.host), 8))
    });
    let gaps = gaps.iter().map(|Gap { what, why, how }| format!("\n{what}: {why}. {how}"));
    format!("nothing could be measured.{}", hosts.chain(gaps).join(""))
}
