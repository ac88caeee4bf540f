//! What keeps ibscope's subnet manager from setting a port up as it should.

use crate::PortKey;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    /// Port 0 stands for a whole switch.
    pub port: PortKey,
    pub kind: ProblemKind,
    pub evidence: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ProblemKind {
    /// The node is silent, refuses a Set, or does not keep what is essential.
    NotSetUp,
    NoLid,
    Flapping,
    TooManyPartitions,
    /// The port runs another master.
    SecondMaster,
}
