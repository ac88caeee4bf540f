//! The log of a made-up NCCL job, as `srun --label` interleaves it.

use std::fmt::Write;

/// Eight ranks on each of `hosts` hosts, each with its adapter. `edit` is given every message with
/// its host's number, from 1.
pub fn log(hosts: usize, channels: usize, edit: impl Fn(usize, String) -> String) -> String {
    let (ranks, mut log) = (hosts * 8, String::new());
    let adapters = String::from_iter((0..8).map(|n| format!("[{n}]mlx5_{n}:1/IB ")));
    let mut on_each_rank = |message: &dyn Fn(usize) -> String| {
        for rank in 0..ranks {
            let (host, gpu) = (rank / 8 + 1, rank % 8);
            let (pid, text) = (4000 + gpu, edit(host, message(rank)));
            writeln!(log, "{rank:4}: gpu{host:03}:{pid}:{} [{gpu}] NCCL {text}", pid + 100)
                .unwrap();
        }
    };
    on_each_rank(&|rank| {
        format!(
            "INFO NET/IB : Using {adapters}[RO]; OOB eth0:10.1.{}.{}<0>",
            (rank / 8 + 1) / 256,
            (rank / 8 + 1) % 256
        )
    });
    on_each_rank(&|_| "INFO Using network IB".into());
    for channel in 0..channels {
        for (way, step) in [("receive", ranks - 8), ("send", 8)] {
            on_each_rank(&|rank| {
                let (peer, gpu) = ((rank + step) % ranks, rank % 8);
                let [from, to] = if way == "send" { [rank, peer] } else { [peer, rank] };
                format!(
                    "INFO Channel {:02}/0 : {from}[{gpu}] -> {to}[{gpu}] [{way}] via NET/IB/{gpu}/GDRDMA",
                    channel % 32
                )
            });
        }
    }
    on_each_rank(&|_| "INFO Connected all rings".into());
    on_each_rank(&|rank| {
        format!(
            "INFO comm 0x55aa rank {rank} nranks {ranks} cudaDev {} busId {}8000 - Init COMPLETE",
            rank % 8,
            rank % 8 + 1
        )
    });
    log
}
