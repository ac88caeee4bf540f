//! Reads other tools' output, and saved snapshots, into the model. No I/O; one file per format.
#![forbid(unsafe_code)]

pub mod fabric;
pub mod interrupts;
pub mod nodeset;
pub mod pci_config;
pub mod port_fields;
pub mod snapshot;

mod devices;
mod headings;
mod labelled;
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
    #[error("its labels name more than 2,000,000 hosts in all: collect without clush's -bL")]
    TooManyHosts,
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
    let mut whole = Snapshot::default();
    read_each(bytes, &mut |part| whole.merge(part))?;
    Ok(whole)
}

/// As [`read`], a host or a saved snapshot at a time, so that a fleet need not be held whole.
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
    last.merge(read_tools(&Paste::of(around.into_iter().flat_map(str::lines)))?);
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
