//! ibscope beside infiniband-diags in ibsim; see docs/benchmarks/fabric.md.

use std::process::{Command, Stdio};

use lab::bare_client::NEAR_BARE;
use lab::bench::{peak_megabytes, quietly, race};
use lab::ibsim::{Ibsim, Mads, fat_tree};
use lab::{Ran, bare_client};
use model::text::grouped;

const IBSCOPE: &str = env!("CARGO_BIN_EXE_ibscope");
const ROUNDS: usize = 5;

/// The most that ibscope may take: shares of the peer's time and MADs, and megabytes.
#[derive(Default)]
struct Target {
    time: Option<f64>,
    mads: Option<f64>,
    megabytes: Option<f64>,
}

fn main() {
    bare_client::run_if_asked();
    let large = start("11,664 hosts", 36);
    let target = Target { time: Some(0.33), mads: Some(0.9), megabytes: Some(100.0) };
    let mut met = compare(&large, "fabric discover --window 64", "ibnetdiscover -o 64", &target);
    compare(&large, "fabric discover", "ibnetdiscover", &Target::default());
    drop(large);

    let medium = start("2,000 hosts, routed by OpenSM", 20);
    medium.route();
    let peer = "ibqueryerrors --skip-sl";
    let target = Target { time: Some(0.3), ..Target::default() };
    met &= compare(&medium, "fabric counters --errors --window 64", peer, &target);
    compare(&medium, "fabric counters --errors", peer, &Target::default());
    drop(medium);
    assert!(met, "a target was missed; if the bare client misses it too, ibsim is the limit");
}

fn start(title: &str, radix: u8) -> Ibsim {
    println!("\n{title}");
    Ibsim::start(&fat_tree(3, radix, "4xHDR")).expect("ibsim, which scripts/test installs")
}

/// Prints both tools' figures, and tells whether the target is met.
fn compare(sim: &Ibsim, ours: &str, theirs: &str, target: &Target) -> bool {
    let (peer, arguments) = theirs.split_once(' ').unwrap_or((theirs, ""));
    let tools = [(IBSCOPE, ours), (peer, arguments)];
    let with = |mut command: Command, arguments: &str| {
        command.args(arguments.split_whitespace()).stdout(Stdio::null());
        command
    };
    let [mut first, mut second] = tools.map(|(tool, arguments)| with(sim.command(tool), arguments));
    let megabytes = [&first, &second].map(peak_megabytes);
    let mads = tools.map(|(tool, arguments)| {
        Mads::of(&Ran::of(&mut with(sim.counted(tool), arguments))).expect("a count of MADs").all
    });

    let mut bare = bare_client::command(sim, mads[0], 64);
    let seconds = race(
        ROUNDS,
        [&mut || quietly(&mut first), &mut || quietly(&mut second), &mut || quietly(&mut bare)],
    );

    for (n, line) in [ours, theirs].into_iter().enumerate() {
        let mads = grouped(mads[n]);
        println!("  {line:<40}{:>6.2} s{mads:>9} MADs{:>5.0} MB", seconds[n], megabytes[n]);
    }
    println!("  {:<40}{:>6.2} s", "a bare client with ibscope's MAD count", seconds[2]);
    let of_bare = seconds[0] / seconds[2];
    let time = target.time.map(|share| share.max(NEAR_BARE * seconds[2] / seconds[1]));
    let results = [
        ("of its time", seconds[0] / seconds[1], time),
        ("of its MADs", mads[0] as f64 / mads[1] as f64, target.mads),
        ("MB", megabytes[0], target.megabytes),
    ];
    for (what, found, most) in results {
        let verdict =
            |most| format!(" (target {most:.2}: {})", if found <= most { "met" } else { "MISSED" });
        println!("    {found:.2} {what}{}", most.map(verdict).unwrap_or_default());
    }
    println!("    {of_bare:.2} of the bare client's time");
    results.iter().all(|(_, found, most)| most.is_none_or(|most| *found <= most))
}
