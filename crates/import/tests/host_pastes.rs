//! The readers of lspci, ibstat, ibstatus, ibv_devinfo and perftest, on other people's output.

use ibscope_import as import;
use lab::{Ran, capture, mangle, need};
use model::host::Operation;
use model::pci::{Aspm, PciDevice, Role};
use model::{Host, Lid, LinkLayer, LinkSpeed, PhysicalState, PortNum, PortState};
use proptest::prelude::*;

const KINDS: [&str; 6] = ["lspci", "lspci-hex", "ibstat", "ibstatus", "ibv_devinfo", "perftest"];
const TICKET: &str = include_str!("../../../docs/examples/ticket.txt");

fn host_in(text: impl AsRef<[u8]>) -> Host {
    let [host] = import::read(text.as_ref()).unwrap().hosts.try_into().expect("one host");
    host
}

fn captured(name: &str) -> Result<Host, lab::Missing> {
    Ok(host_in(std::fs::read(capture(name)?).unwrap()))
}

fn files(kind: &str) -> Result<Vec<std::path::PathBuf>, lab::Missing> {
    Ok(capture(kind)?.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect())
}

fn shown<T: ToString>(value: Option<T>) -> String {
    value.map_or("?".into(), |value| value.to_string())
}

/// The link and what it can do, then MaxPayload and what it can be, then MaxReadReq.
fn registers(device: &PciDevice) -> String {
    let links = [device.link, device.link_capability].map(shown).join(" of ");
    let payloads = [device.max_payload, device.payload_capability].map(shown).join(" of ");
    format!("{links}, {payloads}, {}", shown(device.max_read_request))
}

#[test]
fn lspci_of_every_age_gives_the_values_in_the_file() {
    for (file, devices, address, expected) in [
        (
            "lspci/infinihost-2007-x4-quoted.transcribed.txt",
            1,
            "02:00.0",
            "gen1 x4 of gen1 x8, 128 of 128, 512",
        ),
        (
            "lspci/infinihost-2008-x8-wrapped.txt",
            1,
            "0b:00.0",
            "gen1 x8 of gen1 x8, 128 of 128, 512",
        ),
        (
            "lspci/connectx-2011-gen1-wrapped.transcribed.txt",
            1,
            "04:00.0",
            "gen1 x8 of gen2 x8, 128 of 256, 512",
        ),
        ("lspci/cx3-grep-x4.transcribed.txt", 1, "c3:00.0", "gen3 x4 of gen3 x8, ? of ?, ?"),
        ("lspci/cx4lx-gen3-mps128.txt", 2, "0b:00.1", "gen3 x8 of gen3 x8, 128 of 512, 512"),
        ("lspci/cx7-downgraded-and-vf.txt", 2, "b1:00.1", "gen4 x8 of gen5 x16, 512 of 512, 4096"),
        ("lspci/cx7-downgraded-and-vf.txt", 2, "b1:00.2", "? of gen5 x16, 128 of 512, 128"),
        ("lspci/h100-host-cx7-gen5.txt", 517, "17:03.0", "gen4 x16 of gen5 x16, 256 of 2048, 128"),
        ("lspci/h100-host-cx7-gen5.txt", 517, "1a:00.0", "gen5 x16 of gen5 x16, 256 of 512, 4096"),
        ("lspci/icelake-host-cx5-ib.txt", 320, "4a:02.0", "gen3 x16 of gen4 x16, 512 of 512, 4096"),
        ("lspci-hex/cap-aer-root.txt", 2, "03:00.0", "gen3 x8 of gen3 x8, 256 of 256, 512"),
        ("lspci-hex/cx5ex-xxx.txt", 1, "01:00.0", "gen4 x16 of gen4 x16, 512 of 512, 512"),
        ("lspci-hex/mlx4-2numa-64byte.derived.txt", 137, "82:00.0", "? of ?, ? of ?, ?"),
    ] {
        let host = need!(captured(file));
        assert_eq!(host.pci.len(), devices, "{file}");
        assert_eq!(
            registers(host.pci_device(address.parse().unwrap()).unwrap()),
            expected,
            "{file}"
        );
    }
}

#[test]
fn the_settings_and_the_tree_are_read_too() {
    let host = need!(captured("lspci/icelake-host-cx5-ib.txt"));
    let [port, adapter] =
        ["4a:02.0", "4b:00.0"].map(|at| host.pci_device(at.parse().unwrap()).unwrap());
    assert_eq!(
        (port.role, port.secondary_bus, port.relaxed_ordering),
        (Some(Role::RootPort), Some(0x4b), Some(false))
    );
    assert_eq!(
        (adapter.relaxed_ordering, adapter.extended_tags, adapter.ecrc),
        (Some(true), Some(true), Some(true))
    );
    assert_eq!((adapter.aspm, adapter.completion_boundary), (Some(Aspm::Off), Some(64)));
    assert_eq!(adapter.driver.as_deref(), Some("mlx5_core"));

    let wrapped = need!(captured("lspci/connectx-2011-gen1-wrapped.transcribed.txt"));
    let name = "Mellanox Technologies MT26428 [ConnectX VPI PCIe 2.0 5GT/s - IB QDR / 10GigE]";
    assert_eq!(wrapped.pci[0].name.as_deref(), Some(name));
}

