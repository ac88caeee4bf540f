//! Look-up by LID and GUID. A faulty subnet can give one to several, so each answer is a list.

use super::Graph;
use crate::fabric::{Fabric, NodeId, PortId};
use crate::{Guid, Lid};

#[derive(Debug, Clone, Default)]
pub(super) struct Addresses {
    /// The GUIDs of nodes and of their ports, in order.
    guids: Vec<(Guid, NodeId)>,
    /// Each port's first LID, and how many more its LMC gives it, in order.
    lids: Vec<(Lid, u16, PortId)>,
    /// The most LIDs that any port has after its first.
    most_extra_lids: u16,
}

impl Addresses {
    pub fn of(fabric: &Fabric) -> Self {
        let mut all = Self::default();
        for (id, node) in fabric.iter() {
            all.guids.extend(node.guid.map(|guid| (guid, id)));
            for port in &node.ports {
                let own_guid = port.guid.filter(|guid| node.guid != Some(*guid));
                all.guids.extend(own_guid.map(|guid| (guid, id)));
                let has_own_lid = !node.is_switch() || port.number.0 == 0;
                if let Some(lid) = port.lid.filter(|lid| has_own_lid && lid.is_assigned()) {
                    let extra = (1 << port.lmc.unwrap_or(0).min(7)) - 1;
                    all.lids.push((lid, extra, PortId { node: id, port: port.number }));
                    all.most_extra_lids = all.most_extra_lids.max(extra);
                }
            }
        }
        all.guids.sort_unstable();
        all.guids.dedup();
        all.lids.sort_unstable();
        all
    }
}

impl Graph {
    /// The nodes that have this GUID, as their own or as a port's.
    pub fn nodes_with_guid(&self, guid: Guid) -> impl Iterator<Item = NodeId> {
        let guids = &self.addresses.guids;
        let from = guids.partition_point(|(known, _)| *known < guid);
        guids[from..].iter().take_while(move |(known, _)| *known == guid).map(|(_, node)| *node)
    }

    /// The ports that answer to this LID. For a switch that is port 0.
    pub fn ports_with_lid(&self, lid: Lid) -> impl Iterator<Item = PortId> {
        let Addresses { lids, most_extra_lids, .. } = &self.addresses;
        let from = lids.partition_point(|(first, ..)| first.0 + most_extra_lids < lid.0);
        let near = lids[from..].iter().take_while(move |(first, ..)| *first <= lid);
        near.filter(move |(first, extra, _)| lid.0 <= first.0 + extra).map(|(.., port)| *port)
    }

    /// Every LID of every port, in the order of the ports' first LIDs.
    pub fn lids(&self) -> impl Iterator<Item = (Lid, PortId)> {
        self.addresses.lids.iter().flat_map(|&(first, extra, port)| {
            (first.0..=first.0 + extra).map(move |lid| (Lid(lid), port))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::cabled;
    use super::*;
    use crate::PortNum;

    fn port(node: u32, port: u8) -> PortId {
        PortId { node: NodeId(node), port: PortNum(port) }
    }

    #[test]
    fn a_lid_leads_to_every_port_that_answers_to_it() {
        let mut fabric = cabled("a-H a-H a-H");
        for (id, lid, lmc) in [
            (port(0, 0), 1, 0),
            (port(0, 1), 1, 0),
            (port(1, 1), 4, 2),
            (port(2, 2), 6, 0),
            (port(3, 3), 0, 0),
        ] {
            fabric.port_mut(id).lid = Some(Lid(lid));
            fabric.port_mut(id).lmc = Some(lmc);
        }
        let graph = Graph::of(&fabric);
        let found = |lid| Vec::from_iter(graph.ports_with_lid(Lid(lid)));
        assert_eq!(found(1), [port(0, 0)]);
        assert_eq!(found(6), [port(1, 1), port(2, 2)]);
        assert_eq!(found(7), [port(1, 1)]);
        assert_eq!([0, 3, 8, 0xffff].map(|lid| found(lid).len()), [0; 4]);
        assert_eq!(Vec::from_iter(graph.lids().map(|(lid, _)| lid.0)), [1, 4, 5, 6, 7, 6]);
    }

    #[test]
    fn a_guid_leads_to_every_node_that_has_it() {
        let mut fabric = cabled("a-H a-H");
        for (node, guid) in [(0, 10), (1, 20), (2, 20)] {
            fabric[NodeId(node)].guid = Some(Guid(guid));
        }
        fabric.port_mut(port(0, 0)).guid = Some(Guid(10));
        fabric.port_mut(port(2, 2)).guid = Some(Guid(21));
        let graph = Graph::of(&fabric);
        let found = |guid| Vec::from_iter(graph.nodes_with_guid(Guid(guid)).map(|id| id.0));
        assert_eq!([10, 20, 21, 11].map(found), [vec![0], vec![1, 2], vec![2], vec![]]);
    }
}
