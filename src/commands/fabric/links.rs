//! `fabric links`.

use std::process::ExitCode;

use anyhow::Result;
use checks::fabric::Review;
use fabric::Depth;
use model::fabric::{Matching, Selection};
use report::links::Links;

use super::Intent;
use crate::fabric_source::FabricSource;
use crate::output::{FailOn, Output};
use crate::source::Source;
use crate::subnet::Access;

/// Show each cable once, with both its ends, and what is wrong with it
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Source,
    /// Only the cables of this node: a name or a part of one, a GUID or a LID. A set such as
    /// gpu[01-16] adds the links between its hosts. Can be repeated
    #[arg(long, visible_alias = "host", value_name = "NODE[:PORT]")]
    node: Vec<String>,
    /// Only the cables and ports that a finding is about
    #[arg(long)]
    problems: bool,
    #[command(flatten)]
    intent: Intent,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    fail_on: FailOn,
    #[command(flatten)]
    access: Access,
}

impl Args {
    pub fn run(mut self) -> Result<ExitCode> {
        let policy = self.intent.policy(&mut self.access)?.unwrap_or_default();
        let (fabric, simulated) =
            FabricSource::open(&self.source, &self.access, Depth::Ports)?.finish();
        let chosen = Selection::of(&fabric, &self.node, Matching::Loose)?;
        let mut links = Links::of(&fabric, &Review::of(&fabric, &policy), &chosen, simulated);
        if self.problems {
            links.keep_only_problems();
        }
        self.output.show(&links.json(), |page| links.write(page))?;
        Ok(self.fail_on.status(&links.judgement.findings))
    }
}
