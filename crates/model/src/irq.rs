//! An adapter's interrupts and the CPUs that serve them.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Interrupts {}

impl Interrupts {
    /// Adds what another source says about the same host.
    pub fn merge(&mut self, _other: Self) {}
}
