//! `sm`: the subnet manager.

mod files;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread;

use anyhow::{Context, Result, bail};
use demo::live::{self, Unmanaged};
use mad::{Registration, SharedPort, Transport};
use monitor::console::Socket;
use monitor::{Settings, Stoppable, Wire};
use render::words::MANAGER_UNTRIED;
use report::sm::SmReport;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use sm::{Command, Config, Handle, Manager, Mode, Outcome};
use tracing::{info, warn};

use super::console::{Console, USUAL_STATE};
use super::serve::settings::Flags;
use super::serve::{log, web::Web};
use crate::output::{FailOn, Output};

const DEMO_HOSTS: u16 = 8;
const ONLY_FOR_SERVE: [&str; 9] = [
    "listen",
    "allow_host",
    "sweep_time",
    "ignore_cas",
    "clear",
    "shard",
    "baseline",
    "ignore",
    "ignore_file",
];

/// Run the subnet, in place of OpenSM. It has met no real hardware. Without --apply, a dry run
///
/// This subnet manager has run only in simulators. It does not set up adaptive routing, SHIELD,
/// SHARP or virtual ports. On NDR switches, large packets are reported to fail under the open
/// OpenSM; the cause is unknown, so they may fail here too.
///
/// Without --apply it sends no Set and does not claim the port. It prints who is master, what it
/// would change, and what the fabric would lose.
#[derive(clap::Args)]
#[command(mut_args = for_sm)]
pub struct Args {
    /// Run the manager
    #[arg(long)]
    apply: bool,
    /// With --apply, bring the subnet up and exit
    #[arg(long, requires = "apply")]
    once: bool,
    /// With --apply, run the performance manager and its page too
    #[arg(long, requires = "apply", conflicts_with_all = ["once", "json"])]
    serve: bool,
    /// Take the subnet over in spite of what the dry run warns of
    #[arg(long, requires = "apply")]
    force: bool,
    /// From 0 to 15. The manager with the highest is master [default: sm_priority, or 0]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(..16))]
    priority: Option<u8>,
    /// Keep the LIDs and the console's socket in this folder [default: /var/lib/ibscope; none with
    /// --demo]
    #[arg(long, value_name = "DIR")]
    state: Option<PathBuf>,
    /// The partitions. SIGHUP reads it again [default: that of opensm.conf, or
    /// /etc/opensm/partitions.conf]
    #[arg(long, value_name = "FILE")]
    partitions: Option<PathBuf>,
    /// Start from these LIDs [default: those in the state folder, or else OpenSM's]
    #[arg(long, value_name = "FILE", conflicts_with = "demo")]
    guid2lid: Option<PathBuf>,
    /// Manage a simulated cluster that has just been switched on
    #[arg(long)]
    demo: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    fail_on: FailOn,
    #[command(flatten)]
    web: Web,
    #[command(flatten)]
    flags: Flags,
}

fn for_sm(arg: clap::Arg) -> clap::Arg {
    match arg.get_id().as_str() {
        "opensm_conf" => arg.help("Follow this opensm.conf. Flags win"),
        id if ONLY_FOR_SERVE.contains(&id) => arg.requires("serve").help_heading("With --serve"),
        _ => arg,
    }
}

impl Args {
    pub fn run(mut self) -> Result<ExitCode> {
        let mode = match (self.apply, self.once) {
            (false, _) => Mode::DryRun,
            (true, true) => Mode::Once,
            (true, false) => Mode::Stay,
        };
        if mode == Mode::Stay {
            log::start(self.output.is_json());
        }
        self.state = self.state.take().or_else(|| (!self.demo).then(|| USUAL_STATE.into()));
        let config = self.config(mode)?;
        let (ignored, partitions) = (config.keys.ignored.clone(), self.partitions_file(&config));
        warn!("{MANAGER_UNTRIED}");
        if !ignored.is_empty() {
            warn!("these keys of opensm.conf are not honoured: {}", ignored.join(", "));
        }
        let (args, handle) = (Arc::new(self), Handle::default());
        follow_signals(handle.clone(), partitions)?;
        let outcome = if args.serve {
            args.clone().serve(config, &handle)
        } else {
            args.manage(config, &handle)
        };
        let Some(outcome) = outcome? else {
            if mode != Mode::Stay {
                bail!("it was stopped before the end");
            }
            info!("stopped");
            return Ok(ExitCode::SUCCESS);
        };
        let report = SmReport::of(outcome, args.apply, args.demo, ignored);
        args.output.show(&report.json, |page| report.write(page))?;
        Ok(args.fail_on.status(&report.findings))
    }

