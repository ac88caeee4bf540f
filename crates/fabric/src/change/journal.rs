//! What ports were like before ibscope first changed them. It holds no PortInfo, and so no M_Key.

use std::collections::BTreeMap;

use model::fabric::{Masks, PortId};
use model::{Fabric, Guid, LinkRate, PortNum, Text};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::{Action, LinkChange};

/// A port by its node's GUID, which outlasts LIDs and routes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct PortKey {
    pub guid: Guid,
    pub port: PortNum,
}

impl PortKey {
    pub fn of(fabric: &Fabric, id: PortId) -> Option<Self> {
        Some(Self { guid: fabric[id.node].guid?, port: id.port })
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    #[serde(flatten)]
    pub key: PortKey,
    /// To name the port when it is out of sight.
    pub name: Text,
    /// Present if the masks of either end of its cable were written.
    pub enabled: Option<Masks>,
    /// The link's rate and other end at that time.
    pub rate: Option<LinkRate>,
    pub peer: Option<PortKey>,
    /// Present if the port was enabled or disabled.
    pub disabled: Option<bool>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<Entry>", into = "Vec<Entry>")]
pub struct Journal(pub(super) BTreeMap<PortKey, Entry>);

impl Journal {
    pub fn entries(&self) -> impl ExactSizeIterator<Item = &Entry> {
        self.0.values()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The entries of ports that the fabric does not show.
    pub fn unseen(&self, fabric: &Fabric) -> impl Iterator<Item = &Entry> {
        let seen: FxHashSet<_> =
            fabric.ports().filter_map(|(id, _)| PortKey::of(fabric, id)).collect();
        self.entries().filter(move |entry| !seen.contains(&entry.key))
    }

    pub(super) fn get(&self, fabric: &Fabric, port: PortId) -> Option<&Entry> {
        self.0.get(&PortKey::of(fabric, port)?)
    }

    /// Adds what the change overwrites, unless an older value is held.
    pub(super) fn record(&mut self, fabric: &Fabric, change: &LinkChange) {
        for end in change.ends().filter(|_| change.writes_masks()) {
            if let Some(entry) = self.entry(fabric, end.port).filter(|e| e.enabled.is_none()) {
                entry.enabled = Some(end.from);
                entry.rate = fabric.link(end.port).rate();
                entry.peer = fabric[end.port].peer.and_then(|peer| PortKey::of(fabric, peer));
            }
        }
        let was_disabled = is_disabled(fabric, change.near.port);
        if (was_disabled || change.action == Action::Disable)
            && let Some(entry) = self.entry(fabric, change.near.port)
        {
            entry.disabled.get_or_insert(was_disabled);
        }
    }

    /// Forgets what a change that succeeded has put back as it was.
    pub(super) fn settle(&mut self, fabric: &Fabric, change: &LinkChange) {
        let first = |port| self.get(fabric, port).and_then(|entry| entry.enabled);
        let masks_are_back =
            change.writes_masks() && change.ends().all(|end| first(end.port) == Some(end.to));
        for key in change.ends().filter_map(|end| PortKey::of(fabric, end.port)) {
            let Some(entry) = self.0.get_mut(&key) else { continue };
            entry.enabled.take_if(|_| masks_are_back);
            entry.disabled.take_if(|was| *was == (change.action == Action::Disable));
            if entry.enabled.is_none() && entry.disabled.is_none() {
                self.0.remove(&key);
            }
        }
    }

    fn entry(&mut self, fabric: &Fabric, port: PortId) -> Option<&mut Entry> {
        let key = PortKey::of(fabric, port)?;
        Some(self.0.entry(key).or_insert_with(|| {
            let name = fabric.port_name(port).into();
            Entry { key, name, enabled: None, rate: None, peer: None, disabled: None }
        }))
    }
}

pub(super) fn is_disabled(fabric: &Fabric, port: PortId) -> bool {
    fabric[port].physical_state == Some(model::PhysicalState::Disabled)
}

impl From<Vec<Entry>> for Journal {
    fn from(entries: Vec<Entry>) -> Self {
        Self(entries.into_iter().map(|entry| (entry.key, entry)).collect())
    }
}

impl From<Journal> for Vec<Entry> {
    fn from(journal: Journal) -> Self {
        journal.0.into_values().collect()
    }
}
