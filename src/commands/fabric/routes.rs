//! `fabric routes`.

use std::collections::BTreeSet;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use fabric::Depth;
use host::output::{Format, OutputFile};
use model::fabric::{Graph, Matching, PortId, Selection};
use model::{Fabric, Gap, PortNum};
use report::routes::RoutesReport;
use routing::Routes;

use crate::output::{FailOn, Output};
use crate::output_file;
use crate::source::Source;
use crate::subnet::{Access, add_routes};

/// Judge the switches' forwarding tables, or compute better ones. It sends no Set
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Source,
    /// Only the routes among these hosts, such as gpu[01-16]. Can be repeated
    #[arg(long, visible_alias = "host", value_name = "SET")]
    node: Vec<String>,
    /// Compute tables, and show them beside the present ones
    #[arg(long)]
    compute: bool,
    /// With --compute, start from the present tables and change few entries
    #[arg(long, requires = "compute")]
    repair: bool,
    /// Write the computed tables, for `opensm -R file -U FILE`. With -, print only them
    #[arg(short = 'o', long = "output", value_name = "FILE", requires = "compute")]
    #[arg(value_parser = output_file::of(Format::Any))]
    file: Option<OutputFile>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    fail_on: FailOn,
    #[command(flatten)]
    access: Access,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let prints_tables = self.file.as_ref().is_some_and(OutputFile::is_dash);
        ensure!(!(prints_tables && self.output.is_json()), "--json cannot be used with -o -");
        let (fabric, simulated) = self.read()?;
        let graph = Graph::of(&fabric);
        ensure!(!graph.switches().is_empty(), "this fabric has no switch, and so no tables.");
        ensure!(
            fabric.is_whole(),
            "the topology is only a part. Give the whole output of ibnetdiscover."
        );
        ensure!(
            graph.lids().next().is_some(),
            "no port has a LID. A subnet manager must run first."
        );
        ensure!(
            fabric.has_tables() || (self.compute && !self.repair),
            "no forwarding tables were given. Add the output of `dump_fts -n`, or use --compute."
        );
        let hosts = self.hosts(&fabric)?;
        let computed = self.compute.then(|| match self.repair {
            false => Routes::compute(&fabric, &graph),
            true => {
                let mut routes = Routes::adopt(&fabric, &graph);
                routes.repair(&fabric, &graph);
                routes
            }
        });
        if let Some((file, routes)) = self.file.as_ref().zip(computed.as_ref()) {
            save(file, &fabric, &graph, routes)?;
        }
        if prints_tables {
            return Ok(ExitCode::SUCCESS);
        }
        let report = RoutesReport::of(&fabric, &graph, hosts, computed.as_ref(), simulated);
        self.output.show(&report.json, |page| report.write(page))?;
        let status = self.fail_on.status(&report.judgement.findings);
        match report.unread {
            _ if self.compute => Ok(ExitCode::SUCCESS),
            Some(Gap { what, why, .. }) if status == ExitCode::SUCCESS => {
                bail!("{what} were not judged: {why}.")
            }
            _ => Ok(status),
        }
    }

    fn read(&self) -> Result<(Fabric, bool)> {
        let (mut fabric, simulated) = if self.source.is_live() || self.source.is_demo() {
            let mut client = self.access.connect_unless_demo(self.source.is_demo())?;
            let mut fabric = Depth::Ports.read(&mut client)?;
            add_routes(&mut client, &mut fabric)?;
            (fabric, self.source.is_demo())
        } else {
            let snapshot = self.source.read(|| Ok(Default::default()))?;
            if let Some(Gap { what, why, how }) =
                snapshot.gaps.iter().find(|gap| *gap.what == *model::fabric::TABLES)
            {
                bail!("{} cannot be used: {why}. {how}", what.to_lowercase());
            }
            (
                snapshot
                    .fabric
                    .context("this input holds no topology. Give the output of ibnetdiscover.")?,
                snapshot.simulated,
            )
        };
        self.access.name_nodes(&mut fabric)?;
        Ok((fabric, simulated))
    }

    fn hosts(&self, fabric: &Fabric) -> Result<Option<BTreeSet<PortId>>> {
        if self.node.is_empty() {
            return Ok(None);
        }
        let chosen = Selection::of(fabric, &self.node, Matching::Loose)?;
        let ports =
            fabric.ports().filter(|(id, port)| port.peer.is_some() && !fabric[id.node].is_switch());
        let hosts = BTreeSet::from_iter(ports.map(|(id, _)| id).filter(|id| chosen.has_port(*id)));
        ensure!(hosts.len() > 1, "--node must name at least two hosts, such as gpu[01-16].");
        Ok(Some(hosts))
    }
}

fn save(file: &OutputFile, fabric: &Fabric, graph: &Graph, routes: &Routes) -> Result<()> {
    let switches = graph.switches().iter().map(|&id| {
        let (guid, name) = (fabric[id].guid, fabric[id].name());
        let guid =
            guid.with_context(|| format!("the GUID of {name} is unknown, and OpenSM needs it"))?;
        Ok((
            guid,
            fabric[id].lid(PortNum(0)).unwrap_or(model::Lid(0)),
            name,
            routes.ports(id).unwrap_or_default(),
        ))
    });
    let mut switches = switches.collect::<Result<Vec<_>>>()?;
    switches.sort_by_key(|(guid, ..)| *guid);
    file.save_with(&|out| {
        switches.iter().try_for_each(|(guid, lid, name, ports)| {
            import::fabric::tables::write(out, (*guid, *lid, name), ports)
        })
    })
}
