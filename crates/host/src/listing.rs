//! Another machine's sysfs and procfs, as far as a shell there has listed them.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use crate::archive::{Entry, Tree};
use crate::{Root, SysDir};

impl Root {
    /// From lines of `PATH<tab>LINE` for files and `PATH<tab>-> TARGET` for links.
    pub fn of_listing(listing: &str) -> Option<Self> {
        let (mut tree, mut files) = (Tree::default(), BTreeMap::<_, Vec<u8>>::new());
        let lines = listing.lines().filter_map(|line| line.split_once('\t'));
        for (path, line) in lines.filter(|(path, _)| path.len() <= 512) {
            match line.strip_prefix("-> ") {
                Some(target) => drop(tree.add(Path::new(path), Entry::Link(target.into()))),
                None => files.entry(path).or_default().extend(line.bytes().chain([b'\n'])),
            }
        }
        for (path, content) in files {
            tree.add(Path::new(path), Entry::File(Arc::new(content)));
        }
        Self::at(&SysDir::of_archive(tree, Arc::default()))
    }
}
