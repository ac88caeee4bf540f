//! The hosts to measure. No name that passes here can be an option or shell syntax.

use anyhow::{Result, ensure};
use itertools::Itertools;
use model::nodeset;

const MAX_HOSTS: usize = 10_000;

/// This machine, which needs no launcher.
pub const LOCAL: &str = "localhost";

#[derive(Debug, Clone)]
pub struct Hosts {
    /// Each once. A lone host is measured against itself.
    names: Vec<String>,
}

impl Hosts {
    /// From names and node sets.
    pub fn parse(sets: &[String]) -> Result<Self> {
        let named = nodeset::expand(&sets.join(","))?;
        if let Some(name) = named.iter().find(|name| !is_plain(name)) {
            anyhow::bail!(
                "{name:?} is not a host's name. Use letters, digits, dots, hyphens and underscores, \
                 and give a user or a port in ~/.ssh/config."
            );
        }
        ensure!(
            named.len() >= 2,
            "measuring needs two hosts or more. Name one twice to test it against itself."
        );
        let names = named.into_iter().unique().collect_vec();
        ensure!(names.len() <= MAX_HOSTS, "at most 10,000 hosts can be measured in one run");
        Ok(Self { names })
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn is_fleet(&self) -> bool {
        self.names.len() > 2
    }
}

/// Whether it is a host's name or an IPv4 address, and nothing more.
pub fn is_plain(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || ".-_".contains(c))
}
