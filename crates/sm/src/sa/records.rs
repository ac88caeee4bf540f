//! The records that repeat what nodes hold: each is a LID, some numbers, and an SMP's attribute.

use mad::wire::{
    Attribute, ForwardingBlock, GuidBlock, NodeInfo, PKeyBlock, PortInfo, SmInfo, Status,
};
use mad::{MKey, SmKey};
use model::fabric::PortId;
use model::{Lid, PortNum};

use super::components::Filter;
use super::groups::Groups;
use super::request::{Records, Request};
use crate::qos_tables;
use crate::view::EndPort;

const NODE: u16 = 0x11;
const PORT_INFO: u16 = 0x12;
const SL_TO_VL: u16 = 0x13;
const SWITCH_INFO: u16 = 0x14;
const LINEAR_TABLE: u16 = 0x15;
const MULTICAST_TABLE: u16 = 0x17;
const SM_INFO: u16 = 0x18;
const LINK: u16 = 0x20;
const GUID_INFO: u16 = 0x30;
const P_KEY_TABLE: u16 = 0x33;
const VL_ARBITRATION: u16 = 0x36;

// Components. The LID is the first of every record.
const NODE_PORT_GUID: u32 = 8;
const PORT_OPTIONS: u32 = 2;
const PORT_M_KEY: u32 = 3;
const PORT_CAPABILITIES: u32 = 7;
const PORT_CAPABILITIES2: u32 = 53;
const LINK_TO_LID: u32 = 3;

/// A record's size, and the widths of its components.
#[rustfmt::skip]
fn layout(attribute: u16) -> Option<(usize, &'static [u16])> {
    Some(match attribute {
        NODE => (108, &[16, 16, 8, 8, 8, 8, 64, 64, 64, 16, 16, 32, 8, 24, 512]),
        PORT_INFO => (68, &[
            16, 8, 8, 64, 64, 16, 16, 32, 16, 16, 8, 8, 8, 8, 4, 4, 4, 4, 2, 3, 3, 4, 4, 4, 4, 4, 4,
            8, 8, 8, 4, 4, 3, 5, 4, 1, 1, 1, 1, 16, 16, 16, 8, 1, 2, 5, 3, 5, 4, 4, 16, 8, 24, 16,
            4, 4, 3, 5,
        ]),
        SL_TO_VL => (16, &[16, 8, 8]),
        SWITCH_INFO => (24, &[16]),
        LINEAR_TABLE => (72, &[16, 16]),
        MULTICAST_TABLE => (72, &[16, 4, 3, 9]),
        SM_INFO => (25, &[16, 16, 64, 64, 32, 4, 4]),
        LINK => (8, &[16, 8, 8, 16]),
        GUID_INFO => (72, &[16, 8, 8, 32, 64, 64, 64, 64, 64, 64, 64, 64]),
        P_KEY_TABLE => (72, &[16, 16, 8]),
        VL_ARBITRATION => (72, &[16, 8, 8]),
        _ => return None,
    })
}

/// The bytes of an SMP's attribute.
fn bytes(attribute: &impl Attribute) -> [u8; 64] {
    let mut bytes = [0; 64];
    attribute.emit(&mut bytes);
    bytes
}

struct Table<'a> {
    request: &'a Request<'a>,
    filter: Filter,
    records: Records,
}

