//! What sets hosts apart: two from each other, the slow from the fast, the odd from the rest.

mod chance;
mod condition;
mod difference;
mod findings;
mod groups;
mod measured;
mod own;
mod parameter;
mod price;
mod profile;

use std::cmp::Reverse;

use itertools::{Either, Itertools};
use model::text::listed;
use model::{Fabric, Gap};
use schema::compare::{Difference, Share, Split, Verdict};

pub(crate) use findings::RULES;
pub use parameter::PARAMETERS;
pub use profile::{Profile, place_in};

use crate::Judgement;
use parameter::LEAF_SWITCH;

#[derive(Debug)]
pub struct Comparison {
    pub verdict: Verdict,
    pub good_hosts: Vec<String>,
    pub bad_hosts: Vec<String>,
    /// Where test results made the groups.
    pub split: Option<Split>,
    /// Best first.
    pub differences: Vec<Difference>,
    /// Where nothing separates the groups, what comes nearest.
    pub closest: Option<Difference>,
    /// The first `own_findings` of these are the slow hosts' own faults.
    pub judgement: Judgement,
    pub own_findings: usize,
}

impl Comparison {
    /// `bad` is never empty; `good` may be.
    pub fn of_groups(good: &[Profile], bad: &[Profile]) -> Self {
        let comparison = match (good, bad) {
            ([], _) => Self::shared(bad),
            ([one], [other]) => Self::pair(one, other),
            _ => groups::separate(good, bad),
        };
        comparison.judged(good.iter().chain(bad))
    }

    /// Puts what `check` says of the slow hosts before the statistics.
    pub fn with_own_findings(mut self, slow: &[Profile], fabric: Option<&Fabric>) -> Self {
        let own = own::own_findings(slow, fabric);
        self.own_findings = own.len();
        self.judgement.findings.splice(..0, own);
        self
    }

    /// Hosts that nobody has sorted into groups.
    pub fn of_fleet(hosts: Vec<Profile>, fabric: Option<&Fabric>) -> Self {
        if hosts.len() == 2 {
            return Self::of_groups(&hosts[..1], &hosts[1..]);
        }
        let results = measured::results(&hosts);
        let Some(split) = measured::split(results.iter().flatten().copied()) else {
            return Self::outliers(&hosts).judged(hosts.iter());
        };
        let untested = hosts.iter().zip(&results).filter(|(_, result)| result.is_none());
        let untested = listed(untested.map(|(host, _)| &host.name), 20);
        let tested = hosts.into_iter().zip(results).filter_map(|(host, rate)| Some((host, rate?)));
        let (good, bad): (Vec<_>, Vec<_>) = tested.partition_map(|(host, rate)| {
            if rate >= split.fast_from_gbps { Either::Left(host) } else { Either::Right(host) }
        });
        let mut comparison = Self { split: Some(split), ..Self::of_groups(&good, &bad) };
        comparison.judgement.findings.extend(findings::slower(&comparison.bad_hosts, split));
        if !untested.is_empty() {
            let gap = Gap::new(untested, "no like test result", "Run the same test there.");
            comparison.judgement.not_checked.push(gap);
        }
        comparison.with_own_findings(&bad, fabric)
    }

    fn new(verdict: Verdict, good: &[Profile], bad: &[Profile]) -> Self {
        let names = |hosts: &[Profile]| hosts.iter().map(|host| host.name.clone()).collect();
        Self {
            verdict,
            good_hosts: names(good),
            bad_hosts: names(bad),
            split: None,
            differences: Vec::new(),
            closest: None,
            judgement: Judgement::default(),
            own_findings: 0,
        }
    }

    fn pair(good: &Profile, bad: &Profile) -> Self {
        let differs = |p: &usize| good.value(*p).zip(bad.value(*p)).is_some_and(|(a, b)| a != b);
        let found =
            parameters().filter(differs).map(|p| difference::between(&[p], &[good], &[bad]));
        let [good, bad] = [good, bad].map(std::slice::from_ref);
        let differences = found.sorted_by_key(difference::weight).collect();
        Self { differences, ..Self::new(Verdict::Pair, good, bad) }
    }

    fn shared(bad: &[Profile]) -> Self {
        let shared = parameters().filter_map(|parameter| {
            let [hosts] = &by_value(bad, parameter)[..] else { return None };
            let slow = Some(Share { with: hosts.len(), of: hosts.len() });
            let is_shared = hosts.len() * 2 > bad.len();
            is_shared.then(|| Difference { slow, ..difference::between(&[parameter], &[], hosts) })
        });
        Self { differences: shared.collect(), ..Self::new(Verdict::Shared, &[], bad) }
    }

    /// Every host has some leaf switch, and none is odd for it.
    fn outliers(hosts: &[Profile]) -> Self {
        let odd = parameters().filter(|p| *p != LEAF_SWITCH).flat_map(|parameter| {
            let mut groups = by_value(hosts, parameter).into_iter();
            let usual = groups.next().unwrap_or_default();
            groups.map(move |few| match difference::between(&[parameter], &usual[..1], &few) {
                // So many hosts with the better value are no exception: the others lack it.
                odd if odd.good_is_slower && few.len() * 4 >= usual.len() => {
                    difference::between(&[parameter], &few, &usual)
                }
                odd => odd,
            })
        });
        let differences =
            odd.sorted_by_key(|odd| (difference::weight(odd), odd.hosts.len())).collect_vec();
        let odd: std::collections::HashSet<_> = differences.iter().flat_map(|d| &d.hosts).collect();
        let names = hosts.iter().map(|host| host.name.clone());
        let (bad_hosts, good_hosts) = names.partition(|name| odd.contains(name));
        Self { differences, good_hosts, bad_hosts, ..Self::new(Verdict::Outliers, &[], &[]) }
    }

    fn judged<'a>(mut self, hosts: impl Iterator<Item = &'a Profile> + Clone) -> Self {
        let lacking = |p: usize| hosts.clone().filter(move |host| host.value(p).is_none());
        let partly_known = parameters().filter(|p| hosts.clone().any(|h| h.value(*p).is_some()));
        let by_hosts = partly_known
            .map(|p| (listed(lacking(p).map(|host| &host.name), 4), PARAMETERS[p].label))
            .into_group_map();
        let gaps = by_hosts.into_iter().sorted().filter(|(hosts, _)| !hosts.is_empty());
        self.judgement.not_checked.extend(gaps.map(|(hosts, labels)| {
            let how = "`sudo ibscope snapshot` gives the most.";
            Gap::new(listed(labels, 8), format!("unknown for {hosts}"), how)
        }));
        self.judgement.findings = findings::of(&self);
        self
    }
}

fn parameters() -> std::ops::Range<usize> {
    0..PARAMETERS.len()
}

/// The hosts that have each value of a parameter, the commonest value first.
fn by_value(hosts: &[Profile], parameter: usize) -> Vec<Vec<&Profile>> {
    let groups = hosts.iter().filter_map(|h| Some((h.value(parameter)?, h))).into_group_map();
    let sorted = groups.into_iter().sorted_by_key(|(value, hosts)| (Reverse(hosts.len()), *value));
    sorted.map(|(_, hosts)| hosts).collect()
}
