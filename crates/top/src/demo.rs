//! `top --demo`: a real daemon over the simulated subnet, and one of that subnet's hosts.

use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use checks::FabricPort;
use model::{Counter, Host, PortNum, Rise};
use monitor::{Daemon, Handle, Monitor, Settings, Store, Wire};

use super::watch::HostReading;
use ::demo::live::{self, Live};

/// The one whose interrupts are all on one CPU.
const HOST: &str = "node07";
const SWEEP_TIME: Duration = Duration::from_secs(1);
/// The bytes a second at which its interrupts come as fast as in the other demos.
const USUAL_TRAFFIC: f64 = 10e9;

/// The daemon's address, which is on the loopback interface, and the host's readings.
pub fn start(interval: Duration) -> Result<(String, impl Iterator<Item = HostReading>)> {
    let mut settings = Settings::default();
    settings.perfmgr.sweep_time = SWEEP_TIME;
    let subnet = Wire::new(Live::new(*live::HOSTS.start() as u16), &settings);
    let mut monitor = Monitor::new(subnet, settings, Store::temporary()?)?;
    monitor.status.simulated = true;
    let daemon = Daemon::new(monitor, Arc::default());
    let handle = daemon.handle();
    std::thread::spawn(move || daemon.run());
    let address = serve(handle.clone()).context("cannot start the demo's daemon")?;

    let hosts = ::demo::snapshot()?.hosts;
    let host = hosts
        .into_iter()
        .find(|host| host.name.as_deref() == Some(HOST))
        .context("no demo host")?;
    let waits = [Duration::ZERO].into_iter().chain(std::iter::repeat(interval));
    let readings = waits.map(move |wait| {
        std::thread::sleep(wait);
        with_traffic(host.clone(), rise(&handle))
    });
    Ok((address, readings))
}

fn serve(daemon: Handle) -> Result<String> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let address = format!("http://{}", listener.local_addr()?);
    listener.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
    std::thread::spawn(move || {
        runtime.block_on(monitor::http::serve(listener, monitor::http::router(daemon)))
    });
    Ok(address)
}

/// What the daemon has counted on the host's port, so that all views agree.
fn rise(daemon: &Handle) -> Option<Rise> {
    let view = daemon.view();
    let guid = view.fabric()[view.fabric().select_one(HOST).ok()?.0].guid?;
    view.port_totals(FabricPort { guid, port: PortNum(1) })?.rise
}

fn with_traffic(mut host: Host, rise: Option<Rise>) -> HostReading {
    let ports = host.devices.values_mut().flat_map(|device| device.ports.values_mut());
    ports.flat_map(|port| &mut port.counters).for_each(|counters| counters.rise = rise);

    let load = rise.and_then(|rise| rise.per_second(Counter::RcvData)).map(|it| it / USUAL_TRAFFIC);
    let adapters = host.interrupts.iter_mut().flat_map(|interrupts| &mut interrupts.adapters);
    for irq in adapters.flat_map(|adapter| &mut adapter.irqs) {
        irq.per_second = irq.per_second.zip(load).map(|(usual, load)| (usual as f64 * load) as u64);
    }
    HostReading { host, seconds: rise.map(|rise| rise.seconds) }
}
