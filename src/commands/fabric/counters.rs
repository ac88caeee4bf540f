//! `fabric counters`.

mod report;
mod text;

use std::collections::HashSet;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fabric::Scope;
use mad::Client;
use model::fabric::{Matching, Names, PortId, Selection, Silence};
use model::text::{count, listed, natural_order};
use model::{Counter, Fabric, Gap, PortCounters};

pub use self::report::Counts;
use self::report::{Report, Row};
pub use self::text::amount;
use crate::output::{Output, seconds};
use crate::source::Source;
use crate::subnet::Access;
use fabric::Depth;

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
        let (fabric, simulated) = if self.demo {
            (self.read(&mut demo::subnet::client())?, true)
        } else if source.is_live() {
            (self.read(&mut *self.connect()?)?, false)
        } else {
            ensure!(self.interval.is_none(), "--interval needs the live subnet, not a file");
            super::read_labelled(&source, &self.access, Depth::Counters(None))?
        };

        let names = Names::of(&fabric);
        let (read, unread): (Vec<_>, Vec<_>) =
            self.chosen(&fabric)?.into_iter().partition(|id| fabric[*id].counters.is_some());
        ensure!(!read.is_empty(), why_none(&fabric, &source));
        let counted = read.iter().filter_map(|id| Some((*id, fabric[*id].counters.as_deref()?)));
        let with_errors = counted.clone().filter(|(_, counters)| has_errors(counters)).count();
        let shown = counted.filter(|(_, counters)| !self.errors || has_errors(counters));
        let report = Report {
            simulated,
            ports_read: read.len(),
            ports_with_errors: with_errors,
            ports: shown
                .map(|(id, counters)| Row::new(&fabric, id, counters, self.scope()))
                .collect(),
            not_checked: self.gaps(&fabric, &names, &read, &unread),
        };
        self.output.show(&report, |page| text::render(page, &report, &names, self.scope()))?;
        Ok(ExitCode::SUCCESS)
    }

    fn scope(&self) -> Scope {
        if self.errors { Scope::Errors } else { Scope::Everything }
    }

    /// Someone who mistypes a file's name should not be left wondering why an adapter was wanted.
    fn connect(&self) -> Result<Box<Client>> {
        self.access.connect().map_err(|error| match &self.node {
            Some(node) => error.context(format!("{node:?} is no file, so it was taken for a node")),
            None => error,
        })
    }

    /// Finds the nodes, and reads the counters of only those that were asked for.
    fn read(&self, client: &mut Client) -> Result<Fabric> {
        let mut fabric = Depth::Topology.read(client)?;
        self.access.name_nodes(&mut fabric)?;
        let chosen: HashSet<PortId> = self.chosen(&fabric)?.into_iter().collect();
        let mut ports = fabric::counted_ports(&fabric);
        ports.retain(|(id, _)| chosen.contains(id));
        fabric::read_counters(client, &mut fabric, &ports, self.scope(), self.interval)?;
        Ok(fabric)
    }

    /// The ports that were asked for, by their nodes' names.
    fn chosen(&self, fabric: &Fabric) -> Result<Vec<PortId>> {
        let wanted = self.node.iter().map(|it| it.to_str().context("a node's name must be UTF-8"));
        let selection =
            Selection::of(fabric, &wanted.collect::<Result<Vec<_>>>()?, Matching::Loose)?;
        let counted = fabric.ports().filter(|(id, port)| id.port.0 != 0 || port.counters.is_some());
        let mut ports =
            Vec::from_iter(counted.map(|(id, _)| id).filter(|id| selection.has_port(*id)));
        ports.sort_by(|a, b| natural_order(&fabric[a.node].name(), &fabric[b.node].name()));
        if let Some((id, _)) = fabric.ports().find(|(id, _)| selection.names_port(*id)) {
            ensure!(!ports.is_empty(), "there are no counters of {}", fabric.port_name(id));
        }
        Ok(ports)
    }

    fn gaps(&self, fabric: &Fabric, names: &Names, read: &[PortId], unread: &[PortId]) -> Vec<Gap> {
        // Another tool's output lists what it lists, and its silence about a port is no failure.
        let Some(walk) = &fabric.walk else { return Vec::new() };
        let silent: HashSet<PortId> = walk.silent(Silence::Counters).collect();
        let gap = |ports: Vec<&PortId>, why: &str, how: &str| {
            let examples = listed(ports.iter().map(|id| names.port(**id)), 5);
            let what = format!("counters of {} ({examples})", count(ports.len(), "port"));
            (!ports.is_empty()).then(|| Gap::new(what, why, how))
        };
        let own = [
            gap(
                read.iter().chain(unread).filter(|id| silent.contains(id)).collect(),
                "their nodes did not give them",
                "Try a longer -t. In a partitioned subnet, run this on a full member.",
            ),
            gap(
                unread.iter().filter(|id| !silent.contains(id)).collect(),
                "they are not active, or have no LID of their own",
                "See `ibscope fabric portstatus`.",
            ),
        ];
        let unseen = if self.node.is_none() { super::discover::gaps(fabric) } else { Vec::new() };
        own.into_iter().flatten().chain(unseen).collect()
    }
}

fn has_errors(port: &PortCounters) -> bool {
    Counter::errors().iter().any(|counter| port.totals.get(counter) > Some(0))
}

fn why_none(fabric: &Fabric, source: &Source) -> &'static str {
    if !source.is_live() {
        "this input holds no counters for that. Give the output of perfquery, ibqueryerrors or \
         `ibscope snapshot --fabric`."
    } else if fabric.walk.iter().any(|walk| walk.silent(Silence::Counters).next().is_some()) {
        "no query for counters was answered. Try a longer -t. In a partitioned subnet, run this on \
         a full member of the default partition."
    } else {
        "no counters can be read: that takes active ports with LIDs of their own, which a subnet \
         manager sets up. `ibscope fabric portstatus` tells whether one has."
    }
}
