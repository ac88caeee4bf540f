//! The `ibscope` command: arguments and text, one file per command.

mod commands;
mod expected;
mod fabric_source;
mod gather;
mod output;
mod output_file;
mod source;
mod subnet;
mod trace;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};
use itertools::Itertools;

/// Tells you why RDMA is slow, from the queue pair through PCIe to the switch port.
#[derive(Parser)]
#[command(version, max_term_width = 100, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

const AFTER_HELP: &str = "\
Start with `ibscope check`, or with `ibscope check --demo` if this machine has no adapter.

Exit status: 0 nothing at warning or above, 1 findings, 2 could not do the job.";

/// The exit status of a command that could not do its job.
const FAILED: u8 = 2;

fn main() -> ExitCode {
    let parsed = Cli::command().try_get_matches();
    let (cli, matches) = match parsed.and_then(|it| Ok((Cli::from_arg_matches(&it)?, it))) {
        Ok(parsed) => parsed,
        Err(help) if !help.use_stderr() => help.exit(),
        Err(error) => {
            let _ = error.print();
            let cause = error.to_string();
            let cause =
                cause.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
            return output::fail(&cause.split_whitespace().join(" "));
        }
    };
    output_file::protect_inputs(&matches).and_then(|()| cli.command.run()).unwrap_or_else(|error| {
        let cause = format!("{error:#}");
        output::tell(&cause);
        output::fail(&cause)
    })
}
