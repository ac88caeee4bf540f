//! What is learnt of the nodes once all are found.

use mad::wire::{NodeDescription, PortInfo, SmInfo, SwitchInfo};
use mad::{Answer, Batch, Engine};
use model::fabric::{DuplicateGuid, NodeId, PortId, SubnetManager};
use model::{Fabric, Guid};

use super::{Detail, Walker};

impl Walker {
    pub(super) fn ask_descriptions(&self, engine: &mut Engine) -> Batch<NodeId, NodeDescription> {
        let nodes = (0..).map(NodeId).zip(&self.subnet.routes);
        Batch::submit(engine, nodes.map(|(id, to)| (id, NodeDescription::get(*to))))
    }

    pub(super) fn record_descriptions(&mut self, answers: Vec<Answer<NodeId, NodeDescription>>) {
        for Answer { about, result, .. } in answers {
            self.subnet.fabric[about].description = result.ok().map(|found| found.text());
        }
    }

    pub(super) fn ask_switches(&self, engine: &mut Engine) -> Batch<NodeId, SwitchInfo> {
        let nodes = (0..).map(NodeId).zip(&self.subnet.routes);
        let switches = nodes.filter(|(id, _)| self.subnet.fabric[*id].is_switch());
        Batch::submit(engine, switches.map(|(id, to)| (id, SwitchInfo::get(*to))))
    }

    pub(super) fn record_switches(&mut self, answers: Vec<Answer<NodeId, SwitchInfo>>) {
        for Answer { about, result, .. } in answers {
            self.subnet.fabric[about].enhanced_port0 = result.ok().map(|info| info.enhanced_port0);
        }
    }

    pub(super) fn ask_managers(&self, engine: &mut Engine) -> Batch<PortId, SmInfo> {
        let is_wanted = |mask: u32| mask & PortInfo::IS_SM != 0 && self.detail != Detail::Topology;
        let ports = self
            .subnet
            .fabric
            .ports()
            .filter(|(_, port)| port.capability_mask.is_some_and(is_wanted));
        self.ask_about(engine, ports.map(|(id, _)| id), |to, _| SmInfo::get(to))
    }
}

pub(super) fn managers(answers: Vec<Answer<PortId, SmInfo>>) -> Vec<SubnetManager> {
    let manager = |answer: Answer<PortId, SmInfo>| SubnetManager {
        port: answer.about,
        is_master: answer.result.ok().map(|info| info.state == SmInfo::MASTER),
    };
    answers.into_iter().map(manager).collect()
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
