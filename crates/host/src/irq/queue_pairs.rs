//! Joins the three sources: netlink says which QPs exist, and the shim's records and the kernel's
//! objects say which CQs they have.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use model::Gap;
use model::qp::{Cq, CqSource, GAPS_ARE_ABOUT, QueuePair};
use model::text::{listed, natural_order};

use super::{kernel, netlink, records};
use crate::{Root, SysDir};

pub fn read(root: &Root) -> (Option<Vec<QueuePair>>, Vec<Gap>) {
    let mut all = match netlink::queue_pairs() {
        Ok(all) => all,
        Err(error) => {
            let why = format!("RDMA netlink does not list them ({error})");
            let how = "It takes Linux 4.16 or later, and a container must let the socket through.";
            return (None, vec![Gap::new(GAPS_ARE_ABOUT, why, how)]);
        }
    };
    let order = |qp: &QueuePair| (qp.qpn, qp.port);
    all.sort_by(|a, b| natural_order(&a.device, &b.device).then(order(a).cmp(&order(b))));

    let mut gaps = Vec::from_iter(add_processes(&root.dir("proc"), &mut all));
    if !all.is_empty()
        && let Err(obstacle) = kernel::add_cqs(root, &mut all)
    {
        let what =
            format!("{GAPS_ARE_ABOUT}' CQs and IRQs, unless `ibscope run` started the program");
        gaps.push(Gap::new(what, obstacle.to_string(), obstacle.remedy()));
    }
    (Some(all), gaps)
}

/// Names each QP's process and adds what its shim has recorded. The gap is for escaped programs.
fn add_processes(proc: &SysDir, all: &mut [QueuePair]) -> Option<Gap> {
    let mut process_of = BTreeMap::new();
    for thread in all.iter_mut().filter_map(|qp| qp.pid.as_mut()) {
        *thread = *process_of.entry(*thread).or_insert_with(|| process(proc, *thread));
    }
    adopt_orphans(proc, all);

    let mut escaped = BTreeSet::new();
    for (pid, owned) in all.iter_mut().filter_map(|qp| Some((qp.pid?, qp))).into_group_map() {
        let dir = proc.dir(pid.to_string());
        let (name, records) = (dir.text("comm"), records::read(&dir));
        let has_escaped = records.is_empty() && records::started_by_run(&dir);
        for qp in owned {
            qp.process = name.clone();
            if let Some(record) = records.get(&qp.device).and_then(|known| known.get(&qp.qpn)) {
                [qp.send_cq, qp.recv_cq] = [record.send, record.recv].map(recorded);
            }
            escaped.extend(has_escaped.then(|| qp.owner()).flatten());
        }
    }
    (!escaped.is_empty()).then(|| {
        Gap::new(
            format!("{GAPS_ARE_ABOUT} of {}", listed(&escaped, 3)),
            "started by `ibscope run`, but escaped the shim, so the vectors are the program's own",
            "It must be linked dynamically, keep LD_PRELOAD, and not use RTLD_DEEPBIND.",
        )
    })
}

fn process(proc: &SysDir, thread: u32) -> u32 {
    let status = proc.string(&format!("{thread}/status")).unwrap_or_default();
    let group = status.lines().find_map(|line| line.strip_prefix("Tgid:")?.trim().parse().ok());
    group.unwrap_or(thread)
}

/// Netlink names no owner once the thread that made a QP has ended, but a shim's record does.
fn adopt_orphans(proc: &SysDir, all: &mut [QueuePair]) {
    let mut orphans =
        all.iter_mut().filter(|qp| qp.pid.is_none() && qp.module.is_none()).collect_vec();
    if orphans.is_empty() {
        return;
    }
    let processes =
        proc.children().into_iter().filter_map(|(pid, dir)| Some((pid.parse().ok()?, dir)));
    let recorded: Vec<(u32, _)> = processes
        .filter(|(_, dir)| records::started_by_run(dir))
        .map(|(pid, dir)| (pid, records::read(&dir)))
        .collect();
    for qp in &mut orphans {
        let claims = recorded.iter().filter_map(|(pid, records)| {
            Some((records.get(&qp.device)?.get(&qp.qpn)?.created, std::cmp::Reverse(*pid)))
        });
        qp.pid = claims.max().map(|(_, pid)| pid.0);
    }
}

fn recorded(cq: Option<shim::record::Cq>) -> Cq {
    Cq {
        handle: cq.map(|cq| cq.handle),
        vector: cq.map(|cq| cq.vector),
        source: cq.map(|_| CqSource::Shim),
        ..Cq::default()
    }
}
