//! Puts the switches in a line. A link to an earlier switch is "up", and a route may not go up
//! after it has gone down. If all switches but the first have a way up, all reach each other.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;
use model::fabric::{Graph, Tiers};

use crate::column::Column;
use crate::net::{NONE, Net};
use crate::shape::Shape;

#[derive(Debug, Clone)]
pub struct Ranking {
    /// By switch: its place in the line.
    pub ranks: Vec<u32>,
    pub shape: Shape,
}

impl Ranking {
    /// The ranking that suits a fat tree.
    pub fn of(net: &Net, graph: &Graph) -> Self {
        let tiers = Tiers::of(graph);
        let tier = |node| tiers.tier(node).unwrap_or(0) as u32;
        Self::by_tiers(net, net.nodes.iter().copied().map(tier).collect(), 0)
    }

    /// Higher tiers come first, which allows every route of a tree. But spines have no cable
    /// between them, so one leaf, and as few switches as possible above it, go before them.
    /// `choice` says which leaf, from the one with the most cables.
    pub fn by_tiers(net: &Net, tiers: Vec<u32>, choice: usize) -> Self {
        let above =
            |switch: usize| net.peers(switch).filter(|up| tiers[*up] > tiers[switch]).count();
        let all_above = Vec::from_iter(net.all().map(above));
        let mut waits_for = all_above.clone();
        let mut starts = Vec::from_iter(net.all());
        starts.sort_by_key(|switch| (tiers[*switch], Reverse(all_above[*switch])));
        starts.rotate_left(choice.min(net.len()));
        let ranks = line_up(net, starts, |placed, switch| {
            if tiers[placed] > tiers[switch] {
                waits_for[switch] -= 1;
            }
            // A switch that goes before one above it costs no route if it is the only one.
            let harm = match waits_for[switch] {
                0 => 0,
                all if all == all_above[switch] => 1,
                _ => 2,
            };
            (harm, Reverse(tiers[switch]), waits_for[switch])
        });
        Self { ranks, shape: Shape::of(net, tiers) }
    }

    /// By distance from one switch: plain up/down routing.
    pub fn from_root(net: &Net, shape: Shape, root: usize) -> Self {
        let distances = net.distances([root]);
        let ranks = line_up(net, [root].into_iter().chain(net.all()), |_, next| distances[next]);
        Self { ranks, shape }
    }

    pub fn is_up(&self, from: usize, to: usize) -> bool {
        self.ranks[to] < self.ranks[from]
    }

    /// Whether each part of the fabric has just one switch with no way up.
    pub fn joins_all(&self, net: &Net) -> bool {
        let is_root = |switch: &usize| !net.peers(*switch).any(|peer| self.is_up(*switch, peer));
        net.all().filter(is_root).map(|switch| net.parts[switch]).all_unique()
    }

    /// The cables from `at` to `last`, if the column leads there and never climbs after it descends.
    pub fn legal_hops(
        &self,
        net: &Net,
        column: &Column,
        [mut at, last]: [usize; 2],
        mut may_climb: bool,
    ) -> Option<u32> {
        let mut hops = 0;
        while at != last {
            let next = net.links.get(column.links[at] as usize)?.to as usize;
            let is_up = self.is_up(at, next);
            if next == at || is_up && !may_climb {
                return None;
            }
            (at, may_climb, hops) = (next, is_up, hops + 1);
        }
        Some(hops)
    }
}

/// Always takes next, of the neighbours of those taken, the one with the least key. `key` hears of
/// each cable from a switch that was just taken to one that is not.
fn line_up<K: Ord + Copy>(
    net: &Net,
    starts: impl IntoIterator<Item = usize>,
    mut key: impl FnMut(usize, usize) -> K,
) -> Vec<u32> {
    let (mut ranks, mut next_rank) = (vec![NONE; net.len()], 0);
    let mut keys = vec![None; net.len()];
    let mut waiting = BinaryHeap::new();
    for start in starts {
        waiting.push(Reverse((None, start)));
        while let Some(Reverse((queued, switch))) = waiting.pop() {
            if ranks[switch] != NONE || queued != keys[switch] {
                continue;
            }
            ranks[switch] = next_rank;
            next_rank += 1;
            for peer in net.peers(switch).filter(|peer| ranks[*peer] == NONE) {
                keys[peer] = Some(key(switch, peer));
                waiting.push(Reverse((keys[peer], peer)));
            }
        }
    }
    ranks
}
