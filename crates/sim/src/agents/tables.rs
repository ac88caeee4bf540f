//! SwitchInfo and the tables that a subnet manager writes.

use mad::Mad;
use mad::wire::{
    Attribute, ForwardingBlock, GuidBlock, Method, MulticastBlock, PKeyBlock, SlToVlTable, Status,
    SwitchInfo, VlArbitrationBlock,
};
use model::fabric::PortId;
use model::{Lid, PortNum};

use super::reply;
use crate::{Node, Subnet};

impl Subnet {
    /// `None` if the node has no such table.
    pub(super) fn answer_table(&mut self, entry: PortId, request: &Mad) -> Option<Mad> {
        let (header, is_switch) = (request.header(), self[entry.node].is_switch());
        let (guid, modifier) = (self.node_info(entry).port_guid, header.modifier);
        // A switch's modifier names a port; to an adapter it is the one by which the SMP came in.
        let port = |shift: u32| if is_switch { (modifier >> shift) as u8 } else { entry.port.0 };
        let node = &mut self[entry.node];
        let has_port = |port: u8| usize::from(port) < node.ports.len();
        let is_set = header.is(Method::Set);
        Some(match header.attribute {
            SwitchInfo::ID if is_switch => reply(request, node.answer_switch_info(request)),
            ForwardingBlock::ID if is_switch => reply(request, node.answer_forwarding(request)),
            MulticastBlock::ID if is_switch => {
                let place = (modifier as u16, (modifier >> 28) as u8);
                let is_valid = place.0 < node.switch_info.multicast_capacity / MulticastBlock::LIDS;
                stored(request, is_valid.then(|| node.multicast.entry(place).or_default()))
            }
            PKeyBlock::ID => {
                let (port, block) = (node.ports.get_mut(usize::from(port(16))), modifier as u16);
                stored(request, port.and_then(|port| port.p_keys.get_mut(usize::from(block))))
            }
            SlToVlTable::ID => {
                let ports = (PortNum(port(8)), PortNum(port(0)));
                let is_valid = has_port(ports.0.0) && has_port(ports.1.0);
                stored(request, is_valid.then(|| node.sl_to_vl.entry(ports).or_default()))
            }
            VlArbitrationBlock::ID => {
                let place = (PortNum(port(0)), (modifier >> 16) as u16);
                let is_valid = has_port(place.0.0) && (1..=4).contains(&place.1);
                stored(request, is_valid.then(|| node.vl_arbitration.entry(place).or_default()))
            }
            GuidBlock::ID if !is_set && modifier == 0 => {
                let mut block = GuidBlock::default();
                block.guids[0] = guid;
                reply(request, Ok(block))
            }
            _ => return None,
        })
    }
}

/// Answers about a table that is simply kept; `None` if the modifier names none.
fn stored<A: Attribute + Copy>(request: &Mad, table: Option<&mut A>) -> Mad {
    let Some(table) = table else { return request.response(Status::INVALID_VALUE) };
    if request.header().is(Method::Set) {
        *table = request.attribute();
    }
    reply(request, Ok(*table))
}

impl Node {
    fn answer_switch_info(&mut self, request: &Mad) -> Result<SwitchInfo, Status> {
        let info = &mut self.switch_info;
        if request.header().is(Method::Set) {
            let wanted: SwitchInfo = request.attribute();
            if wanted.forwarding_top.0 >= info.forwarding_capacity {
                return Err(Status::INVALID_VALUE);
            }
            let SwitchInfo { forwarding_top, multicast_top, life_time, .. } = wanted;
            let port_state_change = info.port_state_change && !wanted.port_state_change;
            *info =
                SwitchInfo { forwarding_top, multicast_top, life_time, port_state_change, ..*info };
        }
        Ok(*info)
    }

    fn answer_forwarding(&mut self, request: &Mad) -> Result<ForwardingBlock, Status> {
        let lids = usize::from(ForwardingBlock::LIDS);
        let first = request.header().modifier as usize * lids;
        if first >= self.switch_info.forwarding_capacity.into() {
            return Err(Status::INVALID_VALUE);
        }
        if request.header().is(Method::Set) {
            let length = self.forwarding.len().max(first + lids);
            self.forwarding.resize(length, ForwardingBlock::NO_ROUTE);
            let block: ForwardingBlock = request.attribute();
            self.forwarding[first..][..lids].copy_from_slice(&block.ports);
        }
        let port = |n| self.forwarding.get(first + n).copied().unwrap_or(ForwardingBlock::NO_ROUTE);
        Ok(ForwardingBlock { ports: std::array::from_fn(port) })
    }

    /// The port by which a switch sends on a packet for this LID.
    pub fn exit_for(&self, lid: Lid) -> Option<PortNum> {
        let port = self.forwarding.get(usize::from(lid.0))?;
        let is_routed =
            *port != ForwardingBlock::NO_ROUTE && lid <= self.switch_info.forwarding_top;
        is_routed.then_some(PortNum(*port))
    }
}
