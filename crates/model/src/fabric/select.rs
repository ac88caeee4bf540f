//! The one resolver of `NODE[:PORT]`: finds what a user means by a name, a GUID or a LID.

mod name_set;
mod sets;

use std::collections::BTreeSet;

use itertools::Itertools;

use super::{Fabric, Link, Node, NodeId, Port, PortId, short_host_name};
use crate::text::{listed, natural_order};
use crate::{Guid, Lid, PortNum, nodeset};

pub use name_set::NameSet;
pub use sets::SetMatch;

/// What separates the words of a node's name.
pub const WORD_ENDS: [char; 4] = [' ', ';', ':', '/'];

/// How closely a name must fit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Matching {
    /// For reading. A part of a name will do, if nothing fits better.
    Loose,
    /// For writing. It takes a GUID, a LID, a whole name or a whole word of one.
    Strict,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SelectError {
    #[error("no node has the name, GUID or LID {0:?}")]
    NoNode(String),
    #[error("the node's name is empty; a change needs a name, a GUID or a LID")]
    Empty,
    #[error(
        "no node has the name {wanted:?}. It is a part of {}, but a change needs a whole name, a \
         whole word of one, a GUID or a LID",
        listed(.near, 20)
    )]
    OnlyPart { wanted: String, near: Vec<String> },
    #[error("{wanted:?} could be {}; give one of these GUIDs", listed(.matches, 20))]
    Ambiguous { wanted: String, matches: Vec<String> },
    #[error("{node} has no port {port}")]
    NoPort { node: String, port: PortNum },
    #[error("{wanted} has several ports; say which port, as NODE:PORT, such as {examples}")]
    WhichPort { wanted: String, examples: String },
    #[error(transparent)]
    BadSet(#[from] nodeset::Error),
}

/// What a list of names stands for: whole nodes, and single ports.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Selection {
    All,
    Only(BTreeSet<(NodeId, Option<PortNum>)>),
}

impl Selection {
    /// Each is a `NODE[:PORT]` or a node set, and each name must match. For reading, a set includes
    /// the links between its hosts. An empty list, as of a flag that was not given, is the whole fabric.
    pub fn of(
        fabric: &Fabric,
        names: &[impl AsRef<str>],
        matching: Matching,
    ) -> Result<Self, SelectError> {
        let mut selected = BTreeSet::new();
        for wanted in names.iter().map(AsRef::as_ref) {
            let (nodes, number) = match fabric.resolve(wanted, matching) {
                Err(SelectError::NoNode(_)) if wanted.contains(['[', ',']) => {
                    let (set, port) = split_port(wanted).unzip();
                    let SetMatch { nodes, missing } = fabric.select_set(set.unwrap_or(wanted))?;
                    if nodes.is_empty() && missing.is_empty() {
                        return Err(SelectError::NoNode(wanted.to_owned()));
                    } else if !missing.is_empty() {
                        return Err(SelectError::NoNode(nodeset::fold(missing)));
                    }
                    if matching == Matching::Loose {
                        let between = fabric.ports_between(&nodes);
                        selected.extend(between.into_iter().map(|id| (id.node, Some(id.port))));
                    }
                    (nodes, port)
                }
                found => found?,
            };
            selected.extend(nodes.into_iter().map(|node| match matching {
                Matching::Loose => (node, number),
                Matching::Strict => (node, number.or(port_at(&fabric[node], wanted, matching))),
            }));
        }
        Ok(if names.is_empty() { Self::All } else { Self::Only(selected) })
    }

    pub fn has_port(&self, id: PortId) -> bool {
        match self {
            Self::All => true,
            Self::Only(selected) => selected.contains(&(id.node, None)) || self.names_port(id),
        }
    }

    /// Whether the node, or any port of it, was chosen.
    pub fn has_node(&self, node: NodeId) -> bool {
        match self {
            Self::All => true,
            Self::Only(all) => all.range((node, None)..).next().is_some_and(|(it, _)| *it == node),
        }
    }

    pub fn has_link(&self, link: &Link) -> bool {
        link.ends().any(|end| self.has_port(end.id))
    }

    /// Whether this very port was named, and not only its node.
    pub fn names_port(&self, id: PortId) -> bool {
        matches!(self, Self::Only(selected) if selected.contains(&(id.node, Some(id.port))))
    }
}

/// `NODE:PORT` in its parts, if it ends in a port's number.
pub fn split_port(wanted: &str) -> Option<(&str, PortNum)> {
    let (node, port) = wanted.rsplit_once(':')?;
    Some((node, port.parse().ok()?))
}

