//! What infiniband-diags prints about a subnet.

use model::Fabric;

use crate::{Error, Paste};

/// All that the paste says about a subnet; `None` if it says nothing.
pub fn read(_paste: &Paste) -> Result<Option<Fabric>, Error> {
    Ok(None)
}
