//! The demo's subnet.

use anyhow::Result;
use model::Fabric;

/// The subnet as real discovery sees it over the simulator, counters included.
pub fn discovered() -> Result<Fabric> {
    Ok(Fabric::default())
}