pub fn query(request: &Request, attribute: u16, groups: &Groups) -> Result<Records, Status> {
    let (size, widths) = layout(attribute).ok_or(Status::UNSUPPORTED)?;
    if attribute == P_KEY_TABLE && !request.is_trusted {
        return Err(Status::INVALID_REQUEST);
    }
    let (view, mut asked) = (request.view, request.mad.payload().to_vec());
    asked.resize(asked.len().max(256), 0);
    // A record has the first of a port's LIDs, and any of them asks for it.
    let mut port_at = |place: usize| {
        let port = view.with_lid(Lid(u16::from_be_bytes([asked[place], asked[place + 1]])))?;
        asked[place..][..2].copy_from_slice(&port.lid.0.to_be_bytes());
        Some(port)
    };
    let by_lid = port_at(0);
    if attribute == LINK && request.has(LINK_TO_LID) {
        port_at(4);
    }
    let ends = match attribute {
        _ if request.has(0) => by_lid.map(std::slice::from_ref),
        NODE if request.has(NODE_PORT_GUID) => {
            view.with_guid(NodeInfo::parse(&asked[4..]).port_guid).map(std::slice::from_ref)
        }
        _ => Some(&view.ends[..]),
    };
    let mut mask = request.mask;
    if attribute == PORT_INFO {
        let some_bits = request.mad.header().modifier >> 30;
        // A match on the M_Key would give it away.
        mask &= !(1 << PORT_OPTIONS | u64::from(!request.is_trusted) << PORT_M_KEY);
        mask &= !(u64::from(some_bits >> 1) << PORT_CAPABILITIES
            | u64::from(some_bits & 1) << PORT_CAPABILITIES2);
    }
    // An adapter's LID names its port.
    let is_adapter = request.has(0) && by_lid.is_some_and(|end| end.id.port != PortNum(0));
    if is_adapter && [SL_TO_VL, VL_ARBITRATION].contains(&attribute) {
        mask &= if attribute == SL_TO_VL { !0b110 } else { !0b010 };
    }
    let filter = Filter::new(widths.iter().copied(), mask, &asked);
    let mut table = Table { request, filter, records: Records::new(size) };
    for end in ends.unwrap_or_default().iter().filter(|end| request.can_see(end)) {
        request.spend(1)?;
        match attribute {
            NODE => table.node(end),
            PORT_INFO => table.port_infos(end, &PortInfo::parse(&asked[4..])),
            SM_INFO => table.manager(end),
            LINK => table.links(end),
            P_KEY_TABLE => table.p_keys(end),
            SL_TO_VL | VL_ARBITRATION => table.qos(end, attribute),
            GUID_INFO => {
                let block = GuidBlock {
                    guids: std::array::from_fn(|n| if n == 0 { end.guid } else { model::Guid(0) }),
                };
                table.add(end, &[0; 6], &bytes(&block))
            }
            _ => table.switch(end, attribute, groups),
        }?;
    }
    Ok(table.records)
}

