//! `fabric counters`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fabric::{Depth, Scope};
use mad::Client;
use model::fabric::{Matching, Selection};
use report::counters::{CounterReport, why_none};

use crate::fabric_source::FabricSource;
use crate::output::{Output, seconds};
use crate::source::Source;
use crate::subnet::Access;

/// Show ports' traffic and error counters, and their rates over an interval
///
/// It never clears a counter. One that has stuck at its maximum is shown as "or more". Of a single
/// port, every counter is listed.
#[derive(clap::Args)]
pub struct Args {
    /// Only this node: a name or a part of one, a GUID or a LID. The name of a file is taken as FILE
    #[arg(value_name = "NODE[:PORT]")]
    node: Option<PathBuf>,
    /// Snapshots, saved output of perfquery or ibqueryerrors, or - for standard input. With none,
    /// the live subnet is read
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// As NODE, or a set such as gpu[01-16] with the links between its hosts. Can be repeated
    #[arg(long = "node", visible_alias = "host", value_name = "SET")]
    sets: Vec<String>,
    /// Read a simulated cluster with planted faults
    #[arg(long)]
    demo: bool,
    /// Only the error counters, and only the ports that have any
    #[arg(long)]
    errors: bool,
    /// Read twice, this many seconds apart, and give rates
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    interval: Option<Duration>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    access: Access,
}

impl Args {
    pub fn run(mut self) -> Result<ExitCode> {
        let is_file =
            |path: &mut PathBuf| path.as_os_str() == "-" || (path.exists() && !path.is_dir());
        self.files.splice(..0, self.node.take_if(is_file));
        let source = Source::new(self.files.clone(), self.demo)?;
        let mut subnet = if self.files.is_empty() {
            FabricSource::discover(self.connect()?, self.demo, &self.access, Depth::Topology)?
        } else {
            FabricSource::open(&source, &self.access, Depth::Topology)?
        };
        let node = self.node.iter().map(|it| it.to_str().context("a node's name must be UTF-8"));
        let node =
            node.chain(self.sets.iter().map(|set| Ok(set.as_str()))).collect::<Result<Vec<_>>>()?;
        let selection = Selection::of(&subnet.fabric, &node, Matching::Loose)?;
        let scope = if self.errors { Scope::Errors } else { Scope::Everything };
        subnet.read_counters(|id| selection.has_port(id), scope, self.interval)?;

        let (fabric, simulated) = subnet.finish();
        let report = CounterReport::of(&fabric, &selection, self.errors, simulated)?;
        ensure!(report.ports_read > 0, why_none(&fabric, source.is_live()));
        self.output.show(&report.json(scope.counters()), |page| report.write(page))?;
        Ok(ExitCode::SUCCESS)
    }

    /// Someone who mistypes a file's name should not be left wondering why an adapter was wanted.
    fn connect(&self) -> Result<Box<Client>> {
        self.access.connect_unless_demo(self.demo).map_err(|error| match &self.node {
            Some(node) => error.context(format!("{node:?} is no file, so it was taken for a node")),
            None => error,
        })
    }
}
