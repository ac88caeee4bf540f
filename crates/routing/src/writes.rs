//! Orders the writes of changed entries so that no forwarding loop appears midway.
//!
//! An entry is written after every changed entry on its new route. So a packet that meets one new
//! entry meets no old one after it.

use itertools::Itertools;

use crate::column::{Column, NO_ROUTE, entry};
use crate::net::Net;
use crate::{BlockWrite, Update};

/// A LID, and the old port of each switch whose entry for it has changed.
pub type Changes = (u16, Vec<(usize, u8)>);

/// Compares every entry up to `top` with the blocks from `before`, where `None` is no route.
pub fn differences(
    rows: &[Vec<u8>],
    top: u16,
    before: impl Fn(usize, u16) -> Option<[u8; 64]>,
) -> impl Iterator<Item = Changes> {
    (0..=top / 64).flat_map(move |block| {
        let mut changes = Vec::from_iter((block * 64..=top).take(64).map(|lid| (lid, Vec::new())));
        for (switch, row) in rows.iter().enumerate() {
            let new = &row[usize::from(block) * 64..][..changes.len()];
            let old = before(switch, block).unwrap_or([NO_ROUTE; 64]);
            if *new != old[..new.len()] {
                let entries = changes.iter_mut().zip(old).zip(new);
                let differing = entries.filter(|((_, old), new)| old != *new);
                differing.for_each(|(((_, changed), old), _)| changed.push((switch, old)));
            }
        }
        changes
    })
}

/// `lids` are in order. A block of theirs that is `unknown` on a switch is written even if nothing
/// is known to differ.
pub fn plan(
    net: &Net,
    rows: &[Vec<u8>],
    lids: impl Iterator<Item = Changes>,
    unknown: impl Fn(usize, u16) -> bool,
) -> Update {
    let mut update = Update::default();
    let mut column = Column::new(net);
    // By switch: the changed entries on its route, its own included.
    let mut depths = vec![0; net.len()];
    // By switch: the round, the place in the block, and the old port.
    let mut changes = vec![Vec::new(); net.len()];
    for (block, lids) in &lids.chunk_by(|(lid, _)| lid / 64) {
        for (lid, changed) in lids {
            // Filling gaps cannot close a loop.
            let replaces = changed.len() > 1 && changed.iter().any(|(_, old)| *old != NO_ROUTE);
            let target = net.owner(lid).filter(|_| replaces);
            if let Some(target) = target {
                depths.fill(0);
                changed.iter().for_each(|(switch, _)| depths[*switch] = 1);
                column.read(net, rows, lid);
                column.trace(net, target);
                for switch in column.order.iter().map(|switch| *switch as usize) {
                    let next = net.links.get(column.links[switch] as usize);
                    depths[switch] += next.map_or(0, |link| depths[link.to as usize]);
                }
            }
            update.changed += changed.len();
            for (switch, old) in changed {
                let round = if target.is_some() { depths[switch] - 1 } else { 0 };
                changes[switch].push((round, usize::from(lid % 64), old));
            }
        }
        for (switch, changes) in changes.iter_mut().enumerate() {
            let first = unknown(switch, block).then_some(0);
            let rounds = changes.iter().map(|(round, ..)| *round).chain(first);
            for round in rounds.sorted_unstable().dedup() {
                let mut ports =
                    std::array::from_fn(|n| entry(&rows[switch], block * 64 + n as u16));
                for (_, place, old) in changes.iter().filter(|(later, ..)| *later > round) {
                    ports[*place] = *old;
                }
                update.rounds.resize_with(update.rounds.len().max(round + 1), Vec::new);
                update.rounds[round].push(BlockWrite { switch: net.nodes[switch], block, ports });
            }
            changes.clear();
        }
    }
    update
}
