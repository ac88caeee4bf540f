//! This host and its ports, from sysfs. No MAD is sent.

use std::sync::Arc;
use std::time::{Duration, Instant};

use fabric::Reading;
use host::Root;
use itertools::Itertools;
use model::fabric::{Node, NodeKind, Port};
use model::host::{HostPort, RdmaDevice};
use model::{Fabric, Host, PortNum, PortState, Text};

use crate::{Cost, FabricTotals, Settings, Source, SweepError};

pub struct Local {
    root: Root,
    started: Instant,
    fabric: Arc<Fabric>,
    host: Option<Host>,
}

impl Local {
    pub fn new(root: Root) -> Self {
        Self { root, started: Instant::now(), fabric: Arc::default(), host: None }
    }
}

impl Source for Local {
    fn clock(&self) -> Duration {
        self.started.elapsed()
    }

    fn read(
        &mut self,
        totals: &mut FabricTotals,
        settings: &Settings,
        _: &mut Cost,
    ) -> Result<Arc<Fabric>, SweepError> {
        let at = Some(self.clock());
        let host = self.host.insert(host::read(&self.root, None));
        let devices = host.devices.iter().filter_map(|(name, d)| Some((d.node_guid?, name, d)));
        let devices = devices.unique_by(|(guid, ..)| *guid).collect_vec();
        if devices.is_empty() {
            return Err(SweepError::NoDevice);
        }

        let nodes = devices.iter().map(|(_, name, device)| node(host.name.as_ref(), name, device));
        let mut fabric = Fabric { nodes: nodes.collect(), ..Fabric::default() };
        settings.names.apply(&mut fabric);
        totals.follow(devices.iter().map(|(guid, ..)| *guid).zip(&fabric.nodes));
        for (guid, _, device) in devices {
            for (number, port) in &device.ports {
                let Some(counters) = &port.counters else { continue };
                let reading = Reading { counters: counters.totals, at, ..Reading::default() };
                totals.record(guid, [(*number, &reading)]);
            }
        }
        if *self.fabric != fabric {
            self.fabric = Arc::new(fabric);
        }
        Ok(self.fabric.clone())
    }

    fn take_host(&mut self) -> Option<Host> {
        self.host.take()
    }

    fn sees_subnet(&self) -> bool {
        false
    }
}

/// Named as the subnet knows it, or else as `rdma-ndd` would name it.
fn node(host: Option<&Text>, name: &Text, device: &RdmaDevice) -> Node {
    let usual = || host.into_iter().chain([name]).join(" ").into();
    Node {
        kind: Some(NodeKind::Ca),
        guid: device.node_guid,
        system_guid: device.system_guid,
        description: Some(device.description.clone().unwrap_or_else(usual)),
        ports: device.ports.iter().map(|(number, facts)| port(*number, facts)).collect(),
        ..Node::default()
    }
}

fn port(number: PortNum, facts: &HostPort) -> Port {
    let has_link = facts.state > Some(PortState::Down);
    Port {
        number,
        guid: facts.guid,
        lid: facts.lid,
        state: facts.state,
        physical_state: facts.physical_state,
        width: facts.width.filter(|_| has_link),
        speed: facts.speed.filter(|_| has_link),
        ..Port::default()
    }
}
