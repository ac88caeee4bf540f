//! `fabric diff`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use fabric::Depth;
use model::Fabric;
use report::diff::Diff;

use crate::fabric_source::FabricSource;
use crate::output::{FailOn, Output};
use crate::source::{Source, name_of};
use crate::subnet::Access;

/// Show the nodes and cables that came, went, moved or changed rate
#[derive(clap::Args)]
pub struct Args {
    /// The subnet as it was: a snapshot, or saved ibnetdiscover or iblinkinfo output
    old: PathBuf,
    /// The subnet as it is. Without it, the subnet is read
    new: Option<PathBuf>,
    /// Compare OLD with a simulated cluster
    #[arg(long, conflicts_with = "new")]
    demo: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    fail_on: FailOn,
    #[command(flatten)]
    access: Access,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let (old, was_simulated) = self.read(Some(&self.old), false)?;
        let (new, is_simulated) = self.read(self.new.as_deref(), self.demo)?;
        let diff = Diff::of(&old, &new, was_simulated || is_simulated);
        self.output.show(&diff.json(), |page| diff.write(page))?;
        Ok(self.fail_on.status(&diff.judgement.findings))
    }

    fn read(&self, file: Option<&Path>, demo: bool) -> Result<(Fabric, bool)> {
        let source = Source::new(Vec::from_iter(file.map(Path::to_owned)), demo)?;
        let read =
            FabricSource::open(&source, &self.access, Depth::Topology).map(FabricSource::finish);
        let Some(file) = file else { return read };
        let (fabric, simulated) =
            read.with_context(|| format!("cannot compare {}", name_of(file)))?;
        let has_counters = fabric.ports().any(|(_, port)| port.counters.is_some());
        ensure!(
            fabric.cables().next().is_some() || !(has_counters || fabric.nodes.is_empty()),
            "{} holds counters but no cables: give the output of ibnetdiscover or iblinkinfo",
            name_of(file)
        );
        Ok((fabric, simulated))
    }
}
