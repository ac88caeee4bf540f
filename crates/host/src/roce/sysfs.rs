//! The RoCE settings that are files. Some exist only with MLNX_OFED or DOCA.

use std::collections::BTreeMap;
use std::net::Ipv6Addr;

use model::host::HostPort;
use model::roce::{Arp, Ecn, Gid, Interface, Priorities, Version};
use model::{PortNum, Text};

use crate::{Root, SysDir};

pub fn add_to_port(root: &Root, device: &Text, number: PortNum, port: &mut HostPort) {
    let dir = root.dir("sys/class/infiniband").dir(device.as_str());
    port.gids = gids(&dir.dir(format!("ports/{number}")));
    // Empty, or such as `Global tclass=106`.
    let forced = dir.string(&format!("tc/{number}/traffic_class")).unwrap_or_default();
    port.forced_tos =
        forced.lines().find_map(|line| line.strip_prefix("Global tclass=")?.trim().parse().ok());
    // The device's folder appears only after a `mkdir`, and reading must change nothing.
    let cm = root.dir(format!("sys/kernel/config/rdma_cm/{device}/ports/{number}"));
    port.cm_tos = cm.parse("default_roce_tos");
    port.cm_version = cm.string("default_roce_mode").as_deref().and_then(Version::from_printed);
}

/// An unused entry reads as zeros, with or without the link-local prefix.
fn gids(port: &SysDir) -> Option<Vec<Gid>> {
    let table = Some(port.dir("gids")).filter(SysDir::is_dir)?;
    let gid = |(index, _): (String, SysDir)| {
        let address: Ipv6Addr = table.parse(&index)?;
        (address.segments()[1..] != [0; 7]).then_some(())?;
        let kind = port.string(&format!("gid_attrs/types/{index}"));
        Some(Gid {
            index: index.parse().ok()?,
            address,
            version: kind.as_deref().and_then(Version::from_printed),
            interface: port.text(&format!("gid_attrs/ndevs/{index}")),
        })
    };
    Some(table.children().into_iter().filter_map(gid).collect())
}

pub fn interface(root: &Root, name: &Text, dir: &SysDir) -> Interface {
    let members = dir.string("bonding/slaves");
    let in_debugfs = || {
        let function = dir.link_name("device")?;
        root.dir(format!("sys/kernel/debug/mlx5/{function}/cc_params")).parse("np_cnp_dscp")
    };
    Interface {
        is_up: dir.string("operstate").filter(|it| it != "unknown").map(|state| state == "up"),
        mtu: dir.parse("mtu"),
        is_vlan: dir.string("uevent").map(|it| it.lines().any(|line| line == "DEVTYPE=vlan")),
        master: dir.link_name("master"),
        members: members.map(|names| names.split_whitespace().map(Text::from).collect()),
        // Such as `Priority trust state: dscp`.
        trust: dir.string("qos/trust").and_then(|it| it.rsplit(' ').next()?.parse().ok()),
        dscp_priorities: dir.string("qos/dscp2prio").as_deref().map(dscp_priorities),
        ecn: ecn(&dir.dir("ecn")),
        cnp_dscp: dir.parse("ecn/roce_np/cnp_dscp").or_else(in_debugfs),
        arp: arp(&root.dir("proc/sys/net/ipv4/conf"), name),
        ..Interface::default()
    }
}

/// A heading, and then a DSCP and its priority on each line.
fn dscp_priorities(table: &str) -> BTreeMap<u8, u8> {
    let entry = |line: &str| {
        let mut numbers = line.split_whitespace().map(|word| word.parse().ok());
        numbers.next()?.zip(numbers.next()?)
    };
    table.lines().filter_map(entry).collect()
}

fn ecn(dir: &SysDir) -> Option<Ecn> {
    let enabled = |half: &str| -> Option<Priorities> {
        let is_on = |priority| Some(dir.parse::<u8>(&format!("{half}/enable/{priority}"))? != 0);
        let each: Vec<bool> = Priorities::ALL.iter().map(is_on).collect::<Option<_>>()?;
        Some(Priorities::ALL.iter().filter(|priority| each[usize::from(*priority)]).collect())
    };
    Some(Ecn { notifies: enabled("roce_np")?, reacts: enabled("roce_rp")? })
}

fn arp(conf: &SysDir, interface: &str) -> Option<Arp> {
    let in_effect = |setting| {
        let [all, own] = ["all", interface].map(|scope| conf.dir(scope).parse::<u8>(setting));
        Some(all?.max(own?))
    };
    Some(Arp {
        arp_ignore: in_effect("arp_ignore")?,
        arp_filter: in_effect("arp_filter")?,
        arp_announce: in_effect("arp_announce")?,
        rp_filter: in_effect("rp_filter")?,
    })
}
