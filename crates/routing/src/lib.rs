//! Judges forwarding tables, and computes and repairs them. No I/O.
//!
//! Every function takes a fabric with its `Graph::of`. LIDs, LMC, rates and GUIDs come from the
//! fabric. The engine uses every cable that is not Down, so it can route a subnet that is in Init.
//!
//! The engine ranks the switches, and a route between hosts never climbs after it has descended.
//! So such routes cannot wait for each other in a ring, and one VL is enough.
#![forbid(unsafe_code)]

mod balance;
mod choose;
mod column;
mod compute;
mod detour;
mod judge;
mod mend;
mod multicast;
mod net;
mod ranking;
mod repair;
mod shape;
mod ways;
mod writes;

use model::fabric::{ForwardingTable, Graph, NodeId, PortId};
use model::{Fabric, Lid, PortNum};

pub use judge::{Fault, FaultKind, Scope, Verdict, judge};
pub use multicast::Multicast;

use crate::judge::Row;
use crate::net::Net;
use crate::ranking::Ranking;

/// The tables of all switches, with what a later repair needs to know of them.
#[derive(Debug, Clone)]
pub struct Routes {
    net: Net,
    /// By switch of `net`: the port for each LID up to the top.
    rows: Vec<Vec<u8>>,
    ranking: Ranking,
    /// By link of `net`: the host routes on it. `None` for adopted tables, which are not known to
    /// obey the ranking until their first repair.
    loads: Option<Vec<i64>>,
}

/// How to get from some tables to others.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Update {
    /// The entries that differ.
    pub changed: usize,
    /// Finish each round before the next; within one, any order will do. No forwarding loop
    /// appears midway. A block can be in several rounds.
    pub rounds: Vec<Vec<BlockWrite>>,
}

/// One Set of LinearForwardingTable.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BlockWrite {
    pub switch: NodeId,
    pub block: u16,
    pub ports: [u8; 64],
}

/// A switch's part of a multicast tree.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Branch {
    pub switch: NodeId,
    /// In order. Port 0 is among them if the switch itself is a member.
    pub ports: Vec<PortNum>,
}

impl Routes {
    /// Fresh tables. They do not depend on the order of the fabric's nodes.
    pub fn compute(fabric: &Fabric, graph: &Graph) -> Self {
        compute::compute(Net::of(fabric, graph, false), graph)
    }

    /// Takes the tables in the switches' `forwarding` as they are, whoever made them. An entry
    /// that was not read counts as no route. The first repair checks every entry.
    pub fn adopt(fabric: &Fabric, graph: &Graph) -> Self {
        Self::adopt_from(fabric, graph, |node| fabric[node].forwarding.as_ref())
    }

    /// As [`Routes::adopt`], for tables that are kept elsewhere.
    pub fn adopt_from<'a>(
        fabric: &Fabric,
        graph: &Graph,
        present: impl Fn(NodeId) -> Option<&'a ForwardingTable>,
    ) -> Self {
        let net = Net::of(fabric, graph, false);
        let row = |node: &NodeId| column::dense(present(*node), net.top);
        let rows = net.nodes.iter().map(row).collect();
        Self { ranking: Ranking::of(&net, graph), net, rows, loads: None }
    }

    /// Fits the tables to a fabric that has changed in any way, and changes few entries. Switches
    /// are recognised by GUID, so node ids may differ from the last call's. From here on, ids are
    /// those of this fabric. A new switch is taken to have an empty table.
    pub fn repair(&mut self, fabric: &Fabric, graph: &Graph) -> Update {
        repair::repair(self, Net::of(fabric, graph, false), graph)
    }

    /// The writes that lead here from `present`, which gives the table that a switch holds now.
    /// A block that is not known is always written.
    pub fn update_from<'a>(
        &self,
        present: impl Fn(NodeId) -> Option<&'a ForwardingTable>,
    ) -> Update {
        let tables = Vec::from_iter(self.net.nodes.iter().map(|node| present(*node)));
        let block = |switch: usize, number| tables[switch]?.block(number);
        let before = |switch, number| block(switch, number).copied();
        let unknown = |switch, number| block(switch, number).is_none();
        let changes = writes::differences(&self.rows, self.net.top, before);
        writes::plan(&self.net, &self.rows, changes, unknown)
    }

    /// The entries that differ from those in the switches' `forwarding`.
    pub fn differences(&self, fabric: &Fabric) -> usize {
        let each = self.net.nodes.iter().zip(&self.rows).map(|(node, row)| {
            let present = column::dense(fabric[*node].forwarding.as_ref(), self.net.top);
            present.iter().zip(row).filter(|(one, other)| one != other).count()
        });
        each.sum()
    }

    /// The highest LID in use: the value for LinearFDBTop.
    pub fn top(&self) -> Lid {
        Lid(self.net.top)
    }

    /// The port for each LID from 0 to the top, 255 for none. `None` if the node is no switch.
    pub fn ports(&self, switch: NodeId) -> Option<&[u8]> {
        Some(&self.rows[self.net.switch_of(switch)?])
    }

    /// Whether they are as they were adopted, with no repair since.
    pub fn are_adopted(&self) -> bool {
        self.loads.is_none()
    }

    pub fn table(&self, switch: NodeId) -> Option<ForwardingTable> {
        Some(ForwardingTable::complete(self.top(), self.ports(switch)?))
    }

    /// As [`judge`], for these tables and the fabric that they were last fitted to.
    pub fn judge(&self, fabric: &Fabric, graph: &Graph, scope: &Scope) -> Verdict {
        judge::judge_rows(fabric, graph, scope, |node| {
            self.ports(node).map_or(Row::Unknown, Row::Whole)
        })
    }

    /// Hosts leaf by leaf. On a complete fat tree, shifts in this order meet no congestion.
    pub fn host_order(&self) -> Vec<PortId> {
        self.ranking.shape.host_order(&self.net)
    }

    /// Makes multicast trees over the same cables.
    pub fn multicast(&self) -> Multicast<'_> {
        Multicast::new(self)
    }
}
