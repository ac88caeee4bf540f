//! Settings, signals, and a state folder that is taken or full.

use std::fs;

use lab::daemon::Daemon;
use lab::{Ran, need};
use rustix::process::Signal;

use crate::{Served, console, ibscope, items};

fn setting(served: &Served, label: &str) -> String {
    let state = served.say("perfmgr");
    let line =
        state.lines().find_map(|line| line.split_once(": ").filter(|(l, _)| l.trim() == label));
    line.unwrap_or_else(|| panic!("no {label} in\n{state}")).1.to_owned()
}

const LABELS: [&str; 11] = [
    "sweep time",
    "outstanding queries max",
    "outstanding SMPs max",
    "ignore CAs",
    "follow redirections",
    "remove missing nodes from DB",
    "query ClassPortInfo",
    "log errors",
    "log xmit_wait",
    "xmit_wait threshold",
    "dump file",
];

fn settings(served: &Served) -> String {
    LABELS.map(|label| setting(served, label)).join(" ")
}

#[test]
fn real_sites_files_load_with_their_values() {
    for (file, seconds) in [("minimal.conf", 180), ("qnib.conf", 5), ("scinet10-master.conf", 180)]
    {
        let values = format!(
            "{seconds}s 500 4 FALSE TRUE TRUE TRUE TRUE FALSE 65535 opensm_port_counters.log"
        );
        let file = need!(lab::capture(&format!("opensm-conf/{file}")));
        assert_eq!(settings(&Served::demo(&format!("--opensm-conf {}", file.display()))), values);
    }
}

#[test]
fn flags_win_and_sighup_reloads_all_but_a_bad_file() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "perfmgr_sweep_time_s 77\nperfmgr_max_outstanding_queries 9\n").unwrap();
    let served = Served::demo(&format!("--window 5 --opensm-conf {}", file.path().display()));
    assert!(settings(&served).starts_with("77s 5 5 FALSE"));

    let every_key = "perfmgr_sweep_time_s 1\nperfmgr_ignore_cas TRUE\nperfmgr_redir FALSE\n\
                     perfmgr_rm_nodes FALSE\nperfmgr_log_errors FALSE\nperfmgr_xmit_wait_log TRUE\n\
                     perfmgr_xmit_wait_threshold 10\nevent_db_dump_file all.log\n";
    fs::write(&file, every_key).unwrap();
    served.daemon.signal(Signal::HUP);
    served.daemon.wait_for_log("settings reloaded");
    let reloaded = "1s 5 5 TRUE FALSE FALSE TRUE FALSE TRUE 10 all.log";
    assert_eq!(settings(&served), reloaded);
    served.daemon.wait_for_log("leaf2:3 (0x0002c904000000a0): PortXmitWait +");
    served.sweep();
    assert!(!served.daemon.metrics().keys().any(|name| name.starts_with("infiniband_hca_port")));

    fs::write(&file, "# a comment\nperfmgr_sweep_time_s soon\n").unwrap();
    served.daemon.signal(Signal::HUP);
    served.daemon.wait_for_log("line 2: perfmgr_sweep_time_s");
    assert_eq!(settings(&served), reloaded);
    let refused =
        Ran::of(ibscope("serve --demo --listen 127.0.0.1:0 --opensm-conf").arg(file.path()));
    assert!(refused.exits(2).stderr.contains("line 2"));
}

