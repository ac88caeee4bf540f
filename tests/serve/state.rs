//! A state folder that is full, gone, damaged or another mode's, and the files in it.

use std::fs;
use std::os::unix::fs::symlink;

use lab::daemon::Daemon;
use lab::{Ran, need};
use rustix::process::Signal;

use crate::totals::{hardware, lid_of_l1, plant};
use crate::{IBSCOPE, Served, console, ibscope, items, small_fabric};

/// Standard error, without its line breaks.
fn refusal(command: &mut std::process::Command) -> String {
    Vec::from_iter(Ran::of(command).exits(2).stderr.split_whitespace()).join(" ")
}

#[test]
fn nothing_is_cleared_while_it_cannot_be_saved() {
    let sim = need!(small_fabric());
    let port = format!("{} 2", lid_of_l1(&sim));
    let mut served = Served::on(&sim, "--clear");
    served.set_disk_full(true);
    plant(&sim, "SymbolErrorCounter", 61_000);
    served.sweep();
    assert_eq!(hardware(&sim, &port, "SymbolErrorCounter"), 61_000);

    served.daemon.end(Signal::KILL);
    let mut again = sim.daemon(IBSCOPE);
    served.daemon =
        Daemon::start(again.args(["serve", "--clear", "--state"]).arg(served.state.path()));
    assert_eq!(served.total("L1:2", "symbol_error"), 61_000);
    assert_eq!(hardware(&sim, &port, "SymbolErrorCounter"), 0);
}

#[test]
fn what_cannot_be_saved_gives_exit_status_2() {
    let mut served = Served::demo("--sweep-time 3600");
    served.set_disk_full(true);
    let total = served.total("leaf1:1", "port_xmit_data");
    for command in ["pm clear_counters", "pm clear_inactive"] {
        let said = refusal(&mut console(served.state.path(), command));
        assert!(said.contains("cannot be saved") && said.contains("stay as they were"), "{said}");
    }
    assert!(total > 0 && served.total("leaf1:1", "port_xmit_data") == total);
    assert_eq!(served.daemon.end(Signal::TERM), Some(2));
    assert!(served.daemon.log().contains("the state cannot be saved"));
}

#[test]
fn a_removed_folder_is_made_again_with_its_lock_its_console_and_its_history() {
    let mut served = Served::demo("--sweep-time 0.2");
    let since =
        |served: &Served| served.end("leaf1:1")["counters"]["since"].to_string()[..20].to_owned();
    let points = |served: &Served| {
        items(&served.daemon.json("history?port=leaf1:1")["ends"][0]["points"]).len()
    };
    served.daemon.wait_for("some history", || points(&served) >= 5);
    let before = since(&served);
    // In one step, so that the daemon cannot write into a folder that is half removed.
    let bin = tempfile::tempdir().unwrap();
    fs::rename(served.state.path(), bin.path().join("state")).unwrap();
    drop(bin);
    let rebuilds = || served.daemon.metrics()["ibscope_state_rebuilds_total"];
    served.daemon.wait_for("a new state", || rebuilds() == 1.0);
    assert!(served.say("perfmgr").contains("state.db or its log was removed"));

    let mut again = ibscope("serve --demo --sweep-time 3600 --state");
    again.arg(served.state.path());
    let mut second = ibscope("serve --demo --listen 127.0.0.1:0 --state");
    assert!(refusal(second.arg(served.state.path())).contains("another `ibscope serve`"));
    served.daemon.end(Signal::KILL);
    served.daemon = Daemon::start(&mut again);
    assert_eq!(since(&served), before);
    assert!(points(&served) >= 6);
}

#[test]
fn an_empty_database_is_reported() {
    let state = tempfile::tempdir().unwrap();
    fs::write(state.path().join("state.db"), "").unwrap();
    let daemon = Daemon::start(ibscope("serve --demo --state").arg(state.path()));
    assert!(daemon.log().contains("WARN state.db is damaged (it is empty)"), "{}", daemon.log());
    assert_eq!(daemon.metrics()["ibscope_state_rebuilds_total"], 1.0);
}

#[test]
fn the_demo_and_a_real_daemon_refuse_each_other_s_state() {
    let sim = need!(small_fabric());
    let (mut real, mut demo) = (Served::on(&sim, ""), Served::demo(""));
    for (served, flags) in [(&mut real, "--demo"), (&mut demo, "")] {
        assert_eq!(served.daemon.end(Signal::TERM), Some(0));
        let file = served.state.path().join("state.db");
        let before = fs::read(&file).unwrap();
        for flags in [flags, "--local"] {
            let mut serve = sim.command(IBSCOPE);
            serve.args(["serve", "--listen", "127.0.0.1:0"]).args(flags.split_whitespace());
            let said = refusal(serve.arg("--state").arg(served.state.path()));
            assert!(said.contains("state.db is the state of `serve"), "{said}");
        }
        assert!(fs::read(&file).unwrap() == before);
    }
}

#[test]
fn a_dump_is_never_written_over_the_state_or_the_settings() {
    let folder = tempfile::tempdir().unwrap();
    let (conf, link) = (folder.path().join("opensm.conf"), folder.path().join("link"));
    fs::write(&conf, "perfmgr_sweep_time_s 3600\n").unwrap();
    let served = Served::demo(&format!("--opensm-conf {}", conf.display()));
    symlink(served.state.path().join("state.db"), &link).unwrap();
    let names =
        ["state.db", "./state.db-wal", "console.sock", "fabric-undo.json", "irq-undo.lock", "."];
    let names = names.into_iter().chain([conf.to_str().unwrap(), link.to_str().unwrap()]);
    for (n, name) in names.enumerate() {
        let text = format!("perfmgr_sweep_time_s 3600\nevent_db_dump_file {name}\n");
        fs::write(&conf, &text).unwrap();
        served.daemon.signal(Signal::HUP);
        served
            .daemon
            .wait_for(name, || served.daemon.log().matches("settings reloaded").count() > n);
        let said = refusal(&mut console(served.state.path(), "pm dump_counters"));
        assert!(said.contains("give event_db_dump_file another name"), "{name}: {said}");
        assert_eq!(fs::read_to_string(&conf).unwrap(), text);
    }
    assert!(fs::read(&link).unwrap().starts_with(b"SQLite"));
    assert!(!served.state.path().join("fabric-undo.json").exists());
}
