//! ibqueryerrors: the counters that are above their thresholds, and with `-r`, their links.
//!
//! ```text
//! Errors for 0x2c90300a0 "leaf"
//!    GUID 0x2c90300a0 port 22: [SymbolErrorCounter == 65535] [LinkDownedCounter == 2]
//! ```

use model::fabric::{ALL_PORTS, Node, NodeKind, Port};
use model::{Counters, Fabric, PortNum};

use super::iblinkinfo::MAX_ADAPTER_PORTS;
use super::link_line;
use super::listing::Listing;
use super::perfquery::counter_named;
use super::scan::{Scan, records};
use crate::Paste;

pub fn read(paste: &Paste) -> Option<Fabric> {
    let mut reader = Reader::default();
    records(paste, |scan| {
        (scan.attempt(|scan| reader.heading(scan)))
            .or_else(|| scan.attempt(|scan| reader.counters(scan)))
            .or_else(|| scan.attempt(|scan| reader.link_info(scan)))
            .or_else(|| scan.attempt(|scan| reader.summary(scan)))
    });
    for node in &mut reader.listing.nodes {
        // The sum tells nothing that the lines for its ports do not, where there are any.
        if node.ports.iter().any(|port| port.number != ALL_PORTS && port.counters.is_some()) {
            node.ports.retain(|port| port.number != ALL_PORTS);
        }
    }
    // A clean fabric's report is a summary alone.
    reader.listing.into_fabric().or(reader.has_summary.then(Fabric::default))
}

#[derive(Default)]
struct Reader {
    listing: Listing,
    has_summary: bool,
}

impl Reader {
    fn summary(&mut self, scan: &mut Scan) -> Option<()> {
        scan.tag("Summary:")?.number::<u32>()?;
        self.has_summary |= scan.has("nodes checked");
        Some(())
    }

    fn heading(&mut self, scan: &mut Scan) -> Option<()> {
        scan.one_of(&[("Errors for", ()), ("Data Counters for", ())])?;
        let guid = scan.guid();
        let (description, ()) = scan.quoted(|scan| scan.clone().tag("GUID 0x").map(drop))?;
        // Only adapters go without a GUID here, though old versions gave them one too.
        let kind = guid.is_none().then_some(NodeKind::Ca);
        self.listing.nodes.push(Node { kind, guid, description, ..Node::default() });
        Some(())
    }

    fn counters(&mut self, scan: &mut Scan) -> Option<()> {
        let guid = scan.tag("GUID")?.guid()?;
        let number: Option<PortNum> = scan.tag("port")?.number();
        scan.tag(if number.is_some() { ":" } else { "ALL:" })?;
        let mut totals = Counters::default();
        while scan.attempt(|scan| count(&mut totals, scan)).is_some() {}

        // grep drops headings, so a line must also fit the node above it.
        let is_of = |node: &Node| match node.any_guid() {
            Some(known) if node.guid.is_none() => known.0.abs_diff(guid.0) < 4,
            known => known.is_none_or(|known| known == guid),
        };
        if !self.listing.nodes.last().is_some_and(is_of) {
            self.listing.nodes.push(Node::default());
        }
        let node = self.listing.nodes.last_mut()?;
        if number.is_none_or(|number| !(1..=MAX_ADAPTER_PORTS).contains(&number.0)) {
            node.kind = node.kind.or(Some(NodeKind::Switch));
        }
        let port_guid = (node.guid.is_none() || node.is_switch()).then_some(guid);
        node.port_mut(number.unwrap_or_default()).guid = port_guid;
        node.port_mut(number.unwrap_or(ALL_PORTS)).counters = Some(Box::new(totals.into()));
        Some(())
    }

    fn link_info(&mut self, scan: &mut Scan) -> Option<()> {
        let (said, far) = link_line::parse(scan.tag("Link info:")?)?;
        let number = said.number;
        if self.listing.nodes.last().is_none_or(|node| node.port(number).is_none()) {
            self.listing.nodes.push(Node::default());
        }
        let port = self.listing.nodes.last_mut()?.port_mut(number);
        *port = Port { guid: port.guid, counters: port.counters.take(), ..said };
        self.listing.cable(number, far);
        Some(())
    }
}

/// `[LinkDownedCounter == 2]`, or from a 64-bit counter, `[PortXmitWait == 2048 (2.000K)]`.
fn count(totals: &mut Counters, scan: &mut Scan) -> Option<()> {
    let counter = counter_named(scan.tag("[")?.word()?);
    let value = scan.tag("==")?.number()?;
    let (remark, ()) = scan.until(b']', |_| Some(()))?;
    match counter {
        Some(counter) if remark.is_empty() => totals.set_basic(counter, value),
        Some(counter) => totals.set(counter, value),
        None => {}
    }
    Some(())
}
