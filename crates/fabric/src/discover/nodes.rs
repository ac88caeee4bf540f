//! What is learnt of the nodes once all are found.

use std::io;

use mad::wire::{NodeDescription, PortInfo, SmInfo, SwitchInfo};
use model::fabric::{DuplicateGuid, NodeId, SubnetManager};
use model::{Fabric, Guid};

use super::Walker;

impl Walker<'_> {
    pub(super) fn describe_nodes(&mut self) -> io::Result<()> {
        let (fabric, routes) = (&mut self.subnet.fabric, &self.subnet.routes);
        let nodes = || (0..).map(NodeId).zip(routes);
        for answer in self.client.ask(nodes().map(|(id, to)| (id, NodeDescription::get(*to))))? {
            fabric[answer.about].description = answer.result.ok().map(|found| found.text());
        }
        let switches = nodes().filter(|(id, _)| fabric[*id].is_switch());
        for answer in self.client.ask(switches.map(|(id, to)| (id, SwitchInfo::get(*to))))? {
            fabric[answer.about].enhanced_port0 =
                answer.result.ok().map(|info| info.enhanced_port0);
        }
        Ok(())
    }

    pub(super) fn subnet_managers(&mut self) -> io::Result<Vec<SubnetManager>> {
        let is_sm = |mask: u32| mask & PortInfo::IS_SM != 0;
        let ports =
            self.subnet.fabric.ports().filter(|(_, p)| p.capability_mask.is_some_and(is_sm));
        let answers =
            self.ask_about(Vec::from_iter(ports.map(|(id, _)| id)), |to, _| SmInfo::get(to))?;
        let managers = answers.into_iter().map(|answer| SubnetManager {
            port: answer.about,
            is_master: answer.result.ok().map(|info| info.state == SmInfo::MASTER),
        });
        Ok(managers.collect())
    }
}

/// Node GUIDs, then port GUIDs, that several nodes have. Nodes that share both are listed once.
pub(super) fn duplicate_guids(fabric: &Fabric) -> Vec<DuplicateGuid> {
    let of_nodes = shared(fabric.iter().filter_map(|(id, node)| Some((node.guid?, id))));
    let of_ports = shared(fabric.ports().filter_map(|(id, port)| Some((port.guid?, id.node))));
    let differ = |nodes: &[NodeId]| nodes.iter().any(|n| fabric[*n].guid != fabric[nodes[0]].guid);
    let all = of_nodes.into_iter().chain(of_ports.into_iter().filter(|(_, nodes)| differ(nodes)));
    let facing = |node: &NodeId| fabric[*node].ports.iter().find_map(|port| port.peer);
    all.map(|(guid, nodes)| DuplicateGuid {
        guid,
        behind: nodes.iter().filter_map(facing).collect(),
    })
    .collect()
}

fn shared(claims: impl Iterator<Item = (Guid, NodeId)>) -> Vec<(Guid, Vec<NodeId>)> {
    let mut claims = Vec::from_iter(claims);
    claims.sort_unstable();
    claims.dedup();
    let groups = claims.chunk_by(|a, b| a.0 == b.0).filter(|group| group.len() > 1);
    groups.map(|group| (group[0].0, group.iter().map(|(_, node)| *node).collect())).collect()
}
