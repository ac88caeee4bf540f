//! `ibnetdiscover -p`: a line for each port.
//!
//! ```text
//! CA     4  1 0x00000002c90300b1 4x EDR - SW     6 22 0x00000002c90300a0 ( 'node7' - 'leaf' )
//! SW     6 23 0x00000002c90300a0 4x SDR                                    'leaf'
//! ```

use model::fabric::NodeKind;
use model::{Fabric, PhysicalState};

use super::ibnetdiscover::rate;
use super::listing::{Listing, Mention};
use super::scan::{Scan, name, records};
use crate::Paste;

pub fn read(paste: &Paste) -> Option<Fabric> {
    let mut listing = Listing::default();
    records(paste, |scan| {
        let (near, far) = line(scan)?;
        let number = near.port.number;
        listing.nodes.push(near.into_node());
        listing.cable(number, far);
        Some(())
    });
    listing.into_fabric()
}

fn line(scan: &mut Scan) -> Option<(Mention, Option<Mention>)> {
    let mut near = port(scan)?;
    let rate = rate(scan)?;
    if !scan.has("-") {
        // With no cable, the rate is whatever the port's register last held.
        near.name = name(scan.tag("'")?.until(b'\'', Scan::line_end)?.0);
        return Some((near, None));
    }
    let mut far = port(scan)?;
    let (near_name, ()) = scan.tag("( '")?.until(b'\'', |scan| scan.tag("- '").map(drop))?;
    let (far_name, ()) = scan.until(b'\'', |scan| scan.tag(")").map(drop))?;
    (near.name, far.name) = (name(near_name), name(far_name));
    (near.port.width, near.port.speed) = rate;
    near.port.physical_state = Some(PhysicalState::LinkUp);
    Some((near, Some(far)))
}

fn port(scan: &mut Scan) -> Option<Mention> {
    let kinds = [("SW", NodeKind::Switch), ("CA", NodeKind::Ca), ("RT", NodeKind::Router)];
    let kind = Some(scan.one_of(&kinds)?);
    let (lid, number, guid) = (scan.number()?, scan.number()?, scan.guid()?);
    Some(Mention { kind, ..Mention::new(Some(guid), Some(lid), number) })
}
