//! What may set slow hosts apart, such as "BIOS is 1.4", and the hosts of which it is true.

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::Share;
use super::parameter::PARAMETERS;
use super::profile::Profile;

/// The slow hosts and then the fast, which is the order of every set of hosts here.
pub(super) struct Fleet<'a> {
    pub hosts: Vec<&'a Profile>,
    pub slow: usize,
}

#[derive(Clone)]
pub(super) struct Condition {
    /// One, or the two of a pair.
    pub parameters: Vec<usize>,
    pub holds: FixedBitSet,
    pub known: FixedBitSet,
}

impl Condition {
    pub fn and(&self, other: &Self) -> Self {
        let both = |one: &FixedBitSet, other| {
            let mut both = one.clone();
            both.intersect_with(other);
            both
        };
        Self {
            parameters: self.parameters.iter().chain(&other.parameters).copied().sorted().collect(),
            holds: both(&self.holds, &other.holds),
            known: both(&self.known, &other.known),
        }
    }

    /// Whether the two pick so nearly the same hosts that the sample cannot choose between them.
    pub fn resembles(&self, other: &Self) -> bool {
        let apart = self.holds.symmetric_difference_count(&other.holds);
        apart < 5 && apart * 3 <= self.holds.intersection_count(&other.holds)
    }
}

impl Fleet<'_> {
    /// Its share of the slow hosts and of the fast.
    pub fn shares(&self, condition: &Condition) -> [Share; 2] {
        [0..self.slow, self.slow..self.hosts.len()].map(|group| Share {
            with: condition.holds.count_ones(group.clone()),
            of: condition.known.count_ones(group),
        })
    }

    /// For each parameter that varies: each of its values, and any but the usual one.
    pub fn conditions(&self) -> Vec<Condition> {
        (0..PARAMETERS.len()).flat_map(|parameter| self.conditions_on(parameter)).collect()
    }

    fn conditions_on(&self, parameter: usize) -> Vec<Condition> {
        let values = self.hosts.iter().map(|host| host.value(parameter));
        let hosts_by_value = values.zip(0..).filter_map(|(v, n)| Some((v?, n))).into_group_map();
        if hosts_by_value.len() < 2 {
            return Vec::new();
        }
        let set = |hosts: &mut dyn Iterator<Item = &usize>| {
            let mut set = FixedBitSet::with_capacity(self.hosts.len());
            set.extend(hosts.copied());
            set
        };
        let known = set(&mut hosts_by_value.values().flatten());
        // Commonest first.
        let sorted = hosts_by_value.values().sorted_by_key(|h| (usize::MAX - h.len(), h[0]));
        let mut sets = sorted.take(MAX_VALUES).map(|hosts| set(&mut hosts.iter())).collect_vec();
        if sets.len() > 2 {
            let mut unusual = known.clone();
            unusual.difference_with(&sets[0]);
            sets.push(unusual);
        }
        let condition =
            |holds| Condition { parameters: vec![parameter], holds, known: known.clone() };
        sets.into_iter().map(condition).collect()
    }
}

/// More than the leaf switches of any subnet; it keeps memory in proportion to the hosts.
const MAX_VALUES: usize = 4096;
