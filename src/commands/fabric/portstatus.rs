//! `fabric portstatus`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use checks::fabric::Review;
use fabric::Depth;
use model::fabric::NodeKind;
use report::portstatus;

use super::Intent;
use crate::fabric_source::FabricSource;
use crate::output::{FailOn, Output};
use crate::source::Source;
use crate::subnet::Access;

/// Count ports by state, width and speed, and list those that run wrong
#[derive(clap::Args)]
#[command(override_usage = "ibscope fabric portstatus [OPTIONS] [ca|switch|router] [FILE]...")]
pub struct Args {
    /// First, to count only their ports: ca, switch or router. Then snapshots, other tools' saved
    /// output, or - for standard input. With no file, the subnet is read
    #[arg(value_name = "FILE")]
    words: Vec<PathBuf>,
    /// Read a simulated cluster with planted faults
    #[arg(long)]
    demo: bool,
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
        let kind = self.words.first().and_then(|word| word.to_str()?.parse::<NodeKind>().ok());
        let source = Source::new(self.words.split_off(kind.iter().len()), self.demo)?;
        let policy = self.intent.policy(&mut self.access)?.unwrap_or_default();
        let (fabric, simulated) = FabricSource::open(&source, &self.access, Depth::Ports)?.finish();
        let status = Review::of(&fabric, &policy).port_status(kind);
        let json = portstatus::json(&status, simulated);
        self.output.show(&json, |page| portstatus::write(page, &status, simulated))?;
        Ok(self.fail_on.status(&status.judgement.findings))
    }
}
