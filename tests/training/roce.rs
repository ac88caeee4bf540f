//! RoCE's settings and counters, as other tools print them.

use lab::{Ran, need};
use serde_json::json;

use crate::{check, check_capture, ibscope, list, on_captures, says};

#[test]
fn settings_alone_give_at_most_a_note() {
    for (file, expected, notes) in [
        ("mlnx_qos/dscp-pfc3.txt", json!([[3], "DSCP", "30 to 6"]), &["roce.pfc-doubtful"][..]),
        (
            "mlnx_qos/pcp-pfc3.txt",
            json!([[3], "PCP", null]),
            &["roce.pfc-unused", "roce.pfc-doubtful"],
        ),
        ("dcb/cx3pro-pfc3.txt", json!([[3], null, "default"]), &[]),
        ("ethtool-S/mlx5-healthy.txt", json!([[], null, null]), &[]),
    ] {
        let report = need!(check_capture(file)).success().json();
        let it = &report["roce"][0];
        assert_eq!(json!([it["pfc_priorities"], it["trust"], it["dscp_map"]]), expected, "{file}");
        assert_eq!(
            Vec::from_iter(list(&report["findings"]).iter().map(|it| it["id"].clone())),
            notes,
            "{file}"
        );
    }
    let ports = ["show_gids/mixed-8-devices.txt", "ibdev2netdev/mixed-8-devices.txt"];
    let ran = need!(on_captures("check --json", &ports)).success();
    assert_eq!(list(&ran.json()["adapters"]).len(), 8);
    assert_eq!(ran.findings("roce.no-address")[0]["subject"], "mlx5_7 port 1");
}

#[test]
fn one_reading_of_counters_says_what_it_can() {
    let paused = need!(check_capture("ethtool-S/cx4lx-sends-pause.transcribed.txt")).success();
    says(&paused, "roce.paused", &["held the switch back", "555.7 s", "1,266,552"]);
    says(
        &need!(check_capture("ethtool-S/cx6dx-crc.transcribed.txt")).exits(1),
        "port.errors",
        &["13,147,323"],
    );
    let flushed =
        need!(check_capture("rdma-statistic/mlx5-flush-errors.transcribed.txt")).success();
    says(&flushed, "roce.no-receive", &["out_of_buffer 135"]);
}

/// Two readings, between which these counters rose by 500.
fn readings(rising: &[&str]) -> String {
    let reading = |rise: u64| {
        let count = |name: &str| 7 + if rising.contains(&name) { rise } else { 0 };
        let of_port = ["out_of_sequence", "packet_seq_err", "np_cnp_sent", "rp_cnp_ignored"]
            .map(|it| format!("{it} {}", count(it)));
        let of_wire =
            ["rx_crc_errors_phy", "rx_discards_phy", "rx_prio3_discards", "rx_prio3_pause"]
                .map(|it| format!("     {it}: {}\n", count(it)));
        format!(
            "$ rdma statistic show\nlink mlx5_0/1 {}\n$ ethtool -S eth2\nNIC statistics:\n     rx_packets_phy: {}\n{}",
            of_port.join(" "),
            1000 + rise,
            of_wire.concat()
        )
    };
    reading(0) + &reading(500)
}

#[test]
fn two_readings_give_the_loss_and_its_place() {
    for (rising, place) in [
        (&["out_of_sequence", "rx_crc_errors_phy"][..], "this port's cable"),
        (&["out_of_sequence", "rx_discards_phy"], "buffer overflows"),
        (&["rx_prio3_discards"], "does not honour"),
        (&["out_of_sequence"], "on the way to this host"),
        (&["packet_seq_err"], "on the way from this host"),
    ] {
        let ran = check(&readings(rising));
        assert_eq!(ran.causes(), ["roce.loss mlx5_0 port 1"], "{rising:?}");
        says(&ran, "roce.loss", &[place]);
    }
    assert_eq!(check(&readings(&["rp_cnp_ignored"])).alarms(), ["roce.cnp-ignored"]);
    check(&readings(&["np_cnp_sent", "rx_prio3_pause"])).success();
}

#[test]
fn a_port_that_is_paused_for_much_of_the_time_is_a_warning_with_its_cost() {
    let mut snapshot = Ran::of(&mut ibscope("snapshot --demo --host roce01")).json();
    for (microseconds, severity) in
        [(2_170_000, Some("warning")), (200_000, Some("note")), (3_000, None)]
    {
        snapshot["snapshot"]["hosts"][0]["interfaces"]["eth2"]["statistics_rise"]["rx_prio3_pause_duration"] =
            microseconds.into();
        let found = check(&snapshot.to_string()).findings("roce.paused");
        assert_eq!(found.first().map(|it| it["severity"].as_str().unwrap()), severity);
        assert!(
            found
                .iter()
                .all(|it| (it["cost_gbps"].as_f64().unwrap() - f64::from(microseconds) * 2e-5)
                    .abs()
                    < 0.1)
        );
    }
}

#[test]
fn compare_finds_the_host_whose_pfc_differs() {
    let host = Ran::of(&mut ibscope("snapshot --demo --host roce01")).json();
    let folder = tempfile::tempdir().unwrap();
    for number in 1..=6 {
        let mut host = host.clone();
        host["snapshot"]["fabric"].take();
        host["snapshot"]["hosts"][0]["name"] = format!("n{number}").into();
        host["snapshot"]["hosts"][0]["interfaces"]["eth2"]["pfc"] =
            if number == 4 { 16 } else { 8 }.into();
        std::fs::write(folder.path().join(format!("n{number}.json")), host.to_string()).unwrap();
    }
    let ran = Ran::of(ibscope("compare").arg(folder.path())).exits(1);
    assert!(
        ran.stdout
            .lines()
            .any(|line| ["PFC", "priority 4", "n4"].iter().all(|it| line.contains(it))),
        "{ran:?}"
    );
}
