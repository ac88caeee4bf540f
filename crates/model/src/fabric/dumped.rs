//! Forwarding tables from a file, and whether they are those of a topology.

use itertools::Itertools;

use super::{Exit, Fabric, ForwardingTable, Graph, NodeId, PortId};
use crate::text::{count, listed};
use crate::{Guid, Lid, PortNum};

/// What a gap calls them when they do not fit.
pub const TABLES: &str = "The forwarding tables";

#[derive(Debug, Clone, PartialEq)]
pub struct DumpedTable {
    pub switch: Guid,
    /// The switch's own, where the file gives it.
    pub lid: Option<Lid>,
    pub table: ForwardingTable,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum TableMismatch {
    #[error("no whole topology was given with them")]
    NoTopology,
    #[error("the topology has no LIDs")]
    NoLids,
    #[error("they belong to another fabric, or another time: the topology lacks {0}")]
    OtherSwitches(String),
    #[error("they belong to another fabric, or to a time when it had other LIDs")]
    OtherLids,
    #[error("switch {0} has two different tables")]
    Twice(Guid),
}

impl Fabric {
    /// Gives each switch its table. If they do not fit, none gets one.
    pub fn add_tables(&mut self, tables: Vec<DumpedTable>) -> Result<(), TableMismatch> {
        if !self.is_whole() {
            return Err(TableMismatch::NoTopology);
        }
        let graph = Graph::of(self);
        if graph.lids().next().is_none() {
            return Err(TableMismatch::NoLids);
        }
        let switch =
            |it: &DumpedTable| graph.nodes_with_guid(it.switch).find(|id| graph.is_switch(*id));
        let foreign =
            tables.iter().filter(|it| switch(it).is_none()).map(|it| it.switch).collect_vec();
        if !foreign.is_empty() {
            let switches =
                format!("{} of theirs ({})", count(foreign.len(), "switch"), listed(foreign, 3));
            return Err(TableMismatch::OtherSwitches(switches));
        }
        let placed = tables.into_iter().filter_map(|it| Some((switch(&it)?, it)));
        let placed = placed.sorted_by_key(|(id, _)| *id).collect_vec();
        if let Some(((_, it), _)) =
            placed.iter().tuple_windows().find(|(a, b)| a.0 == b.0 && a.1.table != b.1.table)
        {
            return Err(TableMismatch::Twice(it.switch));
        }
        let has_moved =
            |(id, it): &(NodeId, DumpedTable)| crate::differ(&it.lid, &self[*id].lid(PortNum(0)));
        let fits =
            placed.iter().flat_map(|(id, it)| self.own_entries(&graph, *id, &it.table)).counts();
        let [wrong, right] = [false, true].map(|fit| fits.get(&fit).copied().unwrap_or(0));
        // A few wrong entries are faults of the routing.
        if placed.iter().any(has_moved) || (wrong > 2 && wrong * 3 > right) {
            return Err(TableMismatch::OtherLids);
        }
        placed.into_iter().for_each(|(id, it)| self[id].forwarding = Some(it.table));
        Ok(())
    }

    /// Every routing sends a switch's own LID, and those of its hosts, by the same port. This gives
    /// whether the table does so, for each of them.
    fn own_entries(&self, graph: &Graph, switch: NodeId, table: &ForwardingTable) -> Vec<bool> {
        let hosts = graph.host_edges(switch).iter().map(|edge| (edge.port, edge.far_end()));
        let own = (PortNum(0), PortId { node: switch, port: PortNum(0) });
        let fits = hosts.chain([own]).filter_map(|(port, target)| {
            let exit = table.exit(self.port(target)?.lid.filter(|lid| lid.is_assigned())?);
            (exit != Exit::Unknown).then_some(exit == Exit::Port(port))
        });
        fits.collect()
    }

    pub fn has_tables(&self) -> bool {
        self.nodes.iter().any(|node| node.forwarding.is_some())
    }
}
