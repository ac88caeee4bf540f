//! What a site intends, which the rules hold a snapshot to.

use model::fabric::LinkPolicy;

/// The default expects every port to run at the best that it supports.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Expectations {
    pub links: LinkPolicy,
}
