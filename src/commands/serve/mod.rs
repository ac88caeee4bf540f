//! `serve`: puts the daemon, its HTTP server, its console and its signals together.

mod log;
mod settings;

use std::net::{SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result};
use host::Root;
use mad::Transport;
use monitor::{
    ConsoleRequest, Daemon, Handle, Local, Monitor, Settings, Source, Stoppable, Store, Wire,
};
use tokio::runtime::Runtime;
use tokio::signal::unix::{SignalKind, signal};
use tracing::{info, warn};

use super::console::{self, USUAL_STATE};
use crate::output::print_bytes;
use demo::live::{self, Live};

/// Watch the subnet's counters: exact totals, findings, Prometheus metrics and a web page
#[derive(clap::Args)]
pub struct Args {
    /// Serve HTTP here. With port 0, the system chooses one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:9315")]
    listen: String,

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

    fn state(&self) -> Option<PathBuf> {
        let is_subnet = !self.local && self.simulated_hosts().is_none();
        self.state.clone().or_else(|| is_subnet.then(|| USUAL_STATE.into()))
    }

    fn watch(
        self,
        inner: impl Transport + 'static,
        settings: Settings,
        stop: Arc<AtomicBool>,
    ) -> Result<ExitCode> {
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
        let store = state.as_deref().map_or_else(Store::temporary, Store::open);
        let monitor = store.and_then(|store| Monitor::new(source(&settings), settings, store));
        let mut monitor = monitor.with_context(in_state)?;
        monitor.status.simulated = self.simulated_hosts().is_some();
        let listener = TcpListener::bind(&self.listen).with_context(|| {
            format!("cannot listen on {}; --listen takes another HOST:PORT", self.listen)
        })?;
        let address = listener.local_addr()?;
        let simulated = monitor.status.simulated;

        let daemon = Daemon::new(monitor, stop);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let console = state.as_deref().map(|state| open_console(state, &daemon.handle()));
        let _console = console.transpose()?;
        self.start_beside(runtime, listener, daemon.handle())?;
        announce(address, simulated)?;
        daemon.run()?;
        info!("stopped");
        Ok(ExitCode::SUCCESS)
    }

    /// HTTP and signals get a thread of their own, and sweeps keep this one.
    fn start_beside(self, runtime: Runtime, listener: TcpListener, daemon: Handle) -> Result<()> {
        let entered = runtime.enter();
        for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
            let (mut signals, daemon) = (signal(kind)?, daemon.clone());
            runtime.spawn(async move { signals.recv().await.inspect(|()| daemon.stop()) });
        }
        // A write past a limit on file size should fail as on a full disk, and not end the daemon.
        drop(signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?);
        let router =
            monitor::http::router(daemon.clone()).merge(html::page::router(daemon.clone()));
        let (mut hangups, args) = (signal(SignalKind::hangup())?, Arc::new(self));
        runtime.spawn(async move {
            while hangups.recv().await.is_some() {
                let (args, daemon) = (args.clone(), daemon.clone());
                let _ = tokio::task::spawn_blocking(move || args.reload(&daemon)).await;
            }
        });
        listener.set_nonblocking(true)?;
        let listener = tokio::net::TcpListener::from_std(listener)?;
        drop(entered);
        std::thread::spawn(move || runtime.block_on(monitor::http::serve(listener, router)));
        Ok(())
    }

    fn reload(&self, daemon: &Handle) {
        match self.settings() {
            Ok(new) => {
                if daemon
                    .request(ConsoleRequest::Configure(Box::new(|settings| *settings = new)))
                    .is_ok()
                {
                    info!("settings reloaded");
                }
            }
            Err(error) => warn!("the settings stay as they were: {error:#}"),
        }
    }
}

fn open_console(state: &Path, daemon: &Handle) -> Result<console::Socket> {
    console::Socket::open(state, daemon.clone())
        .with_context(|| format!("cannot open the console's socket in {}", state.display()))
}

/// The one line on standard output, from which a script can take the address.
fn announce(address: SocketAddr, simulated: bool) -> Result<()> {
    let what = if simulated { "a simulated cluster " } else { "" };
    print_bytes(format!("Serving {what}on http://{address}\n").as_bytes())
}
