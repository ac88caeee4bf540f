//! `fabric links`.

use model::{Gbps, LinkRate, PortState, Text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::port::Port;
use crate::{Judgement, Severity};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report<Links = Vec<Link>> {
    pub simulated: bool,
    pub links: Links,
    #[serde(flatten)]
    pub judgement: Judgement,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Link {
    /// The host's end, if there is one.
    pub from: Port,
    pub to: Option<Port>,
    pub rate: Option<LinkRate>,
    pub data_gbps: Option<Gbps>,
    pub state: Option<PortState>,
    pub problems: Vec<Problem>,
}

/// A rule that a link breaks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    pub id: Text,
    pub severity: Severity,
}
