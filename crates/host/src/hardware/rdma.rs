//! RDMA devices and their ports, from `sys/class/infiniband`.

use std::collections::BTreeMap;
use std::process::Command;

use import::port_fields;
use model::host::{HostPort, RdmaDevice};
use model::{Gbps, Guid, LinkLayer, PortNum, PortState, Text};

use super::counters;
use crate::{Root, SysDir};

/// The room that the kernel leaves in an Ethernet frame for the longest RoCE headers.
const ROCE_HEADER_ROOM: u32 = 96;
const MAX_MTU: u16 = 4096;

pub fn read(root: &Root) -> BTreeMap<Text, RdmaDevice> {
    let mut devices = devices(root);
    if root.is_live() {
        add_infiniband_mtus(&mut devices);
    }
    devices
}

/// From sysfs alone, so without InfiniBand ports' MTUs.
pub fn devices(root: &Root) -> BTreeMap<Text, RdmaDevice> {
    let listed = root.dir("sys/class/infiniband").children().into_iter();
    let folders = listed.filter(|(_, dir)| dir.is_dir());
    folders.map(|(name, dir)| (name.into(), device(root, &dir))).collect()
}

fn device(root: &Root, dir: &SysDir) -> RdmaDevice {
    let guid = |file| dir.parse(file).filter(|guid| *guid != Guid(0));
    let driver = dir.link_name("device/driver");
    let module = driver.as_ref().map(|driver| root.dir("sys/module").dir(driver.as_str()));
    // rxe and siw name the network interface that they run over, whose PCI function is not theirs.
    let software = dir.has("parent")
        || dir
            .real_path()
            .is_some_and(|real| real.iter().rev().nth(2).is_some_and(|bus| bus == "virtual"));
    let ports = dir.dir("ports").children().into_iter().filter_map(|(number, port_dir)| {
        let number = number.parse().ok()?;
        Some((number, port(root, dir, number, &port_dir)))
    });
    RdmaDevice {
        pci: dir.link_name("device").and_then(|name| name.parse().ok()).filter(|_| !software),
        software: software.then_some(true),
        node_guid: guid("node_guid"),
        system_guid: guid("sys_image_guid"),
        description: dir.text("node_desc"),
        part_id: dir.string("hca_type").as_deref().and_then(port_fields::part_id),
        board_id: dir.text("board_id"),
        firmware: dir.text("fw_ver"),
        driver_version: module.and_then(|module| module.text("version")),
        driver,
        sensors: None,
        ports: ports.collect(),
    }
}

fn port(root: &Root, device: &SysDir, number: PortNum, dir: &SysDir) -> HostPort {
    let link_layer = dir.parse("link_layer");
    let netdev = dir.text("gid_attrs/ndevs/0").or_else(|| netdev_of(device, number));
    let interface = netdev.as_ref().filter(|_| link_layer == Some(LinkLayer::Ethernet));
    let interface = interface.map(|name| root.dir("sys/class/net").dir(name.as_str()));
    let frame = interface.as_ref().and_then(|it| it.parse("mtu"));
    // In megabits, or -1. `rate` can be a guess of the kernel's, or one member's of a bond.
    let speed =
        interface.and_then(|it| it.parse::<u32>("speed")).filter(|it| (1..1 << 24).contains(it));
    HostPort {
        state: dir.string("state").as_deref().and_then(port_fields::state),
        physical_state: dir.string("phys_state").as_deref().and_then(port_fields::state),
        link_layer,
        mtu: frame.and_then(roce_mtu),
        effective_rate: speed.map(|megabits| Gbps(f64::from(megabits) / 1e3)),
        max_mtu: frame.map(|_| MAX_MTU),
        guid: dir.string("gids/0").as_deref().and_then(port_fields::guid_of_gid),
        lid: dir.parse("lid"),
        sm_lid: dir.parse("sm_lid"),
        netdev,
        counters: counters::standard(dir).map(Into::into),
        hw_counters: counters::of_driver(dir),
        ..port_fields::rate(&dir.string("rate").unwrap_or_default())
    }
}

/// The function's interface for this port. `dev_port` counts from 0.
fn netdev_of(device: &SysDir, port: PortNum) -> Option<Text> {
    let is_for_port =
        |dir: &SysDir| dir.parse::<u8>("dev_port").unwrap_or(0) == port.0.wrapping_sub(1);
    let mut interfaces = device.dir("device/net").children().into_iter();
    interfaces.find(|(_, dir)| is_for_port(dir)).map(|(name, _)| name.into())
}

fn roce_mtu(frame: u32) -> Option<u16> {
    [MAX_MTU, 2048, 1024, 512, 256]
        .into_iter()
        .find(|mtu| u32::from(*mtu) + ROCE_HEADER_ROOM <= frame)
}

/// Neither sysfs nor netlink has an InfiniBand port's MTU; verbs alone does.
fn add_infiniband_mtus(devices: &mut BTreeMap<Text, RdmaDevice>) {
    let active = (Some(LinkLayer::InfiniBand), Some(PortState::Active));
    if !devices.values().flat_map(|d| d.ports.values()).any(|p| (p.link_layer, p.state) == active) {
        return;
    }
    let printed = Command::new("/usr/bin/ibv_devinfo").output().map(|ran| ran.stdout);
    let hosts = import::read(&printed.unwrap_or_default()).unwrap_or_default().hosts;
    for (name, more) in hosts.into_iter().flat_map(|host| host.devices) {
        devices.entry(name).and_modify(|device| device.fill(more));
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_roce_mtu_is_the_largest_that_fits_a_frame() {
        let mtus = [1500, 4191, 4200, 9000, 68].map(super::roce_mtu);
        assert_eq!(mtus, [Some(1024), Some(2048), Some(4096), Some(4096), None]);
    }
}
