//! Reads each port's state, rate and masks.

use std::mem;

use mad::wire::{PortInfo, VendorPortInfo};
use mad::{Answer, Batch, Engine, Failure};
use model::LinkSpeed;
use model::fabric::{Masks, Node, NodeId, Port, PortId, Silence};

use super::{Detail, Walker};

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
            let (has_address, has_cable) = (!is_switch || id.port.0 == 0, id.port.0 != 0);
            let leads_on = is_switch || fabric.origin == Some(id);
            let port = fabric.port_mut(id);
            record_state(port, &info);
            if has_address {
                record_address(port, &info);
                owner = Some((id.node, info));
            }
            if has_cable {
                let owner = owner.as_ref().filter(|(node, _)| *node == id.node);
                record_link(port, &info, owner.map(|(_, owner)| owner));
                if leads_on && info.has_link() && port.peer.is_none() {
                    exits.push(id);
                }
                if fdr10_matters(&fabric[id.node], &fabric[id], self.detail) {
                    self.may_be_fdr10.push(id);
                }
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

fn record_state(port: &mut Port, info: &PortInfo) {
    port.state = info.state();
    port.physical_state = info.physical_state();
    port.max_mtu = info.max_mtu();
}

fn record_address(port: &mut Port, info: &PortInfo) {
    port.lid = Some(info.lid);
    port.lmc = Some(info.lmc);
    port.sm_lid = Some(info.sm_lid);
    port.capability_mask = Some(info.capabilities);
    port.capability_mask2 =
        (info.capabilities & PortInfo::HAS_CAPABILITIES2 != 0).then_some(info.capabilities2);
}

/// Without its owner's capabilities, a port's speeds cannot be read.
fn record_link(port: &mut Port, info: &PortInfo, owner: Option<&PortInfo>) {
    port.enabled = owner.map(|owner| info.enabled(owner));
    port.supported = owner.map(|owner| info.supported(owner));
    if info.has_link() {
        port.width = info.width();
        port.speed = owner.and_then(|owner| info.speed(owner));
        port.mtu = info.mtu();
    }
}

/// FDR10 costs a query of its own. It hides behind QDR, and its masks bear on any slower link.
fn fdr10_matters(node: &Node, port: &Port, detail: Detail) -> bool {
    let slowest = if detail == Detail::Ports { LinkSpeed::Sdr } else { LinkSpeed::Qdr };
    let device = node.vendor_id.zip(node.device_id);
    let is_slow = port.speed.is_some_and(|speed| (slowest..=LinkSpeed::Qdr).contains(&speed));
    (is_slow || detail == Detail::Masks)
        && device.is_some_and(|(vendor, device)| VendorPortInfo::is_known_to(vendor, device))
}

fn add_fdr10(port: &mut Port, info: &VendorPortInfo) {
    if info.fdr10_active && port.speed == Some(LinkSpeed::Qdr) {
        port.speed = Some(LinkSpeed::Fdr10);
    }
    let add = |masks: &mut Option<Masks>, has_fdr10: bool| {
        if let Some(masks) = masks.as_mut().filter(|_| has_fdr10) {
            masks.speeds |= LinkSpeed::Fdr10;
        }
    };
    add(&mut port.enabled, info.fdr10_enabled);
    add(&mut port.supported, info.fdr10_supported);
}
