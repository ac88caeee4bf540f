//! Reads each port's state, rate and masks.

use std::mem;

use mad::wire::{PortInfo, VendorPortInfo};
use mad::{Answer, Batch, Engine, Failure};
use model::LinkSpeed;
use model::fabric::{Node, NodeId, Port, PortId, Silence};

use super::{Detail, Walker};
use crate::port_info::{add_fdr10, record};

impl Walker {
    /// Asks about the ports found in the last round.
    pub(super) fn ask_ports(&mut self, engine: &mut Engine) -> Batch<PortId, PortInfo> {
        let mut ports = mem::take(&mut self.unread);
        if self.detail == Detail::Topology {
            let fabric = &self.subnet.fabric;
            ports.retain(|id| !fabric[id.node].is_switch() || fabric[*id].peer.is_none());
        }
        self.ask_about(engine, ports, |route, id| PortInfo::get(route, id.port))
    }

    /// Gives the ports that lead somewhere not yet seen.
    pub(super) fn record_ports(&mut self, answers: Vec<Answer<PortId, PortInfo>>) -> Vec<PortId> {
        let mut exits = Vec::new();
        // A switch's ports are together, and its port 0, which holds their capabilities, is first.
        let mut owner: Option<(NodeId, PortInfo)> = None;
        for answer in answers {
            let (id, fabric) = (answer.about, &mut self.subnet.fabric);
            let Ok(info) = answer.result else {
                self.missed(id, Silence::PortInfo);
                continue;
            };
            let is_switch = fabric[id.node].is_switch();
            let leads_on = is_switch || fabric.origin == Some(id);
            if !is_switch || id.port.0 == 0 {
                owner = Some((id.node, info));
            }
            if self.detail == Detail::Attributes {
                self.subnet.record_port(id, info);
            } else {
                let owner = owner.as_ref().filter(|(node, _)| *node == id.node);
                record(fabric.port_mut(id), &info, is_switch, owner.map(|(_, owner)| owner));
            }
            let fabric = &self.subnet.fabric;
            if id.port.0 != 0 && leads_on && info.has_link() && fabric[id].peer.is_none() {
                exits.push(id);
            }
            if id.port.0 != 0 && fdr10_matters(&fabric[id.node], &fabric[id], self.detail) {
                self.may_be_fdr10.push(id);
            }
        }
        exits
    }

    pub(super) fn ask_fdr10(&mut self, engine: &mut Engine) -> Batch<PortId, VendorPortInfo> {
        let ports = mem::take(&mut self.may_be_fdr10);
        self.ask_about(engine, ports, |route, id| VendorPortInfo::get(route, id.port))
    }

    pub(super) fn record_fdr10(&mut self, answers: Vec<Answer<PortId, VendorPortInfo>>) {
        for answer in answers {
            let port = self.subnet.fabric.port_mut(answer.about);
            match answer.result {
                Ok(info) if self.detail == Detail::Attributes => {
                    self.subnet.record_fdr10(answer.about, info);
                }
                Ok(info) => add_fdr10(port, &info),
                Err(Failure::Refused(_)) => {}
                Err(_) => {
                    // QDR and FDR10 cannot be told apart, and the masks may lack a speed.
                    port.speed.take_if(|speed| *speed == LinkSpeed::Qdr);
                    (port.enabled, port.supported) = (None, None);
                    self.missed(answer.about, Silence::PortInfo);
                }
            }
        }
    }

    /// Both ends of a cable run at the rate to which they trained together.
    pub(super) fn copy_rates_to_unread_ends(&mut self) {
        let fabric = &mut self.subnet.fabric;
        let unread = fabric.ports().filter(|(_, port)| port.physical_state.is_none());
        for (id, peer) in Vec::from_iter(unread.filter_map(|(id, port)| Some((id, port.peer?)))) {
            let Port { width, speed, .. } = fabric[peer];
            let port = fabric.port_mut(id);
            (port.width, port.speed) = (width, speed);
        }
    }
}

/// FDR10 costs a query of its own. It hides behind QDR, and its masks bear on any slower link.
fn fdr10_matters(node: &Node, port: &Port, detail: Detail) -> bool {
    let slowest = if matches!(detail, Detail::Ports | Detail::Attributes) {
        LinkSpeed::Sdr
    } else {
        LinkSpeed::Qdr
    };
    let device = node.vendor_id.zip(node.device_id);
    let is_slow = port.speed.is_some_and(|speed| (slowest..=LinkSpeed::Qdr).contains(&speed));
    (is_slow || detail == Detail::Masks)
        && device.is_some_and(|(vendor, device)| VendorPortInfo::is_known_to(vendor, device))
}
