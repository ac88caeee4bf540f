//! What no sweep reads, and the page can ask for: the forwarding tables, and a link's modules.
//!
//! Asking never waits. It gives what is known, and has it read again if that is old.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use mad::Client;
use model::cable::Module;
use model::fabric::{Graph, PortId};
use model::{Fabric, PortKey};
use routing::{Routes, Scope};

use crate::view::Topology;

/// The tables are read no more often than this, and without a change of the fabric ten times less.
const KEPT: Duration = Duration::from_secs(60);
/// How many links' modules are read within that time.
const MAX_LINKS: usize = 60;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Inspection {
    Routes,
    Modules(PortKey),
}

#[derive(Debug)]
pub struct Inspected<T> {
    pub at: Timestamp,
    pub found: T,
}

#[derive(Debug)]
pub struct RouteLoads {
    /// The routes between hosts that leave by each port.
    pub loads: Vec<(PortKey, u64)>,
    pub unreachable: u64,
    /// Those that meet an entry that could not be read.
    pub unknown: u64,
}

pub type Modules = BTreeMap<PortKey, Module>;

struct Slot<T> {
    asked_at: Instant,
    answer: Option<Arc<Inspected<T>>>,
}

#[derive(Default)]
pub(crate) struct Inspections {
    /// With the version of the topology when they were asked for.
    routes: Option<(u64, Slot<RouteLoads>)>,
    modules: BTreeMap<PortKey, Slot<Modules>>,
}

impl Inspections {
    pub fn routes(
        &mut self,
        version: u64,
        ask: impl FnOnce(Inspection),
    ) -> Option<Arc<Inspected<RouteLoads>>> {
        let answer = self.routes.as_ref().and_then(|(_, slot)| slot.answer.clone());
        let is_due = self.routes.as_ref().is_none_or(|(of, slot)| {
            slot.asked_at.elapsed() > if *of == version { KEPT * 10 } else { KEPT }
        });
        if is_due {
            self.routes =
                Some((version, Slot { asked_at: Instant::now(), answer: answer.clone() }));
            ask(Inspection::Routes);
        }
        answer
    }

    pub fn modules(
        &mut self,
        port: PortKey,
        ask: impl FnOnce(Inspection),
    ) -> Option<Arc<Inspected<Modules>>> {
        let answer = self.modules.get(&port).and_then(|slot| slot.answer.clone());
        self.modules.retain(|_, slot| slot.asked_at.elapsed() < KEPT);
        if !self.modules.contains_key(&port) && self.modules.len() < MAX_LINKS {
            self.modules.insert(port, Slot { asked_at: Instant::now(), answer: answer.clone() });
            ask(Inspection::Modules(port));
        }
        answer
    }
}

impl Inspection {
    pub fn carry_out(
        self,
        client: &mut Client,
        topology: &Topology,
        into: &Mutex<Inspections>,
    ) -> io::Result<()> {
        let (at, mut fabric) = (Timestamp::now(), Fabric::clone(&topology.live));
        match self {
            Self::Routes => {
                let answer =
                    Some(Arc::new(Inspected { at, found: read_loads(client, &mut fabric)? }));
                if let Some((_, slot)) = &mut crate::store::lock(into).routes {
                    // A slow reading must not be followed by the next at once.
                    *slot = Slot { asked_at: Instant::now(), answer };
                }
            }
            Self::Modules(key) => {
                let port = topology.port(key).filter(|id| fabric.port(*id).is_some());
                let found = port.map(|id| read_modules(client, &mut fabric, id)).transpose()?;
                if let Some(slot) = crate::store::lock(into).modules.get_mut(&key) {
                    slot.answer =
                        Some(Arc::new(Inspected { at, found: found.unwrap_or_default() }));
                }
            }
        }
        Ok(())
    }
}

fn read_loads(client: &mut Client, fabric: &mut Fabric) -> io::Result<RouteLoads> {
    fabric::read_routes(client, fabric)?;
    let graph = Graph::of(fabric);
    let verdict = Routes::adopt(fabric, &graph).judge(fabric, &graph, &Scope::default());
    let loads =
        verdict.loads.iter().filter_map(|(id, routes)| Some((fabric.end(*id).key()?, *routes)));
    Ok(RouteLoads {
        loads: loads.collect(),
        unreachable: verdict.unreachable,
        unknown: verdict.unknown,
    })
}

fn read_modules(client: &mut Client, fabric: &mut Fabric, port: PortId) -> io::Result<Modules> {
    let ends =
        fabric.link(port).ends().filter_map(|end| Some((end.id, end.node.lid(end.id.port)?)));
    let ends = Vec::from_iter(ends.filter(|(_, lid)| lid.is_assigned()));
    fabric::read_modules(client, fabric, &ends)?;
    let module =
        |id: PortId| Some((fabric.end(id).key()?, *fabric[id].phy.as_ref()?.module.clone()?));
    Ok(ends.iter().filter_map(|(id, _)| module(*id)).collect())
}
