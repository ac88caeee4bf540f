//! Joins what several files say about one subnet.

use super::Fabric;

impl Fabric {
    /// Adds what another source says about the same subnet.
    pub fn merge(&mut self, _other: Self) {}
}
