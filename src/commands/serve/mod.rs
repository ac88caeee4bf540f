//! `serve`: puts the daemon, its HTTP server, its console and its signals together.

mod log;
mod settings;

use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result};
use host::Root;
use mad::Transport;
use monitor::http::HostName;
use monitor::{Daemon, Local, Mode, Monitor, Settings, Source, Stoppable, Store, Wire};
use tracing::info;

use super::console::{self, USUAL_STATE};
use crate::output::print_bytes;
use demo::live::{self, Live};

/// Watch the subnet's counters: exact totals, findings, Prometheus metrics and a web page
#[derive(clap::Args)]
pub struct Args {
    /// Serve HTTP here. With port 0, the system chooses one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:9315")]
    listen: String,

    /// Refuse HTTP requests whose Host header is not this name or address. May be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    allow_host: Vec<HostName>,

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
        log::start();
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
        let state = self.state();
        let in_state = || match &state {
            Some(folder) => format!("cannot keep the state (--state) in {}", folder.display()),
            None => "cannot keep the history in a temporary file".into(),
        };
        let store =
            state.as_deref().map_or_else(Store::temporary, |it| Store::open(it, self.mode()));
        let monitor = store.and_then(|store| Monitor::new(source(&settings), settings, store));
        let mut monitor = monitor.with_context(in_state)?;
        monitor.status.simulated = self.mode() == Mode::Demo;
        let listener = TcpListener::bind(&self.listen).with_context(|| {
            format!("cannot listen on {}; --listen takes another HOST:PORT", self.listen)
        })?;
        let address = listener.local_addr()?;
        let simulated = monitor.status.simulated;

        let mut daemon = Daemon::new(monitor, stop);
        if let Some(state) = &state {
            daemon.open_console(state, console::execute).with_context(|| {
                format!("cannot open the console's socket in {}", state.display())
            })?;
        }
        let routes =
            monitor::http::router(daemon.handle()).merge(html::page::router(daemon.handle()));
        let routes = monitor::http::only_for(&self.allow_host, routes);
        monitor::serve_with_signals(daemon.handle(), listener, routes, move || self.settings())?;
        announce(address, simulated)?;
        daemon.run()?;
        info!("stopped");
        Ok(ExitCode::SUCCESS)
    }
}

/// The one line on standard output, from which a script can take the address.
fn announce(address: SocketAddr, simulated: bool) -> Result<()> {
    let what = if simulated { "a simulated cluster " } else { "" };
    print_bytes(format!("Serving {what}on http://{address}\n").as_bytes())
}
