//! `serve --local`, on a made-up sysfs.

use std::fs;
use std::path::Path;

use lab::{Ran, need};

use crate::{Served, console, ibscope};

const ERRORS: &str =
    r#"infiniband_hca_port_receive_errors_total{guid="0x0002c90300aa0010",port="1"}"#;

fn write(root: &Path, file: &str, content: &str) {
    let path = root.join("sys/class/infiniband/mlx5_0").join(file);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, format!("{content}\n")).unwrap();
}

fn host(description: &str) -> (Served, tempfile::TempDir) {
    let root = tempfile::tempdir().unwrap();
    for (file, content) in [
        ("node_guid", "0002:c903:00aa:0010"),
        ("node_desc", description),
        ("ports/1/state", "4: ACTIVE"),
        ("ports/1/lid", "0x11"),
        ("ports/1/rate", "100 Gb/sec (4X EDR)"),
        ("ports/1/counters/port_rcv_errors", "0"),
        ("ports/1/counters/port_xmit_data", "1000000000000"),
        ("ports/1/counters/port_xmit_wait", "N/A (no PMA)"),
    ] {
        write(root.path(), file, content);
    }
    let flags = format!("--local --sweep-time 3600 --sysroot {}", root.path().display());
    (Served::by(ibscope(""), &flags), root)
}

#[test]
fn a_host_exports_its_own_totals_and_findings_without_libibumad() {
    let (served, root) = host("node7 mlx5_0");
    let metrics = served.daemon.metrics();
    assert_eq!(metrics[&ERRORS.replace("receive_errors", "transmit_data_bytes")], 4e12);
    assert_eq!(
        metrics[r#"infiniband_hca_rate_bytes_per_second{guid="0x0002c90300aa0010"}"#],
        12.5e9
    );
    assert!(!metrics.contains_key(&ERRORS.replace("receive_errors", "transmit_wait")));
    assert_eq!(served.finding_ids(), [""; 0]);

    for (shown, total) in [("9", 9.0), ("2", 11.0)] {
        write(root.path(), "ports/1/counters/port_rcv_errors", shown);
        served.sweep();
        assert_eq!(served.daemon.metrics()[ERRORS], total);
    }
    assert_eq!(served.finding_ids(), ["link.errors"]);
    let maps = fs::read_to_string(format!("/proc/{}/maps", served.daemon.pid().as_raw_nonzero()));
    assert!(!maps.unwrap().contains("libibumad"));
    assert_eq!(served.daemon.get("/api/v1/path?from=node7&to=node7").0, 400);

    fs::remove_dir_all(root.path().join("sys/class/infiniband/mlx5_0")).unwrap();
    Ran::of(&mut console(served.state.path(), "perfmgr sweep")).exits(2);
    let (status, why) = served.daemon.get("/healthz");
    assert!(status == 503 && why.contains("no RDMA device"), "{why}");
}

#[test]
fn a_description_stays_text_in_labels_logs_and_dumps() {
    let (served, root) = host("=a\"} 1\nforged_total 1\\\t\x1b[2J");
    write(root.path(), "ports/1/counters/port_rcv_errors", "9");
    served.sweep();
    served.say("perfmgr dump_counters mach");
    let dump = fs::read_to_string(served.state.path().join("opensm_port_counters.log")).unwrap();
    let row = dump.lines().last().unwrap();
    assert!(row.starts_with("'=a") && row.split('\t').count() == 28, "{row}");

    let metrics = served.daemon.get("/metrics").1;
    for text in [&metrics, &served.daemon.log(), &dump, &served.say("pm pe")] {
        assert!(
            text.contains("forged_total") && !text.contains("\nforged") && !text.contains('\x1b')
        );
    }
    assert!(metrics.contains("hca=\"=a\\\"} 1\u{fffd}forged_total 1\\\\\u{fffd}\u{fffd}[2J\""));
    Ran::with_input(need!(lab::tool("promtool")).args(["check", "metrics"]), metrics).success();
}

#[test]
fn all_the_host_s_rules_run() {
    let (served, root) = host("node7 mlx5_0");
    write(root.path(), "ports/1/hw_counters/packet_seq_err", "5");
    served.sweep();
    write(root.path(), "ports/1/hw_counters/packet_seq_err", "500");
    write(root.path(), "ports/1/rate", "50 Gb/sec (2X EDR)");
    for (file, content) in [
        ("class", "0x020700"),
        ("vendor", "0x15b3"),
        ("device", "0x1017"),
        ("max_link_speed", "8.0 GT/s PCIe"),
        ("max_link_width", "16"),
        ("current_link_speed", "8.0 GT/s PCIe"),
        ("current_link_width", "4"),
    ] {
        write(root.path(), &format!("../../../bus/pci/devices/0000:3b:00.0/{file}"), content);
    }
    (0..2).for_each(|_| served.sweep());
    let causes = served.causes();
    assert!(causes[0].starts_with("pcie.width-reduced "), "{causes:?}");
    assert_eq!(causes[1..], ["port.errors mlx5_0 port 1", "port.rate-reduced mlx5_0 port 1"]);
}
