//! `explain`: what a finding's id means.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use checks::Rule;
use serde::Serialize;

use crate::output::Output;

/// Say what a finding means and how to fix it
#[derive(clap::Args)]
pub struct Args {
    /// A finding's id, such as pcie.width-reduced, or a family such as pcie. With none, all
    id: Option<String>,

    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Answer {
    rules: Vec<&'static Rule>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let wanted = self.id.as_deref().map(|id| id.trim_matches(['[', ']']).to_ascii_lowercase());
        let is_wanted = |rule: &&Rule| {
            wanted
                .as_deref()
                .is_none_or(|id| rule.id == id || rule.id.split('.').next() == Some(id))
        };
        let answer = Answer { rules: checks::rules().filter(is_wanted).collect() };
        ensure!(
            !answer.rules.is_empty(),
            "no finding has the id {:?}; `ibscope explain` lists them all",
            self.id.unwrap_or_default()
        );
        self.output.show(&answer, |page| answer.rules.iter().for_each(|rule| page.rule(rule)))?;
        Ok(ExitCode::SUCCESS)
    }
}
