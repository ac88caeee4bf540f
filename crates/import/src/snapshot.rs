//! ibscope's own saved form: one JSON object, with a format version.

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

/// Short lines, since `srun --label` splits long ones.
pub fn write(snapshot: &Snapshot) -> Vec<u8> {
    let stored = Stored { kind: KIND.to_owned(), format: FORMAT, snapshot };
    let mut bytes = Vec::new();
    let layout = serde_json::ser::PrettyFormatter::with_indent(b" ");
    let mut json = serde_json::Serializer::with_formatter(&mut bytes, layout);
    stored.serialize(&mut json).expect("the model's map keys are all text or numbers");
    bytes.push(b'\n');
    bytes
}

/// Reads the snapshot in `text`, if it holds one. Prose may stand before and after it.
pub(crate) fn read(text: &str) -> Option<Result<Snapshot, Error>> {
    let marker = text.find(&format!("\"{KIND}\""))?;
    let start = match text.trim_start() {
        whole if whole.starts_with('{') => whole,
        _ => &text[text[..marker].rfind('{')?..],
    };
    Some(parse(start))
}

fn parse(json: &str) -> Result<Snapshot, Error> {
    let reader = || serde_json::Deserializer::from_str(json);
    match Stored::<Snapshot>::deserialize(&mut reader()) {
        Ok(Stored { format: FORMAT, snapshot, .. }) => {
            let consistent = snapshot.fabric.as_ref().is_none_or(Fabric::is_consistent);
            consistent.then_some(snapshot).ok_or(Error::BrokenFabric)
        }
        Ok(Stored { format, .. }) => Err(Error::OtherFormat(format)),
        Err(damage) => match Version::deserialize(&mut reader()) {
            Ok(Version { format }) if format != FORMAT => Err(Error::OtherFormat(format)),
            _ => Err(Error::DamagedSnapshot(damage)),
        },
    }
}
