//! Times and sizes commands for the benchmarks.

use std::process::{Command, Stdio};
use std::time::Instant;

use crate::Ran;

/// The median time of each contender, in seconds. They take turns, so that all meet the same noise.
pub fn race<const N: usize>(rounds: usize, mut contenders: [&mut dyn FnMut(); N]) -> [f64; N] {
    let mut times = [(); N].map(|()| Vec::new());
    for _ in 0..rounds {
        for (run, times) in contenders.iter_mut().zip(&mut times) {
            let start = Instant::now();
            run();
            times.push(start.elapsed().as_secs_f64());
        }
    }
    times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[rounds / 2]
    })
}

/// Runs a command with its output thrown away. Findings (status 1) are no failure.
pub fn quietly(command: &mut Command) {
    let ran = Ran::of(command.stdout(Stdio::null()));
    assert!(matches!(ran.status, Some(0 | 1)), "{command:?}: {ran:?}");
}

/// The peak resident memory of a command, in MB, as GNU time reports it.
pub fn peak_megabytes(command: &Command) -> f64 {
    let mut timed = Command::new("/usr/bin/time");
    timed.args(["-f", "%M", "env"]);
    for (name, value) in command.get_envs() {
        timed.arg(format!("{}={}", name.display(), value.unwrap_or_default().display()));
    }
    timed.arg(command.get_program()).args(command.get_args()).stdout(Stdio::null());
    timed.current_dir(command.get_current_dir().unwrap_or(".".as_ref()));
    let kibibytes: f64 = Ran::of(&mut timed).stderr.lines().last().unwrap().parse().unwrap();
    kibibytes * 1024.0 / 1e6
}
