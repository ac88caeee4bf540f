//! Walks the subnet by directed routes, so it needs no subnet manager.
//!
//! The walk goes outwards a hop at a time: it reads the newest ports, looks through those that have
//! a link, and works out whom it saw. Replies are used in the order asked, so the same subnet always
//! gives the same result.

mod identify;
mod nodes;
mod ports;

use std::io;

use mad::wire::{Attribute, NodeInfo};
use mad::{Answer, Client, DrPath, Failure, Query};
use model::Guid;
use model::fabric::{NodeId, PortId, Silence, Unreachable, Walk};
use rustc_hash::FxHashMap;

use crate::Subnet;

/// A subnet has 49,151 LIDs, and so fewer nodes. Only nodes that make up answers reach these.
const MAX_NODES: usize = 100_000;
const MAX_PORTS: usize = 1_000_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Nodes, cables, names, LIDs and rates. Of a cable between switches only one end is read, and
    /// the other takes its rate.
    Topology,
    /// Every port's state and masks too, and the subnet managers.
    Ports,
    /// FDR10's masks too on the ports where they do not matter until a mask is written.
    Masks,
}

#[derive(Debug, thiserror::Error)]
pub enum DiscoverError {
    #[error("cannot exchange MADs")]
    Transport(#[from] io::Error),
    #[error(
        "the local port did not describe itself ({0}). If the subnet has an M_Key, give it with \
         --m-key"
    )]
    NoOrigin(Failure),
    #[error("the subnet claims more than {MAX_NODES} nodes or {MAX_PORTS} ports")]
    TooLarge,
}

pub fn discover(client: &mut Client, detail: Detail) -> Result<Subnet, DiscoverError> {
    let local = client.ask_one(NodeInfo::get(DrPath::HERE))?.map_err(DiscoverError::NoOrigin)?;
    let mut walker = Walker {
        client,
        detail,
        subnet: Subnet::default(),
        claimants: FxHashMap::default(),
        port_count: 0,
        unread: Vec::new(),
        may_be_fdr10: Vec::new(),
        unreachable: Vec::new(),
    };
    walker.add_origin(&local)?;
    while !walker.unread.is_empty() {
        let exits = walker.read_ports()?;
        let sightings = walker.look_through(exits)?;
        walker.identify(sightings)?;
    }
    walker.read_fdr10()?;
    walker.copy_rates_to_unread_ends();
    walker.describe_nodes()?;
    Ok(walker.finish()?)
}

struct Walker<'a> {
    client: &'a mut Client,
    detail: Detail,
    subnet: Subnet,
    /// The nodes that have each GUID: one, on a healthy subnet.
    claimants: FxHashMap<Guid, Vec<NodeId>>,
    port_count: usize,
    /// Ports found in the last round.
    unread: Vec<PortId>,
    may_be_fdr10: Vec<PortId>,
    unreachable: Vec<Unreachable>,
}

impl Walker<'_> {
    /// Asks each port's node one thing, by the route to that port.
    fn ask_about<A: Attribute>(
        &mut self,
        ports: impl IntoIterator<Item = PortId>,
        query: impl Fn(DrPath, PortId) -> Query<A>,
    ) -> io::Result<Vec<Answer<PortId, A>>> {
        let ask = |port| Some((port, query(self.subnet.route_to(port)?, port)));
        self.client.ask(ports.into_iter().filter_map(ask))
    }

    fn missed(&mut self, port: PortId, silence: Silence) {
        self.unreachable.push(Unreachable { port, silence });
    }

    fn finish(mut self) -> io::Result<Subnet> {
        let subnet_managers = match self.detail {
            Detail::Topology => Vec::new(),
            Detail::Ports | Detail::Masks => self.subnet_managers()?,
        };
        let (mut unreachable, fabric) = (self.unreachable, &mut self.subnet.fabric);
        // A cable that gave nothing from one end may have been seen from the other.
        unreachable.retain(|u| u.silence == Silence::PortInfo || fabric[u.port].peer.is_none());
        let duplicate_guids = nodes::duplicate_guids(fabric);
        fabric.walk = Some(Walk { unreachable, duplicate_guids, subnet_managers });
        Ok(self.subnet)
    }
}
