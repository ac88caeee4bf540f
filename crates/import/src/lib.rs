//! Reads other tools' output, and saved snapshots, into the model. No I/O; one file per format.
#![forbid(unsafe_code)]

pub mod fabric;
pub mod interrupts;
pub mod pci_config;
pub mod port_fields;
pub mod snapshot;

mod devices;
mod lspci;
mod paste;
mod perftest;
mod words;

use model::{Host, Snapshot};

pub use paste::Paste;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("this snapshot is damaged or cut short: {0}")]
    DamagedSnapshot(serde_json::Error),
    #[error("this snapshot is damaged: a cable leads to a port that it does not hold")]
    BrokenFabric,
    #[error("this snapshot has format {0}, and this ibscope reads format 1: use a newer ibscope")]
    OtherFormat(u32),
    /// Text of a known kind that cannot be read without a guess. The message names the cause.
    #[error("{0}")]
    Ambiguous(String),
}

/// All that the bytes hold, of whatever kinds. It is empty if nothing was understood.
pub fn read(bytes: &[u8]) -> Result<Snapshot, Error> {
    let paste = Paste::new(bytes);
    if let Some(saved) = snapshot::read(paste.text()) {
        return saved;
    }
    let mut snapshot = Snapshot {
        hosts: lspci::read(&paste)?,
        fabric: fabric::read(&paste)?,
        ..Snapshot::default()
    };
    snapshot.add_hosts(devices::read(&paste));
    let rest = Host {
        measurements: perftest::read(&paste),
        interrupts: interrupts::read(&paste)?,
        ..Host::default()
    };
    snapshot.add_hosts(Vec::from_iter((rest != Host::default()).then_some(rest)));
    Ok(snapshot)
}
