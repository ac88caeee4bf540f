//! Saved output of infiniband-diags.

use lab::{Ran, need};
use serde_json::json;

use crate::{ibscope, sample};

fn links(capture: &str) -> Result<Ran, lab::Missing> {
    Ok(Ran::of(&mut ibscope("fabric links --json", &[&lab::capture(capture)?])))
}

#[test]
fn healthy_real_fabrics_give_no_finding() {
    for capture in [
        "ibnetdiscover/ibm-sdr-2009.topo",
        "ibnetdiscover/ports-edr.txt",
        "iblinkinfo/hdr-2022.transcribed.txt",
    ] {
        assert_eq!(need!(links(capture)).success().json()["findings"], json!([]), "{capture}");
    }
}

#[test]
fn one_real_rack_lacks_a_rail_and_a_leaf_that_lacks_one_uplink_is_only_noted() {
    let ran = need!(links("ibnetdiscover/dgx-ndr-2025.topo")).exits(1);
    assert_eq!(ran.alarms(), ["fabric.uneven"]);
    let hosts = ran.findings("fabric.uneven")[0]["hosts"].as_array().unwrap().clone();
    assert!(hosts.len() == 10 && hosts.iter().all(|it| it.as_str().unwrap().starts_with("a05-")));

    for capture in ["ibnetdiscover/colorado-qdr-2014.topo", "ibnetdiscover/sx6036-2014.topo"] {
        let findings = need!(links(capture)).success().json()["findings"].take();
        assert!(
            findings.as_array().unwrap().iter().all(|finding| finding["id"] == "fabric.uneven")
        );
    }
}

#[test]
fn one_ddr_link_stands_out_of_a_qdr_fabric() {
    let ran = need!(links("ibnetdiscover/ports-avakas-subnet-0000.txt")).exits(1);
    assert_eq!(ran.alarms(), ["link.odd-one-out"]);
    let finding = &ran.findings("link.odd-one-out")[0];
    let subject = "node008 HCA-1:1 <-> QLogic 12800-180 GUID=0x00066a00e8001310 L107:6";
    assert_eq!((&finding["subject"], &finding["cost_gbps"]), (&json!(subject), &json!(16.0)));
}

#[test]
fn ends_that_disagree_are_said_to() {
    let ran = need!(links("ibnetdiscover/manpage-2007.topo")).exits(1);
    assert_eq!(ran.alarms(), ["link.odd-one-out"; 2]);
    for finding in ran.findings("link.odd-one-out") {
        assert!(finding["summary"].as_str().unwrap().contains("disagree: one runs at 1xSDR"));
    }
}

#[test]
fn a_subnet_that_no_manager_has_set_up_is_one_finding() {
    let ran =
        Ran::of(&mut ibscope("fabric links --json --node node1", &[&sample("iblinkinfo-no-sm")]));
    assert_eq!(ran.alarms(), ["fabric.no-subnet-manager"]);
    assert_eq!(need!(links("iblinkinfo/sx6036-ibsim.derived.txt")).alarms(), ran.alarms());
}

#[test]
fn links_as_text() {
    let files = [sample("ibnetdiscover"), sample("ibqueryerrors")];
    let ran = Ran::of(&mut ibscope("fabric links", &[&files[0], &files[1]])).exits(1);
    insta::assert_snapshot!(ran.stdout);
}

#[test]
fn portstatus_as_text() {
    let ran = Ran::of(&mut ibscope("fabric portstatus switch", &[&sample("iblinkinfo")]));
    insta::assert_snapshot!(ran.exits(1).stdout);
}

#[test]
fn filters_choose_the_links_and_their_findings() {
    let shown = |flags: &str| {
        let ran = Ran::of(&mut ibscope(
            &format!("fabric links --json {flags}"),
            &[&sample("iblinkinfo")],
        ));
        (ran.json()["links"].as_array().unwrap().len(), ran.status.unwrap())
    };
    assert_eq!(shown("--problems"), (1, 1));
    assert_eq!(shown("--problems --fail-on error"), (1, 0));
    assert_eq!(shown("--node leaf-a"), (5, 0));
    assert_eq!(shown("--node storage --node leaf-b:1"), (3, 1));
    assert_eq!(shown("--node leaf-a:4"), (1, 0));
    let unknown = Ran::of(&mut ibscope("fabric links --node leaf-a:40", &[&sample("iblinkinfo")]));
    assert!(unknown.exits(2).stderr.contains("has no port 40"));
}

#[test]
fn a_name_map_names_the_nodes() {
    let mut command =
        ibscope("fabric links --json --node top:1 --node-name-map -", &[&sample("ibnetdiscover")]);
    let ran = Ran::with_input(&mut command, "0x7cfe900300a00020 \"top\"\n");
    let expected = json!([{
        "from": {"name": "node3 mlx4_0", "guid": "0x0002c90300b00030", "kind": "ca", "port": 1, "lid": 5},
        "to": {"name": "top", "guid": "0x7cfe900300a00020", "kind": "switch", "port": 1, "lid": 3},
        "rate": "1xQDR", "data_gbps": 8.0, "state": null,
        "problems": [{"id": "link.odd-one-out", "severity": "warning"}],
    }]);
    assert_eq!(ran.json()["links"], expected);
}

#[test]
fn opensm_conf_says_what_is_intended() {
    let under = |conf: &str| {
        let mut command =
            ibscope("fabric portstatus --json --opensm-conf -", &[&sample("iblinkinfo")]);
        Ran::with_input(&mut command, conf)
    };
    assert_eq!(
        under("force_link_speed 3").alarms(),
        ["link.width-reduced", "link.speed-unenabled"]
    );
    let bad = under("\nforce_link_speed 9").exits(2);
    assert!(bad.stderr.contains("standard input: line 2: force_link_speed"), "{}", bad.stderr);
}