#[test]
fn a_second_daemon_is_refused_and_sigterm_leaves_a_state_to_carry_on_from() {
    let mut served = Served::demo("--sweep-time 3600");
    let again = || {
        let mut command = ibscope("serve --demo --state");
        command.arg(served.state.path());
        command
    };
    let refusal = Ran::of(again().args(["--listen", "127.0.0.1:0"])).exits(2).stderr;
    assert!(refusal.replace('\n', " ").contains("`ibscope sm` is using it"), "{refusal}");
    let taken = Ran::of(ibscope("serve --demo --listen").arg(&served.daemon.address)).exits(2);
    assert!(taken.stderr.contains("cannot listen on"));

    let since = served.end("leaf1:1")["counters"]["since"].as_str().unwrap()[..19].to_owned();
    served.sweep();
    let mut second = again();
    assert_eq!(served.daemon.end(Signal::TERM), Some(0));
    let gone = Ran::of(&mut console(served.state.path(), "perfmgr")).exits(2);
    assert!(gone.stderr.contains("no `ibscope serve` is running"));
    served.daemon = Daemon::start(&mut second);
    assert!(served.end("leaf1:1")["counters"]["since"].as_str().unwrap().starts_with(&since));
    assert_eq!(items(&served.daemon.json("history?port=leaf1:1")["ends"][0]["points"]).len(), 2);
}

#[test]
fn on_a_full_disk_it_serves_on_says_so_and_catches_up() {
    let served = Served::demo("--sweep-time 0.05");
    served.set_disk_full(true);
    served.daemon.wait_for_log("not saving");
    let before = served.total("leaf1:1", "port_xmit_data");
    served.daemon.wait_for("totals to rise", || served.total("leaf1:1", "port_xmit_data") > before);
    assert_eq!(served.daemon.metrics()["ibscope_state_saving"], 0.0);
    assert!(served.daemon.get("/healthz").1.starts_with("ok, but not saving"));
    assert!(setting(&served, "saving").starts_with("FALSE"));

    served.set_disk_full(false);
    served.daemon.wait_for("a save", || served.daemon.get("/healthz") == (200, "ok\n".into()));
    assert!(served.daemon.log().contains("saving again"));
}

#[test]
fn sigterm_in_the_middle_of_a_sweep_is_a_clean_stop() {
    let sim = need!(lab::ibsim::Ibsim::start(&lab::ibsim::fat_tree(2, 20, "4xEDR")));
    sim.route();
    for _ in 0..5 {
        let mut served = Served::by(sim.daemon(crate::IBSCOPE), "--sweep-time 0.01 --window 128");
        assert_eq!(served.daemon.end(Signal::TERM), Some(0), "{}", served.daemon.log());
    }
}

#[test]
fn a_sweep_that_overruns_says_so() {
    let served = Served::by(ibscope(""), "--demo-hosts 648 --sweep-time 0.01");
    served.daemon.wait_for_log("of its 10ms, so the next one starts late");
    let overruns = |served: &Served| served.daemon.json("status")["overruns"].as_u64().unwrap();
    served.daemon.wait_for("the count", || overruns(&served) > 0);
    assert!(served.daemon.metrics()["ibscope_sweep_overruns_total"] >= 1.0);
    assert_eq!(overruns(&Served::demo("--sweep-time 3600")), 0);
}

#[test]
fn sighup_keeps_the_settings_of_a_file_that_was_emptied() {
    let folder = tempfile::tempdir().unwrap();
    let (conf, map) = (folder.path().join("opensm.conf"), folder.path().join("names"));
    let fill = || {
        fs::write(&conf, "perfmgr_sweep_time_s 77\n").unwrap();
        fs::write(&map, "0x0002c904000000a0 \"rack2\"\n").unwrap();
    };
    fill();
    let flags = format!("--opensm-conf {} --node-name-map {}", conf.display(), map.display());
    let served = Served::demo(&flags);
    for (n, (file, left)) in [(&conf, ""), (&conf, "# soon\r\n\n"), (&map, "")].iter().enumerate() {
        fill();
        fs::write(file, left).unwrap();
        served.daemon.signal(Signal::HUP);
        let warnings =
            || served.daemon.log().matches("WARN the settings stay as they were").count();
        served.daemon.wait_for("a warning", || warnings() > n);
        served.sweep();
        assert_eq!(setting(&served, "sweep time"), "77s");
        assert!(served.say("pm pc rack2:1").contains("\"rack2\""));
    }
}
