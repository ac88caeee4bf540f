//! What infiniband-diags prints about a subnet, and the files that configure one.

pub mod ibdiag_conf;
pub mod ibnetdiscover_writer;
pub mod name_map;
pub mod opensm_conf;

mod iblinkinfo;
mod ibnetdiscover;
mod ibnetdiscover_ports;
mod ibqueryerrors;
mod link_line;
mod listing;
mod perfquery;
mod scan;

use model::Fabric;

use crate::{Error, Paste};

type Reader = fn(&str) -> Option<Fabric>;

/// Each reader, after marks of which its format has at least one. They rule other text out quickly.
const READERS: [(&[&str], Reader); 5] = [
    (&["guid=0x", "\"s-", "\"h-", "\"["], ibnetdiscover::read),
    (&["' )", "'\n"], ibnetdiscover_ports::read),
    (&["==("], iblinkinfo::read),
    (&["guid", "nodes checked"], ibqueryerrors::read),
    (&[":..."], perfquery::read),
];

/// All that the paste says about a subnet; `None` if it says nothing.
pub fn read(paste: &Paste) -> Result<Option<Fabric>, Error> {
    let (text, lower) = (paste.text(), paste.lower_case());
    let likely = READERS.iter().filter(|(marks, _)| marks.iter().any(|mark| lower.contains(mark)));
    Ok(likely.filter_map(|(_, read)| read(text)).reduce(|mut fabric, more| {
        fabric.merge(more);
        fabric
    }))
}

/// A line of a configuration file that cannot be taken as it stands.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct BadLine {
    pub line: usize,
    pub problem: String,
}

/// Hands `take` each line that is neither empty nor a comment, until it names a problem.
fn each_line(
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
