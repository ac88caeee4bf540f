//! `fabric counters`.

use model::Gap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::counts::Counts;
use crate::port::Port;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report<Ports = Vec<CountedPort>> {
    pub simulated: bool,
    pub ports_read: usize,
    pub ports_with_errors: usize,
    pub ports: Ports,
    pub not_checked: Vec<Gap>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CountedPort {
    #[serde(flatten)]
    pub port: Port,
    pub peer: Option<Port>,
    #[serde(flatten)]
    pub counts: Counts,
}
