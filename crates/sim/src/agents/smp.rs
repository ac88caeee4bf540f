//! The subnet management agent.

use mad::wire::{
    Attribute, Method, NodeDescription, NodeInfo, PortInfo, PortInfoExtended, SmInfo, SmpHeader,
    Status, VendorCableInfo, VendorPortInfo,
};
use mad::{MKey, Mad};
use model::fabric::PortId;
use model::{Guid, PortNum};

use super::reply;
use crate::{Node, Subnet};

impl Subnet {
    /// The reply to an SMP that came in by `entry`.
    pub(crate) fn answer_smp(&mut self, entry: PortId, request: &Mad) -> Option<Mad> {
        let (header, node) = (request.header(), &self[entry.node]);
        let is_set = header.is(Method::Set);
        let lacks_key = node.m_key.is_some_and(|key| key != request.get::<SmpHeader>().m_key);
        if lacks_key && (is_set || node.m_key_protection >= 2) {
            return None;
        }
        if is_set && node.refuses == Some(header.attribute) {
            return Some(request.response(Status::INVALID_VALUE));
        }
        let hides_key = lacks_key && node.m_key_protection == 1;
        let port = self.port_meant(entry, header.modifier);
        Some(match header.attribute {
            PortInfo::ID => {
                let set = |port| if is_set { self.set_port_info(port, request) } else { Ok(port) };
                let mut info = port.and_then(set).map(|port| self.port_info(port, entry));
                if let (Ok(info), true) = (&mut info, hides_key) {
                    info.m_key = MKey::default();
                }
                reply(request, info)
            }
            VendorPortInfo::ID if VendorPortInfo::is_known_to(node.vendor_id, node.device_id) => {
                let set = |port| if is_set { self.set_fdr10(port, request) } else { Ok(port) };
                reply(request, port.and_then(set).map(|port| self.vendor_port_info(port)))
            }
            PortInfoExtended::ID if !is_set => {
                let info = |port: PortId| PortInfoExtended {
                    has_fec: self[port].fec.is_some(),
                    fec_active: crate::physical::FEC_CODE,
                };
                reply(request, port.map(info))
            }
            VendorCableInfo::ID if !is_set => {
                reply(request, port.and_then(|port| self.cable_info(port, request.attribute())))
            }
            NodeDescription::ID if !is_set => {
                reply(request, Ok(NodeDescription::new(&node.description)))
            }
            NodeInfo::ID if !is_set => reply(request, Ok(self.node_info(entry))),
            SmInfo::ID if !is_set => {
                let (state, guid) =
                    (self[self.addressed(entry)].manager?, self.node_info(entry).port_guid);
                reply(request, Ok(SmInfo { guid, state, ..SmInfo::default() }))
            }
            _ => self.answer_table(entry, request).unwrap_or(request.response(Status::UNSUPPORTED)),
        })
    }

    pub(crate) fn node_info(&self, entry: PortId) -> NodeInfo {
        let node = &self[entry.node];
        let offset = self.addressed(entry).port.0.saturating_sub(1);
        NodeInfo {
            port_count: (node.ports.len() - 1) as u8,
            system_guid: node.guid,
            guid: node.guid,
            port_guid: Guid(node.guid.0.wrapping_add(offset.into())),
            partition_capacity: Node::P_KEYS,
            device_id: node.device_id,
            local_port: entry.port,
            vendor_id: node.vendor_id,
            ..NodeInfo::of_kind(node.kind)
        }
    }

    /// To an adapter, port 0 means the port by which the SMP came in.
    fn port_meant(&self, entry: PortId, modifier: u32) -> Result<PortId, Status> {
        match (modifier & !PortInfo::KNOWS_EXTENDED_SPEEDS) as usize {
            0 => Ok(self.addressed(entry)),
            n if n < self[entry.node].ports.len() => Ok(PortId { port: PortNum(n as u8), ..entry }),
            _ => Err(Status::INVALID_VALUE),
        }
    }

    /// The port that holds this port's LID, GUID and capabilities.
    pub(crate) fn addressed(&self, port: PortId) -> PortId {
        if self[port.node].is_switch() { PortId { port: PortNum(0), ..port } } else { port }
    }
}
