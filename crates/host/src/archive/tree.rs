//! An archive's members as a file system. No name and no link leads out of it.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

/// As many symbolic links as Linux follows.
const MAX_LINKS: usize = 40;

#[derive(Debug, Clone)]
pub enum Entry {
    Folder(BTreeSet<OsString>),
    File(Arc<Vec<u8>>),
    Link(PathBuf),
}

/// Paths start with `/`, which is the archive itself.
#[derive(Debug)]
pub struct Tree(HashMap<PathBuf, Entry>);

impl Default for Tree {
    fn default() -> Self {
        Self([("/".into(), Entry::Folder(BTreeSet::new()))].into())
    }
}

fn inside(member: &Path) -> PathBuf {
    let names = member.components().filter(|part| matches!(part, Component::Normal(_)));
    [Component::RootDir].into_iter().chain(names).collect()
}

impl Tree {
    /// Adds the folders above it too, and gives how many entries are new.
    pub(crate) fn add(&mut self, member: &Path, entry: Entry) -> u64 {
        let (path, before) = (inside(member), self.0.len());
        if matches!(self.0.get(&path), Some(Entry::Folder(_))) {
            return 0;
        }
        self.0.insert(path.clone(), entry);
        for (child, parent) in path.ancestors().zip(path.ancestors().skip(1)) {
            let folder = self.0.entry(parent.into()).or_insert(Entry::Folder(BTreeSet::new()));
            let Entry::Folder(names) = folder else { break };
            if !names.insert(child.file_name().unwrap_or_default().into()) {
                break;
            }
        }
        (self.0.len() - before) as u64
    }

    /// For a hard link.
    pub(super) fn copy_of(&self, member: &Path) -> Entry {
        let entry = self.0.get(&inside(member)).filter(|it| !matches!(it, Entry::Folder(_)));
        entry.cloned().unwrap_or(Entry::File(Arc::default()))
    }

    /// The path with every link in it followed.
    pub fn real(&self, path: &Path) -> Option<PathBuf> {
        self.follow(PathBuf::from("/"), path, &mut 0)
    }

    fn follow(&self, mut at: PathBuf, path: &Path, links: &mut usize) -> Option<PathBuf> {
        for part in path.components() {
            match part {
                Component::ParentDir => drop(at.pop()),
                Component::CurDir => {}
                _ => at.push(part),
            }
            if let Entry::Link(target) = self.0.get(&at)? {
                *links += 1;
                (*links <= MAX_LINKS && at.pop()).then_some(())?;
                at = self.follow(at, target, links)?;
            }
        }
        Some(at)
    }

    pub fn get(&self, path: &Path) -> Option<&Entry> {
        self.0.get(&self.real(path)?)
    }

    /// As [`Tree::get`], but a link at the end is given as it is.
    pub fn get_unfollowed(&self, path: &Path) -> Option<&Entry> {
        self.0.get(&self.real(path.parent()?)?.join(path.file_name()?))
    }
}
