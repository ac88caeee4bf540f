//! `serve` and `console`, run as a user runs them: on the demo, on a made-up sysfs, and in ibsim.

mod api;
mod console;
mod http;
mod lifecycle;
mod local;
mod losses;
mod prometheus;
mod state;
mod totals;

use std::path::Path;
use std::process::Command;

use lab::Ran;
use lab::daemon::Daemon;
use lab::ibsim::Ibsim;
use rustix::process::{Resource, Rlimit, prlimit};
use serde_json::Value;
use tempfile::TempDir;

const IBSCOPE: &str = env!("CARGO_BIN_EXE_ibscope");

fn ibscope(words: &str) -> Command {
    let mut command = Command::new(IBSCOPE);
    command.args(words.split_whitespace());
    command
}

fn console(state: &Path, words: &str) -> Command {
    let mut command = ibscope("console --state");
    command.arg(state).args(words.split_whitespace());
    command
}

/// Eight hosts `H0`… under leaves `L0`…`L3` and spines `S0` and `S1`, routed by OpenSM.
fn small_fabric() -> Result<Ibsim, lab::Missing> {
    let sim = Ibsim::start(&lab::ibsim::fat_tree(2, 4, "4xEDR"))?;
    sim.route();
    Ok(sim)
}

/// Six hosts with this many rails, and OpenSM running on the first.
fn managed_rack(rails: u8) -> Result<Ibsim, lab::Missing> {
    let mut sim = Ibsim::start(&lab::rack::Rack::new(6, rails).topology())?;
    sim.manage();
    Ok(sim)
}

/// A daemon with a state folder of its own.
struct Served {
    daemon: Daemon,
    state: TempDir,
}

impl Served {
    fn by(mut program: Command, flags: &str) -> Self {
        let state = tempfile::tempdir().unwrap();
        program.arg("serve").args(flags.split_whitespace()).arg("--state").arg(state.path());
        Self { daemon: Daemon::start(&mut program), state }
    }

    fn demo(flags: &str) -> Self {
        Self::by(ibscope(""), &format!("--demo {flags}"))
    }

    /// After its first sweep it sweeps only when told to.
    fn on(sim: &Ibsim, flags: &str) -> Self {
        Self::by(sim.daemon(IBSCOPE), &format!("--sweep-time 3600 {flags}"))
    }

    #[track_caller]
    fn say(&self, words: &str) -> String {
        Ran::of(&mut console(self.state.path(), words)).success().stdout
    }

    /// A limit on the size of its files stands in for a full disk.
    fn set_disk_full(&self, is_full: bool) {
        let limit = Rlimit { current: is_full.then_some(16 << 10), maximum: None };
        prlimit(Some(self.daemon.pid()), Resource::Fsize, limit).unwrap();
    }

    fn sweep(&self) {
        self.say("perfmgr sweep");
    }

    /// The end of a link that `NODE:PORT` names.
    fn end(&self, port: &str) -> Value {
        let (node, number) = port.split_once(':').unwrap();
        let ports = self.daemon.json(&format!("node?node={node}"))["ports"].clone();
        items(&ports)
            .iter()
            .find(|end| end["port"].as_u64() == number.parse().ok())
            .unwrap()
            .clone()
    }

    fn total(&self, port: &str, counter: &str) -> u64 {
        self.end(port)["counters"]["totals"][counter].as_u64().unwrap()
    }

    fn causes(&self) -> Vec<String> {
        lab::causes(&self.daemon.json("findings"))
    }

    fn finding_ids(&self) -> Vec<String> {
        texts(&self.daemon.json("findings")["findings"], "id")
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap_or_else(|| panic!("{list} is no list"))
}

fn texts(list: &Value, field: &str) -> Vec<String> {
    items(list).iter().map(|item| item[field].as_str().unwrap().to_owned()).collect()
}
