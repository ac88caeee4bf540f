//! What a user names where there is no fabric to look in: in a list of ignores, or among old events.

use std::collections::HashSet;
use std::fmt;
use std::str::FromStr;

use super::{WORD_ENDS, as_guid, split_port};
use crate::fabric::short_host_name;
use crate::nodeset::{self, NodeSet};
use crate::{Guid, PortNum, Text};

/// A name, a GUID or a node set, perhaps with `:PORT`. It never matches a part of a word.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NameSet {
    text: Text,
    /// In lower case.
    names: HashSet<String>,
    guid: Option<Guid>,
    port: Option<PortNum>,
}

impl NameSet {
    /// Whether it names this node or host, or this port of it.
    pub fn has(&self, name: &str, port: Option<PortNum>) -> bool {
        let lower = name.to_lowercase();
        let is_word =
            |word| self.names.contains(word) || self.names.contains(short_host_name(word));
        self.allows(port) && (self.names.contains(&lower) || lower.split(WORD_ENDS).any(is_word))
    }

    pub fn has_guid(&self, guid: Option<Guid>, port: Option<PortNum>) -> bool {
        guid.is_some() && guid == self.guid && self.allows(port)
    }

    fn allows(&self, port: Option<PortNum>) -> bool {
        self.port.is_none() || self.port == port
    }
}

impl FromStr for NameSet {
    type Err = nodeset::Error;

    fn from_str(text: &str) -> Result<Self, nodeset::Error> {
        let text = text.trim();
        let (node, port) = split_port(text).filter(|_| as_guid(text).is_none()).unzip();
        let node = node.unwrap_or(text).to_lowercase();
        let mut names = match node.contains(['[', ',']) {
            true => NodeSet::parse(&node)?.names().collect(),
            false => vec![node.clone()],
        };
        // `node1.cluster` is `node1`, but `0000:3b:00.1` is not `0000:3b:00`.
        let hosts = names.iter().filter(|name| !name.contains(WORD_ENDS));
        names.extend(Vec::from_iter(hosts.map(|name| short_host_name(name).to_owned())));
        Ok(Self {
            text: text.into(),
            names: names.into_iter().collect(),
            guid: as_guid(&node),
            port,
        })
    }
}

impl fmt::Display for NameSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_a_whole_name_or_a_whole_word_of_one() {
        let has =
            |set: &str, name, port| set.parse::<NameSet>().unwrap().has(name, Some(PortNum(port)));
        assert!(has("gpu[01-03]", "GPU02.example.org mlx5_0", 1));
        assert!(has("gpu02.example.org", "gpu02 mlx5_0", 1));
        assert!(has("gpu02 mlx5_0", "gpu02 mlx5_0", 1) && !has("gpu02 mlx5_0", "gpu02 mlx5_1", 1));
        assert!(has("leaf1:7", "MF0;leaf1:MQM8700/U1", 7) && !has("leaf1:7", "leaf1", 8));
        assert!(!has("gpu1", "gpu10 mlx5_0", 1));
        assert!(has("0000:3b:00.1", "0000:3b:00.1", 1) && !has("0000:3b:00.1", "0000:3b:00.0", 1));
    }
}
