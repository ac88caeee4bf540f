//! ibnetdiscover's topology, which is also what ibsim loads.
//!
//! ```text
//! switchguid=0x2c90300a0(2c90300a0)
//! Switch  36 "S-00000002c90300a0"    # "leaf" base port 0 lid 6 lmc 0
//! [22]    "H-00000002c90300b0"[1](2c90300b1)    # "node7 mlx5_0" lid 4 4xEDR
//! ```

use std::collections::HashMap;
use std::mem;

use model::fabric::{Node, NodeId, NodeKind, Port, PortId};
use model::{Fabric, Guid, Lid, LinkSpeed, LinkWidth, PhysicalState, PortNum, Text};

use super::link_line;
use super::scan::{Scan, records};
use crate::Paste;

pub(super) const KINDS: [(&str, NodeKind); 4] = [
    ("Switch", NodeKind::Switch),
    ("Ca", NodeKind::Ca),
    ("Hca", NodeKind::Ca),
    ("Rt", NodeKind::Router),
];

pub fn read(paste: &Paste) -> Option<Fabric> {
    let mut reader = Reader::default();
    records(paste, |scan| {
        (scan.attempt(|scan| reader.cable(scan)))
            .or_else(|| scan.attempt(|scan| reader.identity(scan)))
            .or_else(|| scan.attempt(|scan| reader.heading(scan)))
            .or_else(|| scan.attempt(|scan| reader.origin(scan)))
    });
    let Reader { mut fabric, origin, .. } = reader;
    let started_here = |(_, port): &(_, &Port)| port.guid == origin;
    fabric.origin = origin.and_then(|_| fabric.ports().find(started_here)).map(|(id, _)| id);
    // A heading alone could be prose.
    let has_guid = fabric.nodes.iter().any(|node| node.guid.is_some());
    (has_guid || fabric.cables().next().is_some()).then_some(fabric)
}

#[derive(Default)]
struct Reader<'a> {
    fabric: Fabric,
    /// By the quoted id that cables refer to.
    ids: HashMap<&'a str, NodeId>,
    /// What the `key=value` lines say of the node whose heading comes next.
    next: Node,
    /// The node whose cables are being listed.
    current: Option<NodeId>,
    origin: Option<Guid>,
}

impl<'a> Reader<'a> {
    fn origin(&mut self, scan: &mut Scan) -> Option<()> {
        scan.tag("Initiated from node")?.hex()?;
        self.origin = self.origin.or(Some(Guid(scan.tag("port")?.hex()?)));
        Some(())
    }

    fn identity(&mut self, scan: &mut Scan) -> Option<()> {
        let key = scan.word()?;
        let value = scan.tag("=0x")?.hex()?;
        match key {
            "vendid" => self.next.vendor_id = value.try_into().ok(),
            "devid" => self.next.device_id = value.try_into().ok(),
            "sysimgguid" => self.next.system_guid = Some(Guid(value)),
            "switchguid" | "caguid" | "rtguid" => self.next.guid = Some(Guid(value)),
            _ => return None,
        }
        if let Some(guid) = port_guid(scan) {
            self.next.port_mut(PortNum(0)).guid = Some(guid);
        }
        self.current = None;
        Some(())
    }

    fn heading(&mut self, scan: &mut Scan<'a>) -> Option<()> {
        let kind = scan.one_of(&KINDS)?;
        let port_count = scan.number()?;
        let id = self.node(node_id(scan)?);
        let said = mem::take(&mut self.next);
        let node = &mut self.fabric[id];
        (node.kind, node.port_count) = (Some(kind), Some(port_count));
        node.guid = said.guid.or(node.guid);
        node.system_guid = said.system_guid.or(node.system_guid);
        node.vendor_id = said.vendor_id.or(node.vendor_id);
        node.device_id = said.device_id.or(node.device_id);
        if let Some(port) = said.ports.first() {
            node.port_mut(port.number).guid = port.guid;
        }
        scan.attempt(|scan| describe(node, scan.tag("#")?));
        self.current = Some(id);
        Some(())
    }

    fn cable(&mut self, scan: &mut Scan<'a>) -> Option<()> {
        let near = Socket::parse(scan)?;
        let (far_id, far) = (node_id(scan)?, Socket::parse(scan)?);
        let near = near.enter(self.current?, &mut self.fabric);
        let far = far.enter(self.node(far_id), &mut self.fabric);
        if self.fabric[near].peer.is_none() && self.fabric[far].peer.is_none() {
            self.fabric.connect(near, far);
        }
        scan.attempt(|scan| self.comment(near, far, scan.tag("#")?));
        Some(())
    }

