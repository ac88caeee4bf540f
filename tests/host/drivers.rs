//! What the kernel and drivers other than mlx5 really do, on a sysfs of one adapter.

use std::fs;

use lab::Ran;

use crate::ibscope;

const PORT: &str = "sys/class/infiniband/DEVICE/ports/1";

/// An active Ethernet port, with these files added to it or replaced. One that starts with `/` is
/// under the root.
fn check(device: &str, files: &[(&str, &str)]) -> Ran {
    let root = tempfile::tempdir().unwrap();
    let usual = [
        ("state", "4: ACTIVE"),
        ("phys_state", "5: LinkUp"),
        ("link_layer", "Ethernet"),
        ("rate", "100 Gb/sec (4X EDR)"),
        ("gid_attrs/ndevs/0", "eth0"),
    ];
    for (name, content) in usual.iter().chain(files) {
        let in_port = format!("{}/{name}", PORT.replace("DEVICE", device));
        let file = root.path().join(name.strip_prefix('/').unwrap_or(&in_port));
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, format!("{content}\n")).unwrap();
    }
    Ran::of(ibscope("check --json").arg(root.path()))
}

fn pasted(device: &str, gbps: f64) -> Ran {
    let text = format!(
        "CA '{device}'\nPort 1:\nState: Active\nPhysical state: LinkUp\nRate: 100\nLink layer: Ethernet\n\
         RDMA_Write BW Test\n#bytes #iterations BW peak[Gb/sec] BW average[Gb/sec] MsgRate[Mpps]\n\
         65536 5000 {gbps:.2} {gbps:.2} 0.09\n"
    );
    Ran::with_input(&mut ibscope("check --json -"), text)
}

#[test]
fn an_ethernet_ports_speed_is_its_interfaces() {
    let ran = check("bnxt_re0", &[("/sys/class/net/eth0/speed", "50000")]).success();
    assert_eq!(ran.json()["adapters"][0]["ports"][0]["rate"], "50GbE");
}

#[test]
fn a_pasted_100_is_doubted_from_drivers_that_round_to_it() {
    assert_eq!(pasted("mlx5_0", 46.3).alarms(), ["measured.below-expected"]);
    for device in ["bnxt_re0", "irdma0", "hns_0", "cxgb4_0"] {
        pasted(device, 46.3).success();
        assert_eq!(pasted(device, 9.0).alarms(), ["measured.below-expected"], "{device}");
    }
}

#[test]
fn each_drivers_counters_of_loss_are_known() {
    for (device, counter) in [
        ("bnxt_re0", "to_retransmits"),
        ("bnxt_re0", "seq_err_naks_rcvd"),
        ("bnxt_re0", "oos_drop_count"),
        ("irdma0", "tcpRetransSegs"),
        ("cxgb4_0", "ip4RetransSegs"),
    ] {
        let ran = check(device, &[(&format!("hw_counters/{counter}"), "9000000")]);
        let found = ran.findings("port.errors");
        assert!(found.iter().any(|it| it.to_string().contains(counter)), "{ran:?}");
    }
}

#[test]
fn omni_path_needs_its_own_manager() {
    let ran = check("hfi1_0", &[("state", "2: INIT"), ("link_layer", "InfiniBand")]).exits(1);
    let fix = ran.findings("port.no-subnet-manager")[0]["fix"].to_string();
    assert!(fix.contains("opafm") && !fix.contains("--now opensm"), "{fix}");
}
