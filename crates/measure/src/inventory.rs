//! What a host says of itself: its snapshot, its GIDs, and what its perftest can do.

use std::collections::HashMap;
use std::net::{Ipv4Addr, Ipv6Addr};

use host::Root;
use model::{Gap, Host, PortNum, Text};

/// It prints what [`Inventory::parse`] reads.
pub const READ_SCRIPT: &str = include_str!("read.sh");

#[derive(Debug, Clone, Default)]
pub struct Inventory {
    pub host: Host,
    /// `None` if it is not installed.
    pub perftest: Option<Text>,
    /// The options of its perftest that start with `--use_`. One that takes a value ends in `=`.
    pub memory_options: Vec<String>,
    /// Whether the kernel lets an adapter reach NVIDIA's memory without DMA-BUF.
    pub has_peer_memory: bool,
    /// The best for RoCE.
    pub gid_indexes: HashMap<(Text, PortNum), u16>,
    /// Other ways for a peer to reach it than the name that the user gave.
    pub addresses: Vec<String>,
    /// The same for two names of one machine.
    pub identity: Option<(String, String)>,
}

impl Inventory {
    pub fn parse(output: &str) -> Self {
        let mut parts = HashMap::<_, String>::new();
        for (name, text) in output.split("\n=== ibscope ").filter_map(|it| it.split_once('\n')) {
            parts.entry(name).or_default().push_str(text);
        }
        let part = |name| parts.get(name).map_or("", String::as_str);
        let root = Root::of_listing(part("files"));
        let file = |folder, name| root.as_ref()?.dir(folder).string(name);
        let hostname = file("proc/sys/kernel", "hostname");

        let host_in = |name| import::read(part(name).as_bytes()).ok()?.hosts.into_iter().next();
        let by_stock_tools = || {
            let tools = [host_in("lspci"), host_in("devices")];
            Some(without_ibscope(root.as_ref()?, tools.into_iter().flatten()))
        };
        let host = host_in("snapshot").or_else(by_stock_tools).unwrap_or_default();
        let ports =
            host.devices.iter().flat_map(|(name, it)| it.ports.keys().map(move |n| (name, *n)));
        let gid = |(name, port): (&Text, _)| {
            Some(((name.clone(), port), best_gid(root.as_ref()?, name, port)?))
        };
        // The third word of SSH_CONNECTION is the server's own address.
        let address = part("address").split(' ').nth(2).filter(|it| it.parse::<Ipv4Addr>().is_ok());
        let addresses = address.map(str::to_owned).into_iter().chain(hostname.clone());
        let version = part("perftest").lines().find_map(|line| line.strip_prefix("Version: "));
        Self {
            perftest: version.map(|version| version.trim().into()),
            memory_options: memory_options(part("perftest")),
            has_peer_memory: ["sys/module/nvidia_peermem", "sys/module/nv_peer_mem"]
                .iter()
                .any(|module| file(module, "initstate").is_some()),
            gid_indexes: ports.filter_map(gid).collect(),
            addresses: addresses.filter(|it| crate::hosts::is_plain(it)).collect(),
            identity: hostname.zip(file("proc/sys/kernel/random", "boot_id")),
            host,
        }
    }
}

fn without_ibscope(root: &Root, tools: impl Iterator<Item = Host>) -> Host {
    let mut host = host::read_hardware(root);
    for Host { mut devices, pci, .. } in tools {
        devices.retain(|name, _| host.devices.contains_key(name));
        host.merge(Host { devices, pci, ..Host::default() });
    }
    host.gaps.push(Gap::new(
        "Interrupts and PCIe error counts",
        "some hosts were read with the stock tools, since they lack ibscope",
        "Install it there.",
    ));
    host
}

fn memory_options(help: &str) -> Vec<String> {
    let words = help.lines().filter_map(|line| line.split_whitespace().next());
    let options = words.filter(|word| word.starts_with("--use_"));
    options.filter_map(|word| word.split_inclusive('=').next()).map(Into::into).collect()
}

