//! `run`, judged by a kprobe on the driver's function that makes a CQ.

use std::fs;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use itertools::Itertools;
use lab::Ran;

use super::{as_nobody, of_cqs, qps, rdma_resources, require_guest, shell, under_run};
use crate::programs::{Holder, program};
use crate::{ibscope, list};

/// The vectors that reach the driver while this exists.
struct Kprobe;

impl Kprobe {
    fn start() -> Self {
        require_guest();
        shell(
            "cd /sys/kernel/tracing
             [ -d events/kprobes/cq ] || echo 'p:cq rxe_create_cq vec=+4($arg2):u32' >kprobe_events
             echo 1 >events/kprobes/cq/enable; echo >trace",
        );
        Self
    }

    fn vectors(self) -> Vec<u64> {
        let trace = fs::read_to_string("/sys/kernel/tracing/trace").unwrap();
        trace.lines().filter_map(|line| line.split_once("vec=")?.1.parse().ok()).collect()
    }
}

fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Runs a server and its client to the end on vector 2, and looks at them half way.
fn steer_pair(server: &str, client: &str) {
    let kprobe = Kprobe::start();
    let start = |command| {
        let mut run = as_nobody(ibscope(&format!("run --vectors 2 -- {command}")));
        run.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    let server: Child = start(server);
    wait_until("the server to listen", || {
        shell("ss -Hltn; rdma resource show cm_id").contains("LISTEN")
    });
    let pair = [start(client), server];
    let pids = pair.each_ref().map(Child::id);
    wait_until("both QPs", || {
        let listed = rdma_resources("qp");
        pids.iter().all(|pid| listed.iter().any(|qp| qp["pid"] == *pid))
    });

    shell(&format!("kill -STOP {}", pids.iter().join(" ")));
    let listed = qps(as_nobody(ibscope("qp --json")));
    shell(&format!("kill -CONT {}", pids.iter().join(" ")));
    for child in pair {
        let own = listed.iter().filter(|qp| qp["pid"] == child.id());
        let cqs = own.flat_map(|qp| [&qp["send_cq"], &qp["recv_cq"]]).collect_vec();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "{output:?}");
        assert!(!cqs.is_empty() && cqs.iter().all(|cq| cq["vector"] == 2), "{listed:?}");
    }
    let vectors = kprobe.vectors();
    assert!(vectors.len() >= 2 && vectors.iter().all(|vector| *vector == 2), "{vectors:?}");
}

#[test]
#[ignore = "runs in the guest"]
fn ibv_rc_pingpong() {
    let program = "ibv_rc_pingpong -g 1 -e -s 64 -n 3000";
    steer_pair(program, &format!("{program} 127.0.0.1"));
}

#[test]
#[ignore = "runs in the guest"]
fn rping() {
    // The client prints more than a pipe holds, so it cannot end before it has been looked at.
    let program = "rping -a 192.0.2.1 -S 4000 -C 40";
    steer_pair(&format!("{program} -s"), &format!("{program} -c -v"));
}

#[test]
#[ignore = "runs in the guest"]
fn ib_write_bw() {
    let program = "ib_write_bw -x 1 -F -s 4096 -t 4 -D 4";
    steer_pair(program, &format!("{program} 127.0.0.1"));
}

/// The vectors that the kernel saw, and those that `qp` gives for each QP's two CQs.
fn steer(command: Command) -> (Vec<u64>, Vec<[u64; 2]>) {
    let kprobe = Kprobe::start();
    let holder = Holder::start(&mut as_nobody(command));
    let shown = of_cqs(&qps(as_nobody(ibscope("qp --json"))), &holder, "vector");
    assert_eq!(holder.finish(), "");
    (kprobe.vectors(), shown.into_iter().map(|cqs| cqs.map(Option::unwrap)).collect())
}

#[test]
#[ignore = "runs in the guest"]
fn a_dlopen_client_and_the_extended_write_commands() {
    for command in ["dlopen_client", "queues extended"] {
        assert_eq!(steer(under_run("--vectors 2", command)), (vec![2], vec![[2, 2]]), "{command}");
    }
}

