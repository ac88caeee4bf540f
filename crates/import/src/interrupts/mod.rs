//! `/proc/interrupts`, whole or cut by `grep`.

mod adapters;
mod listing;
mod names;

use model::irq::Interrupts;

pub use adapters::Functions;
pub use listing::{Listing, Row, msi_index};

use crate::{Error, Paste};

/// The interrupts in the paste; `None` if it holds none.
pub fn read(paste: &Paste) -> Result<Option<Interrupts>, Error> {
    let listing = Listing::of(paste)?;
    if listing.rows.is_empty() {
        return Ok(None);
    }
    listing.into_interrupts(None).map(Some)
}
