//! The path that packets take between two ports, there and back.

use std::convert::Infallible;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Exit, Fabric, Graph, Matching, NodeId, PortId, SelectError};
use crate::{Lid, PortNum, PortState};

/// Where a path starts or ends: an adapter's port, or a switch's port 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Terminal {
    /// `None` for a LID that no known node has. The tables may still show where it was lost.
    pub port: Option<PortId>,
    pub lid: Option<Lid>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Routing {
    /// The switches' own forwarding tables.
    Tables,
    /// One of the shortest paths over the cables. Packets may take another.
    Shortest,
}

/// How one direction ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Arrived,
    /// The switch was reached for the second time.
    Loop(NodeId),
    NoRoute(NodeId),
    /// The tables deliver to this node, which is not the destination.
    Misrouted(NodeId),
    /// The path leads out of this port, which carries no traffic or has nothing known behind it.
    Dead(PortId),
    /// The switch's table is not known.
    Unread(NodeId),
    /// No chain of known cables joins the two.
    Apart,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OneWay {
    /// Each cable crossed, from the port that sends to the port that receives.
    pub cables: Vec<[PortId; 2]>,
    pub ending: Ending,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PathTrace {
    pub source: Terminal,
    pub destination: Terminal,
    pub routing: Routing,
    pub there: OneWay,
    /// `None` if the destination was not found.
    pub back: Option<OneWay>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum PathTraceError {
    #[error(transparent)]
    Select(#[from] SelectError),
    #[error("no cable of {0} is known")]
    NoCable(String),
    #[error("both ends are {0}; give two different ones")]
    SameEnds(String),
}

/// The two ends of a path, found in a fabric.
#[derive(Debug, Clone, Copy)]
pub struct Pair<'a> {
    fabric: &'a Fabric,
    source: PortId,
    terminals: [Terminal; 2],
}

impl<'a> Pair<'a> {
    /// Each end is a name, a LID or a GUID, with `:PORT` where an adapter has several.
    pub fn find(
        fabric: &'a Fabric,
        source: &str,
        destination: &str,
    ) -> Result<Self, PathTraceError> {
        let (port, lid) = locate(fabric, source)?;
        let unknown_lid = destination.parse().ok().filter(|lid: &Lid| lid.is_assigned());
        let destination = match locate(fabric, destination) {
            Ok((same, _)) if same == port => {
                return Err(PathTraceError::SameEnds(fabric.port_name(port)));
            }
            Ok((port, lid)) => Terminal { port: Some(port), lid },
            Err(PathTraceError::Select(SelectError::NoNode(_))) if unknown_lid.is_some() => {
                Terminal { port: None, lid: unknown_lid }
            }
            Err(error) => return Err(error),
        };
        Ok(Self {
            fabric,
            source: port,
            terminals: [Terminal { port: Some(port), lid }, destination],
        })
    }

    /// By the tables that the fabric holds, or by a shortest path if it holds none.
    pub fn saved_trace(&self) -> Result<PathTrace, PathTraceError> {
        let table = |switch: NodeId| self.fabric[switch].forwarding.as_ref();
        if self.fabric.nodes.iter().all(|node| node.forwarding.is_none()) {
            return self.unless_unknown(self.shortest());
        }
        let exit = |switch, lid| table(switch).map_or(Exit::Unknown, |table| table.exit(lid));
        let Ok(trace) = self.follow(|switch, lid| Ok::<_, Infallible>(exit(switch, lid)));
        trace
    }

    /// Asks `exit` at each switch on the path. Ends that have no LID yet get a shortest path.
    pub fn follow<E>(
        &self,
        mut exit: impl FnMut(NodeId, Lid) -> Result<Exit, E>,
    ) -> Result<Result<PathTrace, PathTraceError>, E> {
        let [source, destination] = self.terminals;
        let (Some(source_lid), Some(lid)) = (source.lid, destination.lid) else {
            return Ok(self.unless_unknown(self.shortest()));
        };
        let there = self.one_way(self.source, destination.port, |switch| exit(switch, lid))?;
        let back = destination
            .port
            .map(|from| self.one_way(from, source.port, |switch| exit(switch, source_lid)))
            .transpose()?;
        Ok(self.unless_unknown(PathTrace {
            source,
            destination,
            routing: Routing::Tables,
            there,
            back,
        }))
    }

    /// A LID that no known node has is worth a report only if the tables lead towards it.
    fn unless_unknown(&self, trace: PathTrace) -> Result<PathTrace, PathTraceError> {
        match (trace.destination, trace.there.ending) {
            (Terminal { port: None, lid: Some(lid) }, Ending::NoRoute(_) | Ending::Apart) => {
                Err(SelectError::NoNode(lid.to_string()).into())
            }
            _ => Ok(trace),
        }
    }

    fn one_way<E>(
        &self,
        from: PortId,
        to: Option<PortId>,
        mut exit: impl FnMut(NodeId) -> Result<Exit, E>,
    ) -> Result<OneWay, E> {
        let (mut cables, mut here) = (Vec::<[PortId; 2]>::new(), from);
        let ending = loop {
            let is_switch = self.fabric[here.node].is_switch();
            if to.is_some_and(|to| to == here || (is_switch && to.node == here.node)) {
                break Ending::Arrived;
            } else if is_switch && cables.iter().any(|[out, _]| out.node == here.node) {
                break Ending::Loop(here.node);
            }
            let port = match is_switch {
                false if cables.is_empty() => here.port,
                false => break Ending::Misrouted(here.node),
                true => match exit(here.node)? {
                    Exit::Port(PortNum(0)) => break Ending::Misrouted(here.node),
                    Exit::Port(port) => port,
                    Exit::NoRoute => break Ending::NoRoute(here.node),
                    Exit::Unknown => break Ending::Unread(here.node),
                },
            };
            let out = PortId { port, ..here };
            let is_active = |_: &PortId| {
                self.fabric.link(out).state().is_none_or(|state| state == PortState::Active)
            };
            match self.fabric.port(out).and_then(|port| port.peer).filter(is_active) {
                Some(peer) => here = peer,
                None => break Ending::Dead(out),
            }
            cables.push([out, here]);
        };
        Ok(OneWay { cables, ending })
    }

    fn shortest(&self) -> PathTrace {
        let [source, destination] = self.terminals;
        let graph = Graph::of(self.fabric);
        let cables = destination.port.and_then(|to| graph.shortest_path(self.source, to));
        let ending = if cables.is_some() { Ending::Arrived } else { Ending::Apart };
        let cables = cables.unwrap_or_default();
        let back = OneWay { cables: cables.iter().rev().map(|&[a, b]| [b, a]).collect(), ending };
        let there = OneWay { cables, ending };
        PathTrace { source, destination, routing: Routing::Shortest, there, back: Some(back) }
    }
}

impl PathTrace {
    /// Both ends of every cable crossed, in either direction.
    pub fn ports(&self) -> impl Iterator<Item = PortId> {
        self.directions().flat_map(|direction| direction.cables.iter().flatten().copied())
    }

    pub fn directions(&self) -> impl Iterator<Item = &OneWay> {
        std::iter::once(&self.there).chain(&self.back)
    }
}

/// A LID that was given is kept: with an LMC a port has several, and each has its own route.
fn locate(fabric: &Fabric, wanted: &str) -> Result<(PortId, Option<Lid>), PathTraceError> {
    let (id, _) = fabric.select_one(wanted)?;
    let node = &fabric[id];
    if node.ports.iter().all(|port| port.peer.is_none()) {
        return Err(PathTraceError::NoCable(node.name().into_owned()));
    }
    let port = match node.is_switch() {
        true => PortId { node: id, port: PortNum(0) },
        false => fabric.select_port(wanted, Matching::Loose)?,
    };
    let given = wanted.parse().ok().filter(|lid| node.ports.iter().any(|p| p.answers_to(*lid)));
    Ok((port, given.or(node.lid(port.port))))
}
