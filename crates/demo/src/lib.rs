//! A small simulated cluster with planted faults, judged by the same rules as any other.

mod hosts;
mod interrupts;
pub mod live;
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
