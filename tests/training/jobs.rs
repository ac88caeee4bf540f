//! NCCL's logs, and nccl-tests.

use lab::nccl::log;
use lab::{Ran, need};

use crate::{check, check_capture, figure, ibscope, list, on_captures, says};

#[test]
fn published_logs_give_their_diagnosis() {
    for (file, alarms, id, parts) in [
        (
            "a100-omnipath-no-gdr",
            &["nccl.no-gpudirect", "nccl.unused-adapters"][..],
            "nccl.unused-adapters",
            &["In use: hfi1_0 and hfi1_3"][..],
        ),
        (
            "socket-fallback.transcribed",
            &["nccl.socket"],
            "nccl.socket",
            &["container", "mlx5_bond_0", "bond0"],
        ),
        (
            "error4-acs.transcribed",
            &["nccl.completion-error"],
            "nccl.completion-error",
            &["ACS", "H100-1", "H100-2", "81"],
        ),
        (
            "gdr-distance.transcribed",
            &["nccl.no-gpudirect"],
            "nccl.no-gpudirect",
            &["0000:18:00.0", "0000:3b:00.0", "too far"],
        ),
    ] {
        let ran = need!(check_capture(&format!("nccl-log/{file}.txt")));
        assert_eq!(ran.alarms(), alarms, "{file}");
        says(&ran, id, parts);
    }
    let job =
        &need!(check_capture("nccl-log/gdrdma-with-table.transcribed.txt")).success().json()["job"];
    assert_eq!(figure(&job["tests"][0]["busbw_gbps"], 1), "173.6");
    assert!(list(&job["hosts"]).iter().all(|it| it["connections"] == it["gpudirect_connections"]));
}

#[test]
fn a_result_is_judged_at_its_largest_size_and_against_known_adapters() {
    let file = "nccl-tests/h100-10-hosts.log";
    let alone = need!(check_capture(file)).success().json();
    let rates = list(&alone["job"]["tests"])
        .iter()
        .map(|it| format!("{:.2}", it["busbw_gbps"].as_f64().unwrap() / 8.0));
    let mut rates = Vec::from_iter(rates);
    rates.sort();
    assert_eq!(rates, ["15.22", "320.54", "323.40", "324.29", "50.38"]);
    let with_adapters =
        need!(on_captures("check --json", &[file, "ibstat/h100-all-active.txt"])).success();
    says(&with_adapters, "measured.at-limit", &["all-reduce", "81%"]);
    says(&with_adapters, "nccl.not-a-network-test", &["send-receive"]);

    assert_eq!(need!(check_capture("nccl-tests/h100-slow-pair.log")).alarms(), ["nccl.rate-falls"]);
    says(
        &need!(check_capture("nccl-tests/h100-2-hosts.txt")).success(),
        "nccl.not-a-network-test",
        &["471.22"],
    );
}

#[test]
fn a_log_of_1024_ranks_gives_one_finding_for_each_cause() {
    assert!(list(&check(&log(128, 2, |_, line| line)).success().json()["findings"]).is_empty());
    let faulty = log(128, 2, |host, line| match host {
        17..=32 | 40 => line
            .replace("/GDRDMA", "")
            .replace("Using network IB", "NET/IB : GPU Direct RDMA Disabled for HCA 0 'mlx5_0'"),
        101..=108 if line.contains("NET/IB : Using") => "INFO NET/IB : No device found.".into(),
        101..=108 => line
            .replace("/GDRDMA", "")
            .replace("NET/IB", "NET/Socket")
            .replace("network IB", "network Socket"),
        _ => line,
    });
    let ran = check(&faulty);
    assert_eq!(ran.causes(), ["nccl.no-gpudirect gpu[017-032,040]", "nccl.socket gpu[101-108]"]);
    assert!(list(&ran.findings("nccl.no-gpudirect")[0]["evidence"]).len() < 5);
    let of_one = Ran::with_input(&mut ibscope("check --json - --host gpu040"), faulty);
    assert_eq!(of_one.causes(), ["nccl.no-gpudirect gpu040"]);
}

#[test]
fn the_first_real_completion_error_is_the_cause_wherever_it_stands() {
    let error = |host: usize, peer: usize, status: u8, vendor: u8| {
        format!(
            "gpu{host:03}:4000:4100 [0] transport/net_ib.cc:1296 NCCL WARN NET/IB : Got completion from peer 10.1.0.{peer}<41000> with error {status}, opcode 0, len 0, vendor err {vendor}\n"
        )
    };
    let ran = check(
        &[
            log(4, 1, |_, line| line),
            error(1, 2, 5, 249),
            error(3, 4, 12, 129),
            error(2, 3, 5, 249),
        ]
        .concat(),
    );
    assert_eq!(ran.causes(), ["nccl.completion-error gpu003"]);
    says(&ran, "nccl.completion-error", &["status 12", "with peer gpu004"]);
}

#[test]
fn a_prefix_in_nccl_ib_hca_takes_an_adapter_by_accident() {
    let with = |setting: &str| {
        let edit = |_, line: String| {
            line.replace("mlx5_7", "mlx5_10")
                .replace("Using network IB", &format!("NCCL_IB_HCA set to {setting}"))
        };
        check(&log(2, 1, edit))
    };
    says(
        &with("mlx5_0,mlx5_1,mlx5_2,mlx5_3,mlx5_4,mlx5_5,mlx5_6").exits(1),
        "nccl.stray-adapter",
        &["also takes mlx5_10"],
    );
    with("mlx5").success();
}
