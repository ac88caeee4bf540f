//! Which ports meet in the next round, and which pairs may run at once.

use std::collections::HashSet;

use itertools::Itertools;

use super::Batch;
use super::evidence::Evidence;
use super::scatter::noise_floor;

/// Up to this many ports, every first pair can have a slow end, and then all look alike.
pub const SMALL_FLEET: usize = 6;
/// A port or a path is tried this often, since any one test can be disturbed. A port whose results
/// are within the scatter is tried in every round.
const TRIES: usize = 3;
/// Pairs of good ports that run beside the suspects, to show how much results scatter.
const CONTROLS: usize = 4;
/// Without a topology, the tests that decide are too few at once to fill the uplinks.
const AT_ONCE_WHEN_DECIDING: usize = 4;
const FIRST_DECIDING_ROUND: usize = 3;

/// `ports` are those that can still be tested.
pub fn plan(evidence: &Evidence, ports: &[usize], round: usize, max_pairs: usize) -> Vec<Batch> {
    let mut next = Round { evidence, pairs: Vec::new(), uses: vec![0; evidence.leaves.len()] };
    let (good, rest): (Vec<_>, Vec<_>) = ports.iter().partition(|port| evidence.is_good(**port));
    let mut alone = Vec::new();
    if good.is_empty() {
        next.pair_neighbours(&rest, usize::MAX);
        if round > 1 || next.pairs.is_empty() {
            next.pair_strangers(&rest, &rest);
        }
        // Three rounds without one good port will not give one.
        next.pairs.retain(|_| round <= TRIES);
    } else {
        let floor = noise_floor(evidence);
        // A small fleet has few controls, and its rounds are short.
        let is_small = ports.len() <= SMALL_FLEET;
        let needs_a_try = |port: &usize| {
            evidence.unproven(*port).any(|direction| {
                let tries = evidence.fair_tries(*port, direction);
                let is_within_scatter = tries.iter().any(|it| evidence.samples[*it].rate >= floor);
                is_small || tries.len() < TRIES || is_within_scatter
            })
        };
        let suspects = rest.into_iter().filter(needs_a_try).collect_vec();
        suspects.iter().for_each(|suspect| next.find_partner(*suspect, &good));
        if is_small {
            let has_met_one = |port: &usize| evidence.partners(*port).unique().count() < 2;
            next.pair_strangers(&good.iter().copied().filter(has_met_one).collect_vec(), ports);
        }
        next.cross_leaves(&good);
        if suspects.iter().any(|suspect| evidence.partners(*suspect).next().is_some()) {
            next.add_controls(&good);
        }
        let again = evidence.doubtful_paths().into_iter().filter(|(ends, samples)| {
            samples.len() < TRIES && ends.iter().all(|end| good.binary_search(end).is_ok())
        });
        alone.extend(again.map(|([a, b], _)| [a.min(b), a.max(b)]).unique().map(|pair| vec![pair]));
    }

    let is_blind = round >= FIRST_DECIDING_ROUND && evidence.leaves.contains(&None);
    let mut batches =
        next.batches(if is_blind { max_pairs.min(AT_ONCE_WHEN_DECIDING) } else { max_pairs });
    batches.extend(alone);
    batches
}

struct Round<'a> {
    evidence: &'a Evidence<'a>,
    pairs: Vec<[usize; 2]>,
    /// How many of the pairs each port is in.
    uses: Vec<usize>,
}

