//! `serve` beside OpenSM's perfmgr in one ibsim. docs/benchmarks/serve.md has the method.
//!
//! With `-- small`, `-- large` or `-- soak` it runs that part alone. `-- quick` is `large` with
//! fewer rounds.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use itertools::Itertools;
use lab::bare_client::NEAR_BARE;
use lab::daemon::{Daemon, request};
use lab::ibsim::{Ibsim, fat_tree};
use lab::{Ran, bare_client};

const IBSCOPE: &str = env!("CARGO_BIN_EXE_ibscope");
const ROUNDS: usize = 9;
const QUICK_ROUNDS: usize = 5;
const WINDOW: u64 = 128;
/// The most that a served sweep may take of OpenSM's time, when quiet and when waiting.
const TARGETS: [f64; 2] = [0.65, 0.95];
const SOAK_SWEEPS: u64 = 100;

/// It sweeps only when told to, and its subnet manager stays silent once the subnet is up.
const OPENSM_CONF: &str = "sweep_interval 0\nperfmgr TRUE\nperfmgr_sweep_time_s 60000\n\
                           perfmgr_max_outstanding_queries 128\nperfmgr_log_errors FALSE\n";

fn main() {
    bare_client::run_if_asked();
    let asked = Vec::from_iter(std::env::args().skip(1).filter(|word| !word.starts_with('-')));
    let is_asked = |part: &str| asked.is_empty() || asked.iter().any(|word| word == part);
    if is_asked("small") {
        Lab::start(20).race(ROUNDS);
    }
    if asked.iter().any(|word| word == "quick") {
        Lab::start(36).race(QUICK_ROUNDS);
    }
    if is_asked("large") || is_asked("soak") {
        let lab = Lab::start(36);
        is_asked("large").then(|| lab.race(ROUNDS));
        is_asked("soak").then(|| lab.soak());
    }
}

struct Lab {
    opensm: Child,
    sim: Ibsim,
    switches: Vec<String>,
}

impl Lab {
    fn start(radix: u8) -> Self {
        let topology = fat_tree(3, radix, "4xHDR");
        let switches = topology.lines().filter(|line| line.starts_with("Switch"));
        let switches = switches.map(|line| line.split('"').nth(1).unwrap().to_owned()).collect();
        let sim = Ibsim::start(&topology).unwrap();
        println!("\n{} hosts", usize::from(radix).pow(3) / 4);

        fs::write(sim.folder().join("perfmgr.conf"), OPENSM_CONF).unwrap();
        fs::write(sim.folder().join("tally"), [0; 48]).unwrap();
        let mut opensm = sim.counted("opensm");
        opensm.args(["-F", "perfmgr.conf", "-f", "perfmgr.log", "-d2", "--console", "local"]);
        opensm.env("COUNT_MADS_IN", "tally").stdin(Stdio::piped());
        let opensm = opensm.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let log = sim.folder().join("perfmgr.log");
        while !fs::read_to_string(&log).is_ok_and(|log| log.contains("SUBNET UP")) {
            sleep(Duration::from_millis(200));
        }
        Self { opensm, sim, switches }
    }

    /// Its performance MADs, and the seconds from sending the first to sending the last.
    fn opensm_sweep(&self) -> (f64, f64) {
        let file = self.sim.folder().join("tally");
        fs::File::options().write(true).open(&file).unwrap().write_all(&[0; 48]).unwrap();
        writeln!(self.opensm.stdin.as_ref().unwrap(), "perfmgr sweep").unwrap();
        let read = || {
            let bytes = fs::read(&file).unwrap();
            let numbers = bytes.chunks(8).map(|n| u64::from_ne_bytes(n.try_into().unwrap()) as f64);
            let (_, mads, _, first, last, _) = numbers.collect_tuple().unwrap();
            (mads, (last - first) / 1e9)
        };
        let mut before = read();
        loop {
            sleep(Duration::from_millis(700));
            match read() {
                now if now == before && now.0 > 0.0 => return now,
                now => before = now,
            }
        }
    }

    fn serve(&self, sweep_time: &str) -> (Daemon, PathBuf) {
        let state = self.sim.folder().join(format!("state-{sweep_time}"));
        let window = WINDOW.to_string();
        let flags = ["serve", "--window", &window, "--sweep-time", sweep_time, "--state"];
        (Daemon::start(self.sim.daemon(IBSCOPE).args(flags).arg(&state)), state)
    }

    fn race(&self, how_many: usize) {
        let (daemon, state) = self.serve("3600");
        let first = &daemon.json("status")["last_sweep"];
        println!("  first sweep: {} s, {} SMPs", first["seconds"], first["discovery_mads"]);
        // Its first sweeps only ask what each node can do.
        for _ in 0..3 {
            self.opensm_sweep();
        }
        sweep(&state);
        for is_congested in [false, true] {
            let mut rounds = Vec::new();
            while rounds.len() < how_many {
                if is_congested {
                    self.wait_on_every_switch(100_000_000 * (rounds.len() + 1));
                }
                let theirs = self.opensm_sweep();
                sweep(&state);
                let last = &daemon.json("status")["last_sweep"];
                let ours = |field: &str| last[field].as_f64().unwrap();
                assert_eq!(ours("silent_ports"), 0.0);
                assert_eq!(
                    congested_links(&daemon),
                    if is_congested { self.switches.len() } else { 0 }
                );
                let apart = ours("discovery_seconds");
                // Lets the daemon finish with its log before the others' turns.
                sleep(Duration::from_millis(300));
                let mut bare =
                    bare_client::command(&self.sim, ours("performance_mads") as u64, WINDOW);
                rounds.push(Round {
                    bare_seconds: Ran::of(&mut bare).success().stdout.trim().parse().unwrap(),
                    their_mads: theirs.0,
                    their_seconds: theirs.1,
                    mads: ours("performance_mads"),
                    read_seconds: ours("read_seconds") - apart,
                    seconds: ours("seconds") - apart,
                    smps: ours("discovery_mads"),
                    smp_seconds: apart,
                });
            }
            report(
                if is_congested { "waiting on every switch, all of it found" } else { "quiet" },
                &rounds,
                TARGETS[usize::from(is_congested)],
            );
        }
    }