#[test]
fn the_hex_decoder_agrees_with_lspci() {
    let registers_only = |host: Host| -> Vec<PciDevice> {
        let bare = |device| PciDevice { name: None, driver: None, numa_node: None, ..device };
        let mut devices: Vec<_> = host.pci.into_iter().map(bare).collect();
        devices.sort_by_key(|device| device.address);
        devices
    };
    let mut with_links = 0;
    for file in need!(files("lspci-hex")) {
        let text = std::fs::read_to_string(&file).unwrap();
        let hex_only: Vec<_> = text.lines().filter(|line| !line.starts_with(['\t', ' '])).collect();
        let ours = registers_only(host_in(hex_only.join("\n")));
        let decoded = Ran::of(need!(lab::tool("lspci")).arg("-nnvvvF").arg(&file)).success();
        let theirs = registers_only(host_in(decoded.stdout));

        assert_eq!(ours.len(), theirs.len(), "{file:?}");
        ours.iter().zip(&theirs).for_each(|(ours, theirs)| assert_eq!(ours, theirs, "{file:?}"));
        with_links += ours.iter().filter(|device| device.link.is_some()).count();
    }
    assert!(with_links > 10);
}

#[test]
fn device_listings_give_the_values_in_the_file() {
    use PortState::{Active, Down};
    for (file, devices, name, state, rate, lid, firmware) in [
        ("ibstat/a100-all-active.txt", 9, "mlx5_1", Active, Some(200.0), 1369, Some("28.37.1014")),
        ("ibstat/a100-ibpanic.txt", 8, "mlx5_7", Active, Some(200.0), 13305, Some("20.41.1000")),
        (
            "ibstat/cx5-rate40-no-indent.txt",
            2,
            "mlx5_1",
            Active,
            Some(40.0),
            134,
            Some("16.28.2006"),
        ),
        (
            "ibstat/cx6-socket-direct.txt",
            4,
            "ibp3s0f0",
            Down,
            Some(100.0),
            65535,
            Some("20.27.2008"),
        ),
        ("ibstat/h100-all-active.txt", 12, "mlx5_11", Active, Some(400.0), 0, Some("28.39.1002")),
        ("ibstat/h100-some-down.txt", 12, "mlx5_11", Down, Some(40.0), 0, Some("28.39.1002")),
        ("ibstat/mlx5-ib-and-bond.txt", 3, "mlx5_3", Active, Some(40.0), 38, Some("12.23.1020")),
        ("ibstatus/a100.txt", 9, "mlx5_0", Active, Some(200.0), 0x33bf, None),
        ("ibstatus/cx2-roce.txt", 1, "mlx4_0", Active, Some(10.0), 0, None),
        ("ibstatus/hdr-and-disabled.transcribed.txt", 2, "mlx5_1", Down, Some(10.0), 0xffff, None),
        ("ibv_devinfo/cx2-two-port-roce.txt", 1, "mlx4_0", Active, None, 0, Some("2.9.1200")),
        ("ibv_devinfo/cx6-verbose.txt", 3, "mlx5_0", Active, None, 62, Some("20.29.2002")),
        ("ibv_devinfo/mlx5-non-utf8.txt", 2, "mlx5_1", Down, None, 0, Some("14.20.1010")),
        ("ibv_devinfo/soft-roce.txt", 1, "rx0", Active, None, 0, Some("0.0.0")),
    ] {
        let host = need!(captured(file));
        let device = &host.devices[name];
        let port = &device.ports[&PortNum(1)];
        assert_eq!((host.devices.len(), device.firmware.as_deref()), (devices, firmware), "{file}");
        assert_eq!(
            (port.state, port.nominal_rate.map(|r| r.0), port.lid),
            (Some(state), rate, Some(Lid(lid))),
            "{file}"
        );
    }

    let verbose = need!(captured("ibv_devinfo/cx6-verbose.txt"));
    let port = &verbose.devices["mlx5_0"].ports[&PortNum(1)];
    assert_eq!(
        (port.speed, port.mtu, port.physical_state),
        (Some(LinkSpeed::Hdr), Some(4096), Some(PhysicalState::LinkUp))
    );
    let two_ports = need!(captured("ibstatus/cx2-roce.txt"));
    let second = &two_ports.devices["mlx4_0"].ports[&PortNum(2)];
    assert_eq!(
        (shown(second.guid).as_str(), second.link_layer),
        ("0x0202c9fffe504175", Some(LinkLayer::Ethernet))
    );
}

