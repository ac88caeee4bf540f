//! `compare`: what sets the slow hosts apart.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use import::nodeset;
use rayon::prelude::*;
use report::compare::{Compared, Group, Hosts, Named};

use crate::output::{FailOn, Output};
use crate::source::{WHAT_IS_READ, name_of, read_each};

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

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let files = self.grouped_files();
        let read = files.par_iter().map(|(file, group)| read_hosts(file, *group));
        let mut hosts = read.try_reduce(Hosts::default, |all, more| Ok(all.join(more)))?;
        if self.demo {
            hosts.add(demo::snapshot()?, "demo", "demo", Group::Unsorted);
        }
        let mut hosts = hosts.completed();
        if let Some(expected) = &self.expect {
            hosts.expect(&nodeset::expand(expected)?);
        }
        if let Some(slow) = &self.slow {
            hosts.mark_slow(&nodeset::expand(slow)?)?;
        }
        let named =
            Named { good: !self.good.is_empty(), bad: !self.bad.is_empty() || self.slow.is_some() };
        let compared = Compared::of(hosts, named, WHAT_IS_READ)?;
        self.output.show(&compared.json(), |page| compared.write(page))?;
        Ok(self.fail_on.status(&compared.comparison.judgement.findings))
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

/// A file that cannot be opened is an error. One that holds nothing is a host that gave nothing.
fn read_hosts(file: &Path, group: Group) -> Result<Hosts> {
    let origin = name_of(file);
    let stem = if file.is_dir() { file.file_name() } else { file.file_stem() };
    let name =
        stem.filter(|stem| *stem != "-").map_or(origin.clone(), |it| it.display().to_string());
    let mut hosts = Hosts::default();
    let why = match read_each(file, &mut |snapshot| hosts.add(snapshot, &origin, &name, group)) {
        Err(error) => error.downcast::<import::Error>()?.to_string(),
        Ok(()) if hosts.is_empty() => "nothing in it was understood".into(),
        Ok(()) => return Ok(hosts),
    };
    hosts.silent.insert(origin.into(), why.into());
    Ok(hosts)
}
