//! A host with four GPUs, each under a PCIe switch with an adapter. One GPU is badly seated, and
//! the module that lets adapters reach GPU memory is not loaded.

use model::gpu::{GpuDirect, Gpus};
use model::pci::{PciDevice, PcieLink, Role};
use model::{Host, PciAddress};

use crate::hosts::{FULL_LINK, device, end_of_link, system};

const NAME: &str = "gpu01";
const BADLY_SEATED: u8 = 2;
/// Its adapters' LIDs and GUIDs follow those of the subnet's nodes.
const FIRST_ADAPTER: u16 = 101;

pub fn host() -> Host {
    let gpus = Gpus {
        model: Some("Simulated GPU".into()),
        driver_version: Some("535.154.05".into()),
        gpudirect: Some(GpuDirect::Unavailable),
        ..Gpus::default()
    };
    let mut host = Host { name: Some(NAME.into()), system: system(), gpus, ..Host::default() };
    for number in 0..4 {
        let name = format!("mlx5_{number}");
        let mut adapter = device(NAME, FIRST_ADAPTER + u16::from(number));
        host.pci.extend(switch(number));
        adapter.pci = host.pci.last().and_then(|function| function.address);
        adapter.description = Some(format!("{NAME} {name}").into());
        host.devices.insert(name.into(), adapter);
    }
    host
}

/// A root port, a switch, a GPU and lastly an adapter.
fn switch(number: u8) -> [PciDevice; 6] {
    let first_bus = 0x10 + 0x30 * number;
    let at = |bus, device| PciAddress { domain: 0, bus: first_bus + bus, device, function: 0 };
    let function = |address, role, class| PciDevice {
        address: Some(address),
        role: Some(role),
        class: Some(class),
        numa_node: Some(u32::from(number / 2)),
        ..end_of_link()
    };
    let bridge = |address, role, below| PciDevice {
        secondary_bus: Some(first_bus + below),
        acs_redirect: Some(false),
        ..function(address, role, 0x0604)
    };
    let link = Some(PcieLink { lanes: if number == BADLY_SEATED { 4 } else { 16 }, ..FULL_LINK });
    [
        bridge(at(0, 1), Role::RootPort, 1),
        bridge(at(1, 0), Role::UpstreamPort, 2),
        PciDevice { link, ..bridge(at(2, 0), Role::DownstreamPort, 3) },
        bridge(at(2, 1), Role::DownstreamPort, 4),
        PciDevice {
            vendor_id: Some(0x10de),
            driver: Some("nvidia".into()),
            link,
            ..function(at(3, 0), Role::Endpoint, 0x0302)
        },
        PciDevice {
            vendor_id: Some(0x15b3),
            device_id: Some(0x101b),
            driver: Some("mlx5_core".into()),
            relaxed_ordering: Some(true),
            ..function(at(4, 0), Role::Endpoint, 0x0207)
        },
    ]
}
