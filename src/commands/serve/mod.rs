//! `serve`: chooses what the daemon watches.

pub mod log;
pub mod settings;
pub mod web;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result};
use host::Root;
use mad::Transport;
use monitor::{Local, Mode, Settings, Source, Stoppable, Wire};
use tracing::info;

use super::console::USUAL_STATE;
use demo::live::{self, Live};

/// Watch the subnet's counters: exact totals, findings, Prometheus metrics and a web page
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    web: web::Web,
    /// Keep totals and history in this folder [default: /var/lib/ibscope; none with --demo or
    /// --local]
    #[arg(long, value_name = "DIR")]
    state: Option<PathBuf>,

    /// Watch only this host's ports, from sysfs, and send no MAD
    #[arg(long, conflicts_with_all = ["demo", "demo_hosts", "clear", "shard", "ignore_cas"])]
    local: bool,

    /// With --local, the folder that holds the host's sys/, as in a container
    #[arg(long, value_name = "DIR", requires = "local")]
    sysroot: Option<PathBuf>,

    /// Watch a simulated cluster, in which a link goes bad
    #[arg(long)]
    demo: bool,

    /// As --demo, with this many hosts, from 8 to 11664
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(live::HOSTS))]
    demo_hosts: Option<u16>,

    #[command(flatten)]
    flags: settings::Flags,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        log::start(false);
        let (settings, stop) = (self.settings()?, Arc::default());
        if self.local {
            let root = match &self.sysroot {
                Some(folder) => Root::saved(folder)
                    .with_context(|| format!("{} holds no sys/", folder.display()))?,
                None => Root::live(),
            };
            self.serve(|_| Local::new(root), settings, stop)
        } else if let Some(hosts) = self.simulated_hosts() {
            self.watch(Live::new(hosts), settings, stop)
        } else {
            let port = self.flags.access.open()?;
            self.watch(port, settings, stop)
        }
    }

    fn simulated_hosts(&self) -> Option<u16> {
        self.demo_hosts.or(self.demo.then_some(*live::HOSTS.start() as u16))
    }

    fn settings(&self) -> Result<Settings> {
        let usual_sweep_time = match self.simulated_hosts() {
            Some(hosts) => Some(live::sweep_time(hosts)),
            None => self.local.then_some(settings::LOCAL_SWEEP_TIME),
        };
        self.flags.settings(usual_sweep_time)
    }

    fn mode(&self) -> Mode {
        match self.simulated_hosts() {
            Some(_) => Mode::Demo,
            None if self.local => Mode::Local,
            None => Mode::Fabric,
        }
    }

    fn state(&self) -> Option<PathBuf> {
        self.state.clone().or_else(|| (self.mode() == Mode::Fabric).then(|| USUAL_STATE.into()))
    }

    fn watch(
        self,
        inner: impl Transport + 'static,
        settings: Settings,
        stop: Arc<AtomicBool>,
    ) -> Result<ExitCode> {
        let inner = self.flags.access.trace.wrap_bounded(inner)?;
        let transport = Stoppable { inner, stop: stop.clone() };
        self.serve(|settings| Wire::new(transport, settings), settings, stop)
    }

    fn serve<S: Source>(
        self,
        source: impl FnOnce(&Settings) -> S,
        settings: Settings,
        stop: Arc<AtomicBool>,
    ) -> Result<ExitCode> {
        let (state, mode, web) = (self.state(), self.mode(), self.web.clone());
        let parts = (source(&settings), settings);
        web.start(parts, (state.as_deref(), mode), stop, move || self.settings())?.run()?;
        info!("stopped");
        Ok(ExitCode::SUCCESS)
    }
}
