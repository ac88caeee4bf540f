//! `console`: OpenSM's console commands, for a running `serve` or `sm`.

mod perfmgr;
mod sm;

use std::io::{self, BufRead, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, mpsc};

use anyhow::{Context, Result, bail};
use checks::fabric::Review;
use clap::Parser;
use model::fabric::NodeKind;
use monitor::{ConsoleRequest, Handle};

use crate::output::{print_bytes, tell};
use render::Page;

pub const USUAL_STATE: &str = "/var/lib/ibscope";

/// Give a running `serve` or `sm` OpenSM's console commands, or accept a loss
#[derive(clap::Args)]
pub struct Args {
    /// The state folder of the daemon
    #[arg(long, value_name = "DIR", default_value = USUAL_STATE)]
    state: PathBuf,

    /// Such as `perfmgr print_errors`, or `help`. With none, commands are read from standard input
    #[arg(value_name = "COMMAND", trailing_var_arg = true)]
    words: Vec<String>,
}

impl Args {
    fn ask(&self, line: &str) -> Result<()> {
        monitor::console::ask(&self.state, line, print_bytes)
    }

    pub fn run(self) -> Result<ExitCode> {
        if !self.words.is_empty() {
            return self.ask(&self.words.join(" ")).map(|()| ExitCode::SUCCESS);
        }
        self.ask("")?;
        let is_typed = io::stdin().is_terminal();
        let prompt = || print_bytes(if is_typed { b"ibscope $ " } else { b"" });
        let mut status = ExitCode::SUCCESS;
        prompt()?;
        for line in io::stdin().lock().lines() {
            let line = line?;
            if ["quit", "exit"].contains(&line.trim()) {
                break;
            }
            if let Err(error) = self.ask(&line) {
                tell(&format!("{error:#}"));
                status = if is_typed { status } else { crate::FAILED.into() };
            }
            prompt()?;
        }
        Ok(status)
    }
}

#[derive(Parser)]
#[command(multicall = true, disable_help_flag = true, term_width = 100)]
#[command(help_template = "{subcommands}\n  quit        Leave the console")]
enum Line {
    /// Count ports by state, width and speed, and list those that run wrong
    Portstatus {
        /// ca, switch or router
        kind: Option<NodeKind>,
    },
    /// Take the loss of these nodes or links as meant, and forget their errors of the last day
    Accept {
        /// A name, a GUID or a set such as leaf[1-4], perhaps with :PORT
        #[arg(required = true)]
        node: Vec<String>,
    },
    /// Show the performance manager's state, or give it a command
    #[command(visible_alias = "pm")]
    Perfmgr {
        #[command(subcommand)]
        command: Option<perfmgr::Command>,
    },
    /// Show the subnet manager's state, or give it a command
    Sm {
        #[command(subcommand)]
        command: Option<sm::Command>,
    },
    #[command(flatten)]
    OfSm(sm::Command),
}

/// The daemon's side: what runs in it.
pub struct Console {
    pub monitor: Option<Handle>,
    pub manager: Option<::sm::Handle>,
}

impl Console {
    pub fn executor(self) -> monitor::console::Execute {
        Arc::new(move |line, state, out| execute(line, &self, state, out))
    }

    pub fn cannot_open(state: &Path) -> String {
        format!("cannot open the console's socket in {}", state.display())
    }
}

fn execute(line: &str, console: &Console, state: &Path, out: &mut dyn Write) -> Result<()> {
    let daemon = || console.monitor.as_ref().context("this `sm` runs without --serve");
    let manager = || console.manager.as_ref().context("this daemon is no subnet manager");
    if line.trim().is_empty() {
        return Ok(());
    }
    match Line::try_parse_from(line.split_whitespace()) {
        Ok(Line::Portstatus { kind }) => port_status(kind, daemon()?, out),
        Ok(Line::Accept { node }) => {
            let (reply, accepted) = mpsc::channel();
            daemon()?.request(ConsoleRequest::Accept(vec![perfmgr::phrase(&node)], reply))?;
            Ok(writeln!(out, "{}", accepted.recv()??)?)
        }
        Ok(Line::Perfmgr { command: Some(command) }) => command.execute(daemon()?, state, out),
        Ok(Line::Perfmgr { command: None }) => Ok(perfmgr::show_state(daemon()?, out)?),
        Ok(Line::Sm { command: Some(command) } | Line::OfSm(command)) => {
            command.execute(manager()?, out)
        }
        Ok(Line::Sm { command: None }) => {
            sm::Command::Status { json: false }.execute(manager()?, out)
        }
        Err(help) if !help.use_stderr() => Ok(write!(out, "{help}")?),
        Err(error) => {
            let error = error.to_string();
            let first =
                error.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
            bail!("{first}. `help` and `help perfmgr` list the commands.")
        }
    }
}

fn port_status(kind: Option<NodeKind>, daemon: &Handle, out: &mut dyn Write) -> Result<()> {
    let (view, status) = (daemon.view(), daemon.status());
    if status.local {
        bail!("`serve --local` does not see the subnet; `ibscope check` judges this host's ports");
    } else if view.at.is_none() {
        bail!("no sweep has ended yet");
    }
    let mut ports = Review::of(view.live_fabric(), &view.settings.links).port_status(kind);
    // The counters are judged too, though not here.
    ports.judgement.not_checked.clear();
    let mut page = Page::default();
    report::portstatus::write(&mut page, &ports, status.simulated);
    Ok(write!(out, "{}", anstream::adapter::strip_str(page.as_str()))?)
}
