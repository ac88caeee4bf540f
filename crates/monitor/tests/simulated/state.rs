//! What the state folder keeps, refuses and bounds.

use std::fs;
use std::path::Path;
use std::time::Duration;

use ibscope_monitor::{EventFilter, EventKind, Mode, Settings, Store, StoreError};
use mad::Transport;
use model::Counter::*;
use model::Gbps;

use crate::{Rig, SWEEP_TIME, calendar, tree};

/// What the sample holds. With `IBSCOPE_WRITE_SAMPLE`, a new schema's sample is made from it.
fn live_through_trouble(folder: &Path) -> sim::Subnet {
    let mut rig = Rig::in_folder(tree(), folder);
    rig.count("leaf1:2", SymbolErrors, 500);
    rig.count("leaf1:2", XmitData, 1 << 40);
    rig.count("node03", Vl15Dropped, 70_000);
    rig.sweep();
    rig.at("leaf1:2", |subnet, port| subnet.clear(port, SymbolErrors.into()));
    rig.count("leaf1:2", SymbolErrors, 40);
    rig.at("node08", |subnet, port| subnet.unplug(port));
    rig.sweep();
    rig.stop()
}

#[test]
fn the_sample_of_schema_1_is_carried_on_from() {
    carry_on_from("tests/samples/state-schema-1.db");
}

#[test]
fn the_sample_of_schema_2_is_carried_on_from() {
    carry_on_from("tests/samples/state-schema-2.db");
}

#[test]
fn the_sample_of_schema_3_is_carried_on_from() {
    carry_on_from("tests/samples/state-schema-3.db");
}

#[test]
fn the_events_of_each_schema_are_read_with_no_file_changed_or_made() {
    for schema in 1..=3 {
        let folder = tempfile::tempdir().unwrap();
        let sample =
            fs::read(lab::project(&format!("tests/samples/state-schema-{schema}.db"))).unwrap();
        fs::write(folder.path().join("state.db"), &sample).unwrap();
        let store = Store::open_to_read(folder.path()).unwrap();
        let mut filter = EventFilter::new(10);
        filter.add_node("node08", &store.known_fabric().unwrap()).unwrap();
        let kinds = store.search_events(&filter).unwrap().events.into_iter().map(|it| it.kind);
        assert_eq!(Vec::from_iter(kinds), [EventKind::LinkDown, EventKind::NodeWent]);
        drop(store);
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
        assert!(fs::read(folder.path().join("state.db")).unwrap() == sample);
    }
}

fn carry_on_from(sample: &str) {
    let (scratch, folder) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let mut subnet = live_through_trouble(scratch.path());
    if let Some(new_sample) = std::env::var_os("IBSCOPE_WRITE_SAMPLE") {
        fs::copy(scratch.path().join("state.db"), new_sample).unwrap();
    }
    fs::copy(lab::project(sample), folder.path().join("state.db")).unwrap();
    subnet.count(subnet.port("leaf1:2"), SymbolErrors, 2);
    subnet.unplug(subnet.port("leaf2:6"));

    for other in [Mode::Fabric, Mode::Local] {
        let refusal = Store::open(folder.path(), other).err();
        assert!(matches!(refusal, Some(StoreError::OtherMode { stored: Mode::Demo, .. })));
    }
    let mut rig = Rig::in_folder(subnet, folder.path());
    assert!(rig.0.status.rebuilt.is_none());
    assert_eq!(rig.total("leaf1:2", SymbolErrors), Some(542));
    assert_eq!(rig.total("leaf1:2", XmitData), Some(1 << 40));
    assert_eq!(rig.total("node08", XmitData), Some(0));
    let (noisy, stuck) = (rig.key("leaf1:2"), rig.key("node03"));
    assert_eq!(rig.0.view().port_totals(stuck).unwrap().totals.saturated(), Vl15Dropped);
    assert_eq!(
        rig.events(),
        [
            "node08 mlx5_0 left the subnet",
            "node08 mlx5_0:1 <-> leaf2:4 went down",
            "leaf2:6 <-> spine2:2 went down"
        ]
    );
    let store = rig.0.store().lock().unwrap();
    let errors = store.history(noisy).unwrap().into_iter().map(|point| point.errors);
    assert_eq!(Vec::from_iter(errors), [Some(500), Some(40), Some(2)]);
    assert_eq!(store.bursts(noisy).unwrap()[0].count, 542);
}

#[test]
fn a_folder_in_use_a_newer_schema_and_another_file_are_refused_untouched() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("state.db");
    let rig = Rig::in_folder(tree(), folder.path());
    assert!(matches!(Store::open(folder.path(), Mode::Demo), Err(StoreError::InUse)));
    rig.stop();

    let refusal = || {
        let before = fs::read(&file).unwrap();
        let error = Store::open(folder.path(), Mode::Demo).err().unwrap();
        assert!(fs::read(&file).unwrap() == before, "{error}");
        error
    };
    let run = |sql| rusqlite::Connection::open(&file).unwrap().execute_batch(sql).unwrap();
    run("PRAGMA user_version = 4");
    assert!(matches!(refusal(), StoreError::Newer(4)));
    run("PRAGMA user_version = 0; PRAGMA application_id = 0");
    assert!(matches!(refusal(), StoreError::Foreign));
    fs::write(&file, "some notes that somebody keeps here ".repeat(100)).unwrap();
    assert!(matches!(refusal(), StoreError::Foreign));
}

