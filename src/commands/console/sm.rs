//! The console's commands for the subnet manager, with OpenSM's names.

use std::io::Write;

use anyhow::{Result, ensure};
use render::Page;
use schema::sm::State;

#[derive(clap::Subcommand)]
pub enum Command {
    /// The subnet manager's state, findings and latest sweeps
    Status {
        #[arg(long)]
        json: bool,
    },
    /// Show its priority, or set it until it stops
    Priority {
        #[arg(value_parser = clap::value_parser!(u8).range(..16))]
        priority: Option<u8>,
    },
    /// Walk the whole subnet, or with `light` only ask the switches for changes
    Resweep {
        #[arg(value_parser = ["heavy", "light"], default_value = "heavy")]
        kind: String,
    },
    /// Compute new forwarding tables, and write them in a safe order
    Reroute,
}

impl Command {
    pub fn execute(self, manager: &sm::Handle, out: &mut dyn Write) -> Result<()> {
        let status = manager.status();
        let command = match self {
            Self::Status { json: true } => {
                serde_json::to_writer_pretty(&mut *out, &schema::Versioned::new(status))?;
                return Ok(writeln!(out)?);
            }
            Self::Status { json: false } => {
                let mut page = Page::default();
                report::sm::write_status(&mut page, &status, &manager.findings());
                return Ok(write!(out, "{}", anstream::adapter::strip_str(page.as_str()))?);
            }
            Self::Priority { priority } => {
                priority.into_iter().for_each(|it| manager.command(sm::Command::Priority(it)));
                return Ok(writeln!(
                    out,
                    "The priority is {}.",
                    priority.unwrap_or(status.priority)
                )?);
            }
            Self::Resweep { kind } if kind == "light" => sm::Command::LightSweep,
            Self::Resweep { .. } => sm::Command::Resweep,
            Self::Reroute => sm::Command::Reroute,
        };
        ensure!(
            status.state == State::Master,
            "only the master sweeps, and this is {}",
            status.state
        );
        manager.command(command);
        Ok(writeln!(out, "The sweep has been started. `sm status` will show what it changed.")?)
    }
}
