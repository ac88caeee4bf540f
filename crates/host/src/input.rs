//! Reads the files, folders and archives that a command is given.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use model::fabric::CablingPlan;
use model::{Baseline, Host, Snapshot, SnapshotBuilder, Unread};

use crate::archive::{self, Budget, Content};
use crate::{Root, SysDir};

const MAX_INPUT_MIB: u64 = 512;
const MAX_FOLDER_DEPTH: usize = 32;

/// Beside `sys/` and `proc/`, these of a sosreport's thousands of files bear on RDMA.
const READ_OF_SOSREPORT: [&str; 3] =
    ["sos_commands/pci", "sos_commands/infiniband", "sos_commands/kernel/dmesg"];

/// What one file, folder or archive holds; empty if it was not understood.
pub fn read_file(path: &Path) -> Result<Snapshot> {
    let mut whole = SnapshotBuilder::default();
    read_each(path, &mut |part| whole.add(part))?;
    Ok(whole.finish())
}

/// As [`read_file`], a host at a time where the file holds many.
pub fn read_each(path: &Path, take: &mut dyn FnMut(Snapshot)) -> Result<()> {
    let place = Place::top(path);
    if path.is_dir() {
        path.read_dir().with_context(|| format!("cannot read {}", place.name))?;
        place.folder(&SysDir::on_disk(path, place.budget.clone())).map(take)
    } else {
        place.file(read_bytes(path)?, take)
    }
}

/// A cabling plan, or the hosts and the fabric of anything that [`read_file`] takes.
pub fn read_baseline(path: &Path) -> Result<Baseline> {
    let (mut place, name) = (Place::top(path), name_of(path));
    let snapshot = if path.is_dir() {
        read_file(path)?
    } else {
        let content =
            archive::unpack(read_bytes(path)?, &place.budget, &mut place.layers, is_wanted);
        match content.with_context(|| format!("cannot unpack {name}"))? {
            Content::Archive(tree) => {
                place.folder(&SysDir::of_archive(tree, place.budget.clone()))?
            }
            Content::File(bytes) => match import::plan::read(&bytes) {
                Some(plan) => {
                    return Ok(Baseline { plans: vec![plan.context(name)?], hosts: vec![] });
                }
                None => place.whole_file(bytes)?,
            },
        }
    };
    let Snapshot { mut hosts, fabric, .. } = snapshot.joined();
    hosts.retain(Host::has_hardware);
    let plan = fabric.map(|fabric| CablingPlan::from(&fabric)).filter(|it| !it.cables.is_empty());
    ensure!(
        plan.is_some() || !hosts.is_empty(),
        "{name} holds no baseline. That is a snapshot, a topology, ibdm's .topo, or a spreadsheet \
         saved as CSV, with headings such as StartDevice, StartPort, EndDevice and EndPort"
    );
    Ok(Baseline { plans: Vec::from_iter(plan), hosts })
}

/// Where in one input a file or a folder is.
#[derive(Clone)]
struct Place {
    name: String,
    budget: Arc<Budget>,
    layers: usize,
    folders: usize,
}

impl Place {
    fn top(path: &Path) -> Self {
        Self { name: name_of(path), budget: Arc::default(), layers: 0, folders: 0 }
    }

    fn at(&self, name: &str) -> Self {
        let name = format!("{}/{name}", self.name.trim_end_matches('/'));
        Self { name, folders: self.folders + 1, ..self.clone() }
    }

    fn unread(&self, looks_like: &str) -> Snapshot {
        Snapshot { unread: vec![Unread::whole(&self.name, looks_like)], ..Snapshot::default() }
    }

    fn file(mut self, bytes: Vec<u8>, take: &mut dyn FnMut(Snapshot)) -> Result<()> {
        let content = archive::unpack(bytes, &self.budget, &mut self.layers, is_wanted);
        let bytes = match content.with_context(|| format!("cannot unpack {}", self.name))? {
            Content::File(bytes) => bytes,
            Content::Archive(tree) => {
                return self.folder(&SysDir::of_archive(tree, self.budget.clone())).map(take);
            }
        };
        if let Some(module) = import::cables::read_image(&bytes) {
            take(module);
            return Ok(());
        }
        let mut says_something = false;
        let mut take_named = |mut part: Snapshot| {
            part.unread.iter_mut().filter(|it| it.file.is_empty()).for_each(|unread| {
                unread.file = self.name.as_str().into();
            });
            says_something |= part != Snapshot::default();
            take(part);
        };
        let is_text = import::is_text(&bytes);
        if is_text {
            import::read_each(&bytes, &mut take_named).with_context(|| self.name.clone())?;
        }
        if !says_something {
            let lines = bytes.trim_ascii_end().split(|byte| *byte == b'\n').count();
            let mut part = self.unread(match is_text {
                _ if bytes.trim_ascii().is_empty() => "an empty file",
                true => "text that holds no tool's output",
                false => "a file that is not text",
            });
            if is_text && !bytes.trim_ascii().is_empty() {
                (part.unread[0].first_line, part.unread[0].last_line) = (Some(1), Some(lines));
            }
            take(part);
        }
        Ok(())
    }

