use std::collections::BTreeMap;

use lab::ibsim::{Ibsim, Mads, fat_tree};
use lab::{Ran, need};
use model::Counter;
use serde_json::{Value, json};

use crate::{ibscope, live, unwrapped};

/// perfquery's `Name:....value` lines.
pub fn perfquery(sim: &Ibsim, arguments: &str) -> BTreeMap<String, u64> {
    let text = sim.run(&format!("perfquery {arguments}")).success().stdout;
    let fields = text.lines().filter_map(|line| line.split_once(':'));
    fields
        .filter_map(|(name, value)| Some((name.into(), value.trim_matches('.').parse().ok()?)))
        .collect()
}

/// The error counters that ibsim has.
pub fn errors() -> impl Iterator<Item = Counter> {
    (Counter::errors() - Counter::Qp1Dropped).iter()
}

/// Gives each error counter of a port its own value, from `first` up.
pub fn plant(sim: &Ibsim, port: &str, first: u64) {
    for (value, counter) in (first..).zip(errors()) {
        sim.say(&format!("PerformanceSet {port} PortCounters.{}={value}", counter.name()));
    }
}

fn ports(ran: &Ran) -> Vec<Value> {
    ran.json()["ports"].as_array().unwrap().clone()
}

fn errors_equal_perfquery_s(sim: &Ibsim, planted: [&str; 2]) {
    sim.route();
    plant(sim, planted[0], 1);
    plant(sim, planted[1], 3);
    let with_errors = ports(&live(sim, "fabric counters --errors --json").success());
    assert_eq!(with_errors.len(), 2);
    let all = ports(&live(sim, "fabric counters --window 64 --json").success());
    let same_port = |a: &Value, b: &Value| (&a["guid"], &a["port"]) == (&b["guid"], &b["port"]);
    let again = all.iter().filter(|port| with_errors.iter().any(|other| same_port(port, other)));
    for port in with_errors.iter().chain(again).chain(all.iter().step_by(all.len() / 10)) {
        let theirs = perfquery(sim, &format!("{} {}", port["lid"], port["port"]));
        for counter in errors() {
            assert_eq!(port["counters"][counter.key()], theirs[counter.name()], "{port}");
        }
    }
    assert!(with_errors.iter().all(|port| errors().all(|c| port["counters"][c.key()] != 0)));
}

#[test]
fn errors_equal_perfquery_s_on_a_qdr_cluster() {
    let sim = need!(Ibsim::of_capture("ibnetdiscover/colorado-qdr-2014.topo"));
    errors_equal_perfquery_s(&sim, [r#""S-0002c90200417c80"[3]"#, r#""H-0002c90300088772"[1]"#]);
}

#[test]
fn errors_equal_perfquery_s_on_an_fdr10_cluster() {
    let sim = need!(Ibsim::of_capture("ibnetdiscover/sx6036-2014.topo"));
    errors_equal_perfquery_s(&sim, [r#""S-f4521403001167a0"[2]"#, r#""H-24be05ffff98bb40"[2]"#]);
}

#[test]
fn errors_equal_perfquery_s_on_two_thousand_hosts() {
    let sim = need!(Ibsim::start(&fat_tree(3, 20, "4xHDR")));
    errors_equal_perfquery_s(&sim, [r#""A7_3"[15]"#, r#""H1999"[1]"#]);
}

#[test]
fn one_port_is_read_alone_in_bytes_and_with_what_is_stuck_marked() {
    let sim = need!(Ibsim::start(&fat_tree(2, 4, "4xHDR")));
    let unmanaged = live(&sim, "fabric counters").exits(2);
    assert!(unwrapped(&unmanaged.stderr).contains("which a subnet manager sets up"));
    sim.route();
    sim.say(r#"PerformanceSet "L3"[2] PortCounters.SymbolErrorCounter=65535"#);
    sim.say(r#"PerformanceSet "L3"[2] PortCountersExtended.PortXmitData=5000000000"#);

    let ran = live(&sim, "fabric counters L3:2 --json").success();
    assert_eq!(Mads::of(&ran).unwrap().performance, 3);
    let [port] = &ports(&ran)[..] else { panic!("{ran:?}") };
    assert_eq!(port["saturated"], json!(["symbol_error"]));
    let words = perfquery(&sim, &format!("-x {} 2", port["lid"]))["PortXmitData"];
    assert!(words >= 5_000_000_000);
    assert_eq!(port["counters"]["port_xmit_data_bytes"], words * 4);

    let text = unwrapped(&live(&sim, "fabric counters L3:2 --interval 0.05").success().stdout);
    assert!(text.contains("L3:2, facing H7 mlx5_0:1"), "{text}");
    assert!(text.contains("SymbolErrorCounter 65,535 or more ?"), "{text}");
    assert!(text.contains("PortXmitData 20.00 GB"), "{text}");
}

#[test]
fn the_demo_gives_rates_over_any_interval_at_once() {
    let ran = Ran::of(&mut ibscope("fabric counters --demo leaf2 --interval 600")).success();
    let text = unwrapped(&ran.stdout);
    assert!(text.starts_with("Errors counted on 1 of 6 ports; rising on 1. This is a simulated"));
    assert!(text.contains("leaf2:5 40.00 Gb/s 40.00 Gb/s 0 16,800"), "{text}");
    assert!(text.contains("facing spine1:2 SymbolErrorCounter 16,800 +2,400 in 600 s"), "{text}");
}

#[test]
fn a_snapshot_gives_the_counters_that_it_saved() {
    let snapshot = Ran::of(&mut ibscope("snapshot --demo")).success().stdout;
    let read = |line| Ran::with_input(&mut ibscope(line), &snapshot);
    assert_eq!(read("fabric counters - --errors --json").json()["ports_with_errors"], 3);
    let one = ports(&read("fabric counters leaf2:5 - --json"));
    assert_eq!((one.len(), &one[0]["rise"]["symbol_error"]), (1, &40.into()));
    assert!(read("fabric counters leaf2:9 -").exits(2).stderr.contains("leaf2 has no port 9"));
    assert!(read("fabric counters - --interval 5").exits(2).stderr.contains("live subnet"));
}
