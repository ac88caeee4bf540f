//! What judging is asked, and what it answers.

use std::collections::BTreeSet;

use model::fabric::{NodeId, PortId};
use model::{Lid, PortNum};

#[derive(Debug, Clone, Default)]
pub struct Scope {
    /// Only the routes among these ports of hosts.
    pub hosts: Option<BTreeSet<PortId>>,
    /// Leaves out cables in Init or Armed, which carry no data yet.
    pub active_only: bool,
}

/// A host is a cabled port of an adapter or a router. A route is an ordered pair of hosts; with an
/// LMC, there is one for each LID of its target.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Verdict {
    pub hosts: u64,
    pub routes: u64,
    /// Routes that meet a missing entry, a dead port, a forwarding loop or the wrong host.
    pub unreachable: u64,
    /// The same, with every switch as a source and a target too.
    pub unreachable_all: u64,
    /// Routes that meet an entry that was not read. No other figure counts them.
    pub unknown: u64,
    /// Why routes are unreachable, worst first.
    pub faults: Vec<Fault>,
    /// A ring of ports, each of which can wait for the next on one VL. Empty if there is none.
    pub credit_loop: Vec<PortId>,
    /// The cables on the longest route, with the two of its hosts.
    pub longest: u32,
    /// Routes that are longer than the shortest way.
    pub detours: u64,
    /// The routes that leave by each port that leads to a switch.
    pub loads: Vec<(PortId, u64)>,
    /// The greatest of the loads.
    pub busiest: u64,
    /// The loads that are 0.
    pub idle: u64,
}

impl Verdict {
    /// Whether every route is known to arrive, and none can deadlock.
    pub fn is_sound(&self) -> bool {
        self.unreachable == 0 && self.unknown == 0 && self.credit_loop.is_empty()
    }
}

/// Entries of one switch that fail in the same way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Fault {
    pub switch: NodeId,
    pub kind: FaultKind,
    pub routes: u64,
    pub entries: u64,
    /// One of those entries, with its host and a switch whose hosts it cuts off.
    pub lid: Lid,
    pub to: PortId,
    pub from: NodeId,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum FaultKind {
    NoEntry,
    /// The entry names a port that has no working cable.
    DeadPort(PortNum),
    /// It names the port of another host, or port 0.
    WrongPort(PortNum),
    /// Packets come back to this switch.
    Loop,
    /// A host of this switch has no LID, a misaligned one, or one that another port has too.
    BadLid,
}
