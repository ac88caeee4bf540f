//! The shortest ways to one switch that a ranking allows.

use crate::column::Column;
use crate::net::{NONE, Net};
use crate::ranking::Ranking;

#[derive(Debug, Clone, Copy)]
pub struct Exit {
    pub link: u32,
    pub to: u32,
    pub is_up: bool,
}

pub struct Ways<'a> {
    pub net: &'a Net,
    pub ranking: &'a Ranking,
    /// The switches that have a way, nearest first.
    pub order: Vec<u32>,
    /// By switch: the length of its ways, or `NONE`.
    pub levels: Vec<u32>,
    /// By switch: whether one of its ways only descends.
    descends: Vec<bool>,
    /// By switch: its part of `exits`, in which those that lead down are repeated at the end.
    spans: Vec<[u32; 3]>,
    exits: Vec<Exit>,
    entered_downward: Vec<bool>,
}

impl<'a> Ways<'a> {
    pub fn new(net: &'a Net, ranking: &'a Ranking) -> Self {
        Self {
            net,
            ranking,
            order: Vec::new(),
            levels: vec![NONE; net.len()],
            descends: vec![false; net.len()],
            spans: vec![[0; 3]; net.len()],
            exits: Vec::new(),
            entered_downward: vec![false; net.len()],
        }
    }

    /// Finds the ways to `last`, unless they are those that it holds.
    pub fn search(&mut self, last: usize) {
        if self.order.first() == Some(&(last as u32)) {
            return;
        }
        let Self { net, ranking, order, levels, descends, spans, exits, .. } = self;
        levels.fill(NONE);
        descends.fill(false);
        spans.fill([0; 3]);
        exits.clear();
        order.clear();
        order.push(last as u32);
        (levels[last], descends[last]) = (0, true);
        let mut next = 0;
        while let Some(switch) = order.get(next).map(|switch| *switch as usize) {
            next += 1;
            let (level, start) = (levels[switch], exits.len());
            for &link in &ranking.shape.links[net.links_of(switch)] {
                let peer = net.to(link);
                let is_up = ranking.is_up(switch, peer);
                if levels[peer] < level {
                    if levels[peer] + 1 == level && (is_up || descends[peer]) {
                        exits.push(Exit { link, to: peer as u32, is_up });
                    }
                } else if levels[peer] > level && (!is_up || descends[switch]) {
                    if levels[peer] == NONE {
                        levels[peer] = level + 1;
                        order.push(peer as u32);
                    }
                    descends[peer] |= is_up;
                }
            }
            let end = exits.len();
            if descends[switch] {
                for place in start..end {
                    exits.extend(Some(exits[place]).filter(|exit| !exit.is_up));
                }
            }
            spans[switch] = [start, end, exits.len()].map(|place| place as u32);
        }
    }

    /// Where a switch may send. It may not climb if a neighbour sends down to it.
    pub fn exits(&self, switch: usize, may_climb: bool) -> &[Exit] {
        let [start, middle, end] = self.spans[switch].map(|place| place as usize);
        if may_climb { &self.exits[start..middle] } else { &self.exits[middle..end] }
    }

    /// Gives every switch an exit for a LID of the target. One that has a fit exit keeps it, and
    /// the others take theirs by the host's number.
    pub fn spread(&mut self, column: &mut Column, target: usize, lid: u16) {
        let (net, shape) = (self.net, &self.ranking.shape);
        let (index, target) = (target, &net.targets[target]);
        let last = target.switch as usize;
        self.search(last);
        // Switches' own LIDs carry no load, so all take the first exit. Then most cables have few
        // of them to move when they fail.
        let place = (index - net.targets_of(last).start) as u32;
        let number = if target.is_host() { shape.first_hosts[last] + place } else { 0 };
        let turn = u32::from(lid - target.lids.start);
        self.entered_downward.fill(false);
        for &switch in self.order[1..].iter().rev() {
            let switch = switch as usize;
            let exits = self.exits(switch, !self.entered_downward[switch]);
            let present = column.links[switch];
            let kept = (present != NONE).then(|| exits.iter().find(|exit| exit.link == present));
            let exit = *kept.flatten().unwrap_or_else(|| match exits {
                [only] => only,
                _ => {
                    &exits[((number / shape.dividers[switch] + turn) % exits.len() as u32) as usize]
                }
            });
            self.entered_downward[exit.to as usize] |= !exit.is_up;
            column.set(net, switch, exit.link);
        }
        if self.order.len() < net.len() {
            for switch in net.all().filter(|switch| self.levels[*switch] == NONE) {
                column.set(net, switch, NONE);
            }
        }
        column.deliver(target);
    }
}
