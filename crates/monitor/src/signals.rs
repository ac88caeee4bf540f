//! The daemon's second thread, which serves HTTP and takes signals.

use std::io;
use std::net::TcpListener;
use std::sync::Arc;

use axum::Router;
use tokio::signal::unix::{SignalKind, signal};
use tracing::{info, warn};

use crate::{ConsoleRequest, Handle, Settings, http};

/// SIGTERM and SIGINT stop the daemon, and SIGHUP gives it what `read_settings` reads.
pub fn serve_with_signals(
    daemon: Handle,
    listener: TcpListener,
    router: Router,
    read_settings: impl Fn() -> anyhow::Result<Settings> + Send + Sync + 'static,
) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let entered = runtime.enter();
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let (mut signals, daemon) = (signal(kind)?, daemon.clone());
        runtime.spawn(async move { signals.recv().await.inspect(|()| daemon.stop()) });
    }
    // A write past a limit on file size should fail as on a full disk, and not end the daemon.
    drop(signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?);
    let (mut hangups, read_settings) = (signal(SignalKind::hangup())?, Arc::new(read_settings));
    runtime.spawn(async move {
        while hangups.recv().await.is_some() {
            let (read_settings, daemon) = (read_settings.clone(), daemon.clone());
            let _ = tokio::task::spawn_blocking(move || match reload(&daemon, &*read_settings) {
                Ok(()) => info!("settings reloaded"),
                Err(error) => warn!("the settings stay as they were: {error:#}"),
            })
            .await;
        }
    });
    listener.set_nonblocking(true)?;
    let listener = tokio::net::TcpListener::from_std(listener)?;
    drop(entered);
    std::thread::spawn(move || runtime.block_on(http::serve(listener, router)));
    Ok(())
}

fn reload(daemon: &Handle, read: &dyn Fn() -> anyhow::Result<Settings>) -> anyhow::Result<()> {
    let new = read()?;
    if let Some(file) = new.emptied_file(&daemon.view().settings) {
        anyhow::bail!("{} is now empty. To return to the defaults, restart", file.display());
    }
    Ok(daemon.request(ConsoleRequest::Configure(Box::new(|settings| *settings = new)))?)
}
