//! Which P_Keys a port gets, and where they go in its table.

use std::collections::BTreeMap;

use import::fabric::partitions_conf::{self, DEFAULT_KEY, Group, Member, Membership, Rule};
use model::Guid;
use model::fabric::NodeKind;
use rustc_hash::FxHashMap;

pub const FULL: u16 = 0x8000;

/// Whether two keys let their ports talk: one of them must be a full member.
pub fn can_talk(one: u16, other: u16) -> bool {
    is_same_partition(one, other) && (one | other) & FULL != 0
}

pub fn is_same_partition(one: u16, other: u16) -> bool {
    one & !FULL == other & !FULL && one & !FULL != 0
}

#[derive(Debug)]
pub struct Partitions {
    /// The place in the file, the key and the membership.
    grants: FxHashMap<Member, Vec<(usize, u16, Membership)>>,
    /// Of those with `indx0`.
    first_keys: Vec<u16>,
    service_levels: BTreeMap<u16, u8>,
    /// With their P_Keys.
    pub groups: Vec<(u16, Group)>,
    allows_both: bool,
}

impl Partitions {
    pub fn new(rules: Option<&[Rule]>, allows_both: bool) -> Self {
        let usual = partitions_conf::without_file();
        let rules = rules.unwrap_or(&usual);
        // So that every port can reach the SA, whatever the file says.
        let implied = [(Member::All, Membership::Limited), (Member::Manager, Membership::Full)];
        let given = rules.iter().flat_map(|rule| rule.members.iter().map(|it| (rule.key, it)));
        let all = implied.iter().map(|it| (DEFAULT_KEY, it)).chain(given);
        let mut grants = FxHashMap::<_, Vec<_>>::default();
        for (place, (key, (member, membership))) in all.enumerate() {
            grants.entry(*member).or_default().push((place, key, *membership));
        }
        let groups =
            rules.iter().flat_map(|it| it.groups.iter().map(|group| (it.key | FULL, *group)));
        Self {
            grants,
            first_keys: rules.iter().filter(|rule| rule.is_first).map(|rule| rule.key).collect(),
            service_levels: rules.iter().map(|rule| (rule.key, rule.service_level)).collect(),
            groups: groups.collect(),
            allows_both,
        }
    }

    pub fn service_level(&self, key: u16) -> u8 {
        self.service_levels.get(&(key & !FULL)).copied().unwrap_or(0)
    }

    /// The one for index 0 comes first. Of two rules about one port, the later counts.
    pub fn keys_of(&self, guid: Guid, kind: NodeKind, is_manager: bool) -> Vec<u16> {
        let members = [Member::All, Member::Kind(kind), Member::Port(guid)].into_iter();
        let members = members.chain(is_manager.then_some(Member::Manager));
        let mut grants = Vec::from_iter(members.filter_map(|it| self.grants.get(&it)).flatten());
        grants.sort_unstable_by_key(|(place, ..)| *place);
        let last = BTreeMap::from_iter(grants.into_iter().map(|(_, key, it)| (*key, *it)));
        let mut keys = Vec::new();
        for (key, membership) in last {
            let is_full = membership != Membership::Limited || (is_manager && key == DEFAULT_KEY);
            keys.push(if is_full { key | FULL } else { key });
            keys.extend((membership == Membership::Both && self.allows_both).then_some(key));
        }
        let first = self.first_keys.iter().copied().chain([DEFAULT_KEY]);
        let first = first.into_iter().find_map(|it| keys.iter().position(|key| key & !FULL == it));
        keys[..=first.unwrap_or(0)].rotate_right(1);
        keys
    }
}

/// Programs hold on to a key's index, so a key that stays keeps its place. New ones go after the
/// last in use, and only then into gaps. Those that do not fit are left out.
pub fn arrange(held: &[u16], keys: &[u16]) -> Vec<u16> {
    let mut table = vec![0; held.len()];
    let (Some(first), Some(place)) = (keys.first(), table.first_mut()) else { return table };
    *place = *first;
    let mut waiting = keys[1..].to_vec();
    for stays in [|old, new| old == new, is_same_partition] {
        waiting.retain(|key| {
            let place = (1..held.len()).find(|at| table[*at] == 0 && stays(held[*at], *key));
            place.map(|place| table[place] = *key).is_none()
        });
    }
    let after = held.iter().rposition(|key| key & !FULL != 0).map_or(1, |last| last + 1);
    let free = Vec::from_iter((after..held.len()).chain(1..after).filter(|at| table[*at] == 0));
    free.into_iter().zip(waiting).for_each(|(place, key)| table[place] = key);
    table
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_without_a_default_rule_makes_all_but_the_manager_limited() {
        let rules = partitions_conf::read(b"a=0x11: ALL, 0x5=full; b=0x22,indx0: 0x6;").unwrap();
        let partitions = Partitions::new(Some(&rules), false);
        let keys = |guid, is_manager| partitions.keys_of(Guid(guid), NodeKind::Ca, is_manager);
        assert_eq!(keys(4, true), [0xffff, 0x11]);
        assert_eq!(keys(5, false), [0x7fff, 0x8011]);
        assert_eq!(keys(6, false), [0x22, 0x11, 0x7fff]);
    }

    #[test]
    fn a_key_that_stays_keeps_its_index() {
        let held = [0xffff, 0x11, 0x22, 0x33, 0];
        assert_eq!(arrange(&held, &[0x7fff, 0x8033, 0x44]), [0x7fff, 0, 0, 0x8033, 0x44]);
        assert_eq!(arrange(&held, &[0xffff, 4, 5, 6, 7, 0x22]), [0xffff, 5, 0x22, 6, 4]);
    }
}
