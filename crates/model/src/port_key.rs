//! The identity of a fabric's port from one discovery to the next.

use serde::{Deserialize, Serialize};

use crate::fabric::End;
use crate::{Guid, PortNum};

/// A port by its node's GUID, which lasts across sweeps and restarts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(schemars::JsonSchema)]
pub struct PortKey {
    pub guid: Guid,
    pub port: PortNum,
}

impl End<'_> {
    /// `None` where the source gives no GUID.
    pub fn key(self) -> Option<PortKey> {
        Some(PortKey { guid: self.guid()?, port: self.id.port })
    }
}
