//! `compare`.

mod hosts;
mod text;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use checks::compare::{Comparison, Profile};
use itertools::Itertools;
use model::text::count;
use model::{Gap, Text};

pub use self::hosts::{Group, Hosts};

pub struct Compared {
    pub comparison: Comparison,
    simulated: bool,
    silent_hosts: BTreeMap<Text, Text>,
}

/// Which groups the user has named.
#[derive(Clone, Copy)]
pub struct Named {
    pub good: bool,
    pub bad: bool,
}

impl Compared {
    /// `hint` ends the message about too few hosts.
    pub fn of(hosts: Hosts, named: Named, hint: &str) -> Result<Self> {
        let silent = Gap::of_silent(&hosts.silent);
        let reasons = silent.iter().map(|gap| format!("\n{}: {}.", gap.what, gap.why)).join("");
        let read = count(hosts.members.len(), "host");
        ensure!(
            hosts.members.len() >= 2,
            "comparing needs two hosts or more, and the input holds {read}.{reasons}\n{hint}"
        );

        let (bad, rest): (Vec<_>, Vec<_>) =
            hosts.members.into_iter().partition(|member| member.group == Group::Bad);
        let [bad, rest]: [Vec<Profile>; 2] =
            [bad, rest].map(|members| members.into_iter().map(|member| member.profile).collect());
        let is_sorted = named.good || named.bad || !bad.is_empty();
        ensure!(
            !is_sorted || !bad.is_empty(),
            "no slow host was read; name them with --bad.{reasons}"
        );
        ensure!(!named.good || !rest.is_empty(), "no fast host was read.{reasons}");
        let mut comparison = match is_sorted {
            true => {
                Comparison::of_groups(&rest, &bad).with_own_findings(&bad, hosts.fabric.as_ref())
            }
            false => Comparison::of_fleet(rest, hosts.fabric.as_ref()),
        };
        comparison.judgement.not_checked.extend(silent);
        Ok(Self { comparison, simulated: hosts.simulated, silent_hosts: hosts.silent })
    }

    pub fn json(&self) -> schema::compare::Report {
        let comparison = &self.comparison;
        schema::compare::Report {
            simulated: self.simulated,
            verdict: comparison.verdict,
            good_hosts: comparison.good_hosts.clone(),
            bad_hosts: comparison.bad_hosts.clone(),
            split: comparison.split,
            differences: comparison.differences.clone(),
            closest: comparison.closest.clone(),
            judgement: (&comparison.judgement).into(),
            silent_hosts: self.silent_hosts.clone(),
        }
    }

    pub fn write(&self, page: &mut render::Page) {
        text::write(page, &self.comparison, self.simulated);
    }
}
