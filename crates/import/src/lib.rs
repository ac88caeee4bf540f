//! Reads other tools' output, and saved snapshots, into the model. No I/O; one file per format.
#![forbid(unsafe_code)]

pub mod fabric;
pub mod interrupts;
pub mod pci_config;
pub mod port_fields;
pub mod snapshot;

mod devices;
mod headings;
mod labelled;
mod labels;
mod lspci;
mod paste;
mod perftest;
mod words;

use model::{Host, Snapshot, SnapshotBuilder};

pub use model::nodeset;
pub use paste::{Line, Paste};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("this snapshot is damaged or cut short: {0}")]
    DamagedSnapshot(serde_json::Error),
    #[error("this snapshot is damaged: a cable leads to a port that it does not hold")]
    BrokenFabric,
    #[error("this snapshot has format {0}, and this ibscope reads format 1: use a newer ibscope")]
    OtherFormat(u32),
    #[error("{0}: collect from fewer hosts at a time")]
    FleetTooLarge(&'static str),
    #[error("the label {0}")]
    LabelTooLarge(nodeset::Error),
    #[error(
        "it holds several hosts, and nothing says where each begins: put `=== NAME ===` above each"
    )]
    HostsRunTogether,
    /// Text of a known kind that cannot be read without a guess. The message names the cause.
    #[error("{0}")]
    Ambiguous(String),
}

/// All that the bytes hold, of whatever kinds. It is empty if nothing was understood.
pub fn read(bytes: &[u8]) -> Result<Snapshot, Error> {
    let mut whole = SnapshotBuilder::default();
    read_each(bytes, &mut |part| whole.add(part))?;
    Ok(whole.finish())
}

/// As [`read`], a host or a saved snapshot at a time, so that a fleet need not be held whole.
/// Hosts that gave the same text come together, as [`Host::alike`].
pub fn read_each(bytes: &[u8], take: &mut dyn FnMut(Snapshot)) -> Result<(), Error> {
    let text = paste::decoded(bytes);
    // Looking for labels and undoing quoting take longer than parsing a snapshot does.
    if let Some(saved) = snapshot::read_untouched(&text) {
        take(saved);
        return Ok(());
    }
    if labelled::read(&text, take)? {
        Ok(())
    } else {
        read_paste(&Paste::of(paste::lines(&text)), take)
    }
}

fn read_paste(paste: &Paste, take: &mut dyn FnMut(Snapshot)) -> Result<(), Error> {
    let (mut saved, around) = snapshot::read_all(paste.text())?;
    let Some(last) = saved.last_mut() else { return read_tools(paste).map(take) };
    last.merge(read_tools(&paste.parts(around))?);
    saved.into_iter().for_each(take);
    Ok(())
}

fn read_tools(paste: &Paste) -> Result<Snapshot, Error> {
    let listed = devices::read(paste);
    let mut snapshot = Snapshot {
        hosts: lspci::read(paste, listed.len())?,
        fabric: fabric::read(paste)?,
        ..Snapshot::default()
    };
    match (snapshot.hosts.len(), listed.len()) {
        (0 | 1, _) | (_, 0 | 1) => snapshot.add_hosts(listed),
        (dumps, lists) if dumps == lists => {
            snapshot.hosts.iter_mut().zip(listed).for_each(|(host, more)| host.merge(more));
        }
        _ => return Err(Error::HostsRunTogether),
    }
    let rest = Host {
        measurements: perftest::read(paste),
        interrupts: interrupts::read(paste)?,
        ..Host::default()
    };
    snapshot.add_hosts(Vec::from_iter((rest != Host::default()).then_some(rest)));
    Ok(snapshot)
}
