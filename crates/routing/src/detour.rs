//! The usual repair: one switch has lost its cable for a LID, and takes another that is as good.
//!
//! It reads only the entries near that switch. A whole column costs a cache miss for every switch.

use crate::balance::price;
use crate::column::entry;
use crate::net::{NONE, Net};
use crate::ranking::Ranking;

/// The tables for one LID, over a fabric that has lost cables and nothing else.
pub struct Detour<'a> {
    pub old: &'a Net,
    pub net: &'a Net,
    pub ranking: &'a Ranking,
    pub rows: &'a [Vec<u8>],
    pub lid: u16,
}

impl Detour<'_> {
    /// The new port of `cut`, the only switch whose entry names a lost cable. It moves the loads.
    /// `None` if other switches must change too.
    pub fn around(&self, cut: usize, loads: &mut [i64]) -> Option<u8> {
        let (net, target) = (self.net, self.net.owner(self.lid)?);
        let lost = self.old.link_at(cut, entry(&self.rows[cut], self.lid));
        let (beyond, last) = (self.old.to(lost), target.switch as usize);
        let flow = if target.is_host() { self.flow_through(cut) } else { 0 };
        let links = net.links_of(cut).map(|link| link as u32);
        if flow == 0 {
            let arriving = links.filter_map(|link| Some((self.hops(net.to(link), last)?, link)));
            return Some(net.links[arriving.min()?.1 as usize].port);
        }

        let (hops, may_climb) = (self.hops(beyond, last)?, self.ranking.is_up(cut, beyond));
        let route = |first: u32| [first].into_iter().chain(self.path(net.to(first)));
        let as_good = links.filter(|link| {
            self.hops(net.to(*link), last) == Some(hops)
                && self.is_legal(cut, route(*link), may_climb)
        });
        let cost = |first| route(first).map(|link| price(net, loads, link, flow)).sum::<f64>();
        let priced = as_good.map(|link| (cost(link), link));
        let (_, best) = priced.min_by(|one, other| one.0.total_cmp(&other.0))?;
        self.path(beyond).for_each(|link| loads[link as usize] -= flow);
        route(best).for_each(|link| loads[link as usize] += flow);
        Some(net.links[best as usize].port)
    }

    fn exit(&self, switch: usize) -> Option<u32> {
        Some(self.net.link_at(switch, entry(&self.rows[switch], self.lid))).filter(|it| *it != NONE)
    }

    /// It ends, since repaired tables hold no loop.
    fn path(&self, from: usize) -> impl Iterator<Item = u32> {
        std::iter::successors(self.exit(from), |link| self.exit(self.net.to(*link)))
    }

    /// `None` unless the packets arrive.
    fn hops(&self, from: usize, last: usize) -> Option<usize> {
        let (hops, end) =
            self.path(from).fold((0, from), |(n, _), link| (n + 1, self.net.to(link)));
        (end == last).then_some(hops)
    }

    fn is_legal(&self, mut at: usize, route: impl Iterator<Item = u32>, may_climb: bool) -> bool {
        let mut climbs = route.map(|link| {
            let from = std::mem::replace(&mut at, self.net.to(link));
            self.ranking.is_up(from, at)
        });
        climbs.try_fold(may_climb, |may, does| (may || !does).then_some(does)).is_some()
    }

    /// The hosts whose routes pass through a switch.
    fn flow_through(&self, switch: usize) -> i64 {
        let (mut flow, mut waiting) = (0, vec![switch]);
        while let Some(at) = waiting.pop() {
            flow += self.net.hosts[at];
            let links = self.net.links[self.net.links_of(at)].iter();
            let senders = links
                .filter(|link| entry(&self.rows[link.to as usize], self.lid) == link.peer_port);
            waiting.extend(senders.map(|link| link.to as usize));
        }
        flow
    }
}