    /// `lid 4 lmc 0 "leaf" lid 6 4xEDR`; on a switch, without the port's own LID.
    fn comment(&mut self, near: PortId, far: PortId, scan: &mut Scan) -> Option<()> {
        let own_address = scan.attempt(lid_and_lmc);
        let (name, far_lid) = scan.quoted(|scan| scan.tag("lid")?.number::<Lid>())?;
        let rate = scan.attempt(rate);

        let port = self.fabric.port_mut(near);
        if let Some((lid, lmc)) = own_address {
            (port.lid, port.lmc) = (Some(lid), lmc);
        }
        (port.width, port.speed) = rate.unwrap_or_default();
        // An excerpt may hold no more about the far node than this.
        let node = &mut self.fabric[far.node];
        node.description = name.filter(|_| node.port_count.is_none()).or(node.description.take());
        let addressed = if node.is_switch() { PortNum(0) } else { far.port };
        if node.kind.is_some() {
            node.port_mut(addressed).lid.get_or_insert(far_lid);
        }
        Some(())
    }

    /// The node with this id: `S-` or `H-` and a GUID, or in a file written for ibsim, any name.
    fn node(&mut self, id: &'a str) -> NodeId {
        *self.ids.entry(id).or_insert_with(|| {
            let kinds = [("S-", NodeKind::Switch), ("H-", NodeKind::Ca), ("R-", NodeKind::Router)];
            let named_by_guid = kinds.iter().find_map(|(prefix, kind)| {
                Some((*kind, id.strip_prefix(prefix).filter(|hex| hex.len() == 16)?.parse().ok()?))
            });
            let (kind, guid) = named_by_guid.unzip();
            let description = guid.is_none().then(|| Text::from(id));
            self.fabric.add(Node { kind, guid, description, ..Node::default() })
        })
    }
}

/// `"leaf" enhanced port 0 lid 6 lmc 0`, or `"node7 mlx5_0"`.
pub(super) fn describe(node: &mut Node, scan: &mut Scan) -> Option<()> {
    let port_0 = |scan: &mut Scan| {
        let enhanced = scan.one_of(&[("enhanced", true), ("base", false)])?;
        Some((enhanced, lid_and_lmc(scan.tag("port 0")?)?))
    };
    let (name, port_0) = scan.quoted(|scan| {
        let ends_here = scan.line_end().is_some() || scan.has("(scp)");
        let port_0 = scan.attempt(port_0);
        (ends_here || port_0.is_some()).then_some(port_0)
    })?;
    node.description = name;
    if let Some((enhanced, (lid, lmc))) = port_0 {
        node.enhanced_port0 = Some(enhanced);
        let port = node.port_mut(PortNum(0));
        (port.lid, port.lmc) = (Some(lid), lmc);
    }
    Some(())
}

/// `[1][ext 7](2c90300b1)`.
struct Socket {
    number: PortNum,
    external_number: Option<u16>,
    guid: Option<Guid>,
}

impl Socket {
    fn parse(scan: &mut Scan) -> Option<Self> {
        Some(Self {
            number: scan.between("[", Scan::number, "]")?,
            external_number: scan.between("[ext", Scan::number, "]"),
            guid: port_guid(scan),
        })
    }

    fn enter(self, node: NodeId, fabric: &mut Fabric) -> PortId {
        let port = fabric[node].port_mut(self.number);
        port.external_number = port.external_number.or(self.external_number);
        port.guid = port.guid.or(self.guid);
        port.physical_state = Some(PhysicalState::LinkUp);
        PortId { node, port: self.number }
    }
}

fn node_id<'a>(scan: &mut Scan<'a>) -> Option<&'a str> {
    let (id, ()) = scan.tag("\"")?.until(b'"', |_| Some(()))?;
    Some(id).filter(|id| !id.is_empty() && !id.contains('\n'))
}

fn port_guid(scan: &mut Scan) -> Option<Guid> {
    scan.between("(", Scan::hex, ")").map(Guid)
}

fn lid_and_lmc(scan: &mut Scan) -> Option<(Lid, Option<u8>)> {
    Some((scan.tag("lid")?.number()?, scan.attempt(|scan| scan.tag("lmc")?.number())))
}

/// `4xEDR` or `4x EDR`, with question marks for a width or speed newer than the tool.
pub(super) fn rate(scan: &mut Scan) -> Option<(Option<LinkWidth>, Option<LinkSpeed>)> {
    let width = if scan.has("??") { None } else { link_line::width(scan)? };
    let speed = if scan.has("???") { None } else { scan.attempt(|scan| scan.word()?.parse().ok()) };
    Some((width, speed))
}
