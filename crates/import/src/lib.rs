//! Reads other tools' output, and saved snapshots, into the model. No I/O; one file per format.
#![forbid(unsafe_code)]

pub mod cables;
pub mod fabric;
pub mod ignores;
pub mod interrupts;
pub mod kernel_log;
pub mod pci_config;
pub mod plan;
pub mod port_fields;
pub mod snapshot;
pub mod tools;

mod devices;
mod errors;
mod headings;
mod labelled;
mod labels;
mod lspci;
mod mlnx_tune;
mod nccl;
mod nvidia_smi;
mod osu;
mod paste;
mod perftest;
mod rdma_tool;
mod roce;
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
    if is_utf_16(bytes) {
        return read_each(paste::decoded(bytes).as_bytes(), take);
    }
    // Logs and tables are read before a paste is cleaned.
    let marks = ["CCL\u{a0}INFO", "Unicast\u{a0}lids", "routes:\u{a0}Switch"];
    if !bytes.is_ascii()
        && marks.iter().any(|it| memchr::memmem::find(bytes, it.as_bytes()).is_some())
    {
        return read_each(paste::decoded(bytes).replace('\u{a0}', " ").as_bytes(), take);
    }
    match nccl::log::extract(bytes)? {
        Some(log) => log.pass_on(take, read_without_log),
        None => read_without_log(bytes, take),
    }
}

fn read_without_log(bytes: &[u8], take: &mut dyn FnMut(Snapshot)) -> Result<(), Error> {
    if let Some((tables, rest)) = fabric::tables::extract(bytes)? {
        take(Snapshot { tables, ..Snapshot::default() });
        return if rest.trim_ascii().is_empty() { Ok(()) } else { read_text(&rest, take) };
    }
    read_text(bytes, take)
}

fn read_text(bytes: &[u8], take: &mut dyn FnMut(Snapshot)) -> Result<(), Error> {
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

/// False for a program or an image, in which there is nothing to look for.
pub fn is_text(bytes: &[u8]) -> bool {
    let start = &bytes[..bytes.len().min(4096)];
    is_utf_16(start) || start.iter().filter(|byte| **byte == 0).count() * 10 <= start.len()
}

fn is_utf_16(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff")
}

fn read_paste(paste: &Paste, take: &mut dyn FnMut(Snapshot)) -> Result<(), Error> {
    let (mut saved, around) = snapshot::read_all(paste.text())?;
    let Some(last) = saved.last_mut() else { return tools::read(paste, |_| true).map(take) };
    last.merge(tools::read(&paste.parts(around), |_| true)?);
    saved.into_iter().for_each(take);
    Ok(())
}

/// Adds one tool's hosts to those of the tools before it. Where both show as many, they pair in order.
fn add_in_order(found: &mut Snapshot, hosts: Vec<Host>) -> Result<(), Error> {
    match (found.hosts.len(), hosts.len()) {
        (0 | 1, _) | (_, 0 | 1) => found.add_hosts(hosts),
        (known, more) if known == more => {
            found.hosts.iter_mut().zip(hosts).for_each(|(host, more)| host.merge(more));
        }
        _ if hosts.iter().any(Host::has_hardware) => return Err(Error::HostsRunTogether),
        _ => found.add_hosts(hosts),
    }
    Ok(())
}

/// Adds what a tool says of one host, unless that is nothing.
fn add_host(found: &mut Snapshot, host: Host) {
    if host != Host::default() {
        found.add_hosts(vec![host]);
    }
}
