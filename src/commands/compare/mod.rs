//! `compare`: what sets the slow hosts apart.

mod hosts;
mod text;

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use checks::compare::{Comparison, Profile};
use itertools::Itertools;
use model::text::{count, listed};
use model::{Gap, Text};
use serde::Serialize;

use crate::output::{FailOn, Output};
use crate::source::WHAT_IS_READ;
use hosts::{Group, Hosts};

/// Find what sets the slow hosts apart
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// One host each: a snapshot, a paste or a folder. The output of clush, pdsh or srun --label
    /// holds many. Beside --good or --bad, these are the other group
    #[arg(value_name = "FILE", required_unless_present_any = ["good", "bad", "demo"])]
    files: Vec<PathBuf>,

    /// The hosts that are fast
    #[arg(long, value_name = "FILE", num_args = 1..)]
    good: Vec<PathBuf>,

    /// The hosts that are slow. Alone, it lists what they share
    #[arg(long, value_name = "FILE", num_args = 1..)]
    bad: Vec<PathBuf>,

    /// The slow hosts by name, such as node[03,17-19]; all others are fast
    #[arg(long, value_name = "HOSTS")]
    slow: Option<String>,

    /// The hosts that were asked, such as node[01-99], so that any that are missing are named
    #[arg(long, value_name = "HOSTS")]
    expect: Option<String>,

    /// Compare the hosts of a simulated cluster with planted faults
    #[arg(long, conflicts_with_all = ["files", "good", "bad"])]
    demo: bool,

    #[command(flatten)]
    output: Output,

    #[command(flatten)]
    fail_on: FailOn,
}

const EXAMPLES: &str = "\
Examples:
  ibscope compare fast-lspci.txt slow-lspci.txt
  ibscope compare --good fast/*.json --bad slow/*.json
  clush -a ibscope snapshot 2>&1 | ibscope compare - --slow 'node[03,17]'";

#[derive(Serialize)]
struct Report {
    simulated: bool,
    #[serde(flatten)]
    comparison: Comparison,
    silent_hosts: BTreeMap<Text, Text>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let mut hosts = if self.demo {
            Hosts::of_snapshot(demo::snapshot()?)
        } else {
            Hosts::read(&self.grouped_files())?
        };
        for name in absent(self.expect.as_deref(), &hosts)? {
            hosts.silent.entry(name.into()).or_insert_with(|| "no output".into());
        }
        if let Some(slow) = &self.slow {
            mark_slow(slow, &mut hosts)?;
        }
        let silent = Gap::of_silent(&hosts.silent);
        let reasons = silent.iter().map(|gap| format!("\n{}: {}.", gap.what, gap.why)).join("");
        let read = count(hosts.members.len(), "host");
        ensure!(
            hosts.members.len() >= 2,
            "comparing needs two hosts or more, and the input holds {read}.{reasons}\n{WHAT_IS_READ}"
        );

        let (bad, rest): (Vec<_>, Vec<_>) =
            hosts.members.into_iter().partition(|member| member.group == Group::Bad);
        let [bad, rest]: [Vec<Profile>; 2] =
            [bad, rest].map(|members| members.into_iter().map(|member| member.profile).collect());
        let is_sorted = !self.bad.is_empty() || self.slow.is_some() || !self.good.is_empty();
        ensure!(
            !is_sorted || !bad.is_empty(),
            "no slow host was read; name them with --bad.{reasons}"
        );
        ensure!(self.good.is_empty() || !rest.is_empty(), "no fast host was read.{reasons}");
        let mut comparison =
            if is_sorted { Comparison::of_groups(&rest, &bad) } else { Comparison::of_fleet(rest) };
        comparison.judgement.not_checked.extend(silent);

        let report = Report { simulated: hosts.simulated, comparison, silent_hosts: hosts.silent };
        self.output.show(&report, |page| text::show(page, &report.comparison, report.simulated))?;
        Ok(self.fail_on.status(&report.comparison.judgement.findings))
    }

    /// A file that is named twice, as in `--bad node3.json --good *.json`, is in its first group here.
    fn grouped_files(&self) -> Vec<(&PathBuf, Group)> {
        let only_good = !self.good.is_empty() && self.bad.is_empty() && self.slow.is_none();
        let others = if only_good { Group::Bad } else { Group::Unsorted };
        let groups = [(&self.bad, Group::Bad), (&self.good, Group::Good), (&self.files, others)];
        let mut earlier = HashSet::new();
        let mut grouped = Vec::new();
        for (files, group) in groups {
            grouped.extend(files.iter().filter(|f| !earlier.contains(f)).map(|f| (f, group)));
            earlier.extend(files);
        }
        grouped
    }
}

/// `node3` names `node3.cluster` too.
fn short(name: &str) -> &str {
    let is_address = name.parse::<std::net::IpAddr>().is_ok();
    name.split('.').next().filter(|_| !is_address).unwrap_or(name)
}

/// The hosts of a set that were not read.
fn absent(set: Option<&str>, hosts: &Hosts) -> Result<Vec<String>> {
    let read: HashSet<_> = hosts.members.iter().map(|m| short(&m.profile.name)).collect();
    let named = import::nodeset::expand(set.unwrap_or_default())?;
    Ok(named.into_iter().filter(|name| !read.contains(short(name))).collect())
}

fn mark_slow(set: &str, hosts: &mut Hosts) -> Result<()> {
    let mut unknown = absent(Some(set), hosts)?;
    unknown.retain(|name| !hosts.silent.contains_key(name.as_str()));
    ensure!(
        unknown.is_empty(),
        "--slow names {}, which the input does not hold",
        listed(unknown, 5)
    );
    let named = import::nodeset::expand(set)?;
    let slow: HashSet<_> = named.iter().map(|name| short(name)).collect();
    for member in hosts.members.iter_mut().filter(|m| slow.contains(short(&m.profile.name))) {
        member.group = Group::Bad;
    }
    Ok(())
}
