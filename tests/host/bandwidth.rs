//! The arithmetic against published measurements.

use lab::{Ran, capture, need};

use crate::{ibscope, rounded};

#[test]
fn the_ceiling_is_just_above_every_published_measurement() {
    let table = std::fs::read_to_string(need!(capture("bandwidth.tsv"))).unwrap().replace('*', "");
    for (row, line) in table.lines().skip(1).enumerate() {
        let [pcie, payload, link, mtu, measured, limit, _] =
            line.split('\t').collect::<Vec<_>>()[..]
        else {
            panic!("{line}")
        };
        let flags = format!(
            "bandwidth --json --pcie {pcie} --max-payload {payload} --link {link} --mtu {mtu}"
        );
        let answer = Ran::of(&mut ibscope(&flags)).success().json();
        let excess = answer["ceiling_gbps"].as_f64().unwrap() / measured.parse::<f64>().unwrap();
        // The first row is a chipset of 2008, which reached 83%.
        assert!(excess >= 1.0 && (excess <= 1.05 || row == 0), "{line}: {excess}");
        assert_eq!(answer["limited_by"], limit, "{line}");
    }
}

#[test]
fn the_conservative_figure_is_the_published_model_s() {
    let answer =
        Ran::of(&mut ibscope("bandwidth --json --pcie gen3x8 --max-payload 256 --size 4K"))
            .success()
            .json();
    assert_eq!(rounded(&answer["conservative_gbps"]), "52.92");
    assert_eq!(rounded(&answer["pcie"]["both_ways"]["conservative_gbps"]), "50.75");
    assert!(answer["limited_by"].is_null());
}

#[test]
fn an_ethernet_mtu_is_not_taken_for_an_rdma_one() {
    let ran = Ran::of(&mut ibscope("bandwidth --link 100GbE --mtu 1500")).exits(2);
    assert!(ran.stderr.contains("1500 gives 1024"));
}

#[test]
fn the_waterfall_as_shown() {
    insta::assert_snapshot!(
        Ran::of(&mut ibscope("bandwidth --pcie gen3x8 --link 4xEDR")).success().stdout
    );
}
