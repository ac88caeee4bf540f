//! The switches and their cables as dense arrays, in an order that discovery does not affect.

use std::ops::Range;

use itertools::Itertools;
use model::fabric::{Edge, Graph, NodeId, PortId};
use model::{Fabric, Guid, Lid, PortNum, PortState};

/// No switch, link or distance.
pub const NONE: u32 = u32::MAX;

/// One direction of a cable between switches.
#[derive(Debug, Clone, Copy)]
pub struct Link {
    pub to: u32,
    pub port: u8,
    pub peer_port: u8,
    /// How many times slower it is than the fastest one.
    pub cost: f32,
}

/// A cabled port of a host, or a switch's own port 0.
#[derive(Debug, Clone)]
pub struct Target {
    pub id: PortId,
    pub switch: u32,
    /// The switch's port that leads to it.
    pub port: u8,
    /// Empty if it has no LID.
    pub lids: Range<u16>,
}

impl Target {
    pub fn is_host(&self) -> bool {
        self.port != 0
    }
}

/// What a switch is known by: its GUID, and its LID if the GUID is not its alone.
pub type Key = (Option<Guid>, Option<Lid>);

#[derive(Debug, Clone, Default)]
pub struct Net {
    /// By switch.
    pub nodes: Vec<NodeId>,
    pub keys: Vec<Key>,
    pub hosts: Vec<i64>,
    /// The first switch of those that cables join it to.
    pub parts: Vec<u32>,
    /// By switch, and then by port.
    pub links: Vec<Link>,
    pub targets: Vec<Target>,
    /// By LID: the target. Of several that claim a LID, it is the first.
    pub owners: Vec<u32>,
    pub top: u16,
    first_links: Vec<u32>,
    first_targets: Vec<u32>,
    /// By node.
    switches: Vec<u32>,
    /// A row for each switch, whose last item stands for all higher ports.
    links_by_port: Vec<u32>,
    row_length: usize,
}

impl Net {
    pub fn of(fabric: &Fabric, graph: &Graph, active_only: bool) -> Self {
        let least = if active_only { PortState::Active } else { PortState::Initialize };
        let is_usable = |edge: &&Edge| edge.port.0 != 0 && edge.state.is_none_or(|is| is >= least);
        let key = |node: NodeId| (fabric[node].guid, fabric[node].lid(PortNum(0)));
        let mut net = Self { nodes: graph.switches().to_vec(), ..Self::default() };
        net.nodes.sort_by_cached_key(|node| (key(*node), fabric[*node].name()));
        net.switches = vec![NONE; graph.node_count()];
        let uses = net.nodes.iter().counts_by(|node| fabric[*node].guid);
        for (switch, node) in (0..).zip(&net.nodes) {
            net.switches[node.index()] = switch;
            let (guid, lid) = key(*node);
            net.keys.push((guid, lid.filter(|_| uses[&guid] > 1)));
        }

        let mut rates = Vec::new();
        for (switch, &node) in (0..).zip(&net.nodes) {
            net.first_links.push(net.links.len() as u32);
            net.first_targets.push(net.targets.len() as u32);
            for edge in graph.switch_edges(node).iter().filter(is_usable) {
                let rate = fabric.link(PortId { node, port: edge.port }).rate();
                rates.push(rate.map(|rate| rate.data().0));
                let (to, port) = (net.switches[edge.peer.index()], edge.port.0);
                net.links.push(Link { to, port, peer_port: edge.peer_port.0, cost: 1.0 });
            }
            let hosts = graph.host_edges(node).iter().filter(is_usable);
            net.hosts.push(hosts.clone().count() as i64);
            let own = (0, PortId { node, port: PortNum(0) });
            for (port, id) in hosts.map(|edge| (edge.port.0, edge.far_end())).chain([own]) {
                net.targets.push(Target { id, switch, port, lids: lids_of(fabric, id) });
            }
        }
        net.first_links.push(net.links.len() as u32);
        net.first_targets.push(net.targets.len() as u32);
        let fastest = rates.iter().flatten().copied().fold(0.0, f64::max);
        for (link, rate) in net.links.iter_mut().zip(rates) {
            link.cost = rate.map_or(1.0, |rate| (fastest / rate) as f32);
        }
        net.index();
        net
    }

