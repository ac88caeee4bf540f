//! What the daemon has been told to do.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use import::fabric::name_map::NameMap;
use import::fabric::opensm_conf::{OpensmConf, Perfmgr};
use model::fabric::{LinkPolicy, Node, NodeKind};
use model::finding::Ignore;
use model::{Baseline, Guid, ParseError};

#[derive(Debug, Clone)]
pub struct Settings {
    /// The keys of `opensm.conf`, after flags and console commands. `enabled` is about OpenSM's own
    /// manager, and the two that bear on sending are in [`Settings::mad`].
    pub perfmgr: Perfmgr,
    pub mad: mad::Settings,
    pub links: LinkPolicy,
    pub baseline: Arc<Baseline>,
    pub ignores: Vec<Ignore>,
    pub names: NameMap,
    /// Whether counters that near their maximum are cleared. Nothing else changes the fabric.
    pub clear: bool,
    pub shard: Shard,
    pub files: Vec<SettingsFile>,
}

/// A file that settings were read from.
#[derive(Debug, Clone)]
pub struct SettingsFile {
    pub path: PathBuf,
    /// Whether it held only comments and blank lines.
    is_empty: bool,
}

/// What `max_wire_smps 0`, no limit, comes to: the largest `--window`.
const MAX_SMPS: u32 = 512;

impl Default for Settings {
    fn default() -> Self {
        let OpensmConf { perfmgr, links, .. } = OpensmConf::default();
        let (mad, baseline, ignores, names, shard) = Default::default();
        Self {
            perfmgr,
            mad,
            links,
            baseline,
            ignores,
            names,
            clear: false,
            shard,
            files: Vec::new(),
        }
    }
}

impl Settings {
    pub fn follow_conf(&mut self, conf: &OpensmConf) {
        self.mad.smp_window = conf.max_wire_smps.unwrap_or(MAX_SMPS) as usize;
        self.mad.performance_window = conf.perfmgr.max_outstanding_queries as usize;
        self.mad.follow_redirections = conf.perfmgr.redir;
        self.links.clone_from(&conf.links);
        self.perfmgr.clone_from(&conf.perfmgr);
    }

    pub fn note_file(&mut self, path: &Path, content: &[u8]) {
        let is_blank =
            |line: &str| !line.split('#').next().unwrap_or("").contains(char::is_alphanumeric);
        let is_empty = String::from_utf8_lossy(content).lines().all(is_blank);
        self.files.push(SettingsFile { path: path.to_owned(), is_empty });
    }

    /// A file that gave `earlier` some settings and gives none now, as in the middle of its rewriting.
    pub(crate) fn emptied_file(&self, earlier: &Self) -> Option<&Path> {
        let was_full =
            |path: &&Path| earlier.files.iter().any(|old| old.path == *path && !old.is_empty);
        self.files.iter().filter(|file| file.is_empty).map(|file| &*file.path).find(was_full)
    }

    /// Whether this daemon keeps the node's totals.
    pub(crate) fn watches(&self, node: &Node) -> bool {
        let is_ignored = self.perfmgr.ignore_cas && node.kind == Some(NodeKind::Ca);
        !is_ignored && self.owns(node)
    }

    /// Whether the node is in this daemon's shard.
    pub(crate) fn owns(&self, node: &Node) -> bool {
        node.guid.is_some_and(|guid| self.shard.holds(guid))
    }
}

/// One of N parts of the nodes. Part N is part 0, so a site may count from either.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shard {
    index: u16,
    count: u16,
}

impl Default for Shard {
    fn default() -> Self {
        Self { index: 1, count: 1 }
    }
}

impl Shard {
    pub fn is_whole(self) -> bool {
        self.count == 1
    }

    /// Daemons of different versions share a fabric, so this must never change. Vendors hand out
    /// GUIDs in steps of 2, 8 or 16, hence the mixing (Fibonacci hashing).
    pub fn holds(self, guid: Guid) -> bool {
        let mixed = guid.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        (mixed * u64::from(self.count)) >> 32 == u64::from(self.index % self.count)
    }
}

impl FromStr for Shard {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let parse = || {
            let (index, count) = text.split_once('/')?;
            let shard =
                Self { index: index.trim().parse().ok()?, count: count.trim().parse().ok()? };
            (shard.count > 0 && shard.index <= shard.count).then_some(shard)
        };
        parse().ok_or_else(|| ParseError::new(text, "a shard such as 2/3, the second of three"))
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_split_evenly_spaced_guids_evenly_from_0_or_from_1() {
        for indices in [[0, 1, 2], [1, 2, 3]] {
            let shards = indices.map(|index| Shard { index, count: 3 });
            let guids = || (0..3000).map(|n| Guid(0x0002_c903_0000_0000 + 16 * n));
            assert!(guids().all(|guid| shards.iter().filter(|s| s.holds(guid)).count() == 1));
            for shard in shards {
                assert!((950..1050).contains(&guids().filter(|guid| shard.holds(*guid)).count()));
            }
        }
    }

    #[test]
    fn a_shard_past_the_last_is_refused() {
        for text in ["3/2", "0/0", "1", "-1/2", "a/b"] {
            assert!(text.parse::<Shard>().is_err(), "{text}");
        }
    }
}