    fn wait_on_every_switch(&self, ticks: usize) {
        let set = |name| format!("PerformanceSet \"{name}\"[1] PortCounters.PortXmitWait={ticks}");
        self.sim.say(&self.switches.iter().map(set).join("\n"));
    }

    fn soak(&self) {
        let (daemon, state) = self.serve("5");
        let (mut sweeps, mut durations, mut scrapes) = (0, Vec::new(), Vec::new());
        while sweeps < SOAK_SWEEPS {
            let last = sweeps;
            daemon.wait_for("a sweep", || {
                sleep(Duration::from_millis(80));
                sweeps = daemon.json("status")["sweeps"].as_u64().unwrap();
                sweeps > last
            });
            durations.push(daemon.json("status")["last_sweep"]["seconds"].as_f64().unwrap());
            let start = Instant::now();
            let bytes =
                io::copy(&mut request(&daemon.address, "/metrics").unwrap(), &mut io::sink());
            scrapes.push(start.elapsed().as_secs_f64());
            if sweeps / 10 > last / 10 {
                let files =
                    fs::read_dir(&state).unwrap().map(|it| it.unwrap().metadata().unwrap().len());
                println!(
                    "  sweep {sweeps:3}: resident {:.0} MB, peak {:.0} MB, state {} MB, scrape {} MB",
                    megabytes(&daemon, "VmRSS"),
                    megabytes(&daemon, "VmHWM"),
                    files.sum::<u64>() / 1_000_000,
                    bytes.unwrap() / 1_000_000
                );
            }
        }
        let (first, status) = (durations.remove(0), daemon.json("status"));
        let longest = durations.iter().copied().fold(0.0, f64::max);
        println!(
            "  first sweep {first:.2} s, then median {:.2} s, longest {longest:.2} s",
            median(durations)
        );
        println!(
            "  {} scrapes, median {:.2} s; {} overruns",
            scrapes.len(),
            median(scrapes),
            status["overruns"]
        );
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        let pid = rustix::process::Pid::from_child(&self.opensm);
        let _ = rustix::process::kill_process(pid, rustix::process::Signal::TERM);
        let _ = self.opensm.wait();
    }
}

fn sweep(state: &Path) {
    Ran::of(Command::new(IBSCOPE).args(["console", "--state"]).arg(state).args(["pm", "sweep"]))
        .success();
}

fn congested_links(daemon: &Daemon) -> usize {
    let findings = daemon.json("findings")["findings"].as_array().unwrap().clone();
    let congested = findings.iter().filter(|finding| finding["id"] == "link.congested");
    congested.map(|finding| finding["link_count"].as_u64().unwrap() as usize).sum()
}

struct Round {
    their_mads: f64,
    their_seconds: f64,
    mads: f64,
    read_seconds: f64,
    seconds: f64,
    bare_seconds: f64,
    smps: f64,
    smp_seconds: f64,
}

fn report(case: &str, rounds: &[Round], target: f64) {
    let of = |field: &dyn Fn(&Round) -> f64| median(rounds.iter().map(field).collect());
    let (their_mads, mads) = (of(&|it| it.their_mads), of(&|it| it.mads));
    println!("  {case}\n    OpenSM  {their_mads} MADs, {:.3} s", of(&|it| it.their_seconds));
    println!("    serve   {mads} MADs, {:.3}x", mads / their_mads);
    let time = |until: &str, seconds: fn(&Round) -> f64| {
        let ratio = |round: &Round| seconds(round) / round.their_seconds;
        let (least, most) = rounds.iter().map(ratio).minmax().into_option().unwrap();
        println!(
            "    {until:<7} {:.3} s, {:.2}x ({least:.2}x to {most:.2}x)",
            of(&seconds),
            of(&ratio)
        );
    };
    time("read", |round| round.read_seconds);
    time("served", |round| round.seconds);
    time("bare", |round| round.bare_seconds);
    let (of_theirs, of_bare) =
        (of(&|it| it.seconds / it.their_seconds), of(&|it| it.seconds / it.bare_seconds));
    let verdict = if of_theirs <= target || of_bare <= NEAR_BARE { "met" } else { "MISSED" };
    println!(
        "    served is {of_theirs:.2}x OpenSM (target {target}), or {of_bare:.2}x the bare client \
         (target {NEAR_BARE}): {verdict}"
    );
    println!(
        "    rediscovery, apart: {} SMPs, {:.3} s",
        of(&|it| it.smps),
        of(&|it| it.smp_seconds)
    );
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn megabytes(daemon: &Daemon, field: &str) -> f64 {
    let status =
        fs::read_to_string(format!("/proc/{}/status", daemon.pid().as_raw_nonzero())).unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() * 1024.0 / 1e6
}