#[test]
fn perftest_gives_every_row_in_its_true_unit() {
    use Operation::{Read, Write};
    for (file, rows, last, size, operation, device, mtu) in [
        ("perftest/cx3-x4-mib.transcribed.txt", 1, "27.628", 65536, Write, None, None),
        (
            "perftest/cx7-gb10-run-infinitely.txt",
            11,
            "97.280",
            65536,
            Write,
            Some("roceP2p1s0f0"),
            Some(1024),
        ),
        ("perftest/rxe-read.txt", 2, "0.006", 4, Read, Some("rxe0"), Some(1024)),
        (
            "perftest/sdr-2012-cpu-warnings.transcribed.txt",
            1,
            "7.865",
            65536,
            Write,
            None,
            Some(2048),
        ),
    ] {
        let results = need!(captured(file)).measurements;
        let result = results.last().unwrap();
        assert_eq!(
            (results.len(), format!("{:.3}", result.rate.0).as_str()),
            (rows, last),
            "{file}"
        );
        assert_eq!(
            (result.message_bytes, result.operation),
            (Some(size), Some(operation)),
            "{file}"
        );
        assert_eq!((result.device.as_deref(), result.mtu), (device, mtu), "{file}");
    }
}

#[test]
fn every_capture_reads_the_same_however_it_was_pasted() {
    for file in KINDS.into_iter().map(files).collect::<Vec<_>>() {
        for file in need!(file) {
            let clean = String::from_utf8_lossy(&std::fs::read(&file).unwrap()).into_owned();
            let expected = host_in(&clean);
            for (form, pasted) in mangle::as_pasted(&clean) {
                let host = host_in(pasted);
                host.pci
                    .iter()
                    .zip(&expected.pci)
                    .for_each(|(a, b)| assert_eq!(a, b, "{file:?} {form}"));
                assert!(host == expected, "{file:?} {form}");
            }
        }
    }
}

#[test]
fn several_kinds_in_one_paste_are_one_host() {
    let host = host_in(TICKET);
    assert_eq!((host.pci.len(), host.devices.len(), host.measurements.len()), (2, 1, 1));
    for (form, pasted) in mangle::as_pasted(TICKET) {
        assert_eq!(host_in(pasted), host, "{form}");
    }
}

#[test]
fn what_grep_leaves_gives_what_it_holds() {
    let commands = "$ lspci -s 04:00.0 -vvv | grep Width\nLnkCap: Port #0, Speed 8GT/s, Width x16\n\
        LnkSta: Speed 8GT/s, Width x8\n$ lspci -vvs 04:00.0 | grep MaxReadReq\nMaxPayload 256 bytes, MaxReadReq 512 bytes";
    assert_eq!(registers(&host_in(commands).pci[0]), "gen3 x8 of gen3 x16, 256 of ?, 512");

    let others_follow =
        "04:00.0 0207: 15b3:1017\nLnkSta: Speed 8GT/s, Width x16\nLnkSta: Speed 5GT/s, Width x1";
    let [adapter] = host_in(others_follow).pci.try_into().unwrap();
    assert_eq!(
        (shown(adapter.link).as_str(), adapter.family().unwrap().name),
        ("gen3 x16", "ConnectX-5")
    );

    let devices = host_in("State: Active\nRate: 40 (FDR10)\nState: Down\nRate: 10").devices;
    let [first, second] = ["adapter1", "adapter2"].map(|name| &devices[name].ports[&PortNum(1)]);
    assert_eq!((first.speed, second.state), (Some(LinkSpeed::Fdr10), Some(PortState::Down)));

    let row = host_in("$ ib_read_bw -b node2 | grep 65536\n65536 1000 0.00 92.57 0.176554")
        .measurements
        .remove(0);
    assert_eq!((row.rate.0, row.both_ways), (92.57, true));
}

#[test]
fn links_of_unknown_devices_are_not_guessed_at() {
    let error =
        import::read(b"LnkSta: Speed 8GT/s, Width x16\nLnkSta: Speed 5GT/s, Width x1").unwrap_err();
    assert!(error.to_string().contains("several devices"));
}

#[test]
fn one_address_in_two_states_is_two_hosts() {
    let mail = format!("slow:\n{TICKET}\nfast:\n{}", TICKET.replace("Width x8", "Width x16"));
    let hosts = import::read(mail.as_bytes()).unwrap().hosts;
    let links: Vec<_> =
        hosts.iter().filter_map(|host| host.pci.last()?.link).map(|link| link.lanes).collect();
    assert_eq!(links, [8, 16]);
}

#[test]
fn prose_about_rdma_is_not_data() {
    let prose = "The state: Active. Our rate: 100 is fine, and MaxPayload 256 bytes too.\nSee lspci -s 04:00.0 and ib_write_bw.";
    assert!(import::read(prose.as_bytes()).unwrap().is_empty());
}

proptest! {
    #![proptest_config(lab::seeded(200))]

    #[test]
    fn any_configuration_space_is_decoded_without_a_panic(mut config in prop::collection::vec(any::<u8>(), 0..4096), at in 16..64_u8) {
        if config.len() > 256 {
            (config[6], config[0x34], config[usize::from(at) * 4]) = (0x10, at * 4, 0x10);
        }
        let decoded = import::pci_config::decode(&config);
        prop_assert!(config.len() <= 256 || decoded.device.class.is_none() || decoded.device.role.is_some());
    }
}
