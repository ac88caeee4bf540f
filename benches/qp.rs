//! `qp` beside `rdma resource show qp`, and what the shim costs a program that posts and polls.
//! `docs/benchmarks/qp.md` has the method and the figures.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/interrupts/programs.rs"]
mod programs;

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use lab::bench::{quietly, race};
use lab::{Ran, need};
use programs::{Holder, NOBODY, ibscope, program};

const QUEUE_PAIRS: usize = 10_000;
const POSTS: u32 = 2000;
const WRITES: u32 = 1_000_000;

fn main() {
    if programs::in_guest() {
        posting_and_polling();
        listing();
    } else {
        print!("{}", need!(programs::run_self_in_guest("")).success().stdout);
        let folder = tempfile::tempdir().unwrap();
        writing(&need!(programs::build("bystander", &[], folder.path())));
    }
}

fn command(program: impl AsRef<Path>, arguments: &str) -> Command {
    let mut command = Command::new(program.as_ref());
    command.args(arguments.split_whitespace());
    command
}

/// The program alone, and under `ibscope run`.
fn plain_and_steered(program: &Path, arguments: &str) -> [Command; 2] {
    let mut steered = command(ibscope(), "run --vectors all --");
    steered.arg(program).args(arguments.split_whitespace());
    [command(program, arguments), steered]
}

fn listing() {
    let [_, mut steered] = plain_and_steered(&program("queues"), &format!("many {QUEUE_PAIRS}"));
    let holder = Holder::start(&mut steered);
    let listed = Ran::of(&mut command(ibscope(), "qp --json")).success().json();
    let is_whole =
        |qp: &&serde_json::Value| qp["send_cq"]["vector"].is_u64() && qp["send_cq"]["cqn"].is_u64();
    assert_eq!(listed["qps"].as_array().unwrap().iter().filter(is_whole).count(), QUEUE_PAIRS);

    let [peer, text, json, user] = race(
        5,
        [
            &mut || quietly(&mut command("rdma", "resource show qp")),
            &mut || quietly(&mut command(ibscope(), "qp")),
            &mut || quietly(&mut command(ibscope(), "qp --json")),
            &mut || quietly(command(ibscope(), "qp").uid(NOBODY).current_dir("/")),
        ],
    );
    println!("Listing {QUEUE_PAIRS} QPs in the guest");
    for (name, seconds) in [
        ("rdma resource show qp", peer),
        ("qp as root, all three sources", text),
        ("qp --json as root", json),
        ("qp as another user, netlink alone", user),
    ] {
        println!("  {name:<36}{seconds:6.2} s  {:.2}x", seconds / peer);
    }
    holder.finish();
}

fn posting_and_polling() {
    let looping = |posts| plain_and_steered(&program("queues"), &format!("loop {posts}"));
    // Starting costs the same however long the loop is, so the difference is the loop's own.
    let [short, long] = [POSTS, 2 * POSTS].map(|posts| looping(posts).map(system_calls));
    let [plain, steered] = [0, 1].map(|which| (long[which] - short[which]) / f64::from(POSTS));
    println!("A post and a poll in the guest");
    println!("  system calls: {plain:.3} alone, {steered:.3} with the shim");

    let [plain, steered] = least_of(15, looping(POSTS)).map(|all| all * 1e6 / f64::from(POSTS));
    println!("  time: {plain:.1} us alone, {steered:.1} us with the shim, {:.2}x", steered / plain);
}

fn system_calls(traced: Command) -> f64 {
    let mut strace = command("strace", "--summary-only --summary-columns=calls");
    let summary = Ran::of(strace.arg(traced.get_program()).args(traced.get_args())).success();
    summary.stderr.lines().last().unwrap().trim_end_matches("total").trim().parse().unwrap()
}

/// Soft-RoCE rings its doorbell with `write`, which the shim wraps.
fn writing(bystander: &Path) {
    let [plain, steered] = least_of(15, plain_and_steered(bystander, &WRITES.to_string()));
    println!("A write on this machine");
    println!("  time: {plain:.1} ns alone, {steered:.1} ns with the shim, {:.2}x", steered / plain);
}

/// The least time that each program prints. They take turns, and noise only ever adds.
fn least_of(rounds: usize, mut programs: [Command; 2]) -> [f64; 2] {
    let mut least = [f64::INFINITY; 2];
    for _ in 0..rounds {
        for (program, least) in programs.iter_mut().zip(&mut least) {
            *least = least.min(Ran::of(program).success().stdout.trim().parse().unwrap());
        }
    }
    least
}
