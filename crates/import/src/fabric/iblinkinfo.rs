//! iblinkinfo: ports under a heading for each node, or with `-l`, each after its node's name.

use std::collections::HashMap;

use model::fabric::{Node, NodeKind, Port};
use model::{Fabric, Guid, Lid, PortNum};

use super::link_line;
use super::listing::{Listing, Mention};
use super::scan::{Scan, name, records};
use crate::Paste;

/// No adapter has more ports, and no switch fewer than twice as many.
pub(super) const MAX_ADAPTER_PORTS: u8 = 4;

pub fn read(paste: &Paste) -> Option<Fabric> {
    let mut reader = Reader::default();
    records(paste, |scan| scan.attempt(|scan| reader.line(scan)).or_else(|| reader.heading(scan)));
    tell_kinds(&mut reader.listing);
    reader.listing.into_fabric()
}

#[derive(Default)]
struct Reader {
    listing: Listing,
    /// A heading under which no port has stood yet.
    heading: Option<Node>,
}

impl Reader {
    /// `Switch: 0x2c90300a0 leaf:` or `CA: node7 mlx5_0:`.
    fn heading(&mut self, scan: &mut Scan) -> Option<()> {
        let kinds =
            [("Switch", NodeKind::Switch), ("CA:", NodeKind::Ca), ("Router:", NodeKind::Router)];
        let mut node = Node { kind: Some(scan.one_of(&kinds)?), ..Node::default() };
        if node.is_switch() {
            scan.has(":");
            node.port_mut(PortNum(0)).guid = Some(scan.guid()?);
        }
        let (raw, ()) =
            scan.until(b':', Scan::line_end).filter(|(raw, ())| !raw.contains("==("))?;
        node.description = name(raw);
        self.heading = Some(node);
        Some(())
    }

    fn line(&mut self, scan: &mut Scan) -> Option<()> {
        let guid = scan.guid();
        let own_name = guid.and_then(|_| scan.quoted(link_line::parse));
        let stands_alone = own_name.is_some();
        let (name, (port, far)) = own_name.or_else(|| Some((None, link_line::parse(scan)?)))?;
        let (number, port) = (port.number, Port { guid, ..port });

        let nodes = &mut self.listing.nodes;
        nodes.extend(self.heading.take().filter(|node| !stands_alone && is_of(node, &port)));
        match nodes.last_mut().filter(|node| !stands_alone && is_of(node, &port)) {
            Some(node) => *node.port_mut(number) = port,
            None => nodes.push(Mention { kind: None, name, port }.into_node()),
        }
        self.listing.cable(number, far);
        Some(())
    }
}

/// Whether the port's line can stand under this node's heading: grep and editors drop headings.
fn is_of(node: &Node, port: &Port) -> bool {
    let last = node.ports.last().filter(|last| last.number.0 > 0);
    let follows =
        |last: &Port| last.number < port.number && (port.guid.is_some() || last.lid == port.lid);
    // Only an adapter's lines begin with a GUID.
    node.kind.is_some() && node.is_switch() == port.guid.is_none() && last.is_none_or(follows)
}

/// Lines without a heading do not say what their node is. A switch shows in its ports, and where
/// one is listed whole, the listing is no excerpt and the other nodes are adapters.
fn tell_kinds(listing: &mut Listing) {
    let address = |port: &Port| -> (Option<Guid>, Option<Lid>) { (port.guid, port.lid) };
    let mut numbers: HashMap<_, Vec<u8>> = HashMap::new();
    for port in listing.nodes.iter().filter(|node| node.kind.is_none()).flat_map(|n| &n.ports) {
        numbers.entry(address(port)).or_default().push(port.number.0);
    }
    numbers.values_mut().for_each(Vec::dedup);
    let first_ports = Vec::from_iter(1..=2 * MAX_ADAPTER_PORTS);
    let is_whole = numbers.values().any(|numbers| numbers.starts_with(&first_ports));

    let kind_of = |port: &Port| {
        let listed = numbers.get(&address(port));
        let has_several = listed.is_some_and(|all| all.iter().take(2).any(|n| *n != port.number.0));
        if has_several || port.number.0 > MAX_ADAPTER_PORTS {
            Some(NodeKind::Switch)
        } else {
            (is_whole && listed.is_some() && port.guid.is_some()).then_some(NodeKind::Ca)
        }
    };
    for node in listing.nodes.iter_mut().filter(|node| node.kind.is_none()) {
        node.kind = kind_of(&node.ports[0]);
    }
    listing.cables.iter_mut().for_each(|(.., far)| far.kind = kind_of(&far.port));
}
