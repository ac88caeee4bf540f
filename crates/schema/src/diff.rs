//! `fabric diff`.

use model::{LinkRate, Text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Judgement;
use crate::port::{NodeName, Port};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report<Changes = Vec<TopologyChange>> {
    pub simulated: bool,
    pub changes: Changes,
    #[serde(flatten)]
    pub judgement: Judgement,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "change", rename_all = "snake_case")]
pub enum TopologyChange {
    NodeWent { node: NodeName },
    NodeCame { node: NodeName },
    NodeRenamed { node: NodeName, old_name: Option<Text> },
    CableWent { from: Port, to: Option<Port> },
    CableCame { from: Port, to: Option<Port> },
    CableMoved { from: Port, to: Option<Port>, old_to: Option<Port> },
    RateChanged { from: Port, to: Option<Port>, rate: LinkRate, old_rate: LinkRate },
}
