//! `show_gids`, `ibdev2netdev`, `rdma statistic`, and a grep through `hw_counters`.
//!
//! ```text
//! mlx5_2  1  3  0000:0000:0000:0000:0000:ffff:0a00:0107  10.0.1.7  v2  ens6
//! mlx5_2 port 1 ==> ens6 (Up)
//! link mlx5_2/1 out_of_buffer 135 out_of_sequence 0
//! /sys/class/infiniband/mlx5_2/ports/1/hw_counters/out_of_buffer:135
//! ```

use std::collections::BTreeMap;
use std::sync::LazyLock;

use itertools::Itertools;
use model::host::{HostPort, RdmaDevice};
use model::roce::counters::Counts;
use model::roce::{Gid, Interface, Version};
use model::{Host, LinkLayer, PortNum, Snapshot, Text};
use regex::{Captures, Regex};

use super::{Readings, pattern};
use crate::{Error, Paste, port_fields};

static GID: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(\S+) (\d+) (\d+) ((?:[0-9a-f]{4}:){7}[0-9a-f]{4})\b"));
/// With `-v`, an address and the adapter's description come before the port, and its state after.
static NETDEV: LazyLock<Regex> = LazyLock::new(|| {
    let verbose = r"(?<pci>[0-9a-f]{4,8}:[0-9a-f:.]{7}) (?<described>\S+) \([^=]{0,300}?";
    let port = r"port (?<port>\d+) (?:\([a-z\s]+\) )?==> (?<netdev>\S+) \((?<state>up|down)\)";
    pattern(&format!(r"^(?:{verbose}|(?<device>\S+)) {port}"))
});
static LINK: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^link (\S+)/(\d+)((?: [a-z]\w* \d+\b)+)"));
static FILE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"([^\s/]+)/ports/(\d+)/hw_counters/(\w+):\s*(\d+)$"));

fn host_with(name: &str, number: PortNum, port: HostPort) -> Host {
    let software = port_fields::is_software(name);
    let device = RdmaDevice { software, ports: [(number, port)].into(), ..RdmaDevice::default() };
    Host { devices: [(name.into(), device)].into(), ..Host::default() }
}

/// The device and the port of the first two groups.
fn port_of<'a>(found: &Captures<'a>) -> Option<(&'a str, PortNum)> {
    Some((found.get(1)?.as_str(), found[2].parse().ok()?))
}

