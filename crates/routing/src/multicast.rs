//! A tree for each multicast group.

use std::borrow::Cow;
use std::collections::{BTreeMap, BinaryHeap};

use itertools::Itertools;
use model::PortNum;
use model::fabric::PortId;
use rustc_hash::FxHashMap;

use crate::net::Net;
use crate::ranking::Ranking;
use crate::{Branch, Routes};

/// No switch of a tree has two cables up in it, so a tree's routes obey the same ranking as the
/// unicast routes. If losses have left that ranking in pieces, the trees get one of their own.
pub struct Multicast<'a> {
    net: &'a Net,
    ranking: Cow<'a, Ranking>,
    /// The switch and port that lead to each possible member.
    exits: FxHashMap<PortId, (usize, u8)>,
}

impl<'a> Multicast<'a> {
    pub(crate) fn new(Routes { net, ranking, .. }: &'a Routes) -> Self {
        let ranking = if ranking.joins_all(net) {
            Cow::Borrowed(ranking)
        } else {
            Cow::Owned(Ranking::by_tiers(net, ranking.shape.tiers.clone(), 0))
        };
        let exits = net.targets.iter().map(|to| (to.id, (to.switch as usize, to.port))).collect();
        Self { net, ranking, exits }
    }

    /// The tree that joins the members: ports of hosts, or port 0 of switches. A member with no
    /// cable to a switch is left out. Groups are spread over the spines by their MLID.
    pub fn tree(&self, mlid: u16, members: &[PortId]) -> Vec<Branch> {
        let (net, ranking) = (self.net, &self.ranking);
        let mut ports = BTreeMap::<usize, Vec<u8>>::new();
        for (switch, port) in members.iter().filter_map(|member| self.exits.get(member)) {
            ports.entry(*switch).or_default().push(*port);
        }
        // The lowest piece climbs until each part of the fabric holds one piece.
        let mut pieces = ports.keys().counts_by(|switch| net.parts[*switch]);
        let mut tops = BinaryHeap::from_iter(ports.keys().map(|at| (ranking.ranks[*at], *at)));
        while let Some((_, switch)) = tops.pop() {
            let pieces = pieces.entry(net.parts[switch]).or_default();
            let links = net.links[net.links_of(switch)].iter();
            let up = links.filter(|link| *pieces > 1 && ranking.is_up(switch, link.to as usize));
            let best = up.min_by_key(|link| {
                let lot = |what: u32| {
                    fastrand::Rng::with_seed(u64::from(mlid) << 32 | u64::from(what)).u32(..)
                };
                let to = link.to as usize;
                let cost = link.cost.to_bits();
                (
                    !ports.contains_key(&to),
                    cost,
                    lot(ranking.shape.planes[to]),
                    lot(link.port.into()),
                )
            });
            let Some(link) = best else { continue };
            let to = link.to as usize;
            if ports.contains_key(&to) {
                *pieces -= 1;
            } else {
                tops.push((ranking.ranks[to], to));
            }
            ports.entry(switch).or_default().push(link.port);
            ports.entry(to).or_default().push(link.peer_port);
        }
        let branch = |(switch, ports): (usize, Vec<u8>)| Branch {
            switch: net.nodes[switch],
            ports: ports.into_iter().sorted_unstable().dedup().map(PortNum).collect(),
        };
        ports.into_iter().map(branch).collect()
    }
}
