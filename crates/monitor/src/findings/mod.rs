//! Judges each sweep by the rules of `check`, and follows findings from their start to their end.

mod faults;
mod fec;
mod host;
mod judge;
mod manager;

use serde::{Deserialize, Serialize};

pub(crate) use judge::{Judge, Sweep};

/// What findings rest on besides the totals and the topology. It is stored as JSON.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Memory {
    pub faults: faults::Faults,
    pub fec: fec::FecMemory,
    pub host: host::HostMemory,
    manager: manager::ManagerMemory,
}
