//! The command's files, signals and console.

use std::fs;
use std::process::Command;

use lab::daemon::Daemon;
use lab::{Ran, need};
use rustix::process::Signal;

use crate::{IBSCOPE, console, on, ours, tree};

#[test]
fn sighup_reads_the_partitions_again_and_a_bad_file_changes_nothing() {
    let sim = need!(tree(4));
    let write = |text: &str| fs::write(sim.folder().join("partitions"), text).unwrap();
    let keys = || on(&sim, "H3", "smpquery -D pkeys 0").success().stdout;
    write("Default=0x7fff, ipoib : ALL=full;\r\nblue=0x11 :\r\n  0x0002c90300000007=full;\r\n");
    let mut manager = ours(&sim, "H0", "--partitions partitions");
    assert!(keys().contains("0xffff 0x8011 0x0000"));
    write("Default=0x7fff : ALL=full;\nred=0x22 : ALL=most;\n");
    manager.signal(Signal::HUP);
    manager.wait_for_log("line 2");
    assert!(keys().contains("0xffff 0x8011 0x0000"));
    write("red=0x22 : ALL_CAS;\n");
    manager.signal(Signal::HUP);
    manager.wait_for_log("swept for new partitions");
    assert!(keys().contains("0x7fff 0x0000 0x0022"));

    console(&sim, "reroute").success();
    manager.wait_for_log("swept for `reroute`");
    assert!(console(&sim, "status").success().stdout.contains("master"));
    assert_eq!(manager.end(Signal::TERM), Some(0));
}

#[test]
fn a_key_that_is_not_honoured_is_named_and_an_unsafe_one_is_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let run = |keys: &str| {
        fs::write(&file, keys).unwrap();
        Ran::of(
            Command::new(IBSCOPE)
                .args(["sm", "--demo", "--json", "--opensm-conf"])
                .arg(file.path()),
        )
    };
    assert_eq!(
        run("routing_engine ftree\nsm_priority 3\n").success().json()["ignored_keys"],
        serde_json::json!(["routing_engine"])
    );
    assert!(run("# lmc 2\n").exits(2).stderr.contains("sets no key"));
    assert!(run("lmc 0\nm_key_per_port TRUE\n").exits(2).stderr.contains("m_key_per_port"));
}

#[test]
fn with_serve_one_discovery_serves_both_managers() {
    let sim = need!(tree(4));
    let daemon = Daemon::start(
        sim.daemon(IBSCOPE).args("sm --apply --serve --state state --sweep-time 1".split(' ')),
    );
    sim.say("Unlink \"L2\"[4]");
    daemon.wait_for("the loss", || {
        daemon.json("findings")["findings"].to_string().contains("link.lost")
    });
    daemon.wait_for("the event", || daemon.json("events").to_string().contains("a link trap from"));
    assert!(daemon.get("/sm").1.contains("href=\"link?port=L2%3A4\""));
    assert_eq!(
        (daemon.json("sm")["state"].as_str(), daemon.metrics()["ibscope_sm_discoveries_total"]),
        (Some("master"), 1.0)
    );
}
