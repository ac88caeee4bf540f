//! `ibdiagnet2.net_dump`: each switch, with a row for each of its ports.
//!
//! ```text
//! "leaf1", Mellanox, 0x0002c90400000090, LID 9
//!   #     : IB# : Sta : PhysSta : MTU : LWA : LSA : FEC mode : … : Neighbor Guid : N# : NLID : Neighbor Description
//!   1/3/1 : 5   : ACT : LINK UP : 5   : 4x  : 100 : RS_FEC_544_514 : …
//! ```

use std::collections::HashMap;
use std::sync::LazyLock;

use itertools::Itertools;
use model::cable::Fec;
use model::fabric::{Assembly, Node, NodeId, NodeKind, Port, PortId};
use model::{Fabric, Guid, LinkSpeed, PhysicalState, PortNum, PortState};
use regex::Regex;

use crate::cables::fields::{self, Record};

static SWITCH: LazyLock<Regex> = LazyLock::new(|| {
    let switch = r#"(?im)^"([^"]{0,300})",[^,"]{0,40},\s*(0x[0-9a-f]+),\s+lid\s+(\d+)\s+(#\s*:[^"]*?neighbor\s+description)"#;
    Regex::new(switch).expect("it is valid")
});

static ROW: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?im)^[\w/]+\s*:\s*(\d+\s*:\s*)?(act|down|init?|arm)\s*:").expect("it is valid")
});

struct Switch {
    id: NodeId,
    rows: Vec<(PortNum, Record)>,
}

pub fn read(text: &str) -> Fabric {
    let (mut assembly, mut switches) = (Assembly::default(), Vec::new());
    // A row names a far switch's port by its label.
    let mut labels = HashMap::<Guid, (NodeId, HashMap<String, PortNum>)>::new();
    let mut headings = SWITCH.captures_iter(text).peekable();
    while let Some(heading) = headings.next() {
        let place = |heading: &regex::Captures| heading.get(0).map_or(0..0, |whole| whole.range());
        let end = headings.peek().map_or(text.len(), |next| place(next).start);
        let (_, [name, guid, lid, header]) = heading.extract();
        let Ok(guid) = guid.parse() else { continue };
        let rows = rows(header, &text[place(&heading).end..end]);

        let (kind, description) = (Some(NodeKind::Switch), fields::known(name).map(fields::text));
        let mut node = Node { kind, guid: Some(guid), description, ..Node::default() };
        (node.port_mut(PortNum(0)).guid, node.port_mut(PortNum(0)).lid) =
            (Some(guid), lid.parse().ok());
        rows.iter().for_each(|(number, row)| *node.port_mut(*number) = port(*number, row));
        let id = assembly.add(node);
        let by_label =
            rows.iter().filter_map(|(number, row)| Some((row.get("#")?.into(), *number)));
        labels.insert(guid, (id, by_label.collect()));
        switches.push(Switch { id, rows });
    }

    let is_whole = text.contains("# File closed");
    for Switch { id, rows } in switches {
        for (number, row) in rows {
            let Some(guid) = row.get("neighbor guid").and_then(|it| it.parse().ok()) else {
                continue;
            };
            let far = row.get("n#").and_then(|label| match labels.get(&guid) {
                Some((node, ports)) => Some(PortId { node: *node, port: *ports.get(label)? }),
                None => {
                    let node = adapter(guid, label, &row, is_whole)?;
                    Some(PortId { port: node.ports[0].number, node: assembly.add(node) })
                }
            });
            far.into_iter()
                .for_each(|far| assembly.connect(PortId { node: id, port: number }, far));
        }
    }
    assembly.finish()
}

/// A row runs up to the next, since a mailer may have wrapped it.
fn rows(header: &str, text: &str) -> Vec<(PortNum, Record)> {
    const MAX_COLUMNS: usize = 64;
    let columns = header.split(':').take(MAX_COLUMNS).collect_vec();
    let starts = ROW.find_iter(text).map(|row| row.start()).chain([text.len()]);
    let row = |(start, end): (usize, usize)| {
        let mut row = Record::default();
        for (column, cell) in columns.iter().zip(text[start..end].splitn(columns.len(), ':')) {
            row.insert(column, cell.replace('\n', " "));
        }
        Some((row.any(&["ib#", "#"])?.parse().ok()?, row))
    };
    starts.tuple_windows().filter_map(row).collect()
}

fn port(number: PortNum, row: &Record) -> Port {
    let word = |column| row.get(column).unwrap_or_default().replace(' ', "").to_ascii_uppercase();
    let speed = row.get("lsa").and_then(|speed| {
        speed.parse().ok().or_else(|| LinkSpeed::from_lane_gbps(speed.parse().ok()?))
    });
    let mut port = Port {
        number,
        state: Some(match &*word("sta") {
            "ACT" => PortState::Active,
            "ARM" => PortState::Armed,
            "DOWN" => PortState::Down,
            _ => PortState::Initialize,
        }),
        physical_state: match &*word("physsta") {
            "POLL" => Some(PhysicalState::Polling),
            "DISABLE" => Some(PhysicalState::Disabled),
            other => other.parse().ok(),
        },
        ..Port::default()
    };
    if port.state != Some(PortState::Down) {
        (port.width, port.speed) = (word("lwa").parse().ok(), speed);
        port.mtu = word("mtu").parse().ok().and_then(super::mtu);
        if let Some(fec) = row.get("fec mode").and_then(Fec::from_name) {
            port.phy.get_or_insert_default().fec = Some(fec);
        }
    }
    super::add_label(&mut port, row.get("#").unwrap_or_default());
    port
}

/// A neighbour that has no rows of its own. An adapter's label, such as `B184D0F0/0/0/1`, ends
/// with its port's number; that of a switch which was cut out of the file does not.
fn adapter(guid: Guid, label: &str, row: &Record, is_whole: bool) -> Option<Node> {
    let is_adapter = is_whole || label.starts_with(char::is_alphabetic);
    let number = if is_adapter { label.rsplit('/').next()? } else { label };
    let name = row.get("neighbor description").and_then(|quoted| quoted.split('"').nth(1));
    let lid = row.get("nlid").and_then(|lid| lid.parse().ok());
    Some(Node {
        kind: is_adapter.then_some(NodeKind::Ca),
        description: name.and_then(fields::known).map(fields::text),
        ports: vec![Port {
            number: number.parse().ok()?,
            guid: Some(guid),
            lid,
            ..Port::default()
        }],
        ..Node::default()
    })
}
