//! Notices a subnet manager that hangs. Its port still claims it, so no single sweep can tell.

use checks::Case;
use checks::fabric::silent_manager;
use model::{Fabric, PortKey};
use serde::{Deserialize, Serialize};

const SILENT_SWEEPS: u8 = 2;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct ManagerMemory {
    /// Some managers never answer SMInfo, so only the silence of one that has counts.
    last_master: Option<PortKey>,
    silent_sweeps: u8,
}

impl ManagerMemory {
    pub fn follow(&mut self, fabric: &Fabric) -> Option<Case> {
        let managers = || fabric.walk.iter().flat_map(|walk| &walk.subnet_managers);
        if let Some(master) = managers().find(|sm| sm.is_master == Some(true)) {
            *self = Self { last_master: fabric.end(master.port).key(), silent_sweeps: 0 };
            return None;
        }
        let mut silent = managers().filter(|sm| sm.is_master.is_none());
        let silent = silent.find(|sm| fabric.end(sm.port).key() == self.last_master);
        self.silent_sweeps =
            silent.map_or(0, |_| SILENT_SWEEPS.min(self.silent_sweeps.saturating_add(1)));
        silent
            .filter(|_| self.silent_sweeps == SILENT_SWEEPS)
            .map(|sm| silent_manager(fabric, sm.port))
    }
}
