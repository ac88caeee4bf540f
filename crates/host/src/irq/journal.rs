//! The masks that IRQs had before ibscope first moved them.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::PathBuf;

use model::{CpuSet, PciAddress, Text};
use rustix::fs::{FlockOperation, flock};
use serde::{Deserialize, Serialize};

use super::error::Error;
use crate::{Root, save_atomically};

const FORMAT: u32 = 1;

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub name: Text,
    pub pci: Option<PciAddress>,
    pub cpus: CpuSet,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    /// IRQ numbers are given out again at each boot.
    boot_id: String,
    irqs: BTreeMap<u32, Entry>,
}

#[derive(Deserialize)]
struct Version {
    format: u32,
}

/// While this exists no other ibscope changes affinity.
pub struct Journal {
    pub path: PathBuf,
    pub entries: BTreeMap<u32, Entry>,
    /// The file was from an earlier boot, and its entries have been left out.
    pub outdated: bool,
    boot_id: String,
    _lock: File,
}

impl Journal {
    pub fn open(root: &Root) -> Result<Self, Error> {
        let folder = root.dir("var/lib/ibscope").path().to_owned();
        let path = folder.join("irq-undo.json");
        let failed = |error| Error::Journal(path.clone(), error);
        let boot_id =
            root.dir("proc/sys/kernel/random").string("boot_id").ok_or(Error::NoBootId)?;

        let lock = || -> io::Result<File> {
            fs::create_dir_all(&folder)?;
            let file = File::create(folder.join("irq-undo.lock"))?;
            // Whoever can open the file could hold the lock.
            file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
            flock(&file, FlockOperation::LockExclusive)?;
            Ok(file)
        };
        let lock = lock().map_err(failed)?;
        let stored = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            read => Some(
                parse(&read.map_err(failed)?)
                    .map_err(|why| Error::Unreadable(path.clone(), why))?,
            ),
        };
        let outdated = stored.as_ref().is_some_and(|stored| stored.boot_id != boot_id);
        let entries = stored.filter(|_| !outdated).map(|stored| stored.irqs).unwrap_or_default();
        Ok(Self { path, entries, outdated, boot_id, _lock: lock })
    }

    /// The entries are on the disk when this returns. With none, there is no file.
    pub fn save(&self) -> Result<(), Error> {
        let save = || -> io::Result<()> {
            if self.entries.is_empty() {
                return if self.path.exists() { fs::remove_file(&self.path) } else { Ok(()) };
            }
            let (boot_id, irqs) = (self.boot_id.clone(), self.entries.clone());
            let json = serde_json::to_vec_pretty(&Stored { format: FORMAT, boot_id, irqs })?;
            save_atomically(&self.path, &json)
        };
        save().map_err(|error| Error::Journal(self.path.clone(), error))
    }
}

fn parse(json: &[u8]) -> Result<Stored, String> {
    let damaged = |error| format!("it is damaged ({error})");
    match serde_json::from_slice::<Version>(json).map_err(damaged)?.format {
        FORMAT => serde_json::from_slice(json).map_err(damaged),
        other => Err(format!("it has format {other}, which needs a newer ibscope")),
    }
}
