//! `fabric discover`.

use std::process::ExitCode;

use anyhow::Result;
use fabric::Depth;
use import::fabric::ibnetdiscover_writer::Topology;
use model::Gap;

use crate::fabric_source::FabricSource;
use crate::output::{self, Output};
use crate::source::Source;
use crate::subnet::Access;

/// Print every node and cable, in ibnetdiscover's format
///
/// It needs no subnet manager and changes nothing. What did not answer is named on standard error,
/// and in comments at the top of the output.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    access: Access,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let (fabric, simulated) =
            FabricSource::open(&self.source, &self.access, Depth::Topology)?.finish();
        let gaps = report::discover::gaps(&fabric);
        let report = report::discover::json(&fabric, &gaps, simulated);
        // The format has tabs, which a page does not take.
        let mut text = String::new();
        let topology = Topology { fabric: &fabric, gaps: &gaps, simulated };
        self.output.show(&report, |_| text = topology.to_string())?;
        output::print_bytes(text.as_bytes())?;
        for Gap { what, why, how } in &gaps {
            output::tell(&format!("not seen: {what}: {why}. {how}"));
        }
        Ok(ExitCode::SUCCESS)
    }
}
