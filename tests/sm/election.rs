//! OpenSM as the other manager, in either role.

use std::fs;

use lab::daemon::Daemon;
use lab::ibsim::Ibsim;
use lab::need;
use rustix::process::Signal;

use crate::{assert_up, lids, on, opensm, ours, tree};

/// Ours runs on H0, and OpenSM on H7.
const PORTS: [&str; 2] = ["0x2c90300000001", "0x2c9030000000f"];

fn start_opensm(sim: &Ibsim) -> Daemon {
    fs::write(sim.folder().join("quick.conf"), "sminfo_polling_timeout 500\nsm_priority 5\n")
        .unwrap();
    opensm(sim, "H7", "-F quick.conf")
}

/// Until this one is master and hosts know it, and the other, if it runs, stands by.
fn wait_for_master(sim: &Ibsim, daemon: &Daemon, master: usize, other_runs: bool) {
    daemon.wait_for("one master", || {
        let known = on(sim, "H3", "sminfo").stdout;
        let other = || on(sim, "H3", &format!("sminfo -G {}", PORTS[1 - master])).stdout;
        known.contains(PORTS[master])
            && known.contains("SMINFO_MASTER")
            && (!other_runs || other().contains("SMINFO_STANDBY"))
    });
}

#[test]
fn the_higher_priority_leads_whoever_starts_and_the_other_takes_over_after_a_kill() {
    for (priority, master) in [(9, 0), (1, 1)] {
        for ours_is_first in [true, false] {
            let sim = need!(tree(4));
            let start_ours = || ours(&sim, "H0", &format!("--priority {priority}"));
            let first = if ours_is_first { start_ours() } else { start_opensm(&sim) };
            let before = lids(&sim);
            let mut both =
                if ours_is_first { [first, start_opensm(&sim)] } else { [start_ours(), first] };
            wait_for_master(&sim, &both[0], master, true);
            both[master].end(Signal::KILL);
            wait_for_master(&sim, &both[0], 1 - master, false);
            assert_eq!(lids(&sim), before);
            assert_up(&sim);
        }
    }
}
