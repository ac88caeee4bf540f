//! ibscope's own saved form: one JSON object, with a format version.

use std::io::{self, Write};
use std::ops::Range;

use model::{Fabric, Snapshot};
use serde::{Deserialize, Serialize};

use crate::Error;

pub const FORMAT: u32 = 1;
const KIND: &str = "ibscope-snapshot";

#[derive(Serialize, Deserialize)]
struct Stored<S> {
    kind: String,
    format: u32,
    snapshot: S,
}

/// The first fields of a stored snapshot, which every version will keep.
#[derive(Deserialize)]
struct Version {
    format: u32,
}

pub fn write(snapshot: &Snapshot) -> Vec<u8> {
    let mut bytes = Vec::new();
    write_to(snapshot, &mut bytes).expect("the model's map keys are all text or numbers");
    bytes
}

/// Short lines, since `srun --label` splits long ones.
pub fn write_to(snapshot: &Snapshot, mut out: impl Write) -> io::Result<()> {
    let stored = Stored { kind: KIND.to_owned(), format: FORMAT, snapshot };
    let layout = serde_json::ser::PrettyFormatter::with_indent(b" ");
    stored.serialize(&mut serde_json::Serializer::with_formatter(&mut out, layout))?;
    out.write_all(b"\n")
}

/// The snapshot, if `text` is one and no more, as it was written.
pub(crate) fn read_untouched(text: &str) -> Option<Snapshot> {
    (text.starts_with('{') && start_of_next(text).is_some()).then_some(())?;
    let (snapshot, length) = parse(text).ok()?;
    text[length..].trim().is_empty().then_some(snapshot)
}

/// The snapshots in `text`, and where the text before, between and after them lies.
pub(crate) fn read_all(text: &str) -> Result<(Vec<Snapshot>, Vec<Range<usize>>), Error> {
    let (mut snapshots, mut around, mut done) = (Vec::new(), Vec::new(), 0);
    while let Some(skipped) = start_of_next(&text[done..]) {
        let start = done + skipped;
        let (snapshot, length) = parse(&text[start..])?;
        snapshots.push(snapshot);
        around.push(done..start);
        done = start + length;
    }
    around.push(done..text.len());
    Ok((snapshots, around))
}

/// A tool that sorts keys may have moved the marker, so a brace that opens the text goes first.
fn start_of_next(text: &str) -> Option<usize> {
    let marker = text.find(&format!("\"{KIND}\""))?;
    let opens = text.trim_start().starts_with('{');
    if opens { text.find('{') } else { text[..marker].rfind('{') }
}

/// The snapshot that opens `json`, and its length.
fn parse(json: &str) -> Result<(Snapshot, usize), Error> {
    let reader = || serde_json::Deserializer::from_str(json);
    let mut values = reader().into_iter::<Stored<Snapshot>>();
    match values.next().expect("a brace opens the text") {
        Ok(Stored { format: FORMAT, snapshot, .. }) => {
            let consistent = snapshot.fabric.as_ref().is_none_or(Fabric::is_consistent);
            consistent.then_some((snapshot, values.byte_offset())).ok_or(Error::BrokenFabric)
        }
        Ok(Stored { format, .. }) => Err(Error::OtherFormat(format)),
        Err(damage) => match Version::deserialize(&mut reader()) {
            Ok(Version { format }) if format != FORMAT => Err(Error::OtherFormat(format)),
            _ => Err(Error::DamagedSnapshot(damage)),
        },
    }
}
