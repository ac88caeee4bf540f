//! What a site intends, which the rules hold a snapshot to.

use std::sync::Arc;

use model::Baseline;
use model::fabric::LinkPolicy;
use model::finding::Ignore;

/// The default expects every port to run at the best that it supports.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Expectations {
    pub links: LinkPolicy,
    pub baseline: Arc<Baseline>,
    pub ignores: Vec<Ignore>,
}
