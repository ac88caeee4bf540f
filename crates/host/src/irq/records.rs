//! What the shim has noted in a program that `ibscope run` started.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use model::Text;
use rustix::fs::{Mode, OFlags};
use shim::record::{FILE_PREFIX, MAX_HANDLES, Qp, Record};

use crate::SysDir;

/// Queue pairs by their device, then by their number.
pub type Records = HashMap<Text, HashMap<u32, Qp>>;

/// Empty for other programs, and for other users' unless root asks.
pub fn read(process: &SysDir) -> Records {
    let mut records = Records::new();
    for descriptor in process.path().join("fd").read_dir().into_iter().flatten().flatten() {
        let path = descriptor.path();
        let Some((device, table)) = device_of(&path).and_then(|d| Some((d, content(&path)?)))
        else {
            continue;
        };
        let known = records.entry(device).or_default();
        for record in table.as_chunks().0.iter().filter_map(Record::parse) {
            if let Record::Qp(qp) = record
                && known.get(&qp.number).is_none_or(|earlier| earlier.created < qp.created)
            {
                known.insert(qp.number, qp);
            }
        }
    }
    records
}

/// Whether the program, or one that led to it, was started by `ibscope run`.
pub fn started_by_run(process: &SysDir) -> bool {
    let variable = format!("{}=", shim::settings::VECTORS);
    let environment = process.bytes("environ").unwrap_or_default();
    environment.split(|byte| *byte == 0).any(|entry| entry.starts_with(variable.as_bytes()))
}

fn device_of(descriptor: &Path) -> Option<Text> {
    let target = descriptor.read_link().ok()?;
    let name = target.to_str()?.strip_prefix("/memfd:")?.strip_prefix(FILE_PREFIX)?;
    Some(name.trim_end_matches(" (deleted)").into())
}

/// The program may put anything at that descriptor meanwhile, so the read cannot block or run on.
fn content(descriptor: &Path) -> Option<Vec<u8>> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(descriptor, flags, Mode::empty()).ok()?);
    file.metadata().ok().filter(|found| found.is_file())?;
    let mut bytes = Vec::new();
    file.take(u64::from(MAX_HANDLES) * Record::SIZE as u64).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}
