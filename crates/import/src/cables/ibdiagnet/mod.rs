//! The files that ibdiagnet leaves in its folder. They begin alike, so they are one tool's.

mod cables;
mod db_csv;
mod module;
mod net_dump;
mod performance;
mod sections;

use model::Snapshot;
use model::fabric::Port;

use crate::{Error, Paste};

pub fn read(paste: &Paste, found: &mut Snapshot) -> Result<(), Error> {
    let text = paste.text();
    // The fullest comes first, since the first stands where they differ.
    let fabrics = [db_csv::read(text, &mut found.gaps), net_dump::read(text), cables::read(text)];
    for fabric in fabrics.into_iter().filter(|fabric| !fabric.nodes.is_empty()) {
        crate::fabric::add(found, Some(fabric));
        paste.took_all();
    }
    Ok(())
}

/// From the code of PortInfo.
fn mtu(code: u8) -> Option<u16> {
    (1..=5).contains(&code).then(|| 128 << code)
}

fn add_label(port: &mut Port, label: &str) {
    if label.contains('/') && label.bytes().all(|byte| byte.is_ascii_digit() || byte == b'/') {
        port.phy.get_or_insert_default().label = Some(label.into());
    }
}
