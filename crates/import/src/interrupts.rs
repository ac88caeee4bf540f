//! `/proc/interrupts`, whole or cut by `grep`.

use model::irq::Interrupts;

use crate::{Error, Paste};

/// The interrupts in the paste; `None` if it holds none.
pub fn read(_paste: &Paste) -> Result<Option<Interrupts>, Error> {
    Ok(None)
}
