//! What a daemon watches. One mode's state must never be taken for another's.

use model::fabric::Node;
use model::{Fabric, Guid};

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Mode {
    Fabric,
    Local,
    Demo,
}

impl Mode {
    pub(crate) fn described(self) -> &'static str {
        match self {
            Self::Fabric => "`serve` on a real subnet",
            Self::Local => "`serve --local`",
            Self::Demo => "`serve --demo`",
        }
    }

    /// Schema 1 did not record its mode. It is told from the last topology, and from the nodes that
    /// have totals: one real node among them makes it a real subnet's state.
    pub(crate) fn of_schema_1(fabric: &Fabric, with_totals: &[Guid]) -> Option<Self> {
        // The GUIDs and a name that the first release's simulator gave.
        let is_simulated = |guid: &Guid| {
            [0x0002_c903_0000_0000, 0x0002_c904_0000_0000].contains(&(guid.0 & !0xf_fff0))
        };
        let is_first_leaf = |node: &Node| node.description.as_deref() == Some("leaf1");
        if fabric.nodes.is_empty() {
            None
        } else if fabric.cables().next().is_none() {
            // A real daemon's state may have been given to `--local` once.
            (with_totals.len() <= fabric.nodes.len()).then_some(Self::Local)
        } else if fabric.nodes.iter().any(is_first_leaf) && with_totals.iter().all(is_simulated) {
            Some(Self::Demo)
        } else {
            Some(Self::Fabric)
        }
    }
}
