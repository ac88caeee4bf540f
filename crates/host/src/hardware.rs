use model::Host;

use crate::Root;

/// The RDMA devices, the PCI tree and the system's settings.
pub fn read_hardware(_root: &Root) -> Host {
    Host::default()
}
