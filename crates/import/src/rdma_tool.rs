//! iproute2's `rdma link` and `rdma dev`.
//!
//! ```text
//! link mlx5_0/1 subnet_prefix fe80:0000:0000:0000 lid 4 sm_lid 1 lmc 0 state ACTIVE physical_state LINK_UP
//! 0: mlx5_0: node_type ca fw 20.39.1002 node_guid 0002:c903:00aa:1100 sys_image_guid 0002:c903:00aa:1100
//! ```

use model::host::{HostPort, RdmaDevice};
use model::{Host, LinkLayer, PortNum, Snapshot};

use crate::words::Words;
use crate::{Error, Paste, devices, port_fields};

pub fn read(paste: &Paste, found: &mut Snapshot) -> Result<(), Error> {
    let (mut words, mut hosts) = (Words::new(paste), vec![Host::default()]);
    while words.next().is_some() {
        let (name, offset) = (words.as_written().trim_end_matches(':'), words.offset());
        let listed = match (name.split_once('/'), words.peek()) {
            (Some((name, port)), Some("subnet_prefix" | "state" | "ifindex")) => {
                port.parse().ok().map(|number| (name, link(number, &mut words)))
            }
            (None, Some("node_type")) => Some((name, device(&mut words))),
            _ => None,
        };
        if let Some((name, device)) = listed {
            paste.took(offset);
            let device = RdmaDevice { software: port_fields::is_software(name), ..device };
            devices::add(&mut hosts, name.into(), device);
        }
    }
    hosts.retain(Host::has_hardware);
    crate::add_in_order(found, hosts)
}

/// Takes pairs of words for as long as `take` knows the first. The second is as it was written.
fn pairs(words: &mut Words, mut take: impl FnMut(&str, &str) -> bool) {
    let mut ahead = *words;
    while let (Some(key), Some(_)) = (ahead.next(), ahead.next()) {
        if !take(key, ahead.as_written()) {
            return;
        }
        *words = ahead;
    }
}

fn link(number: PortNum, words: &mut Words) -> RdmaDevice {
    // Only an InfiniBand port has a subnet prefix.
    let mut port = HostPort { link_layer: Some(LinkLayer::Ethernet), ..HostPort::default() };
    pairs(words, |key, value| {
        match key {
            "subnet_prefix" => port.link_layer = Some(LinkLayer::InfiniBand),
            "lid" => port.lid = value.parse().ok(),
            "sm_lid" => port.sm_lid = value.parse().ok(),
            "state" => port.state = port_fields::state(value),
            "physical_state" => port.physical_state = port_fields::state(value),
            "netdev" => port.netdev = Some(value.into()),
            "lmc" | "ifindex" | "netdev_index" => {}
            _ => return false,
        }
        true
    });
    RdmaDevice { ports: [(number, port)].into(), ..RdmaDevice::default() }
}

fn device(words: &mut Words) -> RdmaDevice {
    let mut device = RdmaDevice::default();
    pairs(words, |key, value| {
        match key {
            "fw" => device.firmware = Some(value.into()),
            "node_guid" => device.node_guid = value.parse().ok(),
            "sys_image_guid" => device.system_guid = value.parse().ok(),
            "node_type" | "protocol" | "adaptive-moderation" => {}
            _ => return false,
        }
        true
    });
    device
}
