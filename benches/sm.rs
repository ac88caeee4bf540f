//! `ibscope sm` beside OpenSM in ibsim, both at window 64; see docs/benchmarks/sm.md.

use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use lab::Ran;
use lab::bench::peak_megabytes;
use lab::daemon::Daemon;
use lab::ibsim::{Ibsim, fat_tree};
use rustix::process::Signal;

const IBSCOPE: &str = env!("CARGO_BIN_EXE_ibscope");
/// With no periodic sweep, every MAD belongs to the work that is measured.
const KEYS: &str = "max_wire_smps 64\nsweep_interval 0\n";
const QUIET: Duration = Duration::from_secs(5);
const CLIENTS: [&str; 4] = ["H100", "H700", "H1300", "H1900"];
const LOAD_SECONDS: u32 = 10;

struct Contender {
    sim: Ibsim,
    is_ours: bool,
}

impl Contender {
    fn new(radix: u8, is_ours: bool) -> Self {
        let sim =
            Ibsim::start(&fat_tree(3, radix, "4xHDR")).expect("ibsim, which scripts/test installs");
        fs::write(sim.folder().join("keys"), KEYS).unwrap();
        fs::write(sim.folder().join("tally"), [0; 48]).unwrap();
        Self { sim, is_ours }
    }

    fn command(&self) -> Command {
        let (program, words) = match self.is_ours {
            true => (IBSCOPE, "sm --apply --state state --opensm-conf keys --window 64"),
            false => ("/usr/sbin/opensm", "-F keys -f opensm.log"),
        };
        let mut command = self.sim.daemon(program);
        command.env("LD_PRELOAD", self.sim.with_library("count-mads"));
        command.args(words.split(' ')).env("COUNT_MADS_IN", "tally");
        command
    }

    /// All MADs so far, and the Sets of forwarding blocks among them.
    fn tally(&self) -> [f64; 2] {
        let bytes = fs::read(self.sim.folder().join("tally")).unwrap();
        [0, 5].map(|place| i64::from_ne_bytes(bytes.as_chunks().0[place]) as f64)
    }

    /// The MADs and table writes that follow an action, and the seconds until the last table write.
    fn watch<T>(&self, action: impl FnOnce() -> T) -> (T, [f64; 3]) {
        let (before, start) = (self.tally(), Instant::now());
        thread::scope(|scope| {
            let watcher = scope.spawn(|| {
                let (mut seen, mut changed) = (before, [start; 2]);
                while seen == before || changed[0].elapsed() < QUIET {
                    thread::sleep(Duration::from_micros(500));
                    let now = self.tally();
                    (0..2)
                        .filter(|n| now[*n] != seen[*n])
                        .for_each(|n| changed[n] = Instant::now());
                    seen = now;
                }
                [seen[0] - before[0], seen[1] - before[1], (changed[1] - start).as_secs_f64()]
            });
            (action(), watcher.join().unwrap())
        })
    }

    fn assert_sound(&self) {
        let judged =
            Ran::of(self.sim.command(IBSCOPE).args("fabric routes --json --window 64".split(' ')));
        assert_eq!(judged.json()["routes"]["unreachable"], 0);
    }

    /// Paths a second, and the longest wait in ms.
    fn load(&self, meanwhile: impl FnOnce()) -> [f64; 2] {
        let program = self.sim.program("path_load");
        let ask = |host| {
            let mut client = self.sim.command(&program);
            let said = Ran::of(
                client.args([2000, LOAD_SECONDS].map(|it| it.to_string())).env("SIM_HOST", host),
            )
            .success()
            .stdout;
            Vec::from_iter(said.split_whitespace().map(|word| word.parse::<f64>().unwrap()))
        };
        thread::scope(|scope| {
            let clients = CLIENTS.map(|host| scope.spawn(move || ask(host)));
            thread::sleep(Duration::from_secs(1));
            meanwhile();
            let results = clients.into_iter().map(|client| client.join().unwrap());
            results.fold([0.0; 2], |[rate, wait], it| {
                [rate + it[0] / f64::from(LOAD_SECONDS), it[1].max(wait)]
            })
        })
    }
}

fn cold_start(is_ours: bool) -> [f64; 3] {
    let contender = Contender::new(36, is_ours);
    let mut command = contender.command();
    let start = Instant::now();
    let megabytes = peak_megabytes(command.arg("--once"));
    let figures = [start.elapsed().as_secs_f64(), contender.tally()[0], megabytes];
    contender.assert_sound();
    figures
}

fn running(is_ours: bool) -> [f64; 7] {
    let contender = Contender::new(20, is_ours);
    let start = || contender.watch(|| Daemon::background(&mut contender.command()));
    start().0.end(Signal::TERM);
    let (daemon, [_, restart_writes, _]) = start();
    let ((), [mads, _, seconds]) = contender.watch(|| contender.sim.cut("L7_3:12"));
    contender.assert_sound();
    let quiet = contender.load(|| ());
    let sweeping = contender.load(|| match is_ours {
        false => daemon.signal(Signal::HUP),
        true => ["resweep", "reroute"].into_iter().for_each(|word| {
            Ran::of(
                contender.sim.command(IBSCOPE).args(["console", "--state", "state", "sm", word]),
            )
            .success();
        }),
    });
    [mads, seconds, restart_writes, quiet[0], quiet[1], sweeping[0], sweeping[1]]
}

fn show<const N: usize>(labels: [&str; N], measure: fn(bool) -> [f64; N]) {
    let [theirs, ours] = [false, true].map(measure);
    for ((label, theirs), ours) in labels.iter().zip(theirs).zip(ours) {
        println!("{label:48}{theirs:14.3}{ours:14.3}{:9.3}", ours / theirs);
    }
}

fn main() {
    println!("{:48}{:>14}{:>14}{:>9}", "", "OpenSM", "ibscope", "ratio");
    show(
        [
            "One cable fails, 2,000 hosts: MADs",
            "  seconds until the last table write",
            "Restart: table writes",
            "Path records a second",
            "  longest wait, ms",
            "Path records a second, with a whole sweep",
            "  longest wait, ms",
        ],
        running,
    );
    show(["Cold start, 11,664 hosts: seconds", "  MADs", "  MB"], cold_start);
}
