//! A file that a command is told to write. It is never one of that command's inputs.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

pub use crate::save::Content;
use crate::save::{replace, write_buffered};

/// As many symbolic links as Linux follows.
const MAX_LINKS: usize = 40;

/// What an output holds, and so which existing files it may replace.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// It replaces any file, as `-o` does in other tools.
    Any,
    Html,
    Pcap,
    Metrics,
}

#[derive(Debug, Clone)]
pub struct OutputFile {
    path: PathBuf,
    format: Format,
}

impl OutputFile {
    pub fn new(path: PathBuf, format: Format) -> Self {
        Self { path, format }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether it is `-`, for standard output.
    pub fn is_dash(&self) -> bool {
        self.path == Path::new("-")
    }

    /// Fails if writing would destroy an input, or a file of another format. An input is a file,
    /// a folder, or `-`. Call this before any work is done.
    pub fn check(&self, inputs: &[&Path]) -> Result<()> {
        let existing = fs::metadata(&self.path).ok().filter(Metadata::is_file);
        let Some(existing) = existing.filter(|_| !self.is_dash()) else { return Ok(()) };
        let name = self.path.display();
        let is_input = inputs.iter().any(|input| is_same(metadata_of_input(input), &existing));
        ensure!(!is_input, "{name} is an input, so it is not overwritten. Name another file.");
        if existing.len() == 0 || self.is_descriptor() {
            return Ok(());
        }

        let mut start = Vec::new();
        if self.format != Format::Any {
            let read = File::open(&self.path).and_then(|it| it.take(1024).read_to_end(&mut start));
            read.with_context(|| format!("cannot read {name} to see what it holds"))?;
        }
        let text = String::from_utf8_lossy(&start).to_ascii_lowercase();
        let (expected, fits, is_earlier_output) = match self.format {
            Format::Any => ("", true, false),
            Format::Html => ("HTML", is_html(&text), text.contains("ibscope</title>")),
            Format::Pcap => ("a pcap file", is_pcap(&start), true),
            Format::Metrics => ("ibscope's metrics", text.contains("ibscope_"), true),
        };
        ensure!(
            fits,
            "{name} exists and is not {expected}, so it is not overwritten. Name another file, or \
             remove it first."
        );
        if !is_earlier_output
            && let Some(folder) = inputs.iter().find(|input| self.is_read_from(input, &existing))
        {
            let folder = folder.display();
            bail!("{name} is an input, in {folder}, so it is not overwritten. Name another file.");
        }
        Ok(())
    }

    /// Whether the two would write over each other.
    pub fn collides_with(&self, other: &Self) -> bool {
        if self.is_dash() || other.is_dash() {
            return self.is_dash() && other.is_dash();
        }
        let is_device = fs::metadata(&self.path).is_ok_and(|found| !found.is_file());
        !is_device && self.links().last() == other.links().last()
    }

    /// Writes it whole or not at all. A file that exists keeps its owner and mode.
    pub fn save(&self, bytes: &[u8]) -> Result<()> {
        self.save_with(&|out| out.write_all(bytes))
    }

    pub fn save_with(&self, content: Content) -> Result<()> {
        if self.is_dash() {
            return print(content);
        }
        let in_place = || write_buffered(self.open()?, content);
        let existing = fs::metadata(&self.path).ok();
        let is_device = existing.as_ref().is_some_and(|found| !found.is_file());
        let saved = if is_device || self.is_descriptor() {
            in_place()
        } else {
            match replace(&self.links().last().unwrap_or_else(|| self.path.clone()), content) {
                // Another user's file keeps its owner only if it is written in place.
                Err(e) if e.kind() == ErrorKind::PermissionDenied && existing.is_some() => {
                    in_place()
                }
                saved => saved,
            }
        };
        ignoring_closed_pipe(saved).with_context(|| self.cannot_write())
    }

    /// Opens it for output that comes piece by piece. A regular file is emptied.
    pub fn create(&self) -> Result<File> {
        self.open().with_context(|| self.cannot_write())
    }

    /// The file itself, past any symbolic link, unless it is a pipe or a device.
    pub fn regular_file(&self) -> Option<PathBuf> {
        let is_regular = !self.is_dash() && !self.is_descriptor() && self.path.is_file();
        self.links().last().filter(|_| is_regular)
    }

    fn cannot_write(&self) -> String {
        format!("cannot write {}", self.path.display())
    }

    fn open(&self) -> io::Result<File> {
        if self.is_dash() {
            return duplicate(io::stdout());
        }
        if !self.is_descriptor() {
            return File::create(&self.path);
        }
        // The shell's own descriptor is used where it can be, so that later output follows ours.
        let target = fs::metadata(&self.path)?;
        let mut standard = [duplicate(io::stdout()), duplicate(io::stderr())].into_iter().flatten();
        match standard.find(|file| is_same(file.metadata(), &target)) {
            Some(file) => Ok(file),
            None => File::options().append(true).open(&self.path),
        }
    }

    /// Whether it names a file that is open already, as `/dev/stdout` and `/dev/fd/3` do.
    fn is_descriptor(&self) -> bool {
        self.links().any(|path| {
            path.starts_with("/proc") && path.parent().is_some_and(|folder| folder.ends_with("fd"))
        })
    }

    /// The path, then each that a symbolic link leads to. The last need not exist.
    fn links(&self) -> impl Iterator<Item = PathBuf> {
        let in_real_folder = |path: &Path| {
            let path = std::path::absolute(path).ok()?;
            Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
        };
        let target = move |link: &PathBuf| {
            let target = link.parent()?.join(link.read_link().ok()?);
            Some(in_real_folder(&target).unwrap_or(target))
        };
        let first = in_real_folder(&self.path).unwrap_or_else(|| self.path.clone());
        std::iter::successors(Some(first), target).take(MAX_LINKS)
    }

    /// Whether reading `folder` reads this file.
    fn is_read_from(&self, folder: &Path, existing: &Metadata) -> bool {
        let is_below = |folder: PathBuf| self.links().any(|it| it.starts_with(&folder));
        let mut entries = folder.read_dir().into_iter().flatten().flatten();
        folder.canonicalize().is_ok_and(is_below)
            || entries.any(|entry| is_same(fs::metadata(entry.path()), existing))
    }
}

/// Writes to standard output.
pub fn print(content: Content) -> Result<()> {
    ignoring_closed_pipe(write_buffered(io::stdout().lock(), content))
        .context("cannot write to standard output")
}

/// A reader that has gone away, as `head` does, is no error.
fn ignoring_closed_pipe(result: io::Result<()>) -> io::Result<()> {
    match result {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

fn duplicate(stream: impl AsFd) -> io::Result<File> {
    Ok(stream.as_fd().try_clone_to_owned()?.into())
}

fn metadata_of_input(input: &Path) -> io::Result<Metadata> {
    if input == Path::new("-") { duplicate(io::stdin())?.metadata() } else { fs::metadata(input) }
}

fn is_same(one: io::Result<Metadata>, other: &Metadata) -> bool {
    one.is_ok_and(|one| (one.dev(), one.ino()) == (other.dev(), other.ino()))
}

fn is_html(lower_case: &str) -> bool {
    let start = lower_case.trim_start_matches('\u{feff}').trim_start();
    start.starts_with("<!doctype html") || start.starts_with("<html")
}

/// With times in microseconds or nanoseconds, in either byte order.
fn is_pcap(start: &[u8]) -> bool {
    [0xa1b2_c3d4_u32, 0xa1b2_3c4d].iter().any(|magic| {
        start.starts_with(&magic.to_le_bytes()) || start.starts_with(&magic.to_be_bytes())
    })
}
