//! One small paste for each way in which a reader can go wrong. Each is also tried as mail mangles it.

use itertools::Itertools;
use lab::{Ran, mangle};
use serde_json::{Value, json};

use crate::ibscope;

fn text(name: &str) -> String {
    std::fs::read_to_string(lab::project(&format!("tests/host/pastes/{name}.txt"))).unwrap()
}

fn run(command: &str, text: &str) -> Ran {
    Ran::with_input(&mut ibscope(&format!("{command} -")), text)
}

/// Nothing of it may be left unread, and it must give these warnings however it was pasted.
#[track_caller]
fn check(name: &str, alarms: &[&str]) -> Ran {
    let ran = run("check --json", &text(name)).exits(i32::from(!alarms.is_empty()));
    assert_eq!(ran.alarms(), alarms, "{name}");
    assert!(name.starts_with("mlxlink") || ran.json()["unread"] == json!([]), "{ran:?}");
    let verdict = |ran: &Ran| {
        let findings = ran.json()["findings"].as_array().unwrap().clone();
        (
            findings.iter().map(|it| it["summary"].clone()).collect_vec(),
            ran.json()["adapters"].clone(),
        )
    };
    for (form, pasted) in mangle::as_pasted(&text(name)) {
        assert_eq!(verdict(&run("check --json", &pasted)), verdict(&ran), "{name}, {form}");
    }
    ran
}

#[track_caller]
fn says(ran: &Ran, id: &str, words: &str) {
    let findings = ran.findings(id);
    assert!(
        findings.iter().any(|it| it.to_string().contains(words)),
        "{id}, {words}: {}",
        ran.stdout
    );
}

fn adapters(ran: &Ran) -> Vec<Value> {
    ran.json()["adapters"].as_array().unwrap().clone()
}

fn ports(ran: &Ran) -> Vec<usize> {
    adapters(ran).iter().map(|adapter| adapter["ports"].as_array().unwrap().len()).collect()
}

fn snapshot(text: &str) -> model::Snapshot {
    import::read(text.as_bytes()).unwrap()
}

#[test]
fn a_reader_stops_where_its_tool_does() {
    let ran = check("prose-rate-phantom-port", &[]);
    assert_eq!(ports(&ran), [1]);
    says(&ran, "measured.at-limit", "24.38");

    let ran = check("mlxlink-phantom-port", &["port.down"]);
    assert_eq!((ports(&ran), &adapters(&ran)[0]["name"]), (vec![1], &json!("mlx5_0")));

    check("ibswitches-before-iblinkinfo", &["link.speed-reduced"]);
    let links = run("fabric links --json", &text("ibswitches-before-iblinkinfo")).json();
    let switch = &links["links"][0]["to"];
    assert_eq!([&switch["name"], &switch["guid"]], ["edge-a", "0x0002c90300bb0010"]);
}

#[test]
fn a_reader_does_not_stop_short() {
    says(
        &check("commented-perftest", &["pcie.width-reduced"]),
        "measured.at-limit",
        "x8 link explains",
    );
    assert_eq!(snapshot(&text("host-with-capitals-dropped")).hosts.len(), 3);
    check("iblinkinfo-port-label", &["link.speed-reduced"]);
    says(&check("perftest-report-both", &[]), "measured.at-limit", "194");

    let operations = |text: &str| {
        let results = snapshot(text).hosts.remove(0).measurements;
        results.iter().map(|result| result.operation.unwrap().to_string()).collect_vec()
    };
    assert_eq!(operations(&text("post-list-title")), ["write", "read"]);
    let with_immediate = text("post-list-title").replace("RDMA_Read Post List", "Send_imm");
    assert_eq!(operations(&with_immediate), ["write", "send"]);
}

#[test]
fn no_evidence_is_dropped() {
    says(&check("ibqueryerrors-port-all", &["link.errors"]), "link.errors", "48,211");
    let ran = check("downgraded-without-lnkcap", &["pcie.width-reduced"]);
    assert!(ran.findings("pcie.width-reduced")[0]["cost_gbps"].is_null());

    let ran = run("check", &text("slow-run-dropped")).exits(1);
    assert!(ran.stdout.contains("18.40") && ran.stdout.contains("160.02"), "{}", ran.stdout);
    says(&check("average-far-below-peak", &["measured.stalls"]), "measured.stalls", "7.35");
    let ran = check("gpu-memory-ignored", &["measured.below-expected"]);
    says(&ran, "measured.below-expected", "was GPU memory");
    says(&ran, "measured.below-expected", "with host memory");

    let ran = check("rdma-link-dropped", &[]);
    assert_eq!(ports(&ran), [1, 1]);
    says(&ran, "port.down", "bnxt_re1");
    let ran = check("latency-and-osu", &["measured.below-expected"]);
    says(&ran, "measured.below-expected", "9.38");
    says(&ran, "measured.latency", "15.02");
}

#[test]
fn errors_are_evidence() {
    let ran = check("perftest-failed-run", &["measured.failed"]);
    says(&ran, "measured.failed", "12");
    says(&ran, "measured.failed", "retry counter exceeded");
    says(&ran, "measured.at-limit", "A test failed all the same");
    let ran = check("smp-timeout-dropped", &["node.unreachable"]);
    says(&ran, "node.unreachable", "0,1,7");
    says(&ran, "node.unreachable", "incomplete");

    let failures = "$ lspci -vv\nbash: lspci: command not found\n$ dmesg\ndmesg: read kernel buffer failed: Operation not permitted\n";
    let report = run("check --json", &(text("soft-roce-rate") + failures)).json();
    let gaps = report["not_checked"].to_string();
    assert!(gaps.contains("Install pciutils") && gaps.contains("again with sudo"), "{gaps}");
}

