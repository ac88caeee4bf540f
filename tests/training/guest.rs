//! Soft-RoCE on a real kernel: loss, ARP, the kernel's log and the daemon's metrics.

use lab::{Ran, need};

use crate::{IBSCOPE, says};

fn in_guest(script: &str) -> Result<Vec<Ran>, lab::Missing> {
    let start = r#"part() { echo "@@@"; "$@" || [[ $? == 1 ]]; }; rdma link delete rxe0"#;
    let ran =
        lab::in_guest(&format!("install {IBSCOPE} /usr/bin/ibscope\n{start}\n{script}"))?.success();
    let part = |text: &str| Ran { status: None, stdout: text.into(), stderr: ran.stderr.clone() };
    Ok(ran.stdout.split("@@@\n").skip(1).map(part).collect())
}

const LOSS: &str = r#"
ip link add va mtu 9000 type veth peer name vb mtu 9000
for end in a:1 b:2; do
    name=v${end%:*}
    ip address add 10.9.0.${end#*:}/24 dev $name
    echo 1 > /proc/sys/net/ipv4/conf/$name/accept_local
    ip link set $name up
    rdma link add rxe_$name type rxe netdev $name
done
ibscope serve --local --sweep-time 1 --listen 127.0.0.1:9315 --state /tmp/state 2>/dev/null >&2 &
get() { busybox wget -qO- "http://127.0.0.1:9315/$1"; }
sleep 2
# On several CPUs of a busy machine, the kernel really does reorder them.
taskset -c 0 ib_write_bw -d rxe_va -x 1 -D 300 -t 16 >/dev/null &
sleep 2
taskset -c 0 ib_write_bw -d rxe_vb -x 1 -D 300 -t 16 127.0.0.1 >/dev/null &
sleep 4
part ibscope check --json --interval 4
part get api/v1/findings
for name in va vb; do tc qdisc add dev $name root netem loss 2%; done
part ibscope check --json --interval 8
# The daemon shares its CPU with the traffic, so its last sweep may be older than the loss.
for _ in {1..30}; do [[ $(get api/v1/findings) != *roce.loss* ]] || break; sleep 1; done
part get api/v1/findings
part get metrics
echo "<4>mlx5_core 0000:41:00.0: temp_warn:170:(pid 0): High temperature on sensors with bit set 0 1" > /dev/kmsg
part ibscope check --json
"#;

#[test]
fn loss_is_found_while_it_lasts_and_so_is_a_line_of_the_kernels_log() {
    need!(lab::tool("ib_write_bw"));
    let [clean, served_clean, lossy, served, metrics, logged] = &need!(in_guest(LOSS))[..] else {
        panic!()
    };
    assert_eq!([clean.alarms(), served_clean.alarms()], [[""; 0]; 2]);
    assert!(!clean.stdout.contains("Whether RoCE loses packets now"));
    for report in [lossy, served] {
        assert!(
            !report.causes().is_empty()
                && report.causes().iter().all(|it| it.starts_with("roce.loss ")),
            "{report:?}"
        );
    }
    says(lossy, "roce.loss", &["out_of_seq_request +"]);
    assert!(metrics.stdout.contains(
        "node_infiniband_duplicate_requests_packets_total{device=\"rxe_va\",port=\"1\"}"
    ));
    assert!(metrics.stdout.contains(
        "ibscope_hw_counter_total{device=\"rxe_va\",port=\"1\",counter=\"out_of_seq_request\"}"
    ));
    says(logged, "adapter.overheated", &["0000:41:00.0"]);
}

/// A peer on a bridge asks for the second port's address, and the kernel shows who answers.
const ARP: &str = r#"
ip netns add peer
ip -n peer link add br0 type bridge
ip -n peer address add 10.8.0.9/24 dev br0
ip -n peer link set br0 up
for n in 1 2; do
    ip link add p$n address 02:00:00:00:00:0$n type veth peer name q$n netns peer
    ip -n peer link set q$n master br0 up
    ip address add 10.8.0.$n/24 dev p$n
    ip link set p$n up
    rdma link add rxe$n type rxe netdev p$n
done
sleep 1
row() {
    for name in all p1 p2; do
        (cd /proc/sys/net/ipv4/conf/$name; echo $1 > arp_ignore; echo $2 > rp_filter; echo $3 > arp_filter)
    done
    part ip netns exec peer busybox arping -b -c 2 -w 2 -I br0 10.8.0.2
    part ibscope check --json
}
row 0 0 0
row 1 0 0
row 1 2 0
row 1 1 0
row 0 0 1
for n in 1 2; do
    ip route add 10.8.0.0/24 dev p$n table 10$n
    ip rule add from 10.8.0.$n table 10$n
done
row 0 0 1
"#;

#[test]
fn who_answers_arp_is_who_the_kernel_lets_answer() {
    let parts = need!(in_guest(ARP));
    let rows = ["p1 and p2", "p2", "p2", "nobody", "p1", "p2"];
    assert_eq!(parts.len(), rows.len() * 2);
    for (parts, expected) in parts.chunks(2).zip(rows) {
        let answered =
            ["1", "2"].into_iter().filter(|n| parts[0].stdout.contains(&format!(":0{n}]")));
        let answered = Vec::from_iter(answered.map(|n| format!("p{n}"))).join(" and ");
        assert_eq!(answered, expected.replace("nobody", ""), "{:?}", parts[0]);
        match expected {
            "p2" => assert!(parts[1].findings("roce.arp").is_empty(), "{:?}", parts[1]),
            _ => says(
                &parts[1],
                "roce.arp",
                &[&format!("10.8.0.2 is on p2, and is answered for by {expected}\"")],
            ),
        }
    }
}
