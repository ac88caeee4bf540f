//! RoCE ports' GIDs, and the settings and counters of the Ethernet interfaces under them.

mod addresses;
mod dcb;
mod ioctl;
mod sysfs;

use std::collections::BTreeSet;
use std::time::Duration;

use model::roce::{Interface, counters};
use model::{Host, LinkLayer, Text};

use crate::Root;

/// Adds to a host whose devices have been read.
pub fn read(root: &Root, host: &mut Host) {
    host.counted_at = uptime(root);
    let mut names = BTreeSet::new();
    for (name, device) in &mut host.devices {
        for (number, port) in &mut device.ports {
            if port.link_layer == Some(LinkLayer::Ethernet) {
                sysfs::add_to_port(root, name, *number, port);
                names.extend(port.interface_names().cloned());
            }
        }
    }
    for name in names {
        let Some(interface) = interface(root, &name) else { continue };
        for member in interface.members.iter().flatten() {
            host.interfaces.extend(Some(member.clone()).zip(self::interface(root, member)));
        }
        host.interfaces.insert(name, interface);
    }
    if root.is_live() && !host.interfaces.is_empty() {
        addresses::add(root, &mut host.interfaces);
    }
}

/// Reads the interfaces' counters again, `elapsed` after the last time, and records how they rose.
pub fn read_counters_again(root: &Root, host: &mut Host, elapsed: Duration) {
    host.counted_at = uptime(root);
    for (name, interface) in host.interfaces.iter_mut().filter(|_| root.is_live()) {
        let Some(before) = interface.statistics.take() else { continue };
        let now = ioctl::statistics(name).ok();
        interface.statistics_rise = now.as_ref().map(|now| counters::rise(&before, now));
        interface.statistics_seconds = now.as_ref().map(|_| elapsed.as_secs_f64());
        interface.statistics = now.or(Some(before));
    }
}

fn uptime(root: &Root) -> Option<f64> {
    let seconds: f64 = root.dir("proc").string("uptime")?.split(' ').next()?.parse().ok()?;
    seconds.is_finite().then_some(seconds)
}

/// A driver that lacks an operation leaves its values unknown, and the rules say so.
fn interface(root: &Root, name: &Text) -> Option<Interface> {
    let dir = Some(root.dir("sys/class/net").dir(name.as_str())).filter(|dir| dir.is_dir())?;
    let mut interface = sysfs::interface(root, name, &dir);
    if root.is_live() {
        let is_mlx5 = dir.link_name("device/driver").is_some_and(|it| it.starts_with("mlx5"));
        interface.fill(dcb::read(name, is_mlx5).unwrap_or_default());
        interface.global_pause = ioctl::global_pause(name).ok();
        interface.statistics = ioctl::statistics(name).ok().filter(|counts| !counts.is_empty());
    }
    Some(interface)
}