#[test]
#[ignore = "runs in the guest"]
fn vectors_go_in_turn_in_every_form_of_the_command() {
    let in_turn = (vec![3, 0, 2], vec![[3, 3], [3, 0], [0, 3], [2, 2], [0, 2], [3, 3]]);
    assert_eq!(steer(under_run("--vectors 3,0,2", "queues pattern")), in_turn);
    for form in ["write", "invoke-write"] {
        let mut run = under_run("--vectors 3,0,2", "queues pattern");
        run.env("LD_PRELOAD", program("old_kernel")).env("OLD_KERNEL", form);
        assert_eq!(steer(run), in_turn, "{form}");
    }
}

#[test]
#[ignore = "runs in the guest"]
fn with_no_list_the_programs_choice_is_recorded() {
    assert_eq!(steer(under_run("", "queues pattern")), (vec![1; 3], vec![[1, 1]; 6]));
}

#[test]
#[ignore = "runs in the guest"]
fn threads_children_and_ranks_take_turns() {
    let (seen, shown) = steer(under_run("--vectors all", "queues threads"));
    let twice_each = [0, 0, 1, 1, 2, 2, 3, 3];
    assert_eq!(seen.into_iter().sorted().collect_vec(), twice_each);
    assert_eq!(shown.iter().map(|cqs| cqs[0]).sorted().collect_vec(), twice_each);

    let family = steer(under_run("--vectors all", "queues family"));
    assert_eq!(family, (vec![0, 1, 2], vec![[0, 0], [1, 1], [2, 2]]));

    let mut rank = under_run("--vectors all", "queues many 11");
    rank.env("SLURM_LOCALID", "3");
    assert_eq!(steer(rank).0, [3, 0]);
}

#[test]
#[ignore = "runs in the guest"]
fn records_do_not_pile_up() {
    require_guest();
    let holder = Holder::start(&mut under_run("--vectors 2", "queues churn"));
    let pid = holder.made[0].pid;
    let sizes =
        shell(&format!("find /proc/{pid}/fd -lname '*ibscope-record*' | xargs stat -Lc %s"));
    assert!(sizes.trim().parse::<u32>().is_ok_and(|size| size < 1000), "{sizes}");
    let listed = qps(ibscope(&format!("qp --json --pid {pid}")));
    assert_eq!(of_cqs(&listed, &holder, "vector"), [[Some(2); 2]]);
    // Root has the kernel's word on the CQ as well.
    assert!(listed[0]["send_cq"]["source"] == "shim" && listed[0]["send_cq"]["cqn"].is_u64());
    holder.finish();
}

#[test]
#[ignore = "runs in the guest"]
fn what_cannot_be_steered_is_said() {
    let kprobe = Kprobe::start();
    let beyond = Ran::of(&mut under_run("--vectors 0-4", "queues pattern")).exits(1).stderr;
    assert!(beyond.contains("vector 4 is out of range: rxe0 has vectors 0 to 3"), "{beyond}");
    let no_irqs = Ran::of(&mut under_run("--vectors local", "queues pattern")).exits(2).stderr;
    assert!(no_irqs.contains("NUMA node"), "{no_irqs}");

    let holder = Holder::start(&mut as_nobody(under_run("--vectors 2", "dlopen_client deep")));
    let ran = Ran::of(&mut as_nobody(ibscope("qp --json")));
    assert_eq!(of_cqs(&list(&ran, "qps"), &holder, "vector"), [[None; 2]]);
    assert!(ran.json()["not_checked"].to_string().contains("escaped the shim"), "{ran:?}");
    assert!(holder.finish().contains("escaped the shim"));
    assert_eq!(kprobe.vectors(), [1]);
}

#[test]
#[ignore = "runs in the guest"]
fn the_shim_is_never_put_where_another_user_can_write() {
    require_guest();
    shell(
        "install -d -m 777 /home/open; install -d -o 65534 /home/open/inside; install -d -o 1 /home/other",
    );
    for home in ["/home/open/inside", "/home/other", "/tmp"] {
        let ran = Ran::of(as_nobody(ibscope("run -- true")).env("HOME", home)).exits(2);
        assert!(ran.stderr.contains("another user can write"), "{ran:?}");
    }
    let mut sudo = ibscope("run -- printenv LD_PRELOAD");
    let ran = Ran::of(sudo.env("XDG_CACHE_HOME", "/home/other/.cache"));
    assert!(ran.stdout.starts_with("/var/cache/ibscope/"), "{ran:?}");
    assert_eq!(shell("ls -A /home/other"), "");
}
