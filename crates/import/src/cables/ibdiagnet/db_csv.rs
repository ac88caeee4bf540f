//! `ibdiagnet2.db_csv`: a whole fabric, with its counters. Its columns of keys are never read.

use std::collections::HashMap;

use enumset::{EnumSet, EnumSetType};
use model::LinkSpeed::{self, *};
use model::LinkWidth::{self, *};
use model::cable::{BitErrors, Fec, Module, Phy};
use model::fabric::{Masks, Node, NodeId, NodeKind, Port, PortId};
use model::{Fabric, Gap, Guid, Lid, PhysicalState, PortNum, PortState};

use super::performance;
use super::sections::{Row, Sections};
use crate::cables::fields;

#[derive(Default)]
struct Database {
    fabric: Fabric,
    nodes: HashMap<Guid, NodeId>,
}

pub fn read(text: &str, gaps: &mut Vec<Gap>) -> Fabric {
    let (sections, mut db) = (Sections::of(text), Database::default());
    let mut pause = performance::USUAL_PAUSE;
    sections.each("RUN_INFO", &mut Vec::new(), |row| {
        pause = row.get("args").and_then(performance::pause).unwrap_or(pause);
        Some(())
    });
    sections.each("NODES", gaps, |row| db.add_node(row));
    sections.each("PORTS", gaps, |row| db.add_port(row));
    sections.each("LINKS", gaps, |row| db.add_link(row));
    sections.each("PM_INFO", gaps, |row| {
        db.port(row)?.counters = performance::totals(row).map(Box::new);
        Some(())
    });
    sections.each("PM_DELTA", gaps, |row| {
        let counters = &mut db.port(row)?.counters;
        counters.iter_mut().for_each(|counters| performance::add_rise(counters, row, pause));
        Some(())
    });
    for name in ["EXTENDED_PORT_INFO", "PORT_INFO_EXTENDED"] {
        sections.each(name, gaps, |row| {
            let port = db.port(row)?;
            // The link to a switch's own aggregation node has no FEC, and reads as zero.
            let code = row.number("fecmodeactive").filter(|code| *code != 0);
            add_fec(port, code);
            Some(())
        });
    }
    let mut has_modules = false;
    sections.each("CABLE_INFO", gaps, |row| {
        has_modules = true;
        phy(db.port(row)?).module = crate::cables::module_of(module(row));
        Some(())
    });
    sections.each("PHY_DB16", gaps, |row| {
        phy(db.port(row)?).bit_errors = bit_errors(row);
        Some(())
    });
    sections.each("PORT_HIERARCHY_INFO", gaps, |row| db.add_label(row));
    if has_modules && !text.contains("Port Name=") {
        let why = "the db_csv does not say in which unit it gives it";
        gaps.push(Gap::new("The modules' light", why, "Add ibdiagnet2.cables."));
    }
    db.fabric
}

fn phy(port: &mut Port) -> &mut Phy {
    port.phy.get_or_insert_default()
}

fn add_fec(port: &mut Port, code: Option<u16>) {
    if let Some(fec) = code.and_then(Fec::from_code).filter(|_| port.state != Some(PortState::Down))
    {
        phy(port).fec.get_or_insert(fec);
    }
}

impl Database {
    /// Any section may be missing, so a node is added where it is first named.
    fn node(&mut self, guid: Guid) -> NodeId {
        let new = || self.fabric.add(Node { guid: Some(guid), ..Node::default() });
        *self.nodes.entry(guid).or_insert_with(new)
    }

    fn port(&mut self, row: &Row) -> Option<&mut Port> {
        let (guid, port) = row.port()?;
        let node = self.node(guid);
        Some(self.fabric.port_mut(PortId { node, port }))
    }

    fn add_node(&mut self, row: &Row) -> Option<()> {
        let id = self.node(row.guid("nodeguid")?);
        let node = &mut self.fabric[id];
        node.kind = match row.number::<u8>("nodetype") {
            Some(1) => Some(NodeKind::Ca),
            Some(2) => Some(NodeKind::Switch),
            Some(3) => Some(NodeKind::Router),
            _ => None,
        };
        node.description = row.get("nodedesc").map(fields::text);
        node.system_guid = row.guid("systemimageguid");
        node.vendor_id = row.number("vendorid");
        node.device_id = row.number("deviceid");
        node.port_count = row.number("numports");
        Some(())
    }

