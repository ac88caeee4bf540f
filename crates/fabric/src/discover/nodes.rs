//! What is learnt of the nodes once all are found.

use mad::wire::{NodeDescription, PortInfo, SmInfo, SwitchInfo};
use mad::{Answer, Batch, Engine};
use model::fabric::{NodeId, PortId, SubnetManager};

use super::{Detail, Walker};

impl Walker {
    pub(super) fn ask_descriptions(&self, engine: &mut Engine) -> Batch<NodeId, NodeDescription> {
        let nodes = (0..).map(NodeId).zip(&self.subnet.routes).skip(self.known_nodes);
        Batch::submit(engine, nodes.map(|(id, to)| (id, NodeDescription::get(*to))))
    }

    pub(super) fn record_descriptions(&mut self, answers: Vec<Answer<NodeId, NodeDescription>>) {
        for Answer { about, result, .. } in answers {
            result.into_iter().for_each(|found| self.subnet.record_description(about, found));
        }
    }

    pub(super) fn ask_switches(&self, engine: &mut Engine) -> Batch<NodeId, SwitchInfo> {
        let nodes = (0..).map(NodeId).zip(&self.subnet.routes).skip(self.known_nodes);
        let switches = nodes.filter(|(id, _)| self.subnet.fabric[*id].is_switch());
        Batch::submit(engine, switches.map(|(id, to)| (id, SwitchInfo::get(*to))))
    }

    pub(super) fn record_switches(&mut self, answers: Vec<Answer<NodeId, SwitchInfo>>) {
        for Answer { about, result, .. } in answers {
            result.into_iter().for_each(|info| self.subnet.record_switch(about, info));
        }
    }

    pub(super) fn ask_managers(&self, engine: &mut Engine) -> Batch<PortId, SmInfo> {
        let asks = matches!(self.detail, Detail::Ports | Detail::Masks);
        let is_wanted = |mask: u32| asks && mask & PortInfo::IS_SM != 0;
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
