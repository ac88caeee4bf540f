//! Orders the writes of changed entries so that no forwarding loop appears midway.
//!
//! An entry is written after every changed entry on its new route. So a packet that meets one new
//! entry meets no old one after it.

use itertools::Itertools;

use crate::column::{Column, NO_ROUTE, entry};
use crate::net::Net;
use crate::{BlockWrite, Update};

/// `lids`, in order, are those whose entries may differ from `before`. A block that is `unknown` on
/// a switch is written even if nothing is known to differ.
pub fn plan(
    net: &Net,
    rows: &[Vec<u8>],
    lids: impl Iterator<Item = u16>,
    before: impl Fn(usize, u16) -> u8,
    unknown: impl Fn(usize, u16) -> bool,
) -> Update {
    let mut update = Update::default();
    let mut column = Column::new(net);
    // By switch: the changed entries on its route, its own included.
    let mut depths = vec![0; net.len()];
    // By switch: the round, the place in the block, and the old port.
    let mut changes = vec![Vec::new(); net.len()];
    let mut old = Vec::new();
    for (block, lids) in &lids.chunk_by(|lid| lid / 64) {
        for lid in lids {
            column.read(net, rows, lid);
            old.clear();
            old.extend(net.all().map(|switch| before(switch, lid)));
            let differs = |switch: &usize| old[*switch] != column.ports[*switch];
            let changed = Vec::from_iter(net.all().filter(differs));
            depths.fill(1);
            // Filling gaps cannot close a loop.
            let replaces = changed.len() > 1 && changed.iter().any(|at| old[*at] != NO_ROUTE);
            if let Some(target) = net.owner(lid).filter(|_| replaces) {
                column.trace(net, target);
                for switch in column.order.iter().map(|switch| *switch as usize) {
                    let next = net.links.get(column.links[switch] as usize);
                    let after = next.map_or(0, |link| depths[link.to as usize]);
                    depths[switch] = after + usize::from(old[switch] != column.ports[switch]);
                }
            }
            update.changed += changed.len();
            for switch in changed {
                changes[switch].push((depths[switch] - 1, usize::from(lid % 64), old[switch]));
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
