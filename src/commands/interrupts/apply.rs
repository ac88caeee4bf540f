//! `irq apply` and `irq undo`: the only commands here that change the host.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use checks::Judgement;
use host::Root;
use host::irq::affinity::{self, Move, Moved, Outcome};
use itertools::Itertools;
use model::CpuSet;
use model::text::{count, listed};
use schema::irq::IrqChanges;

use super::plan::{PlanArgs, judge, no_irqs};
use crate::output::{FailOn, Output};
use render::irqs::brief;
use render::{Page, Table, style};

/// Give each IRQ the CPU that `irq plan` shows, after saving the old masks
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    plan_args: PlanArgs,

    #[command(flatten)]
    output: Output,

    #[command(flatten)]
    fail_on: FailOn,
}

/// Give every IRQ the mask that it had before the first `irq apply`
#[derive(clap::Args)]
pub struct UndoArgs {
    #[command(flatten)]
    output: Output,
}

struct Changed {
    irqs: Vec<Moved>,
    judgement: Judgement,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let host = self.plan_args.devices.this_host(None);
        self.plan_args.devices.require_in(std::slice::from_ref(&host))?;
        let plan = self.plan_args.plan(&host)?;
        let moves = plan.irqs().map(|(adapter, irq, cpu)| Move {
            irq: irq.number,
            name: irq.name.clone(),
            pci: adapter.pci,
            to: CpuSet::from_iter([cpu]),
        });
        let moves = moves.collect_vec();
        ensure!(!moves.is_empty(), no_irqs([&plan]));
        require_root()?;

        let irqs = affinity::apply(&Root::live(), moves)?;
        let changed = Changed { irqs, judgement: judge(&host, &plan) };
        self.output.show(&changed.json(), |page| {
            changed.write(page);
            page.heading("To undo this");
            page.verbatim("  $ sudo ibscope irq undo");
        })?;
        changed.require_no_failure()?;
        Ok(self.fail_on.status(&changed.judgement.findings))
    }
}

impl UndoArgs {
    pub fn run(self) -> Result<ExitCode> {
        require_root()?;
        let undone = affinity::undo(&Root::live())?;
        let changed = Changed { irqs: undone.moves, judgement: Judgement::default() };
        self.output.show(&changed.json(), |page| {
            match (changed.irqs.is_empty(), undone.outdated) {
                (true, true) => {
                    page.paragraph("Nothing to undo: the host has booted since `irq apply`.")
                }
                (true, false) => page.paragraph("Nothing to undo."),
                (false, _) => changed.write(page),
            }
        })?;
        changed.require_no_failure()?;
        Ok(ExitCode::SUCCESS)
    }
}

fn require_root() -> Result<()> {
    ensure!(rustix::process::geteuid().is_root(), "only root can move IRQs: use sudo.");
    Ok(())
}

impl Changed {
    fn json(&self) -> IrqChanges {
        IrqChanges { irqs: self.irqs.clone(), judgement: (&self.judgement).into() }
    }

    fn failures(&self) -> usize {
        self.irqs.iter().filter(|moved| moved.outcome == Outcome::Failed).count()
    }

    fn require_no_failure(&self) -> Result<()> {
        ensure!(self.failures() == 0, "{} could not be moved.", count(self.failures(), "IRQ"));
        Ok(())
    }

    fn write(&self, page: &mut Page) {
        let counts = self.irqs.iter().map(|moved| moved.outcome).sorted().dedup_with_count();
        let counts = listed(counts.map(|(many, outcome)| format!("{many} {outcome}")), 6);
        let tone = if self.failures() > 0 { style::ERROR } else { style::GOOD };
        page.styled(tone, &format!("{}: {counts}.", count(self.irqs.len(), "IRQ")));
        page.findings(&self.judgement.findings);

        let mut table = Table::new(&[">IRQ", "Name", "From", "To", "Outcome"]);
        for Moved { irq, name, from, to, outcome, error } in &self.irqs {
            let why = error.as_deref().or(match outcome {
                Outcome::Pending => Some("it moves at its next interrupt"),
                Outcome::Managed => Some("the kernel places it itself"),
                Outcome::Gone => Some("the device no longer has it"),
                _ => None,
            });
            let outcome = why.map_or(outcome.to_string(), |why| format!("{outcome}: {why}"));
            let from = Table::cell(from.as_ref().map(brief));
            table.row([irq.to_string(), name.to_string(), from, brief(to), outcome]);
        }
        page.gap();
        page.table(&table);
        page.not_checked(&self.judgement.not_checked);
    }
}
