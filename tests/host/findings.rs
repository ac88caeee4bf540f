//! A cause and its consequence, as `check` gives them.

use lab::Ran;

use crate::ibscope;

#[test]
fn in_json_a_consequence_follows_its_cause_and_names_it() {
    let json = Ran::of(&mut ibscope("check --demo --json")).json();
    let findings = json["findings"].as_array().unwrap();
    let is_pcie_warning_of_node03 = |finding: &&serde_json::Value| {
        finding["id"].as_str().unwrap().starts_with("pcie.")
            && finding["severity"] == "warning"
            && finding["host"] == "node03"
    };
    let found = Vec::from_iter(findings.iter().filter(is_pcie_warning_of_node03));
    let [cause, consequence] = found[..] else { panic!("{found:#?}") };
    assert_eq!([&cause["id"], &cause["device"]], ["pcie.width-reduced", "mlx5_0"]);
    assert!(cause["caused_by"].is_null());
    assert_eq!(consequence["caused_by"], "pcie.width-reduced");
    assert!(findings.windows(2).any(|pair| (&pair[0], &pair[1]) == (cause, consequence)));
    for field in ["host", "device", "caused_by"] {
        assert!(findings.iter().all(|finding| finding.get(field).is_some()), "{field}");
    }
}

#[test]
fn in_text_a_consequence_is_under_its_cause_and_is_not_counted() {
    let text = Ran::of(&mut ibscope("check --demo --host node03")).exits(1).stdout;
    let warnings = Vec::from_iter(text.split("\n\n").filter(|it| it.starts_with("WARNING")));
    let of_pcie = Vec::from_iter(warnings.iter().filter(|it| it.contains("[pcie.")));
    let [slot] = of_pcie[..] else { panic!("{text}") };
    assert!(slot.contains("  Effect PCIe can carry") && slot.contains("[pcie.limits-link]"));
    assert_eq!(slot.matches("  Cost ").count(), 1);
    let verdict = text.lines().next().unwrap();
    assert!(verdict.contains(&format!(" {} warning", warnings.len())), "{text}");
}