impl Table<'_> {
    /// `numbers` come after the LID. What the record has no room for is left out.
    fn add(&mut self, end: &EndPort, numbers: &[u8], data: &[u8]) -> Result<(), Status> {
        self.request.spend(1)?;
        let lid = end.lid.0.to_be_bytes();
        let given = lid.iter().chain(numbers).chain(data);
        self.records.push_zeros().iter_mut().zip(given).for_each(|(byte, given)| *byte = *given);
        self.records.keep_last_if(|record| self.filter.takes(record));
        Ok(())
    }

    /// An adapter's one port, or all of a switch's.
    fn ports(&self, end: &EndPort) -> Vec<PortId> {
        let node = &self.request.view.subnet.fabric[end.id.node];
        let ports = node.ports.iter().map(|port| PortId { node: end.id.node, port: port.number });
        ports.filter(|id| node.is_switch() || *id == end.id).collect()
    }

    fn node(&mut self, end: &EndPort) -> Result<(), Status> {
        let known = self.request.view.subnet.attributes(end.id.node);
        let info = NodeInfo { port_guid: end.guid, local_port: end.id.port, ..known.node };
        let description = known.description.unwrap_or_default().bytes;
        self.add(end, &[0; 2], &[&bytes(&info)[..40], &description].concat())
    }

    fn port_infos(&mut self, end: &EndPort, asked: &PortInfo) -> Result<(), Status> {
        let request = self.request;
        for id in self.ports(end) {
            let Some(mut info) = request.view.subnet.port_info(id).copied() else { continue };
            let lacks = [
                (PORT_CAPABILITIES, asked.capabilities & !info.capabilities),
                (PORT_CAPABILITIES2, (asked.capabilities2 & !info.capabilities2).into()),
            ];
            if !request.is_trusted {
                info.m_key = MKey::default();
            }
            if !lacks.iter().any(|(component, bits)| request.has(*component) && *bits != 0) {
                self.add(end, &[id.port.0, 0], &bytes(&info))?;
            }
        }
        Ok(())
    }

    fn manager(&mut self, end: &EndPort) -> Result<(), Status> {
        let at = self.request.at;
        let mut all = at.peers.iter().filter_map(|peer| peer.info).chain([at.ours]);
        let Some(info) = all.find(|info| info.guid == end.guid) else { return Ok(()) };
        self.add(end, &[0; 2], &bytes(&SmInfo { sm_key: SmKey::default(), ..info }))
    }

    fn links(&mut self, end: &EndPort) -> Result<(), Status> {
        let view = self.request.view;
        for id in self.ports(end) {
            let Some(peer) = view.subnet.fabric[id].peer else { continue };
            if let Some(far) = view.owner(peer).filter(|far| self.request.can_see(far)) {
                self.add(end, &[id.port.0, peer.port.0], &far.lid.0.to_be_bytes())?;
            }
        }
        Ok(())
    }

    fn p_keys(&mut self, end: &EndPort) -> Result<(), Status> {
        for id in self.ports(end) {
            let table =
                self.request.view.p_keys.get(&id).map(|table| &table[..]).unwrap_or_default();
            for (number, keys) in (0_u16..).zip(table.chunks(32)) {
                let block =
                    PKeyBlock { keys: std::array::from_fn(|n| keys.get(n).copied().unwrap_or(0)) };
                let [high, low] = number.to_be_bytes();
                self.add(end, &[high, low, id.port.0, 0, 0, 0], &bytes(&block))?;
            }
        }
        Ok(())
    }

    /// As in OpenSM, a table that the manager does not write is given as zeros.
    fn qos(&mut self, end: &EndPort, attribute: u16) -> Result<(), Status> {
        let (keys, subnet) = (self.request.at.keys, &self.request.view.subnet);
        let ports = self.ports(end);
        for &id in &ports {
            let is_written = id == end.id || subnet.fabric[id].peer.is_some();
            let qos =
                qos_tables::of(keys, subnet, id).zip(subnet.port_info(id)).filter(|_| is_written);
            if attribute == SL_TO_VL {
                let lanes =
                    qos.map_or([0; 64], |(qos, info)| bytes(&qos_tables::lanes(&qos, info)));
                let output = if end.id.port == PortNum(0) { id.port.0 } else { 0 };
                for input in 0..ports.len() {
                    self.add(end, &[input as u8, output, 0, 0, 0, 0], &lanes)?;
                }
                continue;
            }
            let mut blocks = [[0; 64]; 4];
            for (number, block) in
                qos.iter().flat_map(|(qos, info)| qos_tables::arbitration(qos, info))
            {
                blocks[usize::from(number) - 1] = bytes(&block);
            }
            for (number, block) in (1..).zip(blocks) {
                self.add(end, &[id.port.0, number, 0, 0, 0, 0], &block)?;
            }
        }
        Ok(())
    }

    fn switch(&mut self, end: &EndPort, attribute: u16, groups: &Groups) -> Result<(), Status> {
        let view = self.request.view;
        let known = view.subnet.attributes(end.id.node);
        let (Some(info), Some(ports)) = (known.switch, view.routes.ports(end.id.node)) else {
            return Ok(());
        };
        let numbered = |number: u16| [&number.to_be_bytes()[..], &[0; 4]].concat();
        match attribute {
            SWITCH_INFO => self.add(end, &[0; 2], &bytes(&info)),
            LINEAR_TABLE => (0..).zip(ports.chunks(64)).try_for_each(|(number, ports)| {
                let port = |n: usize| ports.get(n).copied().unwrap_or(ForwardingBlock::NO_ROUTE);
                self.add(end, &numbered(number), &std::array::from_fn::<_, 64, _>(port))
            }),
            _ => groups.tables.get(&known.node.guid).into_iter().flatten().try_for_each(
                |((number, position), block)| {
                    self.add(end, &numbered(u16::from(*position) << 12 | number), &bytes(block))
                },
            ),
        }
    }
}
