//! What a site says that its hosts and its cabling should be like.

use crate::Host;
use crate::fabric::CablingPlan;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Baseline {
    /// One for each file. Each is judged on its own.
    pub plans: Vec<CablingPlan>,
    /// A host is held to the one of its name, or else to the only one.
    pub hosts: Vec<Host>,
}

impl Baseline {
    pub fn add(&mut self, other: Self) {
        self.plans.extend(other.plans);
        self.hosts.extend(other.hosts);
    }
}
