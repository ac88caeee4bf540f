//! `/proc/interrupts`, whole or cut by `grep`.

mod adapters;
mod listing;
mod names;

use model::{Host, Snapshot};

pub use adapters::Functions;
pub use listing::{Listing, Row, msi_index};

use crate::{Error, Paste};

/// One host's interrupts, or several hosts' where a listing cannot be more of the one before it.
pub(crate) fn read(paste: &Paste, found: &mut Snapshot) -> Result<(), Error> {
    let mut listings = Vec::<Listing>::new();
    for (start, text) in paste.blocks() {
        let listing = Listing::of_text(text)?;
        if !listing.rows.is_empty() || !listing.headings.is_empty() {
            paste.took(start);
        }
        match listings.last_mut() {
            Some(last) if last.goes_on_in(&listing) => last.add(listing)?,
            _ => listings.push(listing),
        }
    }
    let mut hosts = Vec::new();
    for listing in listings.into_iter().filter(|listing| !listing.rows.is_empty()) {
        hosts.push(Host { interrupts: Some(listing.into_interrupts(None)?), ..Host::default() });
    }
    crate::add_in_order(found, hosts)
}
