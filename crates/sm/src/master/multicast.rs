//! The multicast forwarding tables.

use std::collections::{BTreeMap, BTreeSet};

use mad::Query;
use mad::wire::MulticastBlock;
use model::fabric::{NodeId, PortId};
use model::{Guid, PortNum};

use super::Master;
use crate::sa::{BlockPlace, FIRST_MLID};
use crate::view::View;

/// A switch, and a block of its table.
type Place = (Guid, BlockPlace);

fn block_of(mlid: u16) -> (u16, usize) {
    ((mlid - FIRST_MLID) / MulticastBlock::LIDS, usize::from(mlid % MulticastBlock::LIDS))
}

/// The port masks of one MLID, by switch and position.
fn masks(
    view: &View,
    mlid: u16,
    members: &[(Guid, bool)],
    trees: &routing::Multicast,
) -> BTreeMap<(NodeId, u8), u16> {
    let members = Vec::from_iter(
        members.iter().filter_map(|(guid, receives)| Some((view.with_guid(*guid)?.id, *receives))),
    );
    let mut masks = BTreeMap::new();
    if members.len() < 2 {
        return masks;
    }
    let exit = |id: PortId| view.subnet.fabric[id].peer.unwrap_or(id);
    let senders = BTreeSet::from_iter(
        members.iter().filter(|(_, receives)| !receives).map(|(id, _)| exit(*id)),
    );
    for branch in trees.tree(mlid, &Vec::from_iter(members.iter().map(|(id, _)| *id))) {
        let ports = branch
            .ports
            .into_iter()
            .filter(|port| !senders.contains(&PortId { node: branch.switch, port: *port }));
        for PortNum(port) in ports {
            *masks.entry((branch.switch, port / MulticastBlock::PORTS)).or_default() |=
                1 << (port % MulticastBlock::PORTS);
        }
    }
    masks
}

impl Master {
    /// For the groups that have changed. Ports leave a tree before others join it: a part of a tree
    /// has no loop, but a mix of two can.
    pub(super) async fn write_multicast(&mut self) {
        let Some(view) = self.cx.shared().view.clone() else { return };
        let changed = self.cx.shared().sa.groups.take_changes();
        if changed.is_empty() {
            return;
        }
        let trees = view.routes.multicast();
        let wanted =
            changed.iter().map(|(mlid, members)| (*mlid, masks(&view, *mlid, members, &trees)));
        let wanted = Vec::from_iter(wanted);
        let switches = Vec::from_iter(
            view.ends.iter().filter(|end| end.id.port.0 == 0).map(|end| end.id.node),
        );
        let guid = |node: NodeId| view.subnet.attributes(node).node.guid;
        let positions =
            |node: NodeId| 0..=view.subnet.attributes(node).node.port_count / MulticastBlock::PORTS;

        // Whatever an earlier manager left in a block would join the new trees.
        let used = wanted.iter().filter(|(_, masks)| !masks.is_empty());
        let mut unread = Vec::new();
        for block in BTreeSet::from_iter(used.map(|(mlid, _)| block_of(*mlid).0)) {
            let places = switches
                .iter()
                .flat_map(|node| positions(*node).map(|position| (guid(*node), (block, position))));
            unread.extend(
                places
                    .filter(|place| self.multicast_block(*place).is_none())
                    .map(|place| (place, None)),
            );
        }
        let mut is_complete = self.exchange_blocks(unread).await;

        for only_removes in [true, false] {
            let mut blocks = BTreeMap::<Place, MulticastBlock>::new();
            for ((mlid, masks), &node) in itertools::iproduct!(&wanted, &switches) {
                let (block, column) = block_of(*mlid);
                for position in positions(node) {
                    let place = (guid(node), (block, position));
                    let Some(held) = self.multicast_block(place) else { continue };
                    let (had, mask) = (
                        held.port_masks[column],
                        masks.get(&(node, position)).copied().unwrap_or(0),
                    );
                    let mask = if only_removes { mask & had } else { mask };
                    if mask != had {
                        blocks.entry(place).or_insert(held).port_masks[column] = mask;
                    }
                }
            }
            if is_complete {
                self.changes.multicast_blocks += blocks.len();
                is_complete = self
                    .exchange_blocks(blocks.into_iter().map(|(at, it)| (at, Some(it))).collect())
                    .await;
            }
        }
        if !is_complete {
            self.cx.shared().sa.groups.change(wanted.iter().map(|(mlid, _)| *mlid));
        }
    }

    fn multicast_block(&self, (switch, place): Place) -> Option<MulticastBlock> {
        self.cx.shared().sa.groups.tables.get(&switch)?.get(&place).copied()
    }

    /// Writes the blocks, or reads those that are `None`. Gives whether the next step may follow.
    async fn exchange_blocks(&mut self, blocks: Vec<(Place, Option<MulticastBlock>)>) -> bool {
        let own = |guid| self.port(model::PortKey { guid, port: PortNum(0) });
        let switches = BTreeSet::from_iter(blocks.iter().filter_map(|((guid, _), _)| own(*guid)));
        let queries = blocks.iter().filter_map(|&((guid, (number, position)), block)| {
            let id = own(guid).filter(|id| self.is_writable(*id))?;
            let (route, modifier) =
                (self.subnet.route_to(id)?, MulticastBlock::modifier(number, position));
            let query = block.map_or_else(
                || Query::smp(route, modifier),
                |it| Query::smp_set(route, modifier, &it),
            );
            Some(((id, (number, position), block), query))
        });
        for answer in self.cx.wire.set(queries).await {
            let (id, place, written) = answer.about;
            let guid = self.key(id).guid;
            match answer.result {
                Ok(read) => drop(
                    self.cx
                        .shared()
                        .sa
                        .groups
                        .tables
                        .entry(guid)
                        .or_default()
                        .insert(place, written.unwrap_or(read)),
                ),
                Err(failure) => {
                    self.cx.shared().sa.groups.tables.entry(guid).or_default().remove(&place);
                    self.fail(id, format!("MulticastForwardingTable: {failure}."));
                }
            }
        }
        switches
            .into_iter()
            .all(|id| self.is_writable(id) || self.troubles.is_given_up(self.key(id)))
    }
}
