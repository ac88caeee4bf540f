//! `fabric cables`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use checks::cables::Cables;
use fabric::Depth;
use model::Snapshot;
use model::fabric::{Matching, Selection};

use crate::output::{FailOn, Output, seconds};
use crate::source::Source;
use crate::subnet::Access;

/// List each cable once, worst first: its ends, serial, heat, light, FEC and error rates
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Source,
    /// Only the cables of this node of the fabric, or of a set such as gpu[01-16]. Can be repeated
    #[arg(long, visible_alias = "host", value_name = "NODE[:PORT]")]
    node: Vec<String>,
    /// Read live counters twice, this many seconds apart, to get error rates
    #[arg(long, value_name = "SECONDS", value_parser = seconds, conflicts_with = "files")]
    interval: Option<Duration>,
    /// Also read the modules' memory, by a Get that only Mellanox's nodes know
    #[arg(long, conflicts_with = "files")]
    read_modules: bool,
    /// Print a row for each cable, for a spreadsheet
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    fail_on: FailOn,
    #[command(flatten)]
    access: Access,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let depth = if self.read_modules { Depth::Modules } else { Depth::Counters };
        let mut snapshot = self.source.read(|| {
            Ok(Snapshot {
                fabric: Some(self.access.read(depth(self.interval))?),
                ..Snapshot::default()
            })
        })?;
        let mut fabric = snapshot.fabric.take();
        fabric.iter_mut().try_for_each(|fabric| self.access.name_nodes(fabric))?;
        let chosen = Selection::of(
            fabric.as_ref().unwrap_or(&Default::default()),
            &self.node,
            Matching::Loose,
        )?;
        snapshot.hosts.retain(|_| self.node.is_empty());
        let cables = Cables::of(&Snapshot { fabric, ..snapshot }, &chosen);
        ensure!(
            !cables.all.is_empty(),
            "no cable is known. Give a topology, ibdiagnet's files, or the output of mlxlink or ethtool -m."
        );
        match self.csv {
            true => host::output::print(&|out| report::cables::csv(&cables, out))?,
            false => {
                self.output.show(&cables.json(), |page| report::cables::write(page, &cables))?
            }
        }
        Ok(self.fail_on.status(&cables.judgement.findings))
    }
}
