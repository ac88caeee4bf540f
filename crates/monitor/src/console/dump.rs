//! `dump_counters`, which must never write over a file that the daemon depends on.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::counters::{self, Layout, Selection};
use super::socket;
use crate::store::{FILE, is_same_file};
use crate::{Settings, View};

/// How the names of ibscope's files in a state folder begin: the database with its logs and old
/// copies, the socket, and the undo journals with their locks.
const STATE_FILES: [&str; 4] = [FILE, socket::NAME, "fabric-undo.", "irq-undo."];

/// Writes every total to `event_db_dump_file`, and gives that file.
pub fn dump(view: &View, state: &Path, layout: Layout) -> Result<PathBuf> {
    let file = state.join(&view.settings.perfmgr.dump_file);
    if let Some(what) = other_use(&file, &view.settings) {
        bail!("{} is {what}; give event_db_dump_file another name", file.display());
    }
    let mut text = Vec::new();
    counters::write(view, &Selection::default(), layout, &mut text)?;
    host::save_atomically(&file, &text)
        .with_context(|| format!("cannot write {}", file.display()))?;
    Ok(file)
}

/// Names count in any folder, since it may be another daemon's, and before their files exist.
fn other_use(file: &Path, settings: &Settings) -> Option<&'static str> {
    let is_state = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        STATE_FILES.iter().any(|start| name.starts_with(start))
    };
    let mut behind_links = [file.canonicalize(), file.read_link()].into_iter().flatten();
    if is_state(file) || behind_links.any(|path| is_state(&path)) {
        return Some("a part of ibscope's state");
    }
    let existing = fs::metadata(file).ok()?;
    if existing.is_dir() {
        return Some("a folder");
    }
    let mut inputs = settings.files.iter().filter_map(|input| fs::metadata(&input.path).ok());
    inputs.any(|input| is_same_file(&input, &existing)).then_some("a file of the daemon's settings")
}
