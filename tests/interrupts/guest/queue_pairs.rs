//! `qp` for programs that run without the shim, judged by `rdma` and `bpftool`.

use std::collections::HashMap;
use std::process::Command;

use host::Root;
use host::irq::kernel::Layout;
use itertools::Itertools;
use lab::Ran;
use serde_json::Value;

use super::{as_nobody, of_cqs, qps, rdma_resources, require_guest, shell};
use crate::programs::{Holder, program};
use crate::{ibscope, list};

fn queues(arguments: &[&str]) -> Holder {
    require_guest();
    Holder::start(Command::new(program("queues")).args(arguments))
}

#[test]
#[ignore = "runs in the guest"]
fn any_user_gets_the_list_that_rdma_gives() {
    // More than one netlink message holds.
    let holder = queues(&["many", "500"]);
    let ran = Ran::of(&mut as_nobody(ibscope("qp --json"))).success();
    let rows = |qps: Vec<Value>, fields: [&str; 6]| {
        let row = |qp: &Value| fields.map(|field| qp[field].to_string());
        qps.iter().map(row).sorted().collect_vec()
    };
    assert_eq!(
        rows(list(&ran, "qps"), ["adapter", "port", "qpn", "type", "state", "pid"]),
        rows(rdma_resources("qp"), ["ifname", "port", "lqpn", "type", "state", "pid"]),
    );
    assert_eq!(list(&ran, "qps")[0]["module"], "ib_core");
    assert_eq!(of_cqs(&list(&ran, "qps"), &holder, "cqn"), [[None; 2]; 500]);
    assert!(ran.json()["not_checked"].to_string().contains("sudo"), "{ran:?}");
    holder.finish();
}

#[test]
#[ignore = "runs in the guest"]
fn root_sees_which_cqs_a_running_programs_qps_share() {
    // With this many the kernel's table is more than one level deep.
    let holders = [queues(&["many", "200"]), queues(&["pattern"])];
    let (listed, cqs) = (qps(ibscope("qp --json")), rdma_resources("cq"));
    for holder in &holders {
        // The kernel numbers CQs in the order of their making too.
        let own = cqs.iter().filter(|cq| cq["pid"] == holder.made[0].pid);
        let cqns = own.map(|cq| cq["cqn"].as_u64()).sorted().collect_vec();
        let made = holder.made.iter().map(|qp| qp.cqs.map(|cq| cqns[cq as usize])).collect_vec();
        assert_eq!(of_cqs(&listed, holder, "cqn"), made);
        // Soft-RoCE forgets the vector, and none is made up.
        assert!(of_cqs(&listed, holder, "vector").iter().all(|cqs| *cqs == [None; 2]));
    }
    let kernels_cq = cqs.iter().find(|cq| cq["pid"].is_null()).unwrap();
    assert_eq!(listed[0]["send_cq"]["cqn"], kernels_cq["cqn"]);
    assert!(listed.iter().all(|qp| qp["recv_cq"]["source"] == "kernel"));

    Ran::of(&mut ibscope("snapshot -o /run/saved")).success();
    assert_eq!(qps(ibscope("qp --json /run/saved")), listed);
    assert_eq!(holders.map(Holder::finish), ["", ""]);
}

#[test]
#[ignore = "runs in the guest"]
fn hidden_kernel_addresses_cost_only_the_cqs() {
    require_guest();
    shell("echo 2 >/proc/sys/kernel/kptr_restrict");
    let ran = Ran::of(&mut ibscope("qp --json"));
    shell("echo 0 >/proc/sys/kernel/kptr_restrict");
    assert_eq!(list(&ran, "qps")[0]["send_cq"]["source"], Value::Null);
    assert!(ran.json()["not_checked"].to_string().contains("kptr_restrict"), "{ran:?}");
}

/// The byte offsets of these structs' members, as bpftool prints them.
fn offsets_by_bpftool(module: &str, structs: [&str; 2]) -> HashMap<String, u64> {
    let dump = shell(&format!("bpftool btf dump file /sys/kernel/btf/{module}"));
    let members = structs.into_iter().flat_map(|name| {
        let (_, rest) = dump.split_once(&format!("STRUCT '{name}'")).expect(name);
        rest.lines().skip(1).take_while(|line| line.starts_with('\t')).filter_map(move |line| {
            let bits: u64 = line.split("bits_offset=").nth(1)?.parse().ok()?;
            Some((format!("{name}.{}", line.split('\'').nth(1)?), bits / 8))
        })
    });
    members.collect()
}

#[test]
#[ignore = "runs in the guest"]
fn the_mellanox_fields_resolve_against_the_real_modules() {
    require_guest();
    shell("modprobe -a mlx4_ib mlx5_ib");
    let drivers = Layout::read(&Root::live()).unwrap().drivers;
    // The ids are those of the kernel's `rdma/ib_user_ioctl_verbs.h`.
    assert_eq!(
        drivers.iter().map(|it| (it.module, it.id)).collect_vec(),
        [("mlx4_ib", 2), ("mlx5_ib", 1)]
    );
    // `mlx4_cq.irq` is a u16.
    for (driver, (outer, inner, irq, size)) in drivers
        .iter()
        .zip([("mlx4_ib_cq", "mlx4_cq", "irq", 2), ("mlx5_ib_cq", "mlx5_core_cq", "irqn", 4)])
    {
        let offsets = offsets_by_bpftool(driver.module, [outer, inner]);
        let within =
            |field| offsets[&format!("{outer}.mcq")] + offsets[&format!("{inner}.{field}")];
        assert_eq!(driver.core.offset, offsets[&format!("{outer}.ibcq")]);
        assert_eq!((driver.irq.offset, driver.irq.size), (within(irq), size));
        assert_eq!((driver.arm_sequence.offset, driver.arm_sequence.size), (within("arm_sn"), 4));
    }
}
