//! `top`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use top::View;

use crate::output::seconds;

/// Watch this host's ports and interrupts, and with a daemon the fabric's links
#[derive(clap::Args)]
pub struct Args {
    /// Also show the fabric, from the `ibscope serve` at HOST:PORT; by default 127.0.0.1:9315
    #[arg(long, value_name = "ADDRESS", value_parser = top::address, num_args = 0..=1)]
    #[arg(default_missing_value = top::USUAL_ADDRESS)]
    daemon: Option<String>,

    /// Read this many seconds apart
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "1")]
    interval: Duration,

    /// Open on this view
    #[arg(long, value_name = "VIEW", ignore_case = true)]
    view: Option<View>,

    /// The folder that holds the host's sys/ and proc/, as in a container
    #[arg(long, value_name = "DIR")]
    sysroot: Option<PathBuf>,

    /// Watch a simulated cluster with planted faults
    #[arg(long, conflicts_with_all = ["daemon", "sysroot"])]
    demo: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let Self { daemon, interval, view, sysroot, demo } = self;
        top::Options { daemon, interval, view, sysroot, demo }.run()?;
        Ok(ExitCode::SUCCESS)
    }
}
