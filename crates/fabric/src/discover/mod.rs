//! Walks the subnet by directed routes, so it needs no subnet manager.
//!
//! The walk goes outwards a hop at a time: it reads the newest ports, probes through those that have
//! a link, and works out who answered. Replies are used in the order asked, so the same subnet always
//! gives the same result.

mod identify;
mod nodes;
mod ports;

use std::{io, mem};

use mad::wire::{
    Attribute, NodeDescription, NodeInfo, PortInfo, SmInfo, SwitchInfo, VendorPortInfo,
};
use mad::{Batch, Client, Completion, DrPath, Engine, Failure, Query};
use model::Guid;
use model::fabric::{NodeId, PortId, Silence, SubnetManager, Unreachable, Walk};
use rustc_hash::FxHashMap;

use crate::Subnet;
use crate::subnet::duplicate_guids;
use identify::Candidate;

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
    /// For a subnet manager: as `Ports`, with each reply kept whole, and no other manager asked.
    Attributes,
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

/// Blocks until the whole subnet is read.
pub fn discover(client: &mut Client, detail: Detail) -> Result<Subnet, DiscoverError> {
    let mut discovery = Discovery::start(&mut client.engine, detail);
    loop {
        client.complete_one(|_, completion| discovery.take(completion))?;
        if let Some(subnet) = discovery.advance(&mut client.engine)? {
            return Ok(subnet);
        }
    }
}

/// A walk that is under way. It does no I/O, so its caller can do other work on the same engine:
/// give it each completion with [`Discovery::take`], and then call [`Discovery::advance`].
pub struct Discovery {
    walker: Walker,
    step: Step,
}

/// The queries that the walk waits for.
enum Step {
    Origin(Batch<(), NodeInfo>),
    Ports(Batch<PortId, PortInfo>),
    Probes(Batch<(PortId, DrPath), NodeInfo>),
    /// The three steps of [`identify`] ask about candidates, by their places in the list.
    Reverse(Batch<usize, NodeInfo>),
    ReverseLinks(Batch<usize, PortInfo>),
    ProbesAgain(Batch<usize, NodeInfo>),
    Fdr10(Batch<PortId, VendorPortInfo>),
    Descriptions(Batch<NodeId, NodeDescription>),
    Switches(Batch<NodeId, SwitchInfo>),
    Managers(Batch<PortId, SmInfo>),
    Ended,
}

/// The same expression for the batch of any step.
macro_rules! with_batch {
    ($step:expr, $batch:ident => $then:expr, $ended:expr) => {
        match $step {
            Step::Origin($batch) => $then,
            Step::Ports($batch) => $then,
            Step::Probes($batch) => $then,
            Step::Reverse($batch) | Step::ProbesAgain($batch) => $then,
            Step::ReverseLinks($batch) => $then,
            Step::Fdr10($batch) => $then,
            Step::Descriptions($batch) => $then,
            Step::Switches($batch) => $then,
            Step::Managers($batch) => $then,
            Step::Ended => $ended,
        }
    };
}

impl Discovery {
    pub fn start(engine: &mut Engine, detail: Detail) -> Self {
        let walker = Walker::new(detail, Subnet::default());
        Self {
            walker,
            step: Step::Origin(Batch::submit(engine, [((), NodeInfo::get(DrPath::HERE))])),
        }
    }

    /// Reads these ports of a subnet of [`Detail::Attributes`] again, and walks on from those that
    /// have a link and no known peer. It only adds: ids stay as they are.
    pub fn resume(engine: &mut Engine, mut subnet: Subnet, ports: Vec<PortId>) -> Self {
        let mut unreachable = subnet.fabric.walk.take().unwrap_or_default().unreachable;
        unreachable.retain(|silent| !ports.contains(&silent.port));
        let known = Walker::new(Detail::Attributes, subnet);
        let mut walker = Walker { unread: ports, unreachable, ..known };
        Self { step: walker.next_round(engine), walker }
    }

    /// Takes a completion of one of its own queries, and hands any other back.
    pub fn take(&mut self, completion: Completion) -> Option<Completion> {
        with_batch!(&mut self.step, batch => batch.take(completion), Some(completion))
    }

