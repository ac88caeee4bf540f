//! The sysfs reader, on trees from other people's machines and on one that has every file.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use ibscope_host::{Root, read_counters_again, read_hardware};
use lab::need;
use model::host::{HostPort, Iommu, Memlock};
use model::pci::ErrorCounts;
use model::{Counter, Host, Lid, LinkLayer, LinkSpeed, LinkWidth, PortNum, PortState};

fn captured(name: &str) -> Result<Host, lab::Missing> {
    let folder = lab::unpacked_capture(&format!("sysfs/{name}.tar.gz"))?;
    Ok(read_hardware(&Root::saved(folder.path()).unwrap()))
}

fn first_port<'a>(host: &'a Host, device: &str) -> &'a HostPort {
    &host.devices[device].ports[&PortNum(1)]
}

#[test]
fn a_tree_of_devices_alone() {
    let host = need!(captured("gpud-h100-class-infiniband"));
    assert_eq!(host.devices.len(), 9);
    assert_eq!(
        (host.devices["mlx5_0"].firmware.as_deref(), host.devices["mlx5_0"].pci),
        (Some("28.41.1000"), None)
    );
    let port = first_port(&host, "mlx5_1");
    assert_eq!(
        (port.state, port.width, port.speed),
        (Some(PortState::Active), Some(LinkWidth::X4), Some(LinkSpeed::Ndr))
    );
    let totals = port.counters.as_ref().unwrap().totals;
    assert_eq!(totals.get(Counter::XmitWait), Some(2_489_603_687));
    assert_eq!(totals.saturated(), Counter::LinkDowned | Counter::BufferOverruns);
    assert_eq!(port.hw_counters.as_ref().unwrap()["rx_dct_connect"], 422_237);
}

#[test]
fn a_whole_host_of_2013() {
    let host = need!(captured("hwloc-mlx4-2numa"));
    let adapter = host.pci_device(host.devices["mlx4_0"].pci.unwrap()).unwrap();
    assert_eq!(
        (adapter.parent, adapter.family().unwrap().name),
        ("80:02.2".parse().ok(), "ConnectX-3")
    );
    assert_eq!((adapter.numa_node, adapter.max_payload), (Some(1), None));
    let port = first_port(&host, "mlx4_0");
    assert_eq!(
        (port.speed, port.lid, port.netdev.as_deref()),
        (Some(LinkSpeed::Fdr), Some(Lid(0x3a4)), Some("ib0"))
    );
    assert_eq!(host.system.numa_nodes.as_ref().unwrap()[&1].to_string(), "8-15");
    assert_eq!(host.chipset().as_deref(), Some("8086:3c00"));
}

#[test]
fn counters_that_cannot_be_read_are_absent() {
    let host = need!(captured("node_exporter-fixture"));
    assert_eq!(first_port(&host, "i40iw0").counters, None);
    let second = host.devices["mlx4_0"].ports[&PortNum(2)].counters.as_ref().unwrap().totals;
    assert_eq!(
        (second.get(Counter::RcvData), second.get(Counter::SymbolErrors)),
        (Some(4_631_917), None)
    );
    let function = host.pci_device("45:00.0".parse().unwrap()).unwrap();
    assert_eq!(
        (function.link.unwrap().to_string().as_str(), function.errors.unwrap().corrected),
        ("gen2 x4", 0)
    );
}

#[test]
fn a_tree_without_rdma_devices_still_has_its_adapters() {
    let host = need!(captured("dell-mlx5-104cpu-irq"));
    assert_eq!(host.pci.iter().filter(|function| function.is_rdma_adapter()).count(), 2);
    assert_eq!(host.system.numa_nodes.unwrap().values().map(|cpus| cpus.len()).sum::<usize>(), 104);
    assert_eq!(host.system.iommu, None);
}

fn write(root: &Path, files: &[(&str, &str)]) {
    for (name, content) in files {
        fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        fs::write(root.join(name), format!("{content}\n")).unwrap();
    }
}