    fn add_port(&mut self, row: &Row) -> Option<()> {
        let (guid, number) = row.port()?;
        let node = self.node(guid);
        let has_address = !self.fabric[node].is_switch() || number == PortNum(0);
        let port = self.fabric[node].port_mut(number);
        port.state = row.number("portstate").and_then(PortState::from_repr);
        port.physical_state = row.number("portphystate").and_then(PhysicalState::from_repr);
        port.max_mtu = row.number("mtucap").and_then(super::mtu);
        if has_address {
            port.guid = row.guid("portguid");
            port.lid = row.number("lid").map(Lid);
            port.lmc = row.number("lmc");
            port.sm_lid = row.number("msmlid").map(Lid);
            port.capability_mask = row.number("capmsk");
            port.capability_mask2 = row.number("capmsk2");
        }
        if number == PortNum(0) {
            return Some(());
        }
        let widths = |column| row.number(column).map(|bits| set(&WIDTHS, bits));
        let speeds = |column| row.number(column).map(speeds);
        let masks = |width, speed| Some(Masks { widths: widths(width)?, speeds: speeds(speed)? });
        port.enabled = masks("linkwidthen", "linkspeeden");
        port.supported = masks("linkwidthsup", "linkspeedsup");
        if port.state != Some(PortState::Down) {
            port.width = widths("linkwidthactv").and_then(|set| set.iter().max());
            port.speed = speeds("linkspeedactv").and_then(|set| set.iter().max());
            port.mtu = row.number("nmtu").and_then(super::mtu);
        }
        add_fec(port, row.number("fecactv"));
        Some(())
    }

    fn add_link(&mut self, row: &Row) -> Option<()> {
        let end = |guid, port| Some((row.guid(guid)?, PortNum(row.number(port)?)));
        let ends = [end("nodeguid1", "portnum1")?, end("nodeguid2", "portnum2")?];
        let [one, other] = ends.map(|(guid, port)| PortId { node: self.node(guid), port });
        let is_free =
            |id, far| self.fabric.port(id).and_then(|it| it.peer).is_none_or(|it| it == far);
        (is_free(one, other) && is_free(other, one)).then(|| self.fabric.connect(one, other))
    }

    /// The section lists the ports that are down too, of which nothing else is known.
    fn add_label(&mut self, row: &Row) -> Option<()> {
        let (guid, port) = row.port()?;
        let switch = self.nodes.get(&guid).filter(|node| self.fabric[**node].is_switch());
        let id =
            switch.map(|&node| PortId { node, port }).filter(|id| self.fabric.port(*id).is_some());
        if let Some((id, label)) = id.zip(row.get("label")) {
            super::add_label(self.fabric.port_mut(id), label);
        }
        Some(())
    }
}

const WIDTHS: [(u32, LinkWidth); 5] = [(0, X1), (1, X4), (2, X8), (3, X12), (4, X2)];

/// A byte each for the base speeds, the extended ones, Mellanox's, and those from XDR on.
const SPEEDS: [(u32, LinkSpeed); 9] = [
    (0, Sdr),
    (1, Ddr),
    (2, Qdr),
    (8, Fdr),
    (9, Edr),
    (10, Hdr),
    (11, Ndr),
    (16, Fdr10),
    (24, Xdr),
];

fn set<T: EnumSetType>(meanings: &[(u32, T)], bits: u32) -> EnumSet<T> {
    meanings.iter().filter(|(bit, _)| bits >> bit & 1 == 1).map(|(_, value)| *value).collect()
}

fn speeds(bits: u32) -> EnumSet<LinkSpeed> {
    // LinkSpeedExtEnabled is 30 where none is enabled.
    set(&SPEEDS, if bits >> 8 & 0xff == 30 { bits & !0xff00 } else { bits })
}

/// No real file with this section or the next has been seen.
fn module(row: &Row) -> Module {
    let module = super::module::of(&|key| row.get(key));
    Module { is_uncertain: (module != Module::default()).then_some(true), ..module }
}

/// Each rate is a pair of columns, as in the register PPCNT: a factor, and a power of a tenth.
fn bit_errors(row: &Row) -> Option<BitErrors> {
    let rate = |first: u8| {
        let [factor, power] = [first, first + 1].map(|n| row.number::<u8>(&format!("field{n}")));
        crate::cables::error_rate(format!("{}e-{}", factor?, power?).parse().ok()?)
    };
    let errors =
        BitErrors { raw: rate(12), effective: rate(14), symbol: rate(16), ..BitErrors::default() };
    (errors != BitErrors::default()).then_some(BitErrors { is_uncertain: Some(true), ..errors })
}
