//! What changed between two topologies of one subnet.

use std::collections::HashSet;

use super::identity::Directory;
use super::{Fabric, Link, NodeId, PortId};
use crate::LinkRate;

/// Ids called `old` are the old fabric's, and those called `new` the new one's. A cable is given
/// by one of its ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Change {
    NodeWent {
        old: NodeId,
    },
    NodeCame {
        new: NodeId,
    },
    NodeRenamed {
        old: NodeId,
        new: NodeId,
    },
    CableWent {
        old: PortId,
    },
    CableCame {
        new: PortId,
    },
    /// The end that stayed where it was.
    CableMoved {
        old: PortId,
        new: PortId,
    },
    RateChanged {
        new: PortId,
        from: LinkRate,
        to: LinkRate,
    },
}

impl Fabric {
    /// Nodes are known by their GUIDs, so new LIDs are no change.
    pub fn changes_since(&self, old: &Self) -> Vec<Change> {
        let pair = Pair::of(old, self);
        let mut changes = pair.node_changes();
        changes.extend(pair.cable_changes());
        changes
    }
}

fn cables(fabric: &Fabric) -> impl Iterator<Item = Link<'_>> {
    fabric.links().filter(|link| link.far.is_some())
}

struct Pair<'a> {
    old: &'a Fabric,
    new: &'a Fabric,
    /// For each old node, the new one that it is.
    successors: Vec<Option<NodeId>>,
    survivors: HashSet<NodeId>,
}

impl<'a> Pair<'a> {
    fn of(old: &'a Fabric, new: &'a Fabric) -> Self {
        let directory = Directory::of(new);
        // Nodes that no key tells apart are the same if nothing at all about them changed.
        let unchanged = |id: NodeId| new.nodes.get(id.0 as usize) == Some(&old[id]);
        let successor = |(id, node)| directory.find(new, node).or(unchanged(id).then_some(id));
        let successors: Vec<_> = old.iter().map(successor).collect();
        Self { old, new, survivors: successors.iter().flatten().copied().collect(), successors }
    }

    fn now(&self, old: PortId) -> Option<PortId> {
        Some(PortId { node: self.successors[old.node.0 as usize]?, ..old })
    }

    fn peer_now(&self, old: PortId) -> Option<PortId> {
        self.new.port(self.now(old)?)?.peer
    }

    fn node_changes(&self) -> Vec<Change> {
        let of_old = self.old.iter().zip(&self.successors).filter_map(|((old, node), new)| {
            let Some(new) = *new else { return Some(Change::NodeWent { old }) };
            let (before, after) =
                node.description.as_ref().zip(self.new[new].description.as_ref())?;
            (before.trim() != after.trim()).then_some(Change::NodeRenamed { old, new })
        });
        let came = self.new.iter().filter(|(new, _)| !self.survivors.contains(new));
        of_old.chain(came.map(|(new, _)| Change::NodeCame { new })).collect()
    }

    fn cable_changes(&self) -> Vec<Change> {
        let mut changes = Vec::new();
        // The ends of the new cables that an old one accounts for.
        let mut matched = HashSet::new();
        let mut old_cables: Vec<_> = cables(self.old).collect();
        // Hosts' cables choose first: when two are swapped, the hosts moved, not the switch ports.
        old_cables.sort_by_key(|link| link.near.node.is_switch());
        for cable in old_cables {
            let Some((old, new)) = self.end_that_stayed(cable, &matched) else {
                changes.push(Change::CableWent { old: cable.near.id });
                continue;
            };
            let now = self.new.link(new);
            matched.extend(now.ends().map(|end| end.id));
            if self.old[old].peer.and_then(|peer| self.now(peer)) != self.new[new].peer {
                changes.push(Change::CableMoved { old, new });
            }
            let rates = cable.rate().zip(now.rate()).filter(|(from, to)| from != to);
            changes.extend(rates.map(|(from, to)| Change::RateChanged { new, from, to }));
        }
        let came = cables(self.new).filter(|cable| !matched.contains(&cable.near.id));
        changes.extend(came.map(|cable| Change::CableCame { new: cable.near.id }));
        changes
    }

    /// An end of the cable that still has a cable, in the old fabric and in the new.
    fn end_that_stayed(&self, cable: Link, matched: &HashSet<PortId>) -> Option<(PortId, PortId)> {
        // A cable to a node that went, or that came, did not move: the node was replaced.
        let (near, far) = (cable.near, cable.far?);
        let (near_now, far_now) = (self.now(near.id)?, self.now(far.id)?);
        let moves_with_host = |end: PortId| end == near.id || near.node.is_switch();
        let stayed = |(old, new): &(PortId, PortId)| {
            let peer = self.peer_now(*old).filter(|peer| self.survivors.contains(&peer.node));
            let same_node = peer.is_some_and(|peer| peer.node == near_now.node);
            peer.is_some() && !matched.contains(new) && (moves_with_host(*old) || same_node)
        };
        [(near.id, near_now), (far.id, far_now)].into_iter().find(stayed)
    }
}