#[test]
fn settings_errors_and_a_roce_port() {
    let folder = tempfile::tempdir().unwrap();
    let top = folder.path();
    let function = top.join("sys/devices/pci0000:00/0000:00:01.0/0000:01:00.0");
    write(
        top,
        &[
            (
                "proc/self/limits",
                "Limit Soft Hard Units\nMax locked memory         65536     unlimited   bytes",
            ),
            ("proc/self/status", "Uid:\t1000\t1000\t1000\t1000"),
            ("sys/devices/system/cpu/cpu3/cpufreq/scaling_governor", "powersave"),
            ("sys/class/net/eth2/mtu", "1500"),
            ("sys/bus/pci/devices/.keep", ""),
            ("sys/class/infiniband/.keep", ""),
        ],
    );
    write(
        &function,
        &[
            ("iommu_group/type", "DMA-FQ"),
            ("aer_dev_correctable", "BadTLP 7\nNonFatalErr 90\nTOTAL_ERR_COR 97"),
            ("aer_dev_nonfatal", "CmpltTO 1\nUnsupReq 4\nTOTAL_ERR_NONFATAL 5"),
            ("infiniband/mlx5_0/node_desc", "node\x1b[2J"),
            ("infiniband/mlx5_0/ports/1/link_layer", "Ethernet"),
            ("infiniband/mlx5_0/ports/1/gid_attrs/ndevs/0", "eth2"),
            ("infiniband/mlx5_0/ports/1/counters/port_rcv_errors", "5"),
            ("infiniband/mlx5_0/ports/1/hw_counters/out_of_sequence", "10"),
        ],
    );
    symlink(&function, top.join("sys/bus/pci/devices/0000:01:00.0")).unwrap();
    symlink(function.join("infiniband/mlx5_0"), top.join("sys/class/infiniband/mlx5_0")).unwrap();
    symlink(&function, function.join("infiniband/mlx5_0/device")).unwrap();

    let root = Root::saved(top).unwrap();
    let mut host = read_hardware(&root);
    assert_eq!(
        (host.system.memlock, host.system.iommu),
        (Some(Memlock::Bytes(65_536)), Some(Iommu::Translating))
    );
    assert_eq!(host.system.governors.as_ref().unwrap()["powersave"].to_string(), "3");
    assert_eq!(
        host.pci[0].errors,
        Some(ErrorCounts { corrected: 7, non_fatal: Some(1), fatal: None })
    );
    assert_eq!(host.devices["mlx5_0"].description.as_deref(), Some("node\u{fffd}[2J"));
    assert!(host.gaps[0].how.contains("sudo"));
    let port = first_port(&host, "mlx5_0");
    assert_eq!(
        (port.link_layer, port.mtu, port.state),
        (Some(LinkLayer::Ethernet), Some(1024), None)
    );

    write(
        &function.join("infiniband/mlx5_0/ports/1"),
        &[("counters/port_rcv_errors", "25"), ("hw_counters/out_of_sequence", "17")],
    );
    read_counters_again(&root, &mut host, std::time::Duration::from_secs(2));
    let port = first_port(&host, "mlx5_0");
    assert_eq!(
        port.counters.as_ref().unwrap().rise.unwrap().per_second(Counter::RcvErrors),
        Some(10.0)
    );
    assert_eq!(port.hw_counters_rise.as_ref().unwrap()["out_of_sequence"], 7);

    // Each rise is since the reading before, and not since the first.
    write(&function.join("infiniband/mlx5_0/ports/1"), &[("hw_counters/out_of_sequence", "20")]);
    read_counters_again(&root, &mut host, std::time::Duration::from_secs(2));
    let port = first_port(&host, "mlx5_0");
    assert_eq!(port.hw_counters_rise.as_ref().unwrap()["out_of_sequence"], 3);
    assert_eq!(port.hw_counters.as_ref().unwrap()["out_of_sequence"], 20);
}
