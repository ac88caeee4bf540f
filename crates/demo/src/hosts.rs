//! The demo's eight hosts: alike, but for the faults planted in two.

use model::host::{HostPort, Iommu, Measurement, Memlock, Operation, RdmaDevice, System};
use model::pci::{Aspm, ErrorCounts, Generation, PacketSize, PciDevice, PcieLink, Role};
use model::{
    Counter, Counters, CpuSet, Gbps, Guid, Host, Lid, LinkLayer, LinkSpeed, LinkWidth, PciAddress,
    PhysicalState, PortNum, PortState,
};

const ROOT_PORT: PciAddress = PciAddress { domain: 0, bus: 0x3a, device: 2, function: 0 };
const ADAPTER: PciAddress = PciAddress { domain: 0, bus: 0x3b, device: 0, function: 0 };
pub const FULL_LINK: PcieLink = PcieLink { generation: Generation::Gen4, lanes: 16 };

pub fn all() -> Vec<Host> {
    let mut hosts: Vec<Host> = (1..=8).map(healthy).collect();

    let badly_seated = &mut hosts[2];
    badly_seated.pci.iter_mut().for_each(|end| end.link = Some(PcieLink { lanes: 8, ..FULL_LINK }));
    badly_seated.measurements.push(Measurement {
        rate: Gbps(112.4),
        message_bytes: Some(65_536),
        operation: Some(Operation::Write),
        ..Measurement::default()
    });

    let old_bios = &mut hosts[5];
    old_bios.system.bios = Some("1.4 03/02/2021".into());
    old_bios.system.iommu = Some(Iommu::Translating);
    hosts
}

pub fn healthy(number: u16) -> Host {
    let name = format!("node{number:02}");
    Host {
        system: system(),
        devices: [("mlx5_0".into(), device(&name, number))].into(),
        pci: vec![
            PciDevice {
                address: Some(ROOT_PORT),
                class: Some(0x0604),
                role: Some(Role::RootPort),
                secondary_bus: Some(ADAPTER.bus),
                ..end_of_link()
            },
            PciDevice {
                address: Some(ADAPTER),
                vendor_id: Some(0x15b3),
                device_id: Some(0x101b),
                class: Some(0x0207),
                driver: Some("mlx5_core".into()),
                role: Some(Role::Endpoint),
                local_cpus: Some((0..16).collect()),
                relaxed_ordering: Some(true),
                ..end_of_link()
            },
        ],
        name: Some(name.into()),
        ..Host::default()
    }
}

pub fn system() -> System {
    System {
        kernel: Some("6.1.0".into()),
        product: Some("Simulated server".into()),
        bios: Some("2.1 09/14/2023".into()),
        virtual_machine: Some(false),
        numa_nodes: Some([(0, (0..16).collect()), (1, (16..32).collect())].into()),
        governors: Some([("performance".into(), CpuSet::from_iter(0..32))].into()),
        iommu: Some(Iommu::Passthrough),
        memlock: Some(Memlock::Unlimited),
        read_as_root: Some(true),
        ..System::default()
    }
}

pub fn end_of_link() -> PciDevice {
    PciDevice {
        numa_node: Some(0),
        link_capability: Some(FULL_LINK),
        link: Some(FULL_LINK),
        payload_capability: Some(PacketSize::B512),
        max_payload: Some(PacketSize::B512),
        max_read_request: Some(PacketSize::B512),
        aspm: Some(Aspm::Off),
        errors: Some(ErrorCounts::default()),
        ..PciDevice::default()
    }
}

pub fn device(host: &str, number: u16) -> RdmaDevice {
    let guid = Some(Guid(0x0002_c903_0000_0000 + u64::from(number) * 16));
    let port = HostPort {
        state: Some(PortState::Active),
        physical_state: Some(PhysicalState::LinkUp),
        link_layer: Some(LinkLayer::InfiniBand),
        width: Some(LinkWidth::X4),
        speed: Some(LinkSpeed::Hdr),
        mtu: Some(4096),
        max_mtu: Some(4096),
        guid,
        lid: Some(Lid(number)),
        counters: Some(
            Counters::from_iter(Counter::errors().iter().map(|counter| (counter, 0))).into(),
        ),
        ..HostPort::default()
    };
    RdmaDevice {
        pci: Some(ADAPTER),
        node_guid: guid,
        system_guid: guid,
        description: Some(format!("{host} mlx5_0").into()),
        part_id: Some(0x101b),
        firmware: Some("20.39.1002".into()),
        driver: Some("mlx5_core".into()),
        ports: [(PortNum(1), port)].into(),
        ..RdmaDevice::default()
    }
}
