//! What nodes tell the subnet manager unasked.

use std::time::Duration;

use mad::wire::{Attribute, Class, Header, Method, Notice};
use mad::{Address, Mad};
use model::PortNum;
use model::fabric::PortId;

use crate::Subnet;
use crate::subnet::Due;

/// A trap is sent this often, this far apart, until it is repressed.
const ATTEMPTS: u8 = 5;
const RESEND_AFTER: Duration = Duration::from_secs(1);

/// The trap that a port has not yet had repressed. A newer one takes its place.
#[derive(Debug, Clone, Copy)]
pub struct Trap {
    notice: Notice,
    transaction: u32,
    attempts: u8,
}

impl Subnet {
    /// Has a port that holds a LID send this to its SM LID.
    pub fn raise(&mut self, port: PortId, notice: Notice) {
        // With no program to take it, a trap would only cost time.
        if self.inboxes.values().any(|inbox| inbox.takes(Class::LidRouted, Method::Trap)) {
            let transaction = self.chance.u32(..);
            self[port].trap = Some(Trap { notice, transaction, attempts: 0 });
            self.due.add(self.now, Due::Trap(port, transaction));
        }
    }

    pub(crate) fn link_changed(&mut self, port: PortId) {
        self.changed = true;
        if self[port.node].is_switch() {
            let own = PortId { port: PortNum(0), ..port };
            self[port.node].switch_info.port_state_change = true;
            self.raise(own, Notice::link_state_change(self[own].lid));
        }
    }

    pub(crate) fn set_is_sm(&mut self, port: PortId, is_sm: bool) {
        if std::mem::replace(&mut self[port].is_sm, is_sm) != is_sm {
            let (info, node) = (self.port_info(port, port), self.node_info(port));
            self.raise(port, Notice::local_change(node.node_type, info.lid, info.capabilities));
        }
    }

    pub(crate) fn send_trap(&mut self, port: PortId, transaction: u32) {
        let pending = self[port].trap.as_mut().filter(|trap| trap.transaction == transaction);
        let Some(trap) = pending.filter(|trap| trap.attempts < ATTEMPTS) else { return };
        trap.attempts += 1;
        let header = Header::new(Class::LidRouted, Method::Trap);
        let mad = Mad::new(&Header { transaction, attribute: Notice::ID, ..header });
        let mad = mad.carrying(&trap.notice);
        self.carry_mad(port, &Address::subnet_agent(self[port].sm_lid), &mad);
        self.due.add(self.now + RESEND_AFTER, Due::Trap(port, transaction));
    }

    pub(crate) fn repress(&mut self, port: PortId, transaction: u32) {
        self[port].trap.take_if(|trap| trap.transaction == transaction);
    }
}