#[test]
fn a_real_subnet_s_state_of_schema_1_is_refused_to_the_demo() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("state.db");
    fs::copy(lab::project("tests/samples/state-schema-1.db"), &file).unwrap();
    let real = "UPDATE nodes SET guid = 0x506b4b03005c2740 WHERE name = 'node01 mlx5_0'";
    rusqlite::Connection::open(&file).unwrap().execute_batch(real).unwrap();
    let before = fs::read(&file).unwrap();
    let refusal = Store::open(folder.path(), Mode::Demo).err();
    assert!(matches!(refusal, Some(StoreError::OtherMode { stored: Mode::Fabric, .. })));
    assert!(fs::read(&file).unwrap() == before);
    Store::open(folder.path(), Mode::Fabric).unwrap();
}

#[test]
fn a_clock_that_jumps_ahead_and_back_drops_no_total_and_counts_no_burst_twice() {
    const JUMP: Duration = Duration::from_secs(40 * 86_400);
    let folder = tempfile::tempdir().unwrap();
    let mut rig = Rig::in_folder(tree(), folder.path());
    rig.count("node08", SymbolErrors, 9);
    rig.sweep();
    rig.at("node08", |subnet, port| subnet.unplug(port));
    for jump in [Duration::ZERO, JUMP, JUMP, Duration::ZERO, Duration::ZERO] {
        rig.count("leaf1:2", SymbolErrors, 10);
        rig.subnet().pass(SWEEP_TIME);
        let now = calendar(rig.subnet().now() + jump);
        rig.0.sweep(now).unwrap();
    }
    assert_eq!(rig.total("node08", SymbolErrors), Some(9));
    let port = rig.key("leaf1:2");
    let bursts = rig.0.store().lock().unwrap().bursts(port).unwrap();
    assert_eq!(Vec::from_iter(bursts.iter().map(|burst| burst.count)), [20, 30]);

    // The 30 days go on across restarts.
    rig.sweep_after(Duration::from_secs(20 * 86_400));
    let mut rig = Rig::in_folder(rig.stop(), folder.path());
    assert_eq!(rig.total("node08", SymbolErrors), Some(9));
    rig.sweep_after(Duration::from_secs(11 * 86_400));
    assert_eq!(rig.total("node08", SymbolErrors), None);
}

#[test]
fn the_history_is_bounded_exact_and_tells_when_a_link_began_to_fail() {
    const HOUR: Duration = Duration::from_secs(3600);
    let mut rig = Rig::new(tree(), Settings::default());
    rig.at("leaf1:5", |subnet, port| subnet.carry(port, Gbps(80.0)));
    (0..9 * 24).for_each(|_| rig.sweep_after(HOUR));
    let healthy_until = calendar(rig.subnet().now());
    rig.at("leaf1:5", |subnet, port| subnet.keep_counting(port, RcvErrors, 1.0));
    (0..200).for_each(|_| rig.sweep());

    let (port, total) = (rig.key("leaf1:5"), rig.total("leaf1:5", RcvErrors).unwrap());
    let store = rig.0.store().lock().unwrap();
    let points = store.history(port).unwrap();
    assert!((120..60 + 48 + 84).contains(&points.len()), "{}", points.len());
    let days = points.iter().map(|point| point.seconds).sum::<f64>() / 86_400.0;
    assert!((6.8..7.1).contains(&days), "{days}");
    assert!(points.iter().all(|point| (point.transmit_gbps.unwrap().0 - 80.0).abs() < 0.1));
    assert_eq!(points.iter().filter_map(|point| point.errors).sum::<u64>(), total);

    let [burst] = &store.bursts(port).unwrap()[..] else { panic!("one burst") };
    assert_eq!((burst.counter.as_str(), burst.count), ("port_rcv_errors", total));
    assert!(burst.first_at > healthy_until && burst.first_at <= healthy_until + SWEEP_TIME);
}

#[test]
fn a_node_that_left_is_forgotten_after_30_days_unless_it_is_to_be_kept() {
    for (rm_nodes, total) in [(true, None), (false, Some(0))] {
        let mut settings = Settings::default();
        settings.perfmgr.rm_nodes = rm_nodes;
        let mut rig = Rig::new(tree(), settings);
        rig.at("node08", |subnet, port| subnet.unplug(port));
        rig.sweep();
        rig.sweep_after(Duration::from_secs(31 * 86_400));
        assert_eq!(rig.total("node08", XmitData), total);
        rig.0.forget_inactive().unwrap();
        assert_eq!(rig.total("node08", XmitData), None);
    }
}
