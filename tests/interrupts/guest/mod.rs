//! Tests against a real kernel. One test boots the guest and runs all the others inside it, one at
//! a time; anywhere else they refuse to start, since they move IRQs and read kernel memory.

mod affinity;
mod queue_pairs;
mod steering;

use std::process::Command;

use lab::{Ran, need};
use serde_json::Value;

use crate::programs::{Holder, NOBODY, in_guest, program, run_self_in_guest};
use crate::{ibscope, list};

#[test]
fn the_tests_for_a_real_kernel_pass_in_the_guest() {
    let only = std::env::var("IBSCOPE_GUEST_TESTS").unwrap_or_else(|_| "guest::".into());
    let ran = need!(run_self_in_guest(&format!("--ignored --test-threads=1 {only}"))).success();
    assert!(!ran.stdout.contains("ok. 0 passed"), "{ran:?}");
    println!("{}", ran.stdout);
}

fn require_guest() {
    assert!(in_guest(), "this test runs only in the guest");
}

fn shell(script: &str) -> String {
    Ran::of(Command::new("sh").args(["-ec", script])).success().stdout
}

/// Makes the command run as a user without privileges, with a home of its own.
fn as_nobody(mut command: Command) -> Command {
    use std::os::unix::process::CommandExt;
    shell(&format!("install -d -o {NOBODY} /home/nobody"));
    command.uid(NOBODY).gid(NOBODY).env("HOME", "/home/nobody").current_dir("/");
    command
}

/// `ibscope run` with these flags on one of the lab's programs, such as `queues pattern`.
fn under_run(flags: &str, command: &str) -> Command {
    ibscope(&format!("run {flags} -- {}", program(command).display()))
}

fn qps(mut command: Command) -> Vec<Value> {
    list(&Ran::of(&mut command).success(), "qps")
}

/// One field of the send and the receive CQ of each QP that the program made, in its order.
fn of_cqs(listed: &[Value], holder: &Holder, field: &str) -> Vec<[Option<u64>; 2]> {
    let each = holder.made.iter().map(|made| {
        let qp = listed.iter().find(|qp| qp["qpn"] == made.qpn).expect("the QP is listed");
        assert_eq!(qp["pid"], made.pid, "{qp}");
        ["send_cq", "recv_cq"].map(|side| qp[side][field].as_u64())
    });
    each.collect()
}

/// What `rdma resource show` says of a kind of resource.
fn rdma_resources(kind: &str) -> Vec<Value> {
    serde_json::from_str(&shell(&format!("rdma -j resource show {kind}"))).unwrap()
}