    fn config(&mut self, mode: Mode) -> Result<Config> {
        let mut config =
            Config { force: self.force, uses_threads: !self.demo, ..Config::new(mode) };
        if let Some(file) = &self.flags.opensm_conf {
            let (keys, m_key) = files::read_conf(file)?;
            (config.keys, config.has_keys) = (keys, true);
            m_key.into_iter().for_each(|key| self.flags.access.use_m_key_if_none(key));
        }
        self.flags.has_manager = true;
        let Settings { links, mad, names, .. } = self.settings()?;
        let timeout = config.keys.transaction_timeout.unwrap_or(mad.timeout);
        config.mad = self.flags.access.settings_over(mad::Settings { timeout, ..mad })?;
        (config.links, config.names) = (links, names);
        config.keys.sm_priority = self.priority.unwrap_or(config.keys.sm_priority);
        let partitions = self.partitions_file(&config);
        config.partitions = partitions.map(|it| files::read_partitions(&it)).transpose()?.flatten();
        if !self.demo {
            let lids = files::read_lids(self.state.as_deref(), self.guid2lid.as_deref())?;
            (config.lids, config.has_run_before) = lids;
        }
        Ok(config)
    }

    fn settings(&self) -> Result<Settings> {
        self.flags.settings(self.demo.then(|| live::sweep_time(DEMO_HOSTS)))
    }

    fn partitions_file(&self, config: &Config) -> Option<PathBuf> {
        let found = files::find_partitions(self.partitions.as_deref(), &config.keys);
        found.filter(|_| !self.demo || self.partitions.is_some())
    }

    fn open(&self, mode: Mode) -> Result<Box<dyn Transport>> {
        let access = &self.flags.access;
        let port: Box<dyn Transport> = match mode {
            _ if self.demo => Box::new(Unmanaged::new(DEMO_HOSTS)),
            Mode::DryRun => Box::new(access.open_for(Registration::SA_CLIENT)?),
            _ => Box::new(access.open_for(Registration::SUBNET_MANAGER)?),
        };
        if mode == Mode::Stay { access.trace.wrap_bounded(port) } else { access.trace.wrap(port) }
    }

    fn manage(&self, config: Config, handle: &Handle) -> Result<Option<Outcome>> {
        let mut held = None;
        if let Some(state) = self.state.as_ref().filter(|_| self.apply) {
            let lock = monitor::lock_folder(state).with_context(|| {
                format!("cannot keep the state (--state) in {}", state.display())
            })?;
            let console = Console { monitor: None, manager: Some(handle.clone()) }.executor();
            held = Some((
                Socket::open(state, console).with_context(|| Console::cannot_open(state))?,
                lock,
            ));
        }
        let outcome = self.run_on(&mut self.open(config.mode)?, config, handle);
        drop(held);
        outcome
    }

    fn run_on(
        &self,
        port: &mut dyn Transport,
        config: Config,
        handle: &Handle,
    ) -> Result<Option<Outcome>> {
        // The demo's LIDs must not be taken for a real subnet's.
        let saver = files::lid_saver(self.state.as_deref().filter(|_| !self.demo));
        let manager = Manager::new(config, saver, port.now());
        Ok(sm::run(manager, port, handle).context("cannot exchange MADs")?.transpose()?)
    }

    /// The performance manager gets a thread, and sends through the subnet manager's port.
    fn serve(self: Arc<Self>, config: Config, handle: &Handle) -> Result<Option<Outcome>> {
        let (mut port, guest) = SharedPort::new(self.open(config.mode)?);
        let (settings, stop) = (self.settings()?, handle.stop.clone());
        let mut wire = Wire::new(Stoppable { inner: guest, stop: stop.clone() }, &settings);
        wire.manager = Some(handle.clone());
        let mode = if self.demo { monitor::Mode::Demo } else { monitor::Mode::Fabric };
        let args = self.clone();
        let daemon =
            self.web.start((wire, settings), (self.state.as_deref(), mode), stop, move || {
                args.settings()
            })?;
        let monitor = daemon.handle();
        let watching = thread::spawn(move || daemon.run().inspect_err(|error| warn!("{error}")));
        let outcome = self.run_on(&mut port, config, handle);
        monitor.stop();
        drop(port);
        watching.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        outcome
    }
}

fn follow_signals(manager: Handle, partitions: Option<PathBuf>) -> Result<()> {
    let mut signals = signal_hook::iterator::Signals::new([SIGTERM, SIGINT, SIGHUP])?;
    let read = move || {
        let file = partitions.as_ref().context("there was no partitions.conf at the start")?;
        files::read_partitions(file)?.with_context(|| format!("{} has no rule", file.display()))
    };
    thread::spawn(move || {
        for signal in &mut signals {
            match (signal == SIGHUP).then(&read) {
                None => manager.stop.store(true, Ordering::Relaxed),
                Some(Ok(rules)) => manager.command(Command::Partitions(rules)),
                Some(Err(error)) => warn!("the partitions stay as they were: {error:#}"),
            }
        }
    });
    Ok(())
}