impl Round<'_> {
    fn add(&mut self, pair: [usize; 2]) {
        pair.iter().for_each(|port| self.uses[*port] += 1);
        self.pairs.push(pair);
    }

    fn meetings(&self, one: usize, other: usize) -> usize {
        self.evidence.partners(one).filter(|partner| *partner == other).count()
    }

    /// Pairs free ports of one leaf in the order of their names, which often follows the racks.
    /// Good ones may have met before.
    fn pair_neighbours(&mut self, ports: &[usize], most: usize) {
        let evidence = self.evidence;
        let is_fresh =
            |port: &usize| evidence.is_good(*port) || evidence.partners(*port).next().is_none();
        let free = ports.iter().copied().filter(|port| self.uses[*port] == 0).filter(is_fresh);
        let sorted = free.sorted_by_key(|port| evidence.leaves[*port]).collect_vec();
        let leaves = sorted.chunk_by(|one, other| !evidence.crosses([*one, *other]));
        for (one, other) in leaves.flat_map(|leaf| leaf.iter().tuples()).take(most) {
            self.add([*one, *other]);
        }
    }

    /// Gives each free port of `needy` a free partner that it has not met, on its leaf if it can.
    fn pair_strangers(&mut self, needy: &[usize], others: &[usize]) {
        for &port in needy {
            let is_free = |other: &usize| self.uses[*other] == 0 && self.uses[port] == 0;
            let strangers = others
                .iter()
                .copied()
                .filter(is_free)
                .filter(|other| *other != port && self.meetings(port, *other) == 0);
            let rank = |other: &usize| {
                (self.evidence.crosses([port, *other]), self.evidence.partners(*other).count())
            };
            if let Some(other) = strangers.min_by_key(rank) {
                self.add([port, other]);
            }
        }
    }

    /// In a small fleet the suspects leave no good pair free, and one runs after them.
    fn add_controls(&mut self, good: &[usize]) {
        let before = self.pairs.len();
        self.pair_neighbours(good, CONTROLS);
        if self.pairs.len() == before {
            let pairs = good.iter().tuple_windows().map(|(one, other)| [*one, *other]);
            pairs
                .min_by_key(|pair| self.evidence.crosses(*pair))
                .into_iter()
                .for_each(|it| self.add(it));
        }
    }

    fn find_partner(&mut self, suspect: usize, good: &[usize]) {
        let rank = |other: &usize| {
            let crosses = self.evidence.crosses([suspect, *other]);
            (crosses, self.uses[*other], self.meetings(suspect, *other), suspect.abs_diff(*other))
        };
        if let Some(partner) = good.iter().copied().min_by_key(rank) {
            self.add([suspect, partner]);
        }
    }

    /// One pair of good ports for each leaf that has had none, to a leaf that is far from it.
    fn cross_leaves(&mut self, good: &[usize]) {
        let evidence = self.evidence;
        let crossed = evidence.samples.iter().map(|sample| sample.ends()).filter(|ends| {
            evidence.crosses(*ends) && ends.iter().all(|end| evidence.is_good(*end))
        });
        let crossed: HashSet<_> = crossed.flatten().map(|port| evidence.leaves[port]).collect();
        let placed = good.iter().copied().filter(|port| evidence.leaves[*port].is_some());
        let one_each = placed
            .sorted_by_key(|port| (evidence.leaves[*port], self.uses[*port]))
            .dedup_by(|one, other| !evidence.crosses([*one, *other]))
            .collect_vec();
        let due =
            one_each.iter().copied().filter(|port| !crossed.contains(&evidence.leaves[*port]));
        let due = due.collect_vec();
        let (first, second) = due.split_at(due.len() / 2);
        for (place, port) in second.iter().enumerate() {
            let other = first.get(place).or_else(|| one_each.iter().find(|other| *other != port));
            if let Some(other) = other {
                self.add([*other, *port]);
            }
        }
    }

    /// No batch has a port twice, or two pairs that leave one leaf: they could share an uplink.
    fn batches(self, max_pairs: usize) -> Vec<Batch> {
        let mut batches = Vec::<Batch>::new();
        let Self { evidence, pairs, .. } = self;
        let clash = |one: &[usize; 2], other: &[usize; 2]| {
            let both_cross = evidence.crosses(*one) && evidence.crosses(*other);
            let mut ends = one.iter().cartesian_product(other);
            ends.any(|(a, b)| a == b || (both_cross && !evidence.crosses([*a, *b])))
        };
        for pair in pairs {
            let has_room = |batch: &&mut Batch| {
                batch.len() < max_pairs && !batch.iter().any(|other| clash(&pair, other))
            };
            match batches.iter_mut().find(has_room) {
                Some(batch) => batch.push(pair),
                None => batches.push(vec![pair]),
            }
        }
        batches
    }
}