    fn index(&mut self) {
        let highest_port = self.links.iter().map(|link| link.port).max().unwrap_or(0);
        self.row_length = usize::from(highest_port) + 2;
        self.links_by_port = vec![NONE; self.len() * self.row_length];
        for switch in self.all() {
            for link in self.links_of(switch) {
                let port = usize::from(self.links[link].port);
                self.links_by_port[switch * self.row_length + port] = link as u32;
            }
        }

        self.top = self.targets.iter().map(|to| to.lids.end.saturating_sub(1)).max().unwrap_or(0);
        self.owners = vec![NONE; usize::from(self.top) + 1];
        for (index, target) in self.targets.iter().enumerate().rev() {
            target.lids.clone().for_each(|lid| self.owners[usize::from(lid)] = index as u32);
        }

        let mut parts = vec![NONE; self.len()];
        for first in self.all() {
            let mut waiting = vec![first];
            while let Some(switch) = waiting.pop() {
                if parts[switch] == NONE {
                    parts[switch] = first as u32;
                    waiting.extend(self.peers(switch).filter(|peer| parts[*peer] == NONE));
                }
            }
        }
        self.parts = parts;
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn all(&self) -> Range<usize> {
        0..self.len()
    }

    pub fn switch_of(&self, node: NodeId) -> Option<usize> {
        self.switches.get(node.index()).filter(|switch| **switch != NONE).map(|s| *s as usize)
    }

    pub fn links_of(&self, switch: usize) -> Range<usize> {
        self.first_links[switch] as usize..self.first_links[switch + 1] as usize
    }

    /// The switch that a link leads to.
    pub fn to(&self, link: u32) -> usize {
        self.links[link as usize].to as usize
    }

    /// One for each cable, but for cables that come back to the same switch.
    pub fn peers(&self, switch: usize) -> impl Iterator<Item = usize> + Clone {
        let links = self.links[self.links_of(switch)].iter();
        links.map(|link| link.to as usize).filter(move |peer| *peer != switch)
    }

    pub fn link_at(&self, switch: usize, port: u8) -> u32 {
        self.links_by_port[switch * self.row_length + usize::from(port).min(self.row_length - 1)]
    }

    pub fn port_id(&self, switch: usize, port: u8) -> PortId {
        PortId { node: self.nodes[switch], port: PortNum(port) }
    }

    /// The port by which a link leaves its switch.
    pub fn start_of(&self, link: usize) -> PortId {
        let switch = self.first_links.partition_point(|first| *first as usize <= link) - 1;
        self.port_id(switch, self.links[link].port)
    }

    /// The switch's hosts by port, and then the switch itself.
    pub fn targets_of(&self, switch: usize) -> Range<usize> {
        self.first_targets[switch] as usize..self.first_targets[switch + 1] as usize
    }

    pub fn owner(&self, lid: u16) -> Option<&Target> {
        self.targets.get(*self.owners.get(usize::from(lid))? as usize)
    }

    /// The LIDs that lead to this target.
    pub fn lids_of(&self, target: usize) -> impl Iterator<Item = u16> {
        let lids = self.targets[target].lids.clone();
        lids.filter(move |lid| self.owners[usize::from(*lid)] == target as u32)
    }

    /// The cables between each switch and the nearest of `starts`.
    pub fn distances(&self, starts: impl IntoIterator<Item = usize>) -> Vec<u32> {
        let mut distances = vec![NONE; self.len()];
        let mut queue = Vec::from_iter(starts);
        queue.iter().for_each(|start| distances[*start] = 0);
        let mut next = 0;
        while let Some(&switch) = queue.get(next) {
            next += 1;
            for peer in self.peers(switch) {
                if distances[peer] == NONE {
                    distances[peer] = distances[switch] + 1;
                    queue.push(peer);
                }
            }
        }
        distances
    }
}

fn lids_of(fabric: &Fabric, id: PortId) -> Range<u16> {
    let Some(port) = fabric.port(id) else { return 0..0 };
    let Some(Lid(first)) = port.lid.filter(|lid| lid.is_assigned()) else { return 0..0 };
    first..(first + (1 << port.lmc.unwrap_or(0).min(7))).min(0xc000)
}
