//! sysfs and procfs, of this machine or saved in a folder. A file that cannot be read is `None`.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use model::Text;
use model::text::natural_order;

/// Above the `/proc/interrupts` of any machine built so far.
const MAX_FILE_BYTES: u64 = 256 << 20;

/// The folder that holds `sys/` and `proc/`.
#[derive(Debug, Clone)]
pub struct Root {
    top: SysDir,
    live: bool,
}

impl Root {
    pub fn live() -> Self {
        Self { top: SysDir("/".into()), live: true }
    }

    /// A saved tree. Archives often unpack into one folder of their own, which is entered.
    pub fn saved(folder: &Path) -> Option<Self> {
        let is_tree = |dir: &SysDir| dir.has("sys") || dir.has("proc");
        let given = SysDir(folder.to_owned());
        let top = if is_tree(&given) {
            given
        } else {
            let [(_, only)] = given.children().try_into().ok()?;
            Some(only).filter(is_tree)?
        };
        Some(Self { top, live: false })
    }

    /// Whether system calls, netlink and the clock describe the same machine as the files.
    pub fn is_live(&self) -> bool {
        self.live
    }

    /// `relative` has no leading slash: `sys/class/infiniband`.
    pub fn dir(&self, relative: impl AsRef<Path>) -> SysDir {
        self.top.dir(relative)
    }
}

/// A folder of small files that hold one value each.
#[derive(Debug, Clone)]
pub struct SysDir(PathBuf);

impl SysDir {
    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn dir(&self, relative: impl AsRef<Path>) -> Self {
        Self(self.0.join(relative))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.join(name).symlink_metadata().is_ok()
    }

    pub fn bytes(&self, name: &str) -> Option<Vec<u8>> {
        let path = self.0.join(name);
        // A saved tree can hold a pipe or a link to a device, which would never end.
        path.is_file().then_some(())?;
        let mut bytes = Vec::new();
        File::open(path).ok()?.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok()?;
        Some(bytes)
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
        Some(self.0.join(name).read_link().ok()?.file_name()?.to_string_lossy().as_ref().into())
    }

    /// Every entry with its name, in natural order.
    pub fn children(&self) -> Vec<(String, Self)> {
        let entries = self.0.read_dir().into_iter().flatten().flatten();
        let mut children: Vec<_> = entries
            .map(|entry| (entry.file_name().to_string_lossy().into_owned(), Self(entry.path())))
            .collect();
        children.sort_by(|a, b| natural_order(&a.0, &b.0));
        children
    }
}
