//! `irq`, `qp` and `run`.

mod apply;
mod plan;
mod qp;
mod run;
mod select;
mod show;

use std::process::ExitCode;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// See and choose which CPUs serve the adapters' interrupts
    #[command(subcommand)]
    Irq(IrqCommand),
    Qp(qp::Args),
    Run(run::Args),
}

#[derive(clap::Subcommand)]
pub enum IrqCommand {
    Show(show::Args),
    Plan(plan::Args),
    Apply(apply::Args),
    Undo(apply::UndoArgs),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Irq(IrqCommand::Show(args)) => args.run(),
            Self::Irq(IrqCommand::Plan(args)) => args.run(),
            Self::Irq(IrqCommand::Apply(args)) => args.run(),
            Self::Irq(IrqCommand::Undo(args)) => args.run(),
            Self::Qp(args) => args.run(),
            Self::Run(args) => args.run(),
        }
    }
}
