//! Totals against values planted in ibsim.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use lab::daemon::Daemon;
use lab::ibsim::{Ibsim, Mads};
use lab::{Ran, need};
use rustix::process::Signal;
use serde_json::json;

use crate::{IBSCOPE, Served, items, small_fabric, texts};

pub fn plant(sim: &Ibsim, counter: &str, value: u64) {
    sim.say(&format!("PerformanceSet \"L1\"[2] PortCounters.{counter}={value}"));
}

pub fn lid_of_l1(sim: &Ibsim) -> String {
    let switches = sim.run("ibswitches").success().stdout;
    let line = switches.lines().find(|line| line.contains("\"L1\"")).unwrap();
    line.split(" lid ").nth(1).unwrap().split(' ').next().unwrap().to_owned()
}

/// What `perfquery` shows, given its arguments.
pub fn hardware(sim: &Ibsim, arguments: &str, counter: &str) -> u64 {
    let shown = sim.run(&format!("perfquery {arguments}")).success().stdout;
    let line = shown.lines().find(|line| line.starts_with(&format!("{counter}:"))).unwrap();
    line.rsplit('.').next().unwrap().parse().unwrap()
}

#[test]
fn totals_equal_what_was_planted_across_our_clears_and_saturation() {
    let sim = need!(small_fabric());
    let port = format!("{} 2", lid_of_l1(&sim));
    plant(&sim, "SymbolErrorCounter", 100);
    plant(&sim, "LinkDownedCounter", 7);
    let served = Served::on(&sim, "--clear");
    assert_eq!(served.total("L1:2", "symbol_error"), 100);

    for (planted, total, left) in
        [(40_000, 40_000, 40_000), (60_000, 60_000, 0), (62_000, 122_000, 0)]
    {
        plant(&sim, "SymbolErrorCounter", planted);
        served.sweep();
        assert_eq!(served.total("L1:2", "symbol_error"), total);
        assert_eq!(hardware(&sim, &port, "SymbolErrorCounter"), left);
    }
    assert_eq!(served.end("L1:2")["counters"]["at_least"], json!([]));

    plant(&sim, "SymbolErrorCounter", 65_535);
    served.sweep();
    plant(&sim, "SymbolErrorCounter", 5);
    served.sweep();
    assert_eq!(served.total("L1:2", "symbol_error"), 122_000 + 65_535 + 5);
    assert_eq!(served.end("L1:2")["counters"]["at_least"], json!(["symbol_error"]));
    assert_eq!(served.total("L1:2", "link_downed"), 7);
    assert_eq!(hardware(&sim, &port, "LinkDownedCounter"), 7);
}

#[test]
fn another_tool_s_clear_of_one_counter_leaves_seven_drops_seven() {
    let sim = need!(small_fabric());
    let port = format!("{} 2", lid_of_l1(&sim));
    plant(&sim, "SymbolErrorCounter", 100);
    plant(&sim, "LinkDownedCounter", 7);
    let served = Served::on(&sim, "");
    let totals = || ["symbol_error", "link_downed"].map(|counter| served.total("L1:2", counter));

    sim.run(&format!("perfquery -R {port} 0x1")).success();
    assert_eq!(
        ["SymbolErrorCounter", "LinkDownedCounter"].map(|c| hardware(&sim, &port, c)),
        [0, 7]
    );
    served.sweep();
    assert_eq!(totals(), [100, 7]);

    sim.run(&format!("perfquery -R {port}")).success();
    plant(&sim, "SymbolErrorCounter", 30);
    plant(&sim, "LinkDownedCounter", 1);
    served.sweep();
    assert_eq!(totals(), [130, 8]);
}

#[test]
fn without_clear_no_set_is_sent_and_a_stuck_counter_is_said() {
    let sim = need!(small_fabric());
    for (flags, sets) in [("", 0), ("--clear", 1)] {
        plant(&sim, "SymbolErrorCounter", 65_535);
        let mut served = Served::by(sim.counted(IBSCOPE), flags);
        served.sweep();
        let is_stuck = sets == 0;
        assert_eq!(served.finding_ids().contains(&"counter.saturated".into()), is_stuck);
        assert!(served.say("pm pe L1:2").contains("symbol_err_cnt       : 65535 (at least)"));
        let status = served.daemon.json("status");
        assert_eq!(served.daemon.end(Signal::TERM), Some(0));

        let ran = Ran { status: None, stdout: String::new(), stderr: served.daemon.log() };
        let mads = Mads::of(&ran).unwrap();
        assert_eq!(mads.sets, sets);
        assert_eq!(status["cost"]["performance_mads"], mads.performance);
        assert_eq!(status["cost"]["discovery_mads"], mads.all - mads.performance);
    }
}

