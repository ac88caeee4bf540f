//! The multicast groups, their members and their MLIDs.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use import::fabric::sm_conf::SmConf;
use mad::wire::{Gid, McMemberRecord, MulticastBlock, Selected, Status};
use model::Guid;
use rustc_hash::FxHashMap;

use crate::view::View;

pub const FIRST_MLID: u16 = 0xc000;
const MAX_MLIDS: u16 = 0x3fff;

/// What one port may hold.
const MAX_MEMBERSHIPS: usize = 1024;
const MAX_CREATED: usize = 256;

/// In a JoinState: as a full member or a send-only full member, which keep a group alive.
pub const CREATES: u8 = 0b1001;
/// As a full member or a non-member, which are sent the group's packets.
const RECEIVES: u8 = 0b0011;

/// A block of a switch's table: its number, and the position of its 16 ports.
pub type BlockPlace = (u16, u8);

#[derive(Debug)]
pub struct Group {
    pub record: McMemberRecord,
    pub members: BTreeMap<Guid, Member>,
    /// `None` for a group of `partitions.conf`, which lasts without members.
    creator: Option<Guid>,
}

#[derive(Debug, Clone, Copy)]
pub struct Member {
    pub join_state: u8,
    /// The port that made it join: itself, or a proxy.
    pub joined_by: Guid,
}

#[derive(Debug, Default)]
pub struct Groups {
    groups: BTreeMap<Gid, Group>,
    by_mlid: BTreeMap<u16, BTreeSet<Gid>>,
    /// How many MLIDs every switch can forward.
    capacity: u16,
    /// By port: the memberships that it has asked for, and the groups that it has created.
    held: FxHashMap<Guid, [usize; 2]>,
    /// The MLIDs whose trees may be out of date.
    changed: BTreeSet<u16>,
    /// Groups that have been created or deleted, for the subscribers.
    news: Vec<(McMemberRecord, bool)>,
    /// What the switches are known to hold.
    pub tables: FxHashMap<Guid, BTreeMap<BlockPlace, MulticastBlock>>,
}

/// IPv6 makes a solicited-node group for every address. Those of one partition share an MLID.
fn sharing(mgid: Gid) -> Option<std::ops::RangeInclusive<Gid>> {
    const MASK: u128 = 0xff10_ffff_0000_ffff_ffff_ffff_ff00_0000;
    const SOLICITED_NODE: u128 = 0xff10_601b_0000_0000_0000_0001_ff00_0000;
    (mgid.0 & MASK == SOLICITED_NODE).then_some(Gid(mgid.0 & !0xff_ffff)..=Gid(mgid.0 | 0xff_ffff))
}

impl Groups {
    pub fn len(&self) -> usize {
        self.groups.len()
    }

    pub fn get(&self, mgid: Gid) -> Option<&Group> {
        self.groups.get(&mgid)
    }

    pub fn all(&self) -> impl Iterator<Item = &Group> {
        self.groups.values()
    }

    /// Gives it an MLID.
    pub fn create(
        &mut self,
        mut record: McMemberRecord,
        creator: Option<Guid>,
    ) -> Result<(), Status> {
        let shared = sharing(record.mgid).and_then(|alike| self.groups.range(alike).next());
        let free =
            || (FIRST_MLID..FIRST_MLID + self.capacity).find(|it| !self.by_mlid.contains_key(it));
        record.mlid =
            shared.map(|(_, it)| it.record.mlid).or_else(free).ok_or(Status::NO_RESOURCES)?;
        if let Some(creator) = creator {
            let [memberships, created] = self.held.entry(creator).or_default();
            (*created < MAX_CREATED && *memberships < MAX_MEMBERSHIPS)
                .then(|| *created += 1)
                .ok_or(Status::NO_RESOURCES)?;
        }
        self.by_mlid.entry(record.mlid).or_default().insert(record.mgid);
        self.groups.insert(record.mgid, Group { record, members: BTreeMap::new(), creator });
        self.news.push((record, true));
        Ok(())
    }

    /// Adds to a port's JoinState, and gives the whole.
    pub fn join(&mut self, mgid: Gid, port: Guid, member: Member) -> Result<u8, Status> {
        let group = self.groups.get_mut(&mgid).ok_or(Status::INVALID_REQUEST)?;
        if !group.members.contains_key(&port) {
            let [memberships, _] = self.held.entry(member.joined_by).or_default();
            (*memberships < MAX_MEMBERSHIPS)
                .then(|| *memberships += 1)
                .ok_or(Status::NO_RESOURCES)?;
        }
        let known = group.members.entry(port).or_insert(Member { join_state: 0, ..member });
        if member.join_state & !known.join_state != 0 {
            known.join_state |= member.join_state;
            self.changed.insert(group.record.mlid);
        }
        Ok(known.join_state)
    }