impl Fabric {
    /// The nodes and the port that `NODE[:PORT]` names, for reading.
    pub fn select(&self, wanted: &str) -> Result<(Vec<NodeId>, Option<PortNum>), SelectError> {
        self.resolve(wanted, Matching::Loose)
    }

    /// As [`Fabric::select`], where exactly one node must match.
    pub fn select_one(&self, wanted: &str) -> Result<(NodeId, Option<PortNum>), SelectError> {
        self.resolve_one(wanted, Matching::Loose)
    }

    /// Exactly one port. An adapter needs no `:PORT` if it has one cable, or if it is named by a
    /// port's LID or GUID.
    pub fn select_port(&self, wanted: &str, matching: Matching) -> Result<PortId, SelectError> {
        let (id, number) = self.resolve_one(wanted, matching)?;
        let node = &self[id];
        let cabled = node.ports.iter().filter(|port| port.peer.is_some());
        let only = cabled.exactly_one().ok().or(node.ports.iter().exactly_one().ok());
        let only = only.filter(|_| !node.is_switch()).map(|port| port.number);
        match number.or(port_at(node, wanted, matching)).or(only) {
            Some(port) => Ok(PortId { node: id, port }),
            None => {
                let sockets = node.ports.iter().filter(|port| port.number != PortNum(0)).take(2);
                let examples = sockets.map(|port| format!("{wanted}:{}", port.number)).join(" or ");
                Err(SelectError::WhichPort { wanted: wanted.to_owned(), examples })
            }
        }
    }

    /// For a search box: what the words name, then all that have them in their name or GUID.
    pub fn search(&self, words: &str) -> Vec<NodeId> {
        let lower = without_label(words).to_lowercase();
        let in_guid = |guid: Guid| lower.len() >= 4 && guid.to_string().contains(&lower);
        let partly = self.nodes_where(|node| {
            node.name().to_lowercase().contains(&lower) || node.guid.is_some_and(in_guid)
        });
        let in_order = |ids: Vec<NodeId>| {
            let named = ids.into_iter().map(|id| (self[id].name(), id));
            named.sorted_by(|a, b| natural_order(&a.0, &b.0)).map(|(_, id)| id)
        };
        let named = match lower.as_str() {
            "" => Vec::new(),
            set if set.contains('[') => self.select_set(set).map(|it| it.nodes).unwrap_or_default(),
            _ => self.select(&lower).map(|(nodes, _)| nodes).unwrap_or_default(),
        };
        // `lid 12` does not mean node12.
        let partly =
            if lower.len() < words.trim().len() && !named.is_empty() { Vec::new() } else { partly };
        in_order(named).chain(in_order(partly)).unique().collect()
    }

    fn resolve_one(
        &self,
        wanted: &str,
        matching: Matching,
    ) -> Result<(NodeId, Option<PortNum>), SelectError> {
        let (nodes, port) = self.resolve(wanted, matching)?;
        match nodes[..] {
            [node] => Ok((node, port)),
            _ => Err(self.ambiguous(wanted, &nodes)),
        }
    }

    /// Names and GUIDs can hold colons too, so the text is read with a port and then without one.
    fn resolve(
        &self,
        wanted: &str,
        matching: Matching,
    ) -> Result<(Vec<NodeId>, Option<PortNum>), SelectError> {
        let with_port = split_port(wanted).map(|(name, port)| (name, Some(port)));
        let readings = || with_port.into_iter().chain([(wanted, None)]);
        let found = |matching| {
            let found = readings().map(move |(name, port)| (self.matches(name, matching), port));
            found.filter(|(nodes, _)| !nodes.is_empty())
        };
        if matching == Matching::Strict {
            if readings().any(|(name, _)| name.trim().is_empty()) {
                return Err(SelectError::Empty);
            }
            let meanings = Vec::from_iter(found(matching).map(|(nodes, _)| nodes));
            // A number can be one node's name, or a word of it, and another node's LID.
            let by_lid = readings().flat_map(|(name, _)| self.nodes_where(has_lid(name)));
            let by_name = readings().flat_map(|(name, _)| self.nodes_where(has_word(name)));
            let (by_lid, by_name) = (Vec::from_iter(by_lid), Vec::from_iter(by_name));
            if meanings.len() > 1 {
                return Err(self.ambiguous(wanted, &meanings.concat()));
            } else if !by_lid.is_empty() && by_name.iter().any(|node| !by_lid.contains(node)) {
                return Err(self.ambiguous(wanted, &[by_lid, by_name].concat()));
            } else if meanings.is_empty()
                && let Some((near, _)) = found(Matching::Loose).next()
            {
                let near = self.described(&near);
                return Err(SelectError::OnlyPart { wanted: wanted.to_owned(), near });
            }
        }
        let (nodes, port) =
            found(matching).next().ok_or_else(|| SelectError::NoNode(wanted.to_owned()))?;
        if let Some(port) = port
            && !nodes.iter().any(|node| self[*node].port(port).is_some())
        {
            return Err(match nodes[..] {
                [node] => SelectError::NoPort { node: self[node].name().into_owned(), port },
                _ => SelectError::NoPort { node: format!("what {wanted:?} names"), port },
            });
        }
        Ok((nodes, port))
    }

