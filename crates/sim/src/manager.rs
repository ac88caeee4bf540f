//! A subnet manager's work, done by hand: LIDs, active ports and shortest routes.

use std::collections::{HashSet, VecDeque};

use mad::wire::{ForwardingBlock, SmInfo};
use model::fabric::{NodeId, PortId};
use model::{Lid, PortNum, PortState};

use crate::Subnet;

impl Subnet {
    /// Runs a master subnet manager on the origin, which from now on follows every change of a link.
    /// Ports that already have a LID keep it.
    pub fn start_manager(&mut self) {
        let origin = self.origin;
        self[origin].manager = Some(SmInfo::MASTER);
        self.changed = true;
        self.sweep();
    }

    /// LIDs and routes stay as they are, and a link that goes down no longer becomes active again.
    pub fn stop_managers(&mut self) {
        self.nodes.iter_mut().flat_map(|node| &mut node.ports).for_each(|port| port.manager = None);
    }

    pub(crate) fn sweep(&mut self) {
        if !std::mem::take(&mut self.changed) {
            return;
        }
        let Some(master) = self.ports().find(|id| self[*id].manager == Some(SmInfo::MASTER)) else {
            return;
        };
        let has_address = |id: &PortId| match self[id.node].is_switch() {
            true => id.port == PortNum(0),
            false => self[*id].rate.is_some(),
        };
        let addressed = Vec::from_iter(self.ports().filter(has_address));
        let taken: HashSet<usize> = self.ports().flat_map(|id| self.lids(id)).collect();
        let mut next = 1_usize;
        for &id in &addressed {
            if !self[id].lid.is_assigned() {
                let many = 1 << self[id].lmc;
                let mut bases = (next.next_multiple_of(many)..).step_by(many);
                let base = bases.find(|base| (*base..base + many).all(|lid| !taken.contains(&lid)));
                next = base.expect("fewer ports than LIDs") + many;
                self[id].lid = Lid((next - many) as u16);
            }
        }
        for &id in &addressed {
            (self[id].sm_lid, self[id].state) = (self[master].lid, PortState::Active);
        }
        let linked =
            self.nodes.iter_mut().flat_map(|node| &mut node.ports).filter(|p| p.rate.is_some());
        linked.for_each(|port| port.state = PortState::Active);
        self.route(&addressed);
    }

    fn lids(&self, port: PortId) -> std::ops::Range<usize> {
        let base = usize::from(self[port].lid.0);
        base..base + if base == 0 { 1 } else { 1 << self[port].lmc }
    }

    /// Spreads the LIDs over each switch's shortest paths to them.
    fn route(&mut self, addressed: &[PortId]) {
        let top = addressed.iter().map(|id| self.lids(*id).end - 1).max().unwrap_or(0);
        let switches = Vec::from_iter(self.node_ids().filter(|node| self[*node].is_switch()));
        for &id in &switches {
            self[id].forwarding = vec![ForwardingBlock::NO_ROUTE; top + 1];
            self[id].switch_info.forwarding_top = Lid(top as u16);
        }
        for &last in &switches {
            let hosts = self.neighbours(last).filter(|(_, peer)| !self[peer.node].is_switch());
            let own = PortId { node: last, port: PortNum(0) };
            let exits = hosts.chain([(own.port, own)]);
            let lids = Vec::from_iter(
                exits.flat_map(|(exit, to)| self.lids(to).map(move |lid| (lid, exit))),
            );
            for (switch, ports) in self.next_hops_to(last) {
                for &(lid, exit) in &lids {
                    let port = if switch == last { exit } else { ports[lid % ports.len()] };
                    self[switch].forwarding[lid] = port.0;
                }
            }
        }
    }

    /// Each switch that can reach `last`, with its ports that lead one hop nearer.
    fn next_hops_to(&self, last: NodeId) -> Vec<(NodeId, Vec<PortNum>)> {
        let mut hops = vec![None; self.nodes.len()];
        hops[last.0 as usize] = Some(0);
        let (mut found, mut queue) = (Vec::new(), VecDeque::from([(last, 0)]));
        while let Some((switch, distance)) = queue.pop_front() {
            let mut ports = Vec::new();
            for (port, peer) in
                self.neighbours(switch).filter(|(_, peer)| self[peer.node].is_switch())
            {
                match &mut hops[peer.node.0 as usize] {
                    Some(theirs) if *theirs < distance => ports.push(port),
                    Some(_) => {}
                    unseen => {
                        *unseen = Some(distance + 1);
                        queue.push_back((peer.node, distance + 1));
                    }
                }
            }
            found.push((switch, ports));
        }
        found
    }

    fn neighbours(&self, node: NodeId) -> impl Iterator<Item = (PortNum, PortId)> {
        let linked = (0..=u8::MAX).zip(&self[node].ports).filter(|(_, port)| port.rate.is_some());
        linked.filter_map(|(number, port)| Some((PortNum(number), port.peer?)))
    }
}
