//! A host's RDMA devices, its PCI tree and its settings.

mod counters;
mod gpu;
mod pci;
mod rdma;
mod system;

use model::{Gap, Host};

pub use counters::{note_rises, read_counters_again};
pub use rdma::devices as read_devices;

use crate::Root;

pub fn read_hardware(root: &Root) -> Host {
    let (pci, gaps) = pci::read(root);
    let mut host = Host {
        name: root.dir("proc/sys/kernel").text("hostname"),
        system: system::read(root, &pci),
        devices: rdma::read(root),
        gpus: gpu::read(root, &pci),
        pci,
        gaps,
        ..Host::default()
    };
    if host.system.read_as_root == Some(false) && host.devices.values().any(|d| d.pci.is_some()) {
        host.gaps.push(Gap::new(
            "MaxPayload, MaxReadReq, relaxed ordering, ASPM and ACS",
            "only root can read them",
            "Run this again with sudo.",
        ));
    }
    host
}
