//! Ranks what separates slow hosts from fast ones, and claims nothing that chance would explain.

use itertools::Itertools;

use super::Share;
use super::chance::Chance;
use super::condition::{Condition, Fleet};
use super::profile::Profile;
use super::{Comparison, Difference, Verdict};

/// Among fleets with no cause, the shares in which one is claimed: under 5% together.
const FALSE_SINGLES: f64 = 0.03;
const FALSE_PAIRS: f64 = 0.01;
/// Pairs are made of this many conditions, the most telling.
const MAX_PAIRED: usize = 256;

struct Scored {
    condition: Condition,
    shares: [Share; 2],
    /// Corrected for the number of conditions that were tried.
    ln_p: f64,
}

impl Scored {
    fn is_perfect(&self) -> bool {
        let [slow, fast] = self.shares;
        slow.with == slow.of && fast.with == 0 && slow.of > 0 && fast.of > 0
    }
}

pub(super) fn separate(fast: &[Profile], slow: &[Profile]) -> Comparison {
    let fleet = Fleet { hosts: slow.iter().chain(fast).collect(), slow: slow.len() };
    let search = Search { chance: Chance::for_hosts(fleet.hosts.len()), fleet };
    let conditions = search.fleet.conditions();
    let ln_tried = (conditions.len().max(1) as f64).ln();
    let singles = ranked(conditions.into_iter().map(|c| search.score(c, ln_tried)));
    let all_or_none =
        [Share { with: slow.len(), of: slow.len() }, Share { with: 0, of: fast.len() }];
    let is_too_small =
        search.chance.ln_p(all_or_none[0], all_or_none[1]) + ln_tried > FALSE_SINGLES.ln();

    let pairs = match singles.first() {
        Some(best) if !best.is_perfect() => search.pairs(&singles),
        _ => Vec::new(),
    };
    let proven = singles.iter().filter(|single| single.ln_p <= FALSE_SINGLES.ln());
    let proven = proven.chain(&pairs).sorted_by(|a, b| a.ln_p.total_cmp(&b.ln_p)).collect_vec();
    let (verdict, shown) = match (proven.is_empty(), is_too_small && !singles.is_empty()) {
        (false, _) => (Verdict::Separated, proven),
        (true, true) => (Verdict::TooFew, singles.iter().filter(|s| s.is_perfect()).collect()),
        (true, false) => (Verdict::NothingSeparates, Vec::new()),
    };
    let closest = singles.first().filter(|best| shown.is_empty() && best.shares[0].with > 1);
    Comparison {
        differences: search.differences(shown),
        closest: search.differences(Vec::from_iter(closest)).pop(),
        ..Comparison::new(verdict, fast, slow)
    }
}

fn ranked(scored: impl Iterator<Item = Scored>) -> Vec<Scored> {
    scored.sorted_by(|a, b| a.ln_p.total_cmp(&b.ln_p)).collect()
}

struct Search<'a> {
    fleet: Fleet<'a>,
    chance: Chance,
}

impl Search<'_> {
    fn score(&self, condition: Condition, ln_tried: f64) -> Scored {
        let shares = self.fleet.shares(&condition);
        Scored { ln_p: self.chance.ln_p(shares[0], shares[1]) + ln_tried, shares, condition }
    }

    /// The pairs that chance does not explain, and in which each half adds to the other.
    fn pairs(&self, singles: &[Scored]) -> Vec<Scored> {
        let halves = &singles[..singles.len().min(MAX_PAIRED)];
        let ln_singles = (singles.len() as f64).ln();
        let ln_pairs = ((singles.len() * (singles.len() - 1) / 2).max(1) as f64).ln();
        let apart = halves
            .iter()
            .tuple_combinations()
            .filter(|(one, other)| one.condition.parameters != other.condition.parameters);
        ranked(apart.filter_map(|(one, other)| {
            let pair = self.score(one.condition.and(&other.condition), ln_pairs);
            let improves_on = |half: &Scored| {
                let mut within = pair.condition.clone();
                within.known.intersect_with(&half.condition.holds);
                self.score(within, ln_singles).ln_p <= FALSE_SINGLES.ln()
            };
            (pair.ln_p <= FALSE_PAIRS.ln() && improves_on(one) && improves_on(other))
                .then_some(pair)
        }))
    }

    /// The best condition of each parameter or pair, with those that it cannot be told from.
    fn differences(&self, best_first: Vec<&Scored>) -> Vec<Difference> {
        let best = best_first.into_iter().unique_by(|s| &s.condition.parameters).collect_vec();
        let mut differences = best.iter().map(|scored| self.difference(scored)).collect_vec();
        for ((n, one), (m, other)) in best.iter().enumerate().tuple_combinations() {
            if one.condition.resembles(&other.condition) {
                let [ours, theirs] = [n, m].map(|place| differences[place].parameter.clone());
                differences[n].cannot_be_told_from.push(theirs);
                differences[m].cannot_be_told_from.push(ours);
            }
        }
        differences
    }

    fn difference(&self, Scored { condition, shares, ln_p }: &Scored) -> Difference {
        let Fleet { hosts, slow } = &self.fleet;
        let with = condition.holds.ones().take_while(|n| n < slow);
        let without = condition.known.difference(&condition.holds).skip_while(|n| n < slow);
        let [bad, good] = [with.collect_vec(), without.collect()]
            .map(|places| places.into_iter().map(|n| hosts[n]).collect_vec());
        Difference {
            slow: Some(shares[0]),
            fast: Some(shares[1]),
            p_value: Some(ln_p.min(0.0).exp()),
            ..super::difference::between(&condition.parameters, &good, &bad)
        }
    }
}
