//! What ports were like before ibscope first changed them. It holds no PortInfo, and so no M_Key.

use std::collections::BTreeMap;

use jiff::Timestamp;
use model::fabric::{Masks, PortId};
use model::{Fabric, LinkRate, PortKey, Text};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::{Action, LinkChange};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    #[serde(flatten)]
    pub key: PortKey,
    /// To name the port when it cannot be reached.
    pub name: Text,
    /// Present if the masks of either end of its cable were written.
    pub enabled: Option<Masks>,
    /// The link's rate at that time.
    pub rate: Option<LinkRate>,
    /// The other end at the first change; for a port that was enabled, the one that it then found.
    pub peer: Option<PortKey>,
    /// Present if the port was enabled or disabled.
    pub disabled: Option<bool>,
    /// When it was first changed. Version 0.1 did not keep this.
    #[serde(default)]
    pub changed_at: Option<Timestamp>,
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
        let seen: FxHashSet<_> = fabric.ports().filter_map(|(id, _)| key_of(fabric, id)).collect();
        self.entries().filter(move |entry| !seen.contains(&entry.key))
    }

    pub fn get(&self, fabric: &Fabric, port: PortId) -> Option<&Entry> {
        self.0.get(&key_of(fabric, port)?)
    }

    pub(super) fn holds_masks(&self) -> bool {
        self.entries().any(|entry| entry.enabled.is_some())
    }

    /// Adds what the change overwrites, unless an older value is held.
    pub(super) fn record(&mut self, fabric: &Fabric, change: &LinkChange, date: Option<Timestamp>) {
        self.record_masks(fabric, change, date);
        let was_disabled = is_disabled(fabric, change.near.port);
        if (was_disabled || change.action == Action::Disable)
            && let Some(entry) = self.entry(fabric, change.near.port, date)
        {
            entry.disabled.get_or_insert(was_disabled);
        }
    }

    pub(super) fn record_masks(
        &mut self,
        fabric: &Fabric,
        change: &LinkChange,
        date: Option<Timestamp>,
    ) {
        for end in change.ends().filter(|_| change.writes_masks()) {
            if let Some(entry) = self.entry(fabric, end.port, date)
                && entry.enabled.is_none()
            {
                entry.enabled = Some(end.from);
                entry.rate = fabric.link(end.port).rate();
            }
        }
    }

    pub(super) fn set_peer_if_unknown(&mut self, key: PortKey, peer: PortKey) {
        if let Some(entry) = self.0.get_mut(&key) {
            entry.peer.get_or_insert(peer);
        }
    }

    pub(super) fn forget_masks(&mut self, key: PortKey) {
        self.forget(key, |entry| (entry.enabled, entry.rate) = (None, None));
    }

    pub(super) fn forget_state(&mut self, key: PortKey) {
        self.forget(key, |entry| entry.disabled = None);
    }

    fn forget(&mut self, key: PortKey, clear: impl FnOnce(&mut Entry)) {
        let Some(entry) = self.0.get_mut(&key) else { return };
        clear(entry);
        if entry.enabled.is_none() && entry.disabled.is_none() {
            self.0.remove(&key);
        }
    }

    fn entry(
        &mut self,
        fabric: &Fabric,
        port: PortId,
        date: Option<Timestamp>,
    ) -> Option<&mut Entry> {
        let key = key_of(fabric, port)?;
        Some(self.0.entry(key).or_insert_with(|| Entry {
            key,
            name: fabric.port_name(port).into(),
            enabled: None,
            rate: None,
            peer: fabric[port].peer.and_then(|peer| key_of(fabric, peer)),
            disabled: None,
            changed_at: date,
        }))
    }
}

pub(super) fn key_of(fabric: &Fabric, port: PortId) -> Option<PortKey> {
    fabric.end(port).key()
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
