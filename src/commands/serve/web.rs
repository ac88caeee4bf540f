//! Puts the performance manager, its HTTP server, its console and its signals together.

use std::net::TcpListener;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result};
use monitor::http::HostName;
use monitor::{Daemon, Mode, Monitor, Settings, Source, Store};

use crate::commands::console::Console;
use crate::output::print_bytes;

#[derive(Clone, clap::Args)]
#[group(skip)]
pub struct Web {
    /// Serve HTTP here. With port 0, the system chooses one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:9315")]
    listen: String,

    /// Refuse HTTP requests whose Host header is not this name or address. May be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    allow_host: Vec<HostName>,
}

impl Web {
    pub fn start<S: Source>(
        &self,
        (source, settings): (S, Settings),
        (state, mode): (Option<&Path>, Mode),
        stop: Arc<AtomicBool>,
        read_settings: impl Fn() -> Result<Settings> + Send + Sync + 'static,
    ) -> Result<Daemon<S>> {
        let in_state = || match state {
            Some(folder) => format!("cannot keep the state (--state) in {}", folder.display()),
            None => "cannot keep the history in a temporary file".into(),
        };
        let store = state.map_or_else(Store::temporary, |it| Store::open(it, mode));
        let monitor = store.and_then(|store| Monitor::new(source, settings, store));
        let mut monitor = monitor.with_context(in_state)?;
        monitor.status.simulated = mode == Mode::Demo;
        let listener = TcpListener::bind(&self.listen).with_context(|| {
            format!("cannot listen on {}; --listen takes another HOST:PORT", self.listen)
        })?;
        let address = listener.local_addr()?;
        let mut daemon = Daemon::new(monitor, stop);
        let handle = daemon.handle();
        if let Some(state) = state {
            let console =
                Console { manager: handle.manager.clone(), monitor: Some(handle.clone()) };
            daemon
                .open_console(state, console.executor())
                .with_context(|| Console::cannot_open(state))?;
        }
        let routes =
            monitor::http::router(handle.clone()).merge(html::page::router(handle.clone()));
        let routes = monitor::http::only_for(&self.allow_host, routes);
        monitor::serve_with_signals(handle, listener, routes, read_settings)?;
        // The one line on standard output, from which a script can take the address.
        let what = if mode == Mode::Demo { "a simulated cluster " } else { "" };
        print_bytes(format!("Serving {what}on http://{address}\n").as_bytes())?;
        Ok(daemon)
    }
}