    /// A saved `sys/` and `proc/`, the files beside them, and the folders below.
    fn folder(&self, dir: &SysDir) -> Result<Snapshot> {
        if self.folders > MAX_FOLDER_DEPTH {
            bail!("{} is more than {MAX_FOLDER_DEPTH} folders deep", self.name);
        }
        let (mut whole, root) = (SnapshotBuilder::default(), Root::at(dir));
        let mut names = dir.names();
        if let Some(root) = &root {
            whole.add(Snapshot { hosts: vec![crate::read(root, None)], ..Snapshot::default() });
            self.budget.check().with_context(|| format!("cannot unpack {}", self.name))?;
            names.retain(|name| name != "sys" && name != "proc");
        }
        if dir.dir("sos_commands").is_dir() {
            whole.add(self.unread("the rest of a sosreport"));
            names = READ_OF_SOSREPORT
                .iter()
                .filter(|it| dir.has(it))
                .map(|it| stored_name(dir, it))
                .collect();
        } else if root.is_some()
            && dir.dir("proc/self").real_path() == Path::new("/proc/self").canonicalize().ok()
        {
            // This machine's own root folder, of which the rest is not meant.
            names.clear();
        }
        let mut folders = Vec::new();
        for name in names {
            let (place, child) = (self.at(&name), dir.dir(&name));
            if !child.is_dir() {
                match dir.raw(&name, (MAX_INPUT_MIB << 20) + 1) {
                    Ok(bytes) if bytes.len() as u64 > MAX_INPUT_MIB << 20 => {
                        bail!("cannot read {}: {}", place.name, too_large())
                    }
                    Ok(bytes) => whole.add(place.whole_file(bytes)?),
                    Err(_) => whole.add(place.unread("a file that cannot be opened")),
                }
            } else if name.starts_with('.') || name == "__MACOSX" || dir.link_name(&name).is_some()
            {
                whole.add(place.unread("a hidden or linked folder"));
            } else {
                folders.push((name, place.folder(&child)?));
            }
        }
        name_hosts(&mut folders);
        folders.into_iter().for_each(|(_, snapshot)| whole.add(snapshot));
        Ok(whole.finish())
    }

    fn whole_file(self, bytes: Vec<u8>) -> Result<Snapshot> {
        let mut whole = SnapshotBuilder::default();
        self.file(bytes, &mut |part| whole.add(part))?;
        Ok(whole.finish())
    }
}

/// The name with the suffix that a compressor has given it, if any has.
fn stored_name(dir: &SysDir, name: &str) -> String {
    let (folder, file) = name.rsplit_once('/').unwrap_or(("", name));
    let is_it = |stored: &String| {
        stored.strip_prefix(file).is_some_and(|rest| archive::SUFFIXES.contains(&rest))
    };
    dir.dir(folder)
        .names()
        .into_iter()
        .find(is_it)
        .map_or(name.into(), |stored| format!("{folder}/{stored}"))
}

/// Folders side by side that hold the same tools' output are each a host, and give it their name.
fn name_hosts(folders: &mut [(String, Snapshot)]) {
    let kinds =
        |host: &Host| [!host.devices.is_empty(), !host.pci.is_empty(), host.interrupts.is_some()];
    let each = folders
        .iter()
        .filter_map(|(_, it)| it.hosts.iter().exactly_one().ok().map(kinds))
        .collect_vec();
    if (0..3).any(|kind| each.iter().filter(|has| has[kind]).count() > 1) {
        for (name, snapshot) in folders {
            if let [host] = &mut snapshot.hosts[..] {
                host.name.get_or_insert_with(|| name.as_str().into());
            }
        }
    }
}

/// False for the members of a sosreport that are never read.
fn is_wanted(member: &Path) -> bool {
    let mut parts = member.iter();
    let is_top = |part: &std::ffi::OsStr| part.as_encoded_bytes().starts_with(b"sosreport-");
    if !parts.any(is_top) || parts.as_path().as_os_str().is_empty() {
        return true;
    }
    let rest = parts.as_path().to_string_lossy();
    ["sys/", "proc/"].iter().chain(&READ_OF_SOSREPORT).any(|start| rest.starts_with(start))
}

fn too_large() -> String {
    format!("it is larger than the limit of {MAX_INPUT_MIB} MiB")
}

/// The content of a file, or of standard input for `-`, up to the limit on input.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    const LIMIT: u64 = MAX_INPUT_MIB << 20;
    let read = || -> Result<Vec<u8>> {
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
