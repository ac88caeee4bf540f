//! Where a reading command gets its snapshot: files, the demo, or this machine.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use host::Root;
use itertools::Itertools;
use model::Snapshot;
use model::text::listed;

const LARGEST_INPUT_MIB: u64 = 512;

pub const WHAT_IS_READ: &str = "\
ibscope reads its own snapshots, a folder that holds sys/ and proc/, /proc/interrupts, and the \
output of lspci -vv, lspci -xxx, ibstat, ibstatus, ibv_devinfo, perftest (ib_write_bw and its \
like), ibnetdiscover, iblinkinfo, ibqueryerrors and perfquery.";

#[derive(clap::Args)]
#[group(skip)]
pub struct Source {
    /// Snapshots, other tools' saved output, folders that hold sys/ and proc/, or - for standard
    /// input. With none, this machine is read
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Read a simulated cluster with planted faults
    #[arg(long, conflicts_with = "files")]
    demo: bool,
}

impl Source {
    /// For a command that parses its own positional arguments.
    pub fn new(files: Vec<PathBuf>, demo: bool) -> Result<Self> {
        ensure!(files.is_empty() || !demo, "--demo cannot be used with files");
        Ok(Self { files, demo })
    }

    pub fn is_live(&self) -> bool {
        self.files.is_empty() && !self.demo
    }

    pub fn is_demo(&self) -> bool {
        self.demo
    }

    /// The files or the demo; with neither, what `live` reads.
    pub fn read(&self, live: impl FnOnce() -> Result<Snapshot>) -> Result<Snapshot> {
        if self.demo {
            demo::snapshot()
        } else if self.files.is_empty() {
            Ok(Snapshot { taken_at: Some(jiff::Timestamp::now()), ..live()? })
        } else {
            read_files(&self.files)
        }
    }
}

#[derive(clap::Args)]
#[group(skip)]
pub struct OneHost {
    /// Only this host, where the input holds several
    #[arg(long, value_name = "NAME")]
    host: Option<String>,
}

impl OneHost {
    pub fn keep(&self, mut snapshot: Snapshot) -> Result<Snapshot> {
        let Some(wanted) = &self.host else { return Ok(snapshot) };
        let names = snapshot.named_hosts().map(|(name, _)| name).collect_vec();
        let Some(place) = names.iter().position(|name| name.as_ref() == Some(wanted)) else {
            let known = Some(listed(names.iter().flatten(), 8)).filter(|known| !known.is_empty());
            bail!(
                "no host is called {wanted:?}; the input names {}.",
                known.as_deref().unwrap_or("none")
            );
        };
        let hosts = vec![snapshot.hosts.swap_remove(place)];
        Ok(Snapshot { hosts, silent_hosts: Default::default(), ..snapshot })
    }
}

/// Combines what the files hold. One that is not understood is named and passed over.
pub fn read_files(files: &[PathBuf]) -> Result<Snapshot> {
    let mut combined = Snapshot::default();
    let mut not_understood = Vec::new();
    for file in files {
        match read_file(file)? {
            snapshot if snapshot.is_empty() => not_understood.push(name_of(file)),
            snapshot => combined.merge(snapshot),
        }
    }
    let names = listed(&not_understood, 5);
    if combined.is_empty() {
        bail!("nothing in {names} was understood.\n{WHAT_IS_READ}");
    } else if !not_understood.is_empty() {
        crate::output::tell(&format!("nothing in {names} was understood; going on without it."));
    }
    Ok(combined)
}

/// What one file or folder holds; empty if it was not understood.
pub fn read_file(path: &Path) -> Result<Snapshot> {
    let mut whole = Snapshot::default();
    read_each(path, &mut |part| whole.merge(part))?;
    Ok(whole)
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
    let mut whole = Snapshot::default();
    if let Some(root) = Root::saved(folder) {
        whole.hosts.push(host::read(&root, None));
        return Ok(whole);
    }
    let entries = folder.read_dir().with_context(|| format!("cannot read {}", name_of(folder)))?;
    for file in entries.flatten().map(|entry| entry.path()).filter(|f| f.is_file()).sorted() {
        whole.merge(read_file(&file)?);
    }
    Ok(whole)
}

/// The content of a file, or of standard input for `-`, up to the limit on input.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    const LIMIT: u64 = LARGEST_INPUT_MIB << 20;
    let read = || -> Result<Vec<u8>> {
        let too_large = || format!("it is larger than the limit of {LARGEST_INPUT_MIB} MiB");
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