    /// The closest kind of match hides the looser ones: a GUID, the whole name, a LID, one word of
    /// the name (so `node7` is not `node70`), the host in any domain, and last any part of it.
    fn matches(&self, name: &str, matching: Matching) -> Vec<NodeId> {
        let (lower, guid) = (name.to_lowercase(), as_guid(name));
        let allows_part = matching == Matching::Loose && as_lid(name).is_none();
        // Only for reading: two sites can have a host of one name.
        let is_host = |host: &str| {
            matching == Matching::Loose && host.eq_ignore_ascii_case(short_host_name(name))
        };
        let tests: [&dyn Fn(&Node) -> bool; 6] = [
            &|node| {
                guid.is_some() && (node.guid == guid || node.ports.iter().any(|p| p.guid == guid))
            },
            &|node| names_of(node).any(|name| name == lower),
            &has_lid(name),
            &has_word(name),
            &|node| node.host().is_some_and(is_host),
            &|node| allows_part && names_of(node).any(|name| name.contains(&lower)),
        ];
        let mut found = tests.into_iter().map(|test| self.nodes_where(test));
        found.find(|nodes| !nodes.is_empty()).unwrap_or_default()
    }

    fn nodes_where(&self, test: impl Fn(&Node) -> bool) -> Vec<NodeId> {
        self.iter().filter(|(_, node)| test(node)).map(|(id, _)| id).collect()
    }

    fn ambiguous(&self, wanted: &str, nodes: &[NodeId]) -> SelectError {
        SelectError::Ambiguous { wanted: wanted.to_owned(), matches: self.described(nodes) }
    }

    fn described(&self, nodes: &[NodeId]) -> Vec<String> {
        let described = |id: &NodeId| match self[*id].guid {
            Some(guid) => format!("{} ({guid})", self[*id].name()),
            None => self[*id].name().into_owned(),
        };
        nodes.iter().unique().map(described).collect()
    }
}

/// `lid 12`, `LID=12` and `guid: 0x2c9…` as other tools print them, without the first word.
pub fn without_label(words: &str) -> &str {
    let (label, value) = words.trim().split_once([' ', '=', ':']).unwrap_or_default();
    let is_label = ["lid", "guid"].iter().any(|it| label.eq_ignore_ascii_case(it));
    if is_label { value.trim_start_matches([' ', '=', ':']) } else { words.trim() }
}

/// The port of an adapter that has this LID or GUID. Its first port often shares the node's GUID,
/// which is too little for a write to choose that port.
fn port_at(node: &Node, wanted: &str, matching: Matching) -> Option<PortNum> {
    let lid = as_lid(wanted);
    let guid =
        as_guid(wanted).filter(|guid| matching == Matching::Loose || node.guid != Some(*guid));
    let is_meant = |port: &&Port| {
        lid.is_some_and(|lid| port.answers_to(lid)) || (guid.is_some() && port.guid == guid)
    };
    node.ports.iter().find(is_meant).filter(|_| !node.is_switch()).map(|port| port.number)
}

/// Fewer digits could be a LID, or a name such as `a1`.
fn as_guid(text: &str) -> Option<Guid> {
    text.parse().ok().filter(|_| text.len() >= 12)
}

fn as_lid(text: &str) -> Option<Lid> {
    text.parse().ok().filter(|lid: &Lid| lid.is_assigned())
}

fn has_lid(text: &str) -> impl Fn(&Node) -> bool {
    let lid = as_lid(text);
    move |node| lid.is_some_and(|lid| node.ports.iter().any(|port| port.answers_to(lid)))
}

fn has_word(text: &str) -> impl Fn(&Node) -> bool {
    let lower = text.to_lowercase();
    move |node| names_of(node).any(|name| name.split(WORD_ENDS).any(|it| it == lower))
}

/// In lower case.
fn names_of(node: &Node) -> impl Iterator<Item = String> {
    [&node.alias, &node.description].into_iter().flatten().map(|name| name.to_lowercase())
}

#[cfg(test)]
mod tests;