/// Gathers the lines of each port. A key that a port has already starts the next listing.
fn listings<'a, K: Ord, V>(
    lines: impl Iterator<Item = ((&'a str, PortNum), K, V)>,
    port: impl Fn(BTreeMap<K, V>) -> HostPort,
) -> Vec<Host> {
    let mut all = vec![BTreeMap::<_, BTreeMap<K, V>>::new()];
    for (of, key, value) in lines {
        if all.last().and_then(|last| last.get(&of)).is_some_and(|it| it.contains_key(&key)) {
            all.push(BTreeMap::new());
        }
        all.last_mut().expect("it starts with one").entry(of).or_default().insert(key, value);
    }
    let host = |listing: BTreeMap<(&str, PortNum), _>| {
        let mut host = Host::default();
        for ((name, number), lines) in listing {
            host.merge(host_with(name, number, port(lines)));
        }
        host
    };
    all.into_iter().map(host).filter(Host::has_hardware).collect()
}

pub fn read_gids(paste: &Paste, found: &mut Snapshot) -> Result<(), Error> {
    let mut readings = Readings::default();
    for (offset, block) in paste.blocks() {
        let rows = GID.captures_iter(block).collect_vec();
        let ends = rows.iter().skip(1).filter_map(|row| Some(row.get(0)?.start()));
        let gids = rows.iter().zip(ends.chain([block.len()])).filter_map(|(row, end)| {
            let gid = gid(row, &block[row.get(0)?.end()..end])?;
            Some((port_of(row)?, gid.index, gid))
        });
        for host in listings(gids, |gids| port_with(gids.into_values().collect())) {
            paste.took(offset);
            readings.add(host);
        }
    }
    readings.add_to(found)
}

/// `rest` is what follows the GID: its IPv4 address, its version and its interface, where it has them.
fn gid(row: &Captures, rest: &str) -> Option<Gid> {
    let mut words = rest.split_whitespace().peekable();
    words.next_if(|word| word.parse::<std::net::Ipv4Addr>().is_ok());
    let version = words.next().and_then(Version::from_printed);
    let is_name =
        |word: &&str| !word.contains(['=', '#', '$']) && !word.eq_ignore_ascii_case("dev");
    let interface = words.next().filter(is_name).filter(|_| version.is_some()).map(Text::from);
    Some(Gid { index: row[3].parse().ok()?, address: row[4].parse().ok()?, version, interface })
}

/// An InfiniBand port's GIDs are called v1 too, but have no interface.
fn port_with(gids: Vec<Gid>) -> HostPort {
    if gids.iter().any(|gid| gid.interface.is_some() || gid.version == Some(Version::V2)) {
        let netdev = gids.first().filter(|gid| gid.index < 2).and_then(|it| it.interface.clone());
        let link_layer = Some(LinkLayer::Ethernet);
        return HostPort { link_layer, netdev, gids: Some(gids), ..HostPort::default() };
    }
    let is_infiniband = gids.iter().any(|gid| gid.version.is_some());
    HostPort { link_layer: is_infiniband.then_some(LinkLayer::InfiniBand), ..HostPort::default() }
}

/// Up and Down are the interface's state, and not the port's.
pub fn read_netdevs(paste: &Paste, found: &mut Snapshot) -> Result<(), Error> {
    let mut readings = Readings::default();
    for row in NETDEV.captures_iter(paste.text()) {
        let name = row.name("device").or(row.name("described"));
        let (Some(name), Ok(number)) = (name, row["port"].parse()) else { continue };
        paste.took(name.start());
        let netdev = Text::from(&row["netdev"]);
        let port = HostPort { netdev: Some(netdev.clone()), ..HostPort::default() };
        let mut host = host_with(name.as_str(), number, port);
        let pci = row.name("pci").and_then(|address| address.as_str().parse().ok());
        host.devices.values_mut().for_each(|device| device.pci = pci);
        let is_up = Some(row["state"].eq_ignore_ascii_case("up"));
        host.interfaces.insert(netdev, Interface { is_up, ..Interface::default() });
        readings.add(host);
    }
    readings.add_to(found)
}

pub fn read_counters(paste: &Paste, found: &mut Snapshot) -> Result<(), Error> {
    let mut readings = Readings::default();
    for (offset, block) in paste.blocks() {
        let of_links = LINK.captures_iter(block).flat_map(|link| {
            let words = link.get(3).map_or("", |it| it.as_str()).split_whitespace().tuples();
            words.map(move |(name, count)| (port_of(&link), name, count))
        });
        let of_files = FILE.captures_iter(block).map(|file| {
            let (_, [_, _, name, count]) = file.extract();
            (port_of(&file), name, count)
        });
        // `lifespan` is a setting that sits among the counters.
        let lines = of_links.chain(of_files).filter(|(_, name, _)| *name != "lifespan");
        let lines =
            lines.filter_map(|(of, name, count)| Some((of?, name.into(), count.parse().ok()?)));
        let port = |counts: Counts| HostPort { hw_counters: Some(counts), ..HostPort::default() };
        let sleep = super::sleep_in(block.lines().next().unwrap_or_default());
        for (place, host) in (0..).zip(listings(lines, port)) {
            paste.took(offset);
            readings.add(Host { counted_at: sleep.map(|it| it * f64::from(place)), ..host });
        }
        readings.forget_time();
    }
    readings.add_to(found)
}
