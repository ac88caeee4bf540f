//! Reads the files and folders that a command is given.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use model::{Snapshot, SnapshotBuilder};

use crate::Root;

const MAX_INPUT_MIB: u64 = 512;

/// What one file or folder holds; empty if it was not understood.
pub fn read_file(path: &Path) -> Result<Snapshot> {
    if path.is_dir() {
        read_folder(path)
    } else {
        import::read(&read_bytes(path)?).with_context(|| name_of(path))
    }
}

/// As [`read_file`], a host at a time where the file holds many.
pub fn read_each(path: &Path, take: &mut dyn FnMut(Snapshot)) -> Result<()> {
    if path.is_dir() {
        read_folder(path).map(take)
    } else {
        import::read_each(&read_bytes(path)?, take).with_context(|| name_of(path))
    }
}

/// A saved `sys/` and `proc/`, or else the files that lie in the folder.
fn read_folder(folder: &Path) -> Result<Snapshot> {
    if let Some(root) = Root::saved(folder) {
        return Ok(Snapshot { hosts: vec![crate::read(&root, None)], ..Snapshot::default() });
    }
    let mut whole = SnapshotBuilder::default();
    let entries = folder.read_dir().with_context(|| format!("cannot read {}", name_of(folder)))?;
    for file in entries.flatten().map(|entry| entry.path()).filter(|f| f.is_file()).sorted() {
        whole.add(read_file(&file)?);
    }
    Ok(whole.finish())
}

/// The content of a file, or of standard input for `-`, up to the limit on input.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    const LIMIT: u64 = MAX_INPUT_MIB << 20;
    let read = || -> Result<Vec<u8>> {
        let too_large = || format!("it is larger than the limit of {MAX_INPUT_MIB} MiB");
        let file = if path == Path::new("-") {
            std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned()?.into()
        } else {
            File::open(path)?
        };
        let size = file.metadata()?.len();
        ensure!(size <= LIMIT, too_large());
        let mut bytes = Vec::with_capacity(size as usize);
        file.take(LIMIT + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= LIMIT, too_large());
        Ok(bytes)
    };
    read().with_context(|| format!("cannot read {}", name_of(path)))
}

pub fn name_of(path: &Path) -> String {
    if path == Path::new("-") { "standard input".into() } else { path.display().to_string() }
}
