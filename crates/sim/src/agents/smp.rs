//! The subnet management agent.

use mad::Mad;
use mad::wire::{
    Attribute, ForwardingBlock, Method, NodeDescription, NodeInfo, PortInfo, SmInfo, Status,
    SwitchInfo, VendorPortInfo,
};
use model::fabric::PortId;
use model::{Guid, Lid, PortNum};

use super::reply;
use crate::Subnet;

impl Subnet {
    /// The reply to an SMP that came in by `entry`.
    pub(crate) fn answer_smp(&mut self, entry: PortId, request: &Mad) -> Option<Mad> {
        let (header, node) = (request.header(), &self[entry.node]);
        if node.m_key.is_some_and(|key| key != header.m_key) {
            return None;
        }
        let is_set = header.is(Method::Set);
        let port = self.port_meant(entry, header.modifier);
        Some(match header.attribute {
            PortInfo::ID => {
                let set = |port| if is_set { self.set_port_info(port, request) } else { Ok(port) };
                reply(request, port.and_then(set).map(|port| self.port_info(port, entry)))
            }
            VendorPortInfo::ID if VendorPortInfo::is_known_to(node.vendor_id, node.device_id) => {
                let set = |port| if is_set { self.set_fdr10(port, request) } else { Ok(port) };
                reply(request, port.and_then(set).map(|port| self.vendor_port_info(port)))
            }
            _ if is_set => request.response(Status::UNSUPPORTED),
            NodeDescription::ID => reply(request, Ok(NodeDescription::new(&node.description))),
            NodeInfo::ID => reply(request, Ok(self.node_info(entry))),
            SwitchInfo::ID if node.is_switch() => {
                let forwarding_top = Lid(node.forwarding.len().saturating_sub(1) as u16);
                let info = SwitchInfo {
                    forwarding_capacity: 0xc000,
                    forwarding_top,
                    enhanced_port0: true,
                };
                reply(request, Ok(info))
            }
            ForwardingBlock::ID if node.is_switch() => {
                let first = header.modifier as usize * usize::from(ForwardingBlock::LIDS);
                let way = |n| {
                    node.forwarding.get(first + n).copied().unwrap_or(ForwardingBlock::NO_ROUTE)
                };
                reply(request, Ok(ForwardingBlock { ports: std::array::from_fn(way) }))
            }
            SmInfo::ID => {
                let state = self[self.addressed(entry)].manager?;
                reply(
                    request,
                    Ok(SmInfo { guid: self.node_info(entry).port_guid, priority: 0, state }),
                )
            }
            _ => request.response(Status::UNSUPPORTED),
        })
    }

    fn node_info(&self, entry: PortId) -> NodeInfo {
        let node = &self[entry.node];
        let offset = self.addressed(entry).port.0.saturating_sub(1);
        NodeInfo {
            port_count: (node.ports.len() - 1) as u8,
            system_guid: node.guid,
            guid: node.guid,
            port_guid: Guid(node.guid.0.wrapping_add(offset.into())),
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
    pub(super) fn addressed(&self, port: PortId) -> PortId {
        if self[port.node].is_switch() { PortId { port: PortNum(0), ..port } } else { port }
    }
}
