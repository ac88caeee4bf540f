//! sysfs and procfs: of this machine, or saved in a folder or an archive. A file that cannot be
//! read is `None`.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use model::Text;
use model::text::natural_order;

use crate::archive::{self, Budget, Content, Entry, SUFFIXES, Tree};

/// Above the `/proc/interrupts` of any machine built so far.
const MAX_FILE_BYTES: u64 = 256 << 20;

/// The folder that holds `sys/` and `proc/`.
#[derive(Debug, Clone)]
pub struct Root(SysDir);

impl Root {
    pub fn live() -> Self {
        Self(SysDir { path: "/".into(), saved: None })
    }

    /// A saved tree. Archives often unpack into one folder of their own, which is entered.
    pub fn saved(folder: &Path) -> Option<Self> {
        let given = SysDir::on_disk(folder, Arc::default());
        Self::at(&given).or_else(|| {
            let [(_, only)] = given.children().try_into().ok()?;
            Self::at(&only)
        })
    }

    pub(crate) fn at(dir: &SysDir) -> Option<Self> {
        (dir.dir("sys").is_dir() || dir.dir("proc").is_dir()).then(|| Self(dir.clone()))
    }

    /// Whether system calls, netlink and the clock describe the same machine as the files.
    pub fn is_live(&self) -> bool {
        self.0.saved.is_none()
    }

    /// `relative` has no leading slash: `sys/class/infiniband`.
    pub fn dir(&self, relative: impl AsRef<Path>) -> SysDir {
        self.0.dir(relative)
    }
}

/// A folder of small files that hold one value each.
#[derive(Debug, Clone)]
pub struct SysDir {
    path: PathBuf,
    saved: Option<Arc<Saved>>,
}

/// Saved files may each have been compressed.
#[derive(Debug)]
struct Saved {
    archive: Option<Tree>,
    budget: Arc<Budget>,
}

impl SysDir {
    pub(crate) fn on_disk(folder: &Path, budget: Arc<Budget>) -> Self {
        Self { path: folder.into(), saved: Some(Arc::new(Saved { archive: None, budget })) }
    }

    pub(crate) fn of_archive(tree: Tree, budget: Arc<Budget>) -> Self {
        Self { path: "/".into(), saved: Some(Arc::new(Saved { archive: Some(tree), budget })) }
    }

    fn archive(&self) -> Option<&Tree> {
        self.saved.as_ref()?.archive.as_ref()
    }

    /// Where it is on this machine. What is in an archive is nowhere.
    pub fn path(&self) -> &Path {
        if self.archive().is_some() { Path::new("/dev/null") } else { &self.path }
    }

    /// Its path with every link followed.
    pub fn real_path(&self) -> Option<PathBuf> {
        match self.archive() {
            Some(tree) => tree.real(&self.path),
            None => self.path.canonicalize().ok(),
        }
    }

    pub fn dir(&self, relative: impl AsRef<Path>) -> Self {
        Self { path: self.path.join(relative), saved: self.saved.clone() }
    }

    pub fn is_dir(&self) -> bool {
        match self.archive() {
            Some(tree) => matches!(tree.get(&self.path), Some(Entry::Folder(_))),
            None => self.path.is_dir(),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.forms(name).any(|path| match self.archive() {
            Some(tree) => tree.get_unfollowed(&path).is_some(),
            None => path.symlink_metadata().is_ok(),
        })
    }

    /// The file's path, and in a saved tree those of its compressed forms.
    fn forms(&self, name: &str) -> impl Iterator<Item = PathBuf> {
        let suffixes = SUFFIXES.iter().filter(|_| self.saved.is_some());
        [&""]
            .into_iter()
            .chain(suffixes)
            .map(move |suffix| self.path.join(format!("{name}{suffix}")))
    }

    pub fn bytes(&self, name: &str) -> Option<Vec<u8>> {
        let read = |path: PathBuf| self.stored(&path, MAX_FILE_BYTES).ok();
        let (form, bytes) =
            self.forms(name).enumerate().find_map(|(n, it)| Some((n, read(it)?)))?;
        let Some(saved) = self.saved.as_ref().filter(|_| form > 0) else { return Some(bytes) };
        match archive::unpack(bytes, &saved.budget, &mut 0, |_| false).ok()? {
            Content::File(bytes) => Some(bytes),
            Content::Archive(_) => None,
        }
    }

    /// The first `limit` bytes of a file, as they are stored.
    pub(crate) fn raw(&self, name: &str, limit: u64) -> io::Result<Vec<u8>> {
        self.stored(&self.path.join(name), limit)
    }

    fn stored(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        match self.archive().map(|tree| tree.get(path)) {
            Some(Some(Entry::File(stored))) => bytes.extend_from_slice(stored),
            // A saved tree can hold a pipe or a link to a device, which would never end.
            None if path.is_file() => drop(File::open(path)?.take(limit).read_to_end(&mut bytes)?),
            _ => return Err(io::ErrorKind::NotFound.into()),
        }
        Ok(bytes)
    }

    /// The content without the space around it; `None` if that leaves nothing.
    pub fn string(&self, name: &str) -> Option<String> {
        let content = String::from_utf8_lossy(&self.bytes(name)?).trim().to_owned();
        (!content.is_empty()).then_some(content)
    }

    pub fn text(&self, name: &str) -> Option<Text> {
        self.string(name).map(Text::from)
    }

    pub fn parse<T: FromStr>(&self, name: &str) -> Option<T> {
        self.string(name)?.parse().ok()
    }

    pub fn hex<T: TryFrom<u64>>(&self, name: &str) -> Option<T> {
        u64::from_str_radix(self.string(name)?.trim_start_matches("0x"), 16).ok()?.try_into().ok()
    }

    /// The last part of a symbolic link's target, as for `driver`.
    pub fn link_name(&self, name: &str) -> Option<Text> {
        let path = self.path.join(name);
        let target = match self.archive().map(|tree| tree.get_unfollowed(&path)) {
            Some(Some(Entry::Link(target))) => target.clone(),
            Some(_) => return None,
            None => path.read_link().ok()?,
        };
        Some(target.file_name()?.to_string_lossy().as_ref().into())
    }

    /// Every entry with its name, in natural order. A compressed file has its unpacked name.
    pub fn children(&self) -> Vec<(String, Self)> {
        let plain = |name: &str| {
            let stem = SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix));
            stem.filter(|_| self.saved.is_some()).unwrap_or(name).to_owned()
        };
        self.names().iter().map(|name| (plain(name), self.dir(name))).collect()
    }

    /// The names as they are stored, in natural order.
    pub(crate) fn names(&self) -> Vec<String> {
        let names: Vec<_> = match self.archive().map(|tree| tree.get(&self.path)) {
            Some(Some(Entry::Folder(names))) => names.iter().cloned().collect(),
            Some(_) => Vec::new(),
            None => self
                .path
                .read_dir()
                .into_iter()
                .flatten()
                .flatten()
                .map(|it| it.file_name())
                .collect(),
        };
        let mut names =
            Vec::from_iter(names.iter().map(|name| name.to_string_lossy().into_owned()));
        names.sort_by(|a, b| natural_order(a, b));
        names
    }
}
