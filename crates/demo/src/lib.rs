//! A small simulated cluster with planted faults, judged by the same rules as any other.

mod gpu_host;
mod hosts;
mod interrupts;
pub mod live;
mod roce_host;
pub mod subnet;

use anyhow::Result;
use model::Snapshot;

pub fn snapshot() -> Result<Snapshot> {
    let mut hosts = hosts::all();
    hosts.iter_mut().for_each(interrupts::add);
    Ok(Snapshot {
        simulated: true,
        hosts,
        fabric: Some(subnet::discovered()?),
        ..Snapshot::default()
    })
}

/// With a GPU host and a RoCE host, which are in no subnet and like no other host.
pub fn whole_site() -> Result<Snapshot> {
    let mut snapshot = snapshot()?;
    snapshot.hosts.extend([gpu_host::host(), roce_host::host()]);
    Ok(snapshot)
}
