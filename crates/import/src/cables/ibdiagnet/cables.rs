//! `ibdiagnet2.cables`: the module in each port, and nothing of the links between them.
//!
//! ```text
//! Port=5 Lid=0x0009 GUID=0x0002c90400000090 Port Name=leaf1/U1/P1/3/1
//! RX1 Power: inf mW, 65534.000 dBm
//! ```

use std::collections::HashMap;
use std::sync::LazyLock;

use model::cable::{Gauge, Limits, Module, dbm};
use model::fabric::{Node, NodeKind};
use model::{Fabric, Guid, PhysicalState, PortNum};
use regex::Regex;

use crate::cables::fields::{self, Record, number};

static HEADING: LazyLock<Regex> = LazyLock::new(|| {
    let heading = r"(?i)port=(\d+)\s+lid=\S+\s+guid=(0x[0-9a-f]+)\s+port\s+name=\s*(.*)";
    Regex::new(heading).expect("it is valid")
});

pub fn read(text: &str) -> Fabric {
    let (mut fabric, mut nodes) = (Fabric::default(), HashMap::new());
    let Some(first) = HEADING.find(text) else { return fabric };
    // Unless it is told to, ibdiagnet asks only the ports that have a link.
    let above = &text[..first.start()];
    let command = above.rsplit_once("# Running command").map(|(_, command)| command);
    let is_linked = command.is_some_and(|command| !command.contains("disconnected"));

    let is_heading = |line: &str| line.get(..5).is_some_and(|it| it.eq_ignore_ascii_case("port="));
    for record in fields::records(&text[first.start()..], is_heading, &[]) {
        let Some((guid, number, name)) = heading(&record.heading) else { continue };
        let Some(module) = crate::cables::module_of(module(&record)) else { continue };
        let (system, label) = name.rsplit_once("/P").unwrap_or((name, ""));
        let id = *nodes.entry(guid).or_insert_with(|| fabric.add(node(system, guid, number)));
        let node = &mut fabric[id];
        // The GUID is a port's, and only a switch's ports share one.
        if !node.is_switch() && node.port(number).is_none() {
            node.kind = Some(NodeKind::Switch);
            node.ports.iter_mut().for_each(|port| port.guid = None);
            node.port_mut(PortNum(0)).guid = Some(guid);
        }
        let port = node.port_mut(number);
        port.physical_state = is_linked.then_some(PhysicalState::LinkUp);
        port.phy.get_or_insert_default().module = Some(module);
        super::add_label(port, label);
    }
    fabric
}

fn heading(line: &str) -> Option<(Guid, PortNum, &str)> {
    let (_, [port, guid, name]) = HEADING.captures(line)?.extract();
    Some((guid.parse().ok()?, port.parse().ok()?, name.trim()))
}

/// Its LID is left out: the file may be older than the others, and LIDs go to other nodes.
fn node(system: &str, guid: Guid, port: PortNum) -> Node {
    // A system that has no name is called after its GUID.
    let is_named = !system.contains(&format!("N{:016x}", guid.0));
    let description = fields::known(system).filter(|_| is_named).map(fields::text);
    let mut node = Node { description, ..Node::default() };
    node.port_mut(port).guid = Some(guid);
    node
}

/// Whole dBm are printed as 16 bits without a sign.
fn signed(dbm: f64) -> f64 {
    if dbm >= 32_768.0 { dbm - 65_536.0 } else { dbm }
}

fn module(record: &Record) -> Module {
    let limits = |quantity: &str| {
        let limit = |side| record.number(&format!("{quantity} {side} thresh"));
        limit("low").zip(limit("high"))
    };
    // Only where whole dBm are printed is the unit of the limits known.
    let has_whole_dbm = record.get("source").is_some_and(|source| source.starts_with("PHY"));
    let power = |side: &str| {
        let value = |lane| {
            let (milliwatts, decibels) =
                record.get(&format!("{side}{lane} power"))?.split_once(',')?;
            let is_dark = !has_whole_dbm && number(milliwatts) == Some(0.0);
            if is_dark { Some(dbm(0.0)) } else { number(decibels).map(signed) }
        };
        let alarm = limits(&format!("{side} power")).filter(|_| has_whole_dbm);
        let alarm = alarm.and_then(|(low, high)| Limits::new(signed(low), signed(high)));
        Gauge::new(record.lanes(value), alarm, None)
    };
    let bias = record.lanes(|lane| record.number(&format!("tx{lane} bias")));
    let bias_alarm = limits("tx bias").filter(|_| has_whole_dbm);
    let bias_alarm = bias_alarm.and_then(|(low, high)| Limits::new(low / 500.0, high / 500.0));
    Module {
        rx_dbm: power("rx"),
        tx_dbm: power("tx"),
        bias_ma: Gauge::new(bias, bias_alarm, None),
        ..super::module::of(&|key| record.get(key))
    }
}
