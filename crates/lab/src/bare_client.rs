//! The least time that a number of MADs can take in ibsim: the cheapest query, and no other work.
//!
//! ibsim's library has to be preloaded, so a benchmark starts itself again to be this client.

use std::process::Command;
use std::time::{Duration, Instant};

use mad::wire::{Attribute, Class, Header, Method, NodeInfo};
use mad::{Address, DrPath, Mad, Transport, Umad};
use model::Lid;

use crate::ibsim::Ibsim;

/// A peer's time varies between machines, so a time within this many of the bare client's also
/// meets its target.
pub const NEAR_BARE: f64 = 1.3;

const VARIABLE: &str = "IBSCOPE_BENCH_BARE_CLIENT";

/// It prints the seconds that its MADs took.
pub fn command(sim: &Ibsim, mads: u64, window: u64) -> Command {
    let mut command = sim.command(std::env::current_exe().unwrap());
    command.env(VARIABLE, format!("{mads} {window}"));
    command
}

/// A benchmark calls this first. In a process that [`command`] started, it does not return.
pub fn run_if_asked() {
    let Ok(asked) = std::env::var(VARIABLE) else { return };
    let (mads, window) = asked.split_once(' ').unwrap();
    println!("{}", send(mads.parse().unwrap(), window.parse().unwrap()).as_secs_f64());
    std::process::exit(0);
}

fn send(mads: u64, window: u64) -> Duration {
    let mut port = Umad::open(None, None).unwrap();
    let (to, timeout) = (Address::subnet_agent(Lid(0xffff)), Duration::from_secs(60));
    let header = Header { attribute: NodeInfo::ID, ..Header::new(Class::Directed, Method::Get) };
    let mut query = Mad::new(&header);
    query.set_route(&DrPath::new(&[1]).unwrap());
    let started = Instant::now();
    for n in 0..mads + window {
        if n >= window {
            port.receive(port.now() + timeout).unwrap().expect("a reply");
        }
        if n < mads {
            port.send(&to, &query, timeout).unwrap();
        }
    }
    started.elapsed()
}
