//! The Ethernet interfaces under RoCE ports, as `check` gives them.

use model::Text;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RoceInterface {
    pub host: Option<String>,
    pub name: Text,
    pub mtu: Option<u32>,
    /// Empty if PFC is off.
    pub pfc_priorities: Option<Vec<u8>>,
    /// `DSCP` or `PCP`.
    pub trust: Option<String>,
    /// `default`, or the DSCPs whose priority is not an eighth of their number.
    pub dscp_map: Option<String>,
    pub global_pause: Option<bool>,
    /// Those on which it slows down when it is asked to.
    pub ecn_priorities: Option<Vec<u8>>,
}