#[test]
fn links_that_go_and_come_are_followed_beside_opensm() {
    let mut sim = need!(Ibsim::start(&lab::ibsim::fat_tree(2, 4, "4xEDR")));
    sim.manage();
    let served = Served::on(&sim, "");
    let found = served.daemon.json("status")["findings"].clone();
    assert_eq!([&found["error"], &found["warning"]], [0, 0]);
    for (port, command, event) in [
        (1, "Unlink", "link_down"),
        (1, "ReLink", "link_up"),
        (3, "Unlink", "link_down"),
        (3, "ReLink", "link_up"),
    ] {
        sim.say(&format!("{command} \"L2\"[{port}]"));
        served.daemon.wait_for(event, || {
            served.sweep();
            let events = served.daemon.json(&format!("events?port=L2:{port}"))["events"].clone();
            texts(&events, "kind")
                .iter()
                .find(|kind| kind.starts_with("link_"))
                .is_some_and(|it| it == event)
        });
    }
    served.daemon.wait_for("every port to be read again", || {
        served.sweep();
        served.daemon.json("status")["last_sweep"]["ports"] == 32
    });
    assert_eq!(items(&served.daemon.json("links")["links"]).len(), 16);
}

/// The daemon sweeps, saves and clears as fast as it can, and is scraped until it is killed.
#[test]
fn fifty_kills_neither_lower_a_total_nor_count_twice() {
    const SYMBOL_ERRORS: &str =
        r#"infiniband_switch_port_symbol_error_total{guid="0x0002c90400000001",port="2"}"#;
    let (sim, state) = (need!(small_fabric()), tempfile::tempdir().unwrap());
    let port = format!("{} 2", lid_of_l1(&sim));
    let spawn = || {
        let flags = ["serve", "--clear", "--sweep-time", "0.01", "--state"];
        Daemon::spawn(sim.daemon(IBSCOPE).args(flags).arg(state.path()))
    };
    let (mut chance, mut served, mut truth) = (fastrand::Rng::with_seed(9), BTreeMap::new(), 0);
    let mut scrape = |daemon: &Daemon, truth: u64| {
        let totals =
            daemon.metrics().into_iter().filter(|(name, _)| name.starts_with("infiniband_"));
        let totals = BTreeMap::from_iter(totals.filter(|(name, _)| name.contains("_total{")));
        for (name, total) in &totals {
            let before = served.insert(name.clone(), *total).unwrap_or(0.0);
            assert!(*total >= before, "{name} fell from {before} to {total}");
        }
        assert!(totals.get(SYMBOL_ERRORS).is_none_or(|total| *total == truth as f64));
        totals
    };

    for round in 0..50 {
        // Each value is below all before it, so that no clear can be mistaken for a rise.
        if hardware(&sim, &port, "SymbolErrorCounter") == 0 {
            plant(&sim, "SymbolErrorCounter", 64_000 - 100 * round);
            truth += 64_000 - 100 * round;
        }
        let mut daemon = spawn();
        // ibsim itself ends if a client dies while it attaches, which comes before the state is opened.
        daemon.wait_for_log("attached as client");
        if round % 3 > 0 {
            daemon = daemon.listening();
        }
        // So that some rounds clear, however slow the machine is.
        if round % 6 == 5 {
            daemon.wait_for("a sweep", || daemon.get("/healthz").0 == 200);
        }
        let end = Instant::now() + Duration::from_micros(chance.u64(..150_000));
        while Instant::now() < end {
            match daemon.address.is_empty() {
                true => std::thread::sleep(Duration::from_millis(1)),
                false => drop(scrape(&daemon, truth)),
            }
        }
        assert_eq!(daemon.end(Signal::KILL), None, "{}", daemon.log());
        // A client that is killed keeps its slot.
        sim.say("X 0");
    }

    let daemon = spawn().listening();
    daemon.wait_for("a sweep", || daemon.get("/healthz").0 == 200);
    let totals = scrape(&daemon, truth);
    assert!(totals[SYMBOL_ERRORS] > 5.0 * 65_535.0, "too few of the rounds cleared");
    let sent = totals[&SYMBOL_ERRORS.replace("symbol_error", "transmit_packets")] as u64;
    assert!((1..=hardware(&sim, &format!("-x {port}"), "PortXmitPkts")).contains(&sent));
}