#[test]
fn sources_are_joined() {
    says(
        &check("both-ends-and-perftest", &["measured.below-expected"]),
        "measured.below-expected",
        "48.70",
    );
    let ran = check("same-guid-before-and-after", &[]);
    assert_eq!(ports(&ran), [1]);
    says(&ran, "port.changed", "Init");
    assert_eq!(ports(&check("vf-listed-twice", &[])), [1]);

    let ran = check("perftest-mtu-ignored", &["port.mtu-small"]);
    let cost = ran.findings("port.mtu-small")[0]["cost_gbps"].as_f64().unwrap();
    assert_eq!(format!("{cost:.1}"), "10.9");
    let ran = check("at-limit-on-reduced-link", &["link.speed-reduced"]);
    says(&ran, "measured.at-limit", "reduced link explains");
    assert!(!ran.stdout.contains("healthy hosts reach"));
    says(&check("loopback-taken-as-wire", &[]), "measured.loopback", "not tested");
}

#[test]
fn the_order_of_sources_does_not_matter() {
    for name in [
        "both-ends-and-perftest",
        "at-limit-on-reduced-link",
        "rdma-link-dropped",
        "vf-listed-twice",
    ] {
        let clean = text(name);
        let reversed = clean
            .split("$ ")
            .collect_vec()
            .into_iter()
            .rev()
            .map(|part| format!("$ {part}\n"))
            .join("");
        let [clean, reversed] = [clean, reversed].map(|text| run("check --json", &text));
        assert_eq!(
            (reversed.alarms(), ports(&reversed)),
            (clean.alarms(), ports(&clean)),
            "{name}"
        );
    }
}

#[test]
fn no_wrong_claim_is_made() {
    assert_eq!(check("iwarp-unused-port", &[]).findings("port.down").len(), 1);
    let ran = run("check", &text("bluefield-down-linkup")).exits(1);
    assert!(ran.stdout.contains("subnet manager") && !ran.stdout.contains("Socket Direct"));
    assert!(adapters(&check("soft-roce-rate", &[]))[0]["ceiling_gbps"].is_null());

    let ran = check("bond-at-half", &[]);
    assert!(
        ran.findings("measured.at-limit").is_empty() && adapters(&ran)[0]["ceiling_gbps"].is_null()
    );
    let with_speed =
        text("bond-at-half").replace("link_layer:", "Effective speed: 400 Gb/sec\nlink_layer:");
    assert_eq!(run("check --json", &with_speed).alarms(), ["measured.below-expected"]);
}

#[test]
fn interrupts_are_read_for_each_host_and_from_vector_0() {
    assert_eq!(snapshot(&text("interrupts-of-two-hosts")).hosts.len(), 2);
    let shown = run("irq show", &text("interrupts-of-two-hosts"));
    assert!(shown.stdout.contains("04:00.0") && shown.stdout.contains("82:00.0"), "{shown:?}");

    let vectors = |text: &str| {
        let report = run("irq show --json", text).json();
        let all = report["irqs"].as_array().unwrap().iter();
        all.filter_map(|it| it["vector"].as_u64()).collect_vec()
    };
    assert_eq!(vectors(&text("mlx5-vectors-from-one")), [0, 1, 2, 3]);
}

#[test]
fn fragments_are_not_refused() {
    let result = snapshot(&text("perftest-json")).hosts.remove(0).measurements.remove(0);
    assert_eq!(format!("{:.2}", result.rate.0), "93.87");
    // As perftest 4.5 writes it.
    let invalid = text("perftest-json").replace('"', "").replace(", ", ",\n").replace("{ ", "{\n");
    assert_eq!(snapshot(&invalid).hosts[0].measurements, [result]);

    let ran = check("dmesg-pcie-limited", &["pcie.width-reduced", "pcie.speed-reduced"]);
    says(&ran, "pcie.width-reduced", "5d:02.0");
    let ran = check("acsctl-grep", &[]);
    says(&ran, "pcie.acs-redirect", "lspci");
}

#[test]
fn what_is_not_read_is_named_with_its_lines() {
    let unknown = "Any idea what is wrong?\n$ frobnicate --all\nlane0   ok   17\nlane1   bad  9911\n$ iperf3 -c b\n[ ID] Interval  Transfer\n[  5]   0.00-1.00   sec  1 GBytes\n";
    let paste = format!("{unknown}{}", text("vf-listed-twice"));
    let report = run("check --json", &paste).success().json();
    let unread = report["unread"].as_array().unwrap().iter();
    let unread = unread.map(|it| {
        format!("{} {}-{} {}", it["file"], it["first_line"], it["last_line"], it["looks_like"])
    });
    let expected = [
        r#""standard input" 2-4 "the output of frobnicate""#,
        r#""standard input" 5-7 "iperf or qperf""#,
    ];
    assert_eq!(unread.collect_vec(), expected);

    let shown = run("check", &paste).stdout;
    assert!(shown.contains("Not read") && shown.contains("ib_write_bw"), "{shown}");
    assert!(shown.lines().next().unwrap().contains("not read"), "{shown}");
}
