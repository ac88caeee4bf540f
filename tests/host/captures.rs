//! The verdicts on other people's hosts.

use lab::{Missing, Ran, capture, need};

use crate::{ibscope, rounded};

fn check(flags: &str, files: &[&str]) -> Result<Ran, Missing> {
    let files = files.iter().map(|file| capture(file)).collect::<Result<Vec<_>, _>>()?;
    Ok(Ran::of(ibscope("check --json").args(flags.split_whitespace()).args(files)))
}

#[test]
fn the_x8_infinihost_of_2008_is_at_its_limit() {
    let ran =
        need!(check("--measured 1336MiB/s", &["lspci/infinihost-2008-x8-wrapped.txt"])).success();
    assert_eq!(rounded(&ran.json()["adapters"][0]["ceiling_gbps"]), "13.47");
    assert!(ran.findings("pcie.width-reduced").is_empty());
    assert!(
        ran.findings("measured.at-limit")[0]["summary"]
            .as_str()
            .unwrap()
            .contains("83% of the ceiling")
    );
}

#[test]
fn the_x4_infinihost_of_2007_loses_half() {
    let ran = need!(check("", &["lspci/infinihost-2007-x4-quoted.transcribed.txt"])).exits(1);
    assert_eq!(rounded(&ran.json()["adapters"][0]["ceiling_gbps"]), "6.74");
    assert_eq!(rounded(&ran.findings("pcie.width-reduced")[0]["cost_gbps"]), "6.74");
}

#[test]
fn a_virtual_function_is_not_judged_by_its_empty_link() {
    let ran = need!(check("", &["lspci/cx7-downgraded-and-vf.txt"])).exits(1);
    assert_eq!(ran.alarms(), ["pcie.width-reduced", "pcie.speed-reduced"]);
    assert!(ran.stdout.contains("b1:00.1") && !ran.stdout.contains("b1:00.2"));
}

#[test]
fn healthy_hosts_give_no_warning() {
    for (file, adapters) in [
        ("lspci/h100-host-cx7-gen5.txt", 12),
        ("lspci/icelake-host-cx5-ib.txt", 2),
        ("lspci/cx4lx-gen3-mps128.txt", 2),
        ("lspci-hex/cap-aer-root.txt", 1),
        ("ibstat/h100-all-active.txt", 12),
        ("ibstat/a100-all-active.txt", 9),
        ("ibstatus/hdr-and-disabled.transcribed.txt", 2),
        ("ibv_devinfo/cx6-verbose.txt", 3),
        ("ibv_devinfo/soft-roce.txt", 1),
    ] {
        let ran = need!(check("", &[file])).success();
        assert_eq!(ran.json()["adapters"].as_array().unwrap().len(), adapters, "{file}");
    }
}

#[test]
fn two_fragments_together_explain_a_result() {
    let ran = need!(check(
        "",
        &["lspci/cx3-grep-x4.transcribed.txt", "perftest/cx3-x4-mib.transcribed.txt"]
    ));
    assert!(
        ran.findings("measured.at-limit")[0]["summary"]
            .as_str()
            .unwrap()
            .contains("x4 link explains the result")
    );
    let gap = &ran.json()["not_checked"][0];
    assert!(gap["what"] == "MaxPayload" && gap["why"].as_str().unwrap().contains("not given"));
}

#[test]
fn ports_below_their_adapter_are_found() {
    assert_eq!(
        need!(check("", &["ibstat/cx5-rate40-no-indent.txt"])).alarms(),
        ["port.rate-reduced"]
    );
    assert_eq!(need!(check("", &["ibstat/cx6-socket-direct.txt"])).alarms(), ["port.down"]);
}

#[test]
fn devices_go_with_a_card_only_where_no_other_can_be_meant() {
    let one_card =
        need!(check("", &["lspci/icelake-host-cx5-ib.txt", "ibstat/cx5-rate40-no-indent.txt"]))
            .json();
    let second = &one_card["adapters"][1];
    assert!(
        second["name"] == "mlx5_1"
            && second["pci"] == "0000:4b:00.1"
            && second["limited_by"] == "link"
    );

    let many_cards =
        need!(check("", &["lspci/h100-host-cx7-gen5.txt", "ibstat/h100-all-active.txt"]))
            .success()
            .json();
    assert!(
        many_cards["adapters"]
            .as_array()
            .unwrap()
            .iter()
            .all(|adapter| adapter["limited_by"].is_null())
    );
}

#[test]
fn a_folder_is_read_as_a_host() {
    let folder = need!(lab::unpacked_capture("sysfs/hwloc-mlx4-2numa.tar.gz"));
    let report = Ran::of(ibscope("check --json").arg(folder.path())).success().json();
    assert!(
        report["adapters"][0]["pci"] == "0000:82:00.0"
            && report["adapters"][0]["ports"][0]["rate"] == "4xFDR"
    );
}

#[test]
fn a_dump_without_an_adapter_is_no_job() {
    assert!(
        need!(check("", &["lspci-hex/tree-asus-p6t6.txt"]))
            .exits(2)
            .stderr
            .contains("no RDMA adapter")
    );
}

#[test]
fn pcie_follows_the_path_through_a_switch() {
    let file = need!(capture("lspci/h100-host-cx7-gen5.txt"));
    let report = Ran::of(ibscope("pcie --json -C 1b:00.1").arg(file)).success().json();
    let hops = report["adapters"][0]["hops"].as_array().unwrap().iter();
    let hops: Vec<_> =
        hops.map(|hop| format!("{} {}", hop["link"], hop["upper"]["address"])).collect();
    assert_eq!(hops, [r#""gen4 x16" "0000:17:03.0""#, r#""gen5 x16" "0000:15:01.0""#]);
}
