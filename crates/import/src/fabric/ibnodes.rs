//! `ibswitches`, `ibhosts` and `ibnodes`: a line for each node.
//!
//! ```text
//! Switch  : 0x00000002c90300a0 ports 36 "leaf" enhanced port 0 lid 6 lmc 0
//! Ca      : 0x00000002c90300b0 ports 1 "node7 mlx5_0"
//! ```

use model::Fabric;
use model::fabric::Node;

use super::ibnetdiscover::{KINDS, describe};
use super::listing::Listing;
use super::scan::records;
use crate::Paste;

pub fn read(paste: &Paste) -> Option<Fabric> {
    let mut listing = Listing::default();
    records(paste, |scan| {
        let (kind, guid) = (scan.one_of(&KINDS)?, scan.tag(":")?.guid());
        let port_count = Some(scan.tag("ports")?.number()?);
        let mut node = Node { kind: Some(kind), guid, port_count, ..Node::default() };
        describe(&mut node, scan)?;
        listing.nodes.push(node);
        Some(())
    });
    listing.into_fabric()
}
