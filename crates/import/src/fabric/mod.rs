//! What infiniband-diags prints about a subnet, and the files that configure one.

pub mod guid2lid;
pub mod ibdiag_conf;
pub mod ibnetdiscover_writer;
pub mod name_map;
pub mod opensm_conf;
pub mod partitions_conf;
pub mod sm_conf;
pub mod tables;

mod iblinkinfo;
mod ibnetdiscover;
mod ibnetdiscover_ports;
mod ibnodes;
mod ibqueryerrors;
mod link_line;
mod listing;
mod perfquery;
mod scan;

use model::{Fabric, Snapshot};

use crate::{Error, Paste};

/// Each of these reads one tool's lines, and adds them to the fabric that was found so far.
macro_rules! readers {
    ($($name:ident = $module:ident;)+) => {$(
        pub(crate) fn $name(paste: &Paste, found: &mut Snapshot) -> Result<(), Error> {
            add(found, $module::read(paste));
            Ok(())
        }
    )+};
}

readers! {
    read_topology = ibnetdiscover;
    read_ports = ibnetdiscover_ports;
    read_links = iblinkinfo;
    read_errors = ibqueryerrors;
    read_counters = perfquery;
    read_nodes = ibnodes;
}

pub(crate) fn add(found: &mut Snapshot, fabric: Option<Fabric>) {
    match (&mut found.fabric, fabric) {
        (Some(known), Some(more)) => known.merge(more),
        (known, more) => *known = known.take().or(more),
    }
}

/// A line of a configuration file that cannot be taken as it stands.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct BadLine {
    pub line: usize,
    pub problem: String,
}

/// Hands `take` each line that is neither empty nor a comment, until it names a problem.
pub(crate) fn each_line(
    bytes: &[u8],
    mut take: impl FnMut(&str) -> Result<(), String>,
) -> Result<(), BadLine> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    for (line, raw) in (1..).zip(text.lines()) {
        let paste = Paste::new(raw.as_bytes());
        for content in paste.lines().filter(|content| !content.starts_with('#')) {
            take(content).map_err(|problem| BadLine { line, problem })?;
        }
    }
    Ok(())
}
