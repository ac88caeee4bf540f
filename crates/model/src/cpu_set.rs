//! Sets of CPUs, in the kernel's two spellings.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use itertools::Itertools;

use crate::ParseError;

/// CPUs by number. It is written and stored as a list: `0-3,8`.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CpuSet(BTreeSet<u32>);

serde_as_text!(CpuSet);

impl CpuSet {
    /// The most CPUs that Linux can be built for.
    pub const CAPACITY: u32 = 8192;

    /// Reads `smp_affinity`'s form: hexadecimal groups of 32 CPUs, highest first.
    pub fn from_mask(mask: &str) -> Result<Self, ParseError> {
        let wrong = || ParseError::new(mask, "a mask of at most 8,192 CPUs, such as 8,00000000");
        let mut cpus = BTreeSet::new();
        for (first, group) in (0..).step_by(32).zip(mask.trim().rsplit(',')) {
            let bits = u32::from_str_radix(group, 16).map_err(|_| wrong())?;
            if first >= Self::CAPACITY {
                return Err(wrong());
            }
            cpus.extend((0..32).filter(|bit| bits >> bit & 1 == 1).map(|bit| first + bit));
        }
        Ok(Self(cpus))
    }

    /// The form that `smp_affinity` takes.
    pub fn to_mask(&self) -> String {
        let mut groups = vec![0_u32; self.0.last().map_or(0, |cpu| *cpu as usize / 32) + 1];
        for cpu in self.iter() {
            groups[cpu as usize / 32] |= 1 << (cpu % 32);
        }
        groups.iter().rev().map(|group| format!("{group:08x}")).join(",")
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> + Clone + '_ {
        self.0.iter().copied()
    }

    pub fn contains(&self, cpu: u32) -> bool {
        self.0.contains(&cpu)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_subset(&self, other: &Self) -> bool {
        self.0.is_subset(&other.0)
    }

    pub fn intersection(&self, other: &Self) -> Self {
        Self(&self.0 & &other.0)
    }

    pub fn without(&self, other: &Self) -> Self {
        Self(&self.0 - &other.0)
    }
}

impl FromIterator<u32> for CpuSet {
    fn from_iter<I: IntoIterator<Item = u32>>(cpus: I) -> Self {
        Self(cpus.into_iter().collect())
    }
}

impl fmt::Display for CpuSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let runs = self.iter().map(|cpu| (cpu, cpu)).coalesce(|run, next| {
            if run.1 + 1 == next.0 { Ok((run.0, next.1)) } else { Err((run, next)) }
        });
        let mut runs =
            runs.map(
                |(first, last)| {
                    if first == last { first.to_string() } else { format!("{first}-{last}") }
                },
            );
        f.pad(&runs.join(","))
    }
}

impl FromStr for CpuSet {
    type Err = ParseError;

    fn from_str(list: &str) -> Result<Self, ParseError> {
        let wrong = || ParseError::new(list, "a list of numbers below 8,192, such as 0-3,8");
        let number = |text: &str| {
            text.trim().parse().ok().filter(|cpu| *cpu < Self::CAPACITY).ok_or_else(wrong)
        };
        let mut runs = Vec::new();
        for run in list.split(',').filter(|run| !run.trim().is_empty()) {
            let (first, last) = run.split_once('-').unwrap_or((run, run));
            runs.push((number(first)?, number(last)?));
        }
        if runs.iter().any(|(first, last)| first > last) {
            return Err(wrong());
        }
        // Overlaps are trimmed so that the work stays bounded by the capacity.
        runs.sort_unstable();
        let mut next = 0;
        let trimmed = runs.into_iter().flat_map(|(first, last): (u32, u32)| {
            let run = first.max(next)..=last;
            next = next.max(last + 1);
            run
        });
        Ok(trimmed.collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_put_the_highest_group_first() {
        assert_eq!(CpuSet::from_mask("8,00000000\n").unwrap().to_string(), "35");
        assert_eq!(CpuSet::from_mask("0,00000200").unwrap().to_string(), "9");
        assert_eq!(CpuSet::from_iter([0, 35]).to_mask(), "00000008,00000001");
    }

    #[test]
    fn the_largest_machine_fits() {
        let cpus: CpuSet = "8191, 2,0-3".parse().unwrap();
        assert_eq!(CpuSet::from_mask(&cpus.to_mask()).unwrap().to_string(), "0-3,8191");
        assert!("8192".parse::<CpuSet>().is_err());
        assert!("3-1".parse::<CpuSet>().is_err());
        assert!(CpuSet::from_mask(&format!("1,{}", cpus.to_mask())).is_err());
    }
}
