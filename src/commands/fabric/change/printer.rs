//! Fills the report, and prints each part of it as it comes.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use changes::Report;
use fabric::change::{LinkChange, Outcome, Plan, Progress};
use model::Fabric;
use signal_hook::consts::{SIGINT, SIGTERM};

use super::text;
use crate::output::Output;

pub struct Printer<'a> {
    pub report: Report,
    output: &'a Output,
    findings_shown: usize,
    interrupted: Arc<AtomicBool>,
}

impl<'a> Printer<'a> {
    pub fn new(output: &'a Output, report: Report) -> Self {
        Self { report, output, findings_shown: 0, interrupted: Arc::default() }
    }

    /// From now on the first signal lets the batch finish, and a second ends the process.
    pub fn catch_interrupts(&self) -> Result<()> {
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register_conditional_default(signal, self.interrupted.clone())?;
            signal_hook::flag::register(signal, self.interrupted.clone())?;
        }
        Ok(())
    }

    pub fn end(self, undo_command: Option<String>) -> Result<Report> {
        self.output.show(&self.report.json(), |page| {
            text::ending(page, &self.report, self.findings_shown, undo_command.as_deref());
        })?;
        Ok(self.report)
    }
}

/// Output that cannot be written must not stop a link half way; [`Printer::end`] reports it.
impl Progress for Printer<'_> {
    fn starting(&mut self, fabric: &Fabric, plan: &Plan) {
        let first = self.report.rows.len();
        self.report.add_plan(fabric, plan);
        let _ = self.output.meanwhile(|page| {
            text::plan(page, &self.report, first, self.findings_shown);
        });
        self.findings_shown = self.report.judgement.findings.len();
    }

    fn finished(&mut self, change: &LinkChange, outcome: Outcome) {
        let row = self.report.set_outcome(change, outcome);
        let _ = self.output.meanwhile(|page| text::outcome(page, row));
    }

    fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }
}