/// RoCE v2 goes before v1, and then IPv4 before IPv6 before an address that no router passes.
fn best_gid(root: &Root, device: &str, port: PortNum) -> Option<u16> {
    let dir = root.dir(format!("sys/class/infiniband/{device}/ports/{port}"));
    let (gids, types) = (dir.dir("gids"), dir.dir("gid_attrs/types"));
    let ranked = gids.children().into_iter().filter_map(|(index, _)| {
        let gid: Ipv6Addr = gids.parse(&index)?;
        let ipv4 = gid.to_ipv4_mapped();
        let is_local = gid.is_unicast_link_local() || ipv4.is_some_and(|it| it.is_link_local());
        let is_v1 = !types.string(&index).is_some_and(|kind| kind.ends_with("v2"));
        Some(((is_v1, is_local, ipv4.is_none()), index.parse::<u16>().ok()?))
    });
    ranked.min().map(|(_, index)| index)
}

#[cfg(test)]
mod tests {
    use model::{Gbps, PortState};

    use super::*;

    const WITHOUT_IBSCOPE: &str = "Welcome!\r

=== ibscope perftest
Version: 6.21
      --use_cuda=<cuda device id> Use CUDA specific device
      --use_cuda_dmabuf Use CUDA DMA-BUF

=== ibscope address
192.0.2.9 40000 192.0.2.7 22

=== ibscope files
/proc/sys/kernel/hostname\t$(reboot)
PORT/gids/0\tfe80:0000:0000:0000:0202:c9ff:fe00:0001
PORT/gids/1\tfe80:0000:0000:0000:0202:c9ff:fe00:0001
PORT/gids/2\t0000:0000:0000:0000:0000:ffff:c000:0207
PORT/gids/3\t2001:0db8:0000:0000:0000:0000:0000:0007
PORT/gids/11\t0000:0000:0000:0000:0000:ffff:c000:0207
PORT/gid_attrs/types/0\tIB/RoCE v1
PORT/gid_attrs/types/1\tRoCE v2
PORT/gid_attrs/types/2\tIB/RoCE v1
PORT/gid_attrs/types/3\tRoCE v2
PORT/gid_attrs/types/11\tRoCE v2

=== ibscope snapshot

=== ibscope files
PORT/state\t4: ACTIVE
PORT/rate\t100 Gb/sec (4X EDR)
/sys/bus/pci/devices/0000:3b:00.0/local_cpulist\t8-15
/sys/class/infiniband/mlx5_0/device\t-> ../../../0000:3b:00.0
";

    #[test]
    fn a_host_without_ibscope_is_read_from_its_files() {
        let text = WITHOUT_IBSCOPE.replace("PORT", "/sys/class/infiniband/mlx5_0/ports/1");
        let found = Inventory::parse(&text);
        assert_eq!(found.perftest.as_deref(), Some("6.21"));
        assert_eq!(found.memory_options, ["--use_cuda=", "--use_cuda_dmabuf"]);
        assert_eq!(found.addresses, ["192.0.2.7"]);
        assert_eq!(found.gid_indexes[&("mlx5_0".into(), PortNum(1))], 11);
        let device = &found.host.devices["mlx5_0"];
        let port = &device.ports[&PortNum(1)];
        assert_eq!((port.state, port.nominal_rate), (Some(PortState::Active), Some(Gbps(100.0))));
        let function = found.host.pci_device(device.pci.unwrap()).unwrap();
        assert_eq!(function.local_cpus, Some((8..16).collect()));
    }

    #[test]
    fn output_that_is_cut_anywhere_is_read_as_far_as_it_goes() {
        for end in 0..WITHOUT_IBSCOPE.len() {
            let found = Inventory::parse(&WITHOUT_IBSCOPE[..end]);
            assert_eq!(found.perftest.is_some(), WITHOUT_IBSCOPE[..end].contains("Version: "));
        }
    }
}