    /// Takes these bits out of a port's JoinState.
    pub fn leave(&mut self, mgid: Gid, port: Guid, join_state: u8) {
        let Some(group) = self.groups.get_mut(&mgid) else { return };
        let Some(member) = group.members.get_mut(&port) else { return };
        member.join_state &= !join_state;
        if member.join_state == 0 {
            self.held.entry(member.joined_by).or_default()[0] -= 1;
            group.members.remove(&port);
        }
        self.changed.insert(group.record.mlid);
        if group.creator.is_some() && group.members.values().all(|it| it.join_state & CREATES == 0)
        {
            self.delete(mgid);
        }
    }

    fn delete(&mut self, mgid: Gid) {
        let Some(Group { record, members, creator }) = self.groups.remove(&mgid) else { return };
        members.values().for_each(|member| self.held.entry(member.joined_by).or_default()[0] -= 1);
        creator.into_iter().for_each(|creator| self.held.entry(creator).or_default()[1] -= 1);
        let sharers = self.by_mlid.entry(record.mlid).or_default();
        sharers.remove(&mgid);
        if sharers.is_empty() {
            self.by_mlid.remove(&record.mlid);
        }
        self.changed.insert(record.mlid);
        self.news.push((record, false));
    }

    /// Makes the groups of the partitions, and drops members that have gone or lost their P_Key.
    pub fn follow(&mut self, view: &View, keys: &SmConf) {
        let switches =
            view.ends.iter().filter_map(|end| view.subnet.attributes(end.id.node).switch);
        self.capacity = switches.map(|it| it.multicast_capacity).fold(MAX_MLIDS, u16::min);
        let wanted =
            BTreeMap::from_iter(view.partitions.groups.iter().rev().map(|(p_key, group)| {
                let record = McMemberRecord {
                    mgid: Gid(group.mgid),
                    q_key: group.q_key,
                    mtu: Selected::exactly(group.mtu),
                    traffic_class: group.traffic_class,
                    p_key: *p_key,
                    rate: Selected::exactly(group.rate),
                    life_time: Selected::exactly(keys.subnet_timeout),
                    service_level: group.service_level,
                    flow_label: group.flow_label,
                    scope: (group.mgid >> 112) as u8 & 0xf,
                    ..McMemberRecord::default()
                };
                (record.mgid, record)
            }));
        let is_dropped =
            |it: &&Group| it.creator.is_none() && !wanted.contains_key(&it.record.mgid);
        Vec::from_iter(self.all().filter(is_dropped).map(|it| it.record.mgid))
            .into_iter()
            .for_each(|it| self.delete(it));
        for (_, group) in &view.partitions.groups {
            let record = wanted[&Gid(group.mgid)];
            if let Some(known) = self.groups.get_mut(&record.mgid) {
                // Its members keep the settings that they were given.
                if known.members.is_empty() {
                    known.record = McMemberRecord { mlid: known.record.mlid, ..record };
                }
            } else if self.create(record, None).is_err() {
                tracing::warn!("there is no MLID left for the group {}", record.mgid);
            }
        }
        let mut gone = Vec::new();
        for Group { record, members, .. } in self.all() {
            let has_gone =
                |guid: &&Guid| !view.with_guid(**guid).is_some_and(|it| it.is_in(record.p_key));
            gone.extend(members.keys().filter(has_gone).map(|guid| (record.mgid, *guid)));
        }
        gone.into_iter().for_each(|(mgid, port)| self.leave(mgid, port, u8::MAX));
        self.held.retain(|_, held| *held != [0; 2]);
    }

    pub fn has_changes(&self) -> bool {
        !self.changed.is_empty()
    }

    pub fn change_all(&mut self) {
        self.changed.extend(self.by_mlid.keys());
    }

    /// Each MLID that has changed, with its members and whether they receive.
    pub fn take_changes(&mut self) -> Vec<(u16, Vec<(Guid, bool)>)> {
        let members = |mlid: u16| {
            let mut all = BTreeMap::<Guid, bool>::new();
            let groups =
                self.by_mlid.get(&mlid).into_iter().flatten().map(|mgid| &self.groups[mgid]);
            for (guid, member) in groups.flat_map(|group| &group.members) {
                *all.entry(*guid).or_default() |= member.join_state & RECEIVES != 0;
            }
            (mlid, Vec::from_iter(all))
        };
        let changes = self.changed.iter().copied().map(members).collect();
        self.changed.clear();
        changes
    }

    /// Puts back changes that could not be written.
    pub fn change(&mut self, mlids: impl Iterator<Item = u16>) {
        self.changed.extend(mlids);
    }

    pub fn take_news(&mut self) -> Vec<(McMemberRecord, bool)> {
        mem::take(&mut self.news)
    }
}
