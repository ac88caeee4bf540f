//! Modules, error rates, ibdiagnet's files and rails.

use std::process::Command;

use lab::{Ran, need};
use mad::wire::{Attribute, PortExtendedSpeedsCounters};
use serde_json::Value;

use crate::{check, check_capture, figure, ibscope, list, on_captures, says};

fn end_of(file: &str) -> Result<Value, lab::Missing> {
    Ok(on_captures("fabric cables --json", &[file])?.json()["cables"][0]["ends"][0].clone())
}

#[test]
fn images_of_modules_give_their_published_values() {
    for (file, vendor, values) in [
        ("eeprom/qsfp28-sr4.bin", "INNOLIGHT", ["34.69", "3.3915", "0.7981", "5.786", "1.1083"]),
        (
            "eeprom/cmis-400g-lr4.derived.bin",
            "FACETEST",
            ["45.08", "3.2578", "1.7125", "70.048", "1.9253"],
        ),
    ] {
        let end = need!(end_of(file));
        let first = |name: &str, decimals| figure(&end[name]["values"][0], decimals);
        let milliwatts = |name: &str| {
            format!("{:.4}", 10_f64.powf(end[name]["values"][0].as_f64().unwrap() / 10.0))
        };
        assert_eq!(
            [
                first("celsius", 2),
                first("volts", 4),
                milliwatts("rx_dbm"),
                first("bias_ma", 3),
                milliwatts("tx_dbm")
            ],
            values
        );
        assert_eq!(end["vendor"], vendor);
        assert!(list(&need!(check_capture(file)).json()["findings"]).is_empty(), "{file}");
    }
}

#[test]
fn mlxlink_and_ethtool_give_their_diagnosis() {
    let dark = need!(check_capture("ethtool-m/cwdm4-laser-off.txt"));
    assert_eq!(dark.alarms(), ["cable.laser-off"]);
    says(&dark, "cable.laser-off", &["FTLC1152RGPL6-FB", "UX503M0"]);
    assert_eq!(need!(check_capture("mlxlink/cx5-sdr-cable-speed.txt")).alarms(), ["cable.speed"]);
    for file in ["mlxlink/cx7-400g-dr4.transcribed.json", "mlxlink/cx7-ndr-dac.transcribed.txt"] {
        assert!(
            list(&need!(check_capture(file)).success().json()["findings"]).is_empty(),
            "{file}"
        );
    }
    let (optic, copper) = (
        need!(end_of("mlxlink/cx7-400g-dr4.transcribed.json")),
        need!(end_of("mlxlink/cx7-ndr-dac.transcribed.txt")),
    );
    assert!(
        optic["raw_ber"] == 5e-10
            && optic["effective_ber"] == 0.0
            && optic["celsius"]["values"][0] == 61.0
    );
    assert!(
        copper["part"] == "OSFPFL-400G-PC01"
            && copper["length_m"] == 1.0
            && copper["rx_dbm"].is_null()
    );
}

#[test]
fn ibdiagnets_files_make_one_fabric_whose_findings_name_their_cables() {
    let files = [
        "ibdiagnet/ndr-rails.db_csv",
        "ibdiagnet/ndr-rails.net_dump",
        "ibdiagnet/ndr-rails.cables",
    ];
    let ran = need!(on_captures("fabric cables --json", &files));
    let report = ran.json();
    let cables =
        Vec::from_iter(list(&report["cables"]).iter().filter(|it| list(&it["ends"]).len() == 2));
    assert_eq!(cables.len(), 271);
    assert!(cables.iter().all(|it| it["rate"] == "4xNDR"));
    says(&ran, "link.errors", &["is-north-7-compute-27 mlx5_11", "1,436,771", "serial"]);
    says(&ran, "cable.no-light", &["doubtful"]);
    assert!(ran.alarms().iter().all(|id| !id.starts_with("cable.")));
    assert!(ran.stderr.is_empty(), "{}", ran.stderr);
    let db_csv = need!(lab::capture(files[0]));
    let against_itself = Ran::of(ibscope("check --json --baseline").args([&db_csv, &db_csv]));
    assert!(
        !against_itself.stdout.contains("\"baseline.")
            && against_itself.findings("fabric.wrong-rail").is_empty()
    );
    Ran::of(ibscope("fabric diff").args([&db_csv, &db_csv])).success();
}

#[test]
fn a_dirty_connector_is_the_cause_of_its_links_errors() {
    let ran = Ran::of(&mut ibscope("fabric cables --demo --json"));
    says(&ran, "cable.weak-light", &["leaf2:5", "lane 3", "far end sends 0.0 dBm", "serial SIM"]);
    says(&ran, "link.errors", &["cable.weak-light"]);
    assert_eq!(
        figure(&(ran.json()["cables"][0]["ends"][1]["raw_ber"].as_f64().unwrap() * 1e7).into(), 1),
        "2.8"
    );
}

#[test]
fn a_spreadsheet_gets_each_cable_once_and_no_formula() {
    let snapshot =
        Ran::of(&mut ibscope("snapshot --demo")).stdout.replace("Simulated\"", "=cmd|x,y\"");
    let csv = Ran::with_input(&mut ibscope("fabric cables --csv -"), snapshot).stdout;
    assert_eq!(csv.lines().count(), 1 + 12);
    assert!(csv.contains(",\"'=cmd|x,y\",") && !csv.contains("\"=cmd"), "{csv}");
}

#[test]
fn a_cable_in_another_rails_leaf_is_found() {
    let topology = |is_swapped: bool| {
        let leaf_of = |host: u32, rail: u32| {
            if is_swapped && host == 3 && rail < 2 { 1 - rail } else { rail }
        };
        let leaves = (0..4).map(|leaf| {
            let ports = (1..=8).map(|host| {
                let rail = leaf_of(host, leaf);
                format!(
                    "[{host}]\t\"H-{:016x}\"[1]\t\t# \"gpu{host} mlx5_{rail}\" lid {} 4xHDR\n",
                    host * 16 + rail,
                    host * 16 + rail
                )
            });
            format!(
                "Switch\t8 \"S-{:016x}\"\t\t# \"leaf{leaf}\" base port 0 lid {} lmc 0\n{}\n",
                leaf + 1,
                leaf + 1,
                String::from_iter(ports)
            )
        });
        check(&String::from_iter(leaves))
    };
    assert!(topology(false).findings("fabric.wrong-rail").is_empty());
    says(
        &topology(true),
        "fabric.wrong-rail",
        &["gpu3 mlx5_0", "its own is leaf0", "its own is leaf1"],
    );
}

#[test]
fn the_fec_counters_lie_where_libibmad_has_them() {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("fields");
    let source = lab::project("lab/programs/fec_fields.c");
    Ran::of(need!(lab::tool("cc")).arg(source).args(["-libmad", "-o"]).arg(&program)).success();
    let ours = PortExtendedSpeedsCounters::parse(&Vec::from_iter(0..=255));
    let ours = [
        ours.port.0.into(),
        ours.sync_header_errors.into(),
        ours.unknown_blocks.into(),
        ours.corrected_by_lane[0],
        ours.corrected_by_lane[11],
        ours.uncorrectable_by_lane[0],
        ours.uncorrectable_by_lane[11],
        ours.corrected_by_lane[0],
        ours.corrected_blocks,
        ours.uncorrectable_blocks,
        ours.corrected_symbols,
    ];
    let theirs = Ran::of(&mut Command::new(program)).success().stdout;
    assert_eq!(Vec::from_iter(theirs.lines().map(|it| it.parse::<u32>().unwrap())), ours);
}
