//! Looks for a better ranking where the fabric is no plain tree.

use itertools::Itertools;
use rayon::prelude::*;

use crate::net::Net;
use crate::ranking::Ranking;
use crate::ways::Ways;

/// The links that all estimates together may visit. Work is counted, not timed, so that the
/// result is the same on every machine.
const MAX_WORK: usize = 100_000_000;

/// Rankings worth routing with, the most promising first. `first` wins a tie.
pub fn rankings(net: &Net, first: Vec<Ranking>) -> Vec<Ranking> {
    let leaves = net.hosts.iter().filter(|hosts| **hosts > 0).count();
    let estimates = MAX_WORK / (leaves * net.links.len()).max(1);
    let (mut all, given) = (first.clone(), &first[0]);

    // Management hosts and in-network adapters can make any switch look like a leaf.
    let most = net.hosts.iter().copied().max().unwrap_or(0);
    let tiers = [1, 2, most / 2].into_iter().filter(|few| *few < most).map(|few| {
        let distances = net.distances(net.all().filter(|switch| net.hosts[*switch] > few));
        Vec::from_iter(distances.into_iter().map(|far| far.min(net.len() as u32)))
    });
    let tiers = Vec::from_iter([given.shape.tiers.clone()].into_iter().chain(tiers).unique());
    all.extend(tiers.iter().skip(1).map(|tiers| Ranking::by_tiers(net, tiers.clone(), 0)));
    let tries = (estimates / 4 / (tiers.len() + 1)).min(net.len()).min(16);
    for place in (0..tries).map(|n| n * net.len() / tries) {
        all.extend(tiers.iter().map(|tiers| Ranking::by_tiers(net, tiers.clone(), place)));
        all.push(Ranking::from_root(net, given.shape.clone(), place));
    }
    let all = Vec::from_iter(all.into_iter().unique_by(|ranking| ranking.ranks.clone()));
    if all.len() == 1 {
        return all;
    }

    let scored = all.into_par_iter().enumerate().map(|(place, ranking)| {
        let bonus = if place < first.len() { 0.98 } else { 1.0 };
        (estimate(net, &ranking) * bonus, ranking)
    });
    let mut scored: Vec<_> = scored.collect();
    scored.sort_by(|one, other| one.0.total_cmp(&other.0));
    if estimates > 20 * net.len() {
        let better = shuffle(net, &scored[0], (estimates / 2).min(100 * net.len()));
        scored.splice(..0, better);
    }
    scored.into_iter().map(|(_, ranking)| ranking).collect()
}

/// Moves one switch at a time to another place in the line, and keeps what helps.
fn shuffle(net: &Net, start: &(f64, Ranking), moves: usize) -> Option<(f64, Ranking)> {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut score, mut best) = start.clone();
    let mut trial = best.clone();
    for _ in 0..moves {
        let switch = random.u32(..net.len() as u32) as usize;
        let (from, to) = (best.ranks[switch], random.u32(..net.len() as u32));
        for (new, &old) in trial.ranks.iter_mut().zip(&best.ranks) {
            let closed = old - u32::from(old > from);
            *new = closed + u32::from(closed >= to);
        }
        trial.ranks[switch] = to;
        let is_same = net.peers(switch).all(|at| trial.is_up(switch, at) == best.is_up(switch, at));
        if is_same || trial.joins_all(net) {
            let new_score = if is_same { score } else { estimate(net, &trial) };
            if new_score <= score {
                score = new_score;
                best.ranks.copy_from_slice(&trial.ranks);
            }
        }
    }
    (score < 0.95 * start.0).then_some((score, best))
}

/// How crowded the links would be if every switch shared its routes evenly among its exits.
fn estimate(net: &Net, ranking: &Ranking) -> f64 {
    let mut ways = Ways::new(net, ranking);
    let mut loads = vec![0.0; net.links.len()];
    // By switch: the routes that must descend, and those that may climb.
    let mut flows = vec![[0.0; 2]; net.len()];
    for last in net.all().filter(|switch| net.hosts[*switch] > 0) {
        ways.search(last);
        for (flow, hosts) in flows.iter_mut().zip(&net.hosts) {
            *flow = [0.0, (hosts * net.hosts[last]) as f64];
        }
        for &switch in ways.order[1..].iter().rev() {
            for (flow, may_climb) in flows[switch as usize].into_iter().zip([false, true]) {
                let exits = if flow > 0.0 { ways.exits(switch as usize, may_climb) } else { &[] };
                let share = flow / exits.len() as f64;
                for exit in exits {
                    loads[exit.link as usize] += share;
                    flows[exit.to as usize][usize::from(exit.is_up)] += share;
                }
            }
        }
    }
    let squares = loads.iter().zip(&net.links).map(|(load, link)| load * f64::from(link.cost));
    squares.map(|load| load * load).map(|square| square * square).sum::<f64>().sqrt().sqrt()
}
