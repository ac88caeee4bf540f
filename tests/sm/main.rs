//! `sm` in ibsim, judged by OpenSM, osmtest, infiniband-diags, ibdmchk and tshark.

mod administration;
mod command;
mod election;
mod sets;
mod start;

use std::fs;
use std::process::Command;

use lab::daemon::Daemon;
use lab::ibsim::{Ibsim, fat_tree};
use lab::{Missing, Ran};

const IBSCOPE: &str = env!("CARGO_BIN_EXE_ibscope");
/// With several, the port by which OpenSM first enters a switch varies, and with it LocalPortNum.
const ONE_THREAD: &str = "-d1";

fn tree(radix: u8) -> Result<Ibsim, Missing> {
    Ok(Ibsim::start(&fat_tree(2, radix, "4xHDR"))?.with_whole_sa())
}

/// A line of plain words, on this host.
fn on(sim: &Ibsim, host: &str, line: &str) -> Ran {
    let mut words = line.split(' ');
    let program = words.next().map(|name| if name == "ibscope" { IBSCOPE } else { name });
    Ran::of(sim.command(program.unwrap()).args(words).env("SIM_HOST", host))
}

/// Runs until it has swept or stands by.
fn ours(sim: &Ibsim, host: &str, flags: &str) -> Daemon {
    let mut command = sim.daemon(IBSCOPE);
    command.args(["sm", "--apply", "--state", "state"]).args(flags.split_whitespace());
    let daemon = Daemon::background(command.env("SIM_HOST", host));
    daemon.wait_for("a sweep", || {
        ["swept for", "is standby"].iter().any(|it| daemon.log().contains(it))
    });
    daemon
}

/// Runs until it has swept or stands by.
fn opensm(sim: &Ibsim, host: &str, flags: &str) -> Daemon {
    let log = sim.folder().join("opensm.log");
    let _ = fs::remove_file(&log);
    let mut command = sim.daemon(lab::tool("opensm").unwrap().get_program());
    command.args([ONE_THREAD, "-d2", "-f"]).arg(&log).args(flags.split_whitespace());
    let daemon = Daemon::background(command.env("SIM_HOST", host));
    let has = |words| fs::read_to_string(&log).is_ok_and(|log| log.contains(words));
    daemon.wait_for("OpenSM", || has("SUBNET UP") || has("STANDBY"));
    daemon
}

fn console(sim: &Ibsim, words: &str) -> Ran {
    let mut command = Command::new(IBSCOPE);
    Ran::of(
        command
            .args(["console", "--state", "state", "sm"])
            .args(words.split(' '))
            .current_dir(sim.folder()),
    )
}

/// Each port's LID, GUID and name.
fn lids(sim: &Ibsim) -> Vec<String> {
    let ports = sim.run("ibnetdiscover -p").success().stdout;
    let port = |line: &str| Vec::from_iter(line.split_whitespace().take(4)).join(" ");
    let mut lids = Vec::from_iter(ports.lines().map(port));
    lids.sort();
    lids
}

/// Every link is Active, and the tables that `dump_fts` reads back are sound.
#[track_caller]
fn assert_up(sim: &Ibsim) {
    let links = sim.run("iblinkinfo").success().stdout;
    assert!(links.contains("Active") && !links.contains("Initialize") && !links.contains("Armed"));
    for (file, tool) in [("topo", "ibnetdiscover"), ("fts", "dump_fts -n")] {
        fs::write(sim.folder().join(file), sim.run(tool).success().stdout).unwrap();
    }
    let judged = Ran::of(
        Command::new(IBSCOPE)
            .args(["fabric", "routes", "topo", "fts", "--json"])
            .current_dir(sim.folder()),
    );
    let routes = &judged.json()["routes"];
    assert!(routes["unreachable"] == 0 && routes["credit_loop"] == false, "{routes}");
}
