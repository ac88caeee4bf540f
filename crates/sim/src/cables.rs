//! Links: how they train, go down and come back.

use std::time::Duration;

use enumset::EnumSet;
use model::fabric::{Masks, NodeId, PortId};
use model::{Counter, Lid, LinkRate, PortNum, PortState};

use crate::node::masks_up_to;
use crate::subnet::Due;
use crate::{Port, Subnet};

/// How long a link stays down after an SMP has made it train again.
const TRAINING: Duration = Duration::from_secs(3);

impl Subnet {
    /// Plugs a cable in, after pulling any that the two ports had. Its link is up at once.
    pub fn cable(&mut self, one: PortId, other: PortId) {
        self.unplug(one);
        self.unplug(other);
        (self[one].peer, self[other].peer) = (Some(other), Some(one));
        self.train(one);
    }

    pub fn unplug(&mut self, port: PortId) {
        self.take_down(port);
        self.ends(port).for_each(|end| self[end].peer = None);
    }

    /// Takes a link down and at once up again, at the best that its masks and cable now allow.
    pub fn retrain(&mut self, port: PortId) {
        self.take_down(port);
        self.train(port);
    }

    /// Disables a port, or enables it and has its link up at once, as another tool would.
    pub fn set_disabled(&mut self, port: PortId, is_disabled: bool) {
        self[port].disabled = is_disabled;
        self.retrain(port);
    }

    /// The node's links go down and come back, and its counters start again from zero.
    pub fn reboot(&mut self, node: NodeId) {
        for number in 0..self[node].ports.len() {
            let port = PortId { node, port: PortNum(number as u8) };
            self.retrain(port);
            self.clear(port, EnumSet::all());
        }
    }

    /// As [`Subnet::reboot`], and the node forgets all that a subnet manager has written.
    pub fn power_cycle(&mut self, id: NodeId) {
        let node = &mut self[id];
        (node.forwarding, node.multicast, node.sl_to_vl, node.vl_arbitration) = Default::default();
        (node.switch_info.forwarding_top, node.m_key) = (Lid(0), None);
        for port in &mut node.ports {
            let Port { lid, lmc, sm_lid, settings, p_keys, .. } = Port::default();
            (port.lid, port.lmc, port.sm_lid) = (lid, lmc, sm_lid);
            (port.settings, port.p_keys) = (settings, p_keys);
        }
        self.reboot(id);
    }

    pub(crate) fn start_training(&mut self, port: PortId) {
        self.take_down(port);
        let done = self.now + TRAINING;
        self[port].trained_at = Some(done);
        self.due.add(done, Due::TrainingEnds(port));
    }

    pub(crate) fn finish_training(&mut self, port: PortId, due_at: Duration) {
        // Unless something has taken the link down again since.
        if self[port].trained_at == Some(due_at) {
            self.train(port);
        }
    }

    pub(crate) fn take_down(&mut self, port: PortId) {
        for end in self.ends(port) {
            self[end].trained_at = None;
            if self[end].rate.take().is_some() {
                self[end].state = PortState::Down;
                self.count(end, Counter::LinkDowned, 1);
                self.link_changed(end);
            }
        }
    }

    fn train(&mut self, port: PortId) {
        let Some(rate) = self.negotiate(port) else { return };
        for end in self.ends(port) {
            (self[end].rate, self[end].state) = (Some(rate), PortState::Initialize);
            self.link_changed(end);
        }
    }

    /// `None` if an end is missing or disabled, or the two have nothing in common.
    fn negotiate(&self, port: PortId) -> Option<LinkRate> {
        let ends = [&self[port], &self[self[port].peer?]];
        let limits = ends.iter().flat_map(|end| {
            [end.enabled, end.supported].into_iter().chain(end.cable_carries.map(masks_up_to))
        });
        let common = limits
            .reduce(|a, b| Masks { widths: a.widths & b.widths, speeds: a.speeds & b.speeds })?;
        let rate =
            LinkRate { width: common.widths.iter().max()?, speed: common.speeds.iter().max()? };
        ends.iter().all(|end| !end.disabled).then_some(rate)
    }

    fn ends(&self, port: PortId) -> impl Iterator<Item = PortId> + use<> {
        [port].into_iter().chain(self[port].peer)
    }
}
