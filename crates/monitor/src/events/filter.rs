//! Which of the stored events a reader wants.

use std::collections::HashSet;

use jiff::Timestamp;
use model::fabric::{Matching, NameSet, SelectError, Selection, split_port};
use model::{Fabric, Guid, PortNum};

use crate::{Event, EventKind};

#[derive(Debug, Clone, Default)]
pub struct EventFilter {
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    /// Empty for all.
    pub kinds: Vec<EventKind>,
    /// An event's id.
    pub before: Option<u64>,
    pub is_folded: bool,
    pub limit: usize,
    names: Vec<NameSet>,
    /// What the names stand for now, which may have had other names then.
    nodes: HashSet<(Guid, Option<PortNum>)>,
    unknown: Option<String>,
}

impl EventFilter {
    pub fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    /// A name, GUID, LID or node set, perhaps with `:PORT`. A node that is forgotten is still found
    /// by its name or GUID.
    pub fn add_node(&mut self, wanted: &str, fabric: &Fabric) -> Result<(), SelectError> {
        self.names.push(wanted.parse()?);
        match Selection::of(fabric, &[wanted], Matching::Loose) {
            Ok(Selection::Only(found)) => {
                self.nodes
                    .extend(found.iter().filter_map(|(id, port)| Some((fabric[*id].guid?, *port))));
            }
            _ => {
                let node = split_port(wanted).map_or(wanted, |(node, _)| node);
                let is_guid = node.len() >= 16 && node.parse::<Guid>().is_ok();
                let is_partly_known = fabric.select_set(node).is_ok_and(|it| !it.nodes.is_empty());
                self.unknown = (!is_guid && !is_partly_known).then(|| wanted.to_owned());
            }
        }
        Ok(())
    }

    /// Fails if nothing was found and a name is not known, since it may be misspelt.
    pub fn check_found(&self, found: &[Event]) -> Result<(), SelectError> {
        match &self.unknown {
            Some(name) if found.is_empty() => Err(SelectError::NoNode(name.clone())),
            _ => Ok(()),
        }
    }

    pub(crate) fn takes(&self, event: &Event) -> bool {
        let ends = [(event.guid, event.port), (event.peer_guid, event.peer_port)];
        let is_known = |(guid, port): &(Option<Guid>, Option<PortNum>)| {
            guid.is_some_and(|guid| {
                [None, *port].iter().any(|it| self.nodes.contains(&(guid, *it)))
            })
        };
        let is_named = |names: &NameSet| {
            let has = |end: &str| match split_port(end) {
                Some((node, port)) => names.has(node, Some(port)),
                None => names.has(end, None),
            };
            ends.iter().any(|(guid, port)| names.has_guid(*guid, *port))
                || event.host.as_deref().into_iter().chain(event.subject.split(" <-> ")).any(has)
        };
        (self.kinds.is_empty() || self.kinds.contains(&event.kind))
            && (self.names.is_empty()
                || ends.iter().any(is_known)
                || self.names.iter().any(is_named))
    }
}