    /// Submits the next queries once the last are answered. Gives the subnet at the end, once.
    pub fn advance(&mut self, engine: &mut Engine) -> Result<Option<Subnet>, DiscoverError> {
        while with_batch!(&self.step, batch => batch.is_done(), false) {
            let walker = &mut self.walker;
            self.step = match mem::replace(&mut self.step, Step::Ended) {
                Step::Origin(batch) => {
                    let info = batch.into_answers().remove(0).result;
                    walker.add_origin(&info.map_err(DiscoverError::NoOrigin)?)?;
                    walker.next_round(engine)
                }
                Step::Ports(batch) => {
                    let exits = walker.record_ports(batch.into_answers());
                    Step::Probes(walker.probe(engine, exits))
                }
                Step::Probes(batch) => {
                    let probes = walker.record_probes(batch.into_answers());
                    walker.identify(engine, probes)?
                }
                Step::Reverse(batch) => {
                    Step::ReverseLinks(walker.record_reverse(engine, batch.into_answers()))
                }
                Step::ReverseLinks(batch) => {
                    Step::ProbesAgain(walker.probe_again(engine, batch.into_answers()))
                }
                Step::ProbesAgain(batch) => {
                    let disproved = walker.settle_candidates(batch.into_answers());
                    walker.identify(engine, disproved)?
                }
                Step::Fdr10(batch) => {
                    walker.record_fdr10(batch.into_answers());
                    walker.copy_rates_to_unread_ends();
                    Step::Descriptions(walker.ask_descriptions(engine))
                }
                Step::Descriptions(batch) => {
                    walker.record_descriptions(batch.into_answers());
                    Step::Switches(walker.ask_switches(engine))
                }
                Step::Switches(batch) => {
                    walker.record_switches(batch.into_answers());
                    Step::Managers(walker.ask_managers(engine))
                }
                Step::Managers(batch) => {
                    return Ok(Some(walker.finish(nodes::managers(batch.into_answers()))));
                }
                Step::Ended => Step::Ended,
            };
        }
        Ok(None)
    }
}

/// What the walk has learnt so far.
struct Walker {
    detail: Detail,
    subnet: Subnet,
    /// The nodes that have each GUID: one, on a healthy subnet.
    claimants: FxHashMap<Guid, Vec<NodeId>>,
    port_count: usize,
    /// How many nodes an earlier walk found.
    known_nodes: usize,
    /// Ports found in the last round.
    unread: Vec<PortId>,
    candidates: Vec<Candidate>,
    may_be_fdr10: Vec<PortId>,
    unreachable: Vec<Unreachable>,
}

impl Walker {
    fn new(detail: Detail, subnet: Subnet) -> Self {
        let mut claimants = FxHashMap::<_, Vec<_>>::default();
        for (id, guid) in subnet.fabric.iter().filter_map(|(id, node)| Some((id, node.guid?))) {
            claimants.entry(guid).or_default().push(id);
        }
        Self {
            detail,
            claimants,
            port_count: subnet.fabric.ports().count(),
            known_nodes: subnet.fabric.nodes.len(),
            subnet,
            unread: Vec::new(),
            candidates: Vec::new(),
            may_be_fdr10: Vec::new(),
            unreachable: Vec::new(),
        }
    }

    fn next_round(&mut self, engine: &mut Engine) -> Step {
        if self.unread.is_empty() {
            Step::Fdr10(self.ask_fdr10(engine))
        } else {
            Step::Ports(self.ask_ports(engine))
        }
    }

    /// Asks each port's node one thing, by the route to that port.
    fn ask_about<A: Attribute>(
        &self,
        engine: &mut Engine,
        ports: impl IntoIterator<Item = PortId>,
        query: impl Fn(DrPath, PortId) -> Query<A>,
    ) -> Batch<PortId, A> {
        let ask = |port| Some((port, query(self.subnet.route_to(port)?, port)));
        Batch::submit(engine, ports.into_iter().filter_map(ask))
    }

    fn missed(&mut self, port: PortId, silence: Silence) {
        self.unreachable.push(Unreachable { port, silence });
    }

    fn finish(&mut self, subnet_managers: Vec<SubnetManager>) -> Subnet {
        let (mut unreachable, fabric) = (mem::take(&mut self.unreachable), &mut self.subnet.fabric);
        // A cable that gave nothing from one end may have been seen from the other.
        unreachable.retain(|u| u.silence == Silence::PortInfo || fabric[u.port].peer.is_none());
        let duplicate_guids = duplicate_guids(fabric);
        fabric.walk = Some(Walk { unreachable, duplicate_guids, subnet_managers });
        mem::take(&mut self.subnet)
    }
}
