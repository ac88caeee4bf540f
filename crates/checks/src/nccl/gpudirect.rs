//! Does the job use GPUDirect RDMA, and if not, which condition failed?

use std::collections::HashMap;

use itertools::Itertools;
use model::PciAddress;
use model::fabric::short_host_name;
use model::gpu::{Distance, GpuDirect};
use model::nccl::{Obstacle, Reach};
use model::text::listed;

use super::ranks::Ranks;
use crate::card::Card;
use crate::host::gpu::{self, Gpu};
use crate::{Case, Severity};

rules! {
    NO_GPUDIRECT = "nccl.no-gpudirect" {
        meaning: "The job uses RDMA, but copies its messages through the host's memory. GPUDirect RDMA needs adapters that can reach GPU memory, and no processor between a GPU and its adapter. Lines that say \"Disabled\" for a far pair are printed by healthy hosts too, and are no fault.",
        fix: "Run `ibscope check` on one of these hosts, or run the job again with NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,ENV,NET: either shows which condition fails.",
    }
}

/// How much of the job's traffic is copied.
#[derive(Clone, Copy, PartialEq)]
enum Extent {
    /// At least half of what is received.
    Most,
    Some,
    Sending,
    /// The log shows no connections.
    Unknown,
}

pub fn cases(all: &[Ranks], others: &[Case]) -> Vec<Case> {
    let of_hosts = others.iter().filter(|case| case.breaks(&gpu::NO_GPUDIRECT));
    let of_hosts: HashMap<_, _> =
        of_hosts.map(|case| (case.subject.host.as_deref().map(short_host_name), case)).collect();
    let with_cause = |ranks: &Ranks| {
        let case = case(ranks)?;
        let cause = of_hosts.get(&Some(short_host_name(ranks.name))).or(of_hosts.get(&None));
        Some(cause.into_iter().fold(case, |case, cause| case.caused_by(cause)))
    };
    all.iter()
        .filter(|it| !it.log.uses_tcp() && !it.job.is_on_one_host())
        .filter_map(with_cause)
        .collect()
}

fn case(ranks: &Ranks) -> Option<Case> {
    let log = ranks.log;
    let [received, sent] = [false, true].map(|sending| {
        [false, true]
            .map(|direct| log.count_channels(|it| (it.sending, it.gpudirect) == (sending, direct)))
    });
    let extent = match (received, sent) {
        ([0, 0], [0, 0]) if log.rings_use_gpudirect.iter().eq([&false]) => Extent::Most,
        ([0, 0], [0, 0]) if log.rings_use_gpudirect.is_empty() => Extent::Unknown,
        ([0, _], [0, _]) => return None,
        ([0, _], _) => Extent::Sending,
        ([copied, direct], _) if copied >= direct => Extent::Most,
        _ => Extent::Some,
    };
    let (why, fix, is_fault, mut evidence) = cause(ranks, extent)?;
    let what = match extent {
        Extent::Most => {
            "The job uses RDMA without GPUDirect, so its messages are copied through the host's memory."
        }
        Extent::Some => {
            "Some of the job's connections lack GPUDirect RDMA, and copy through the host's memory."
        }
        Extent::Sending => "The job sends without GPUDirect RDMA.",
        Extent::Unknown => {
            "NCCL has turned GPUDirect RDMA off for some GPUs or adapters, which then copy through the host's memory."
        }
    };
    let [copied, direct] = [0, 1].map(|kind| received[kind].saturating_add(sent[kind]));
    if copied > 0 {
        let lacking = if direct == 0 { "No connection has" } else { "Not every connection has" };
        evidence.insert(0, format!("{lacking} /GDRDMA in its `via NET` line"));
    }
    let is_serious = is_fault && matches!(extent, Extent::Most | Extent::Unknown);
    let severity = if is_serious { Severity::Warning } else { Severity::Note };
    let case = NO_GPUDIRECT.case(severity, ranks.subject(), format!("{what} {why}"));
    Some(case.evidence(evidence).fix(fix))
}

/// The cause, its fix, whether it is a fault and not the machine's design, and the evidence.
fn cause(ranks: &Ranks, extent: Extent) -> Option<(&'static str, &'static str, bool, Vec<String>)> {
    let log = ranks.log;
    let level = ranks.settings(&["NCCL_NET_GDR_LEVEL"]);
    if ["LOC", "0"].iter().any(|off| ranks.is_set("NCCL_NET_GDR_LEVEL", off)) {
        let fix = "Remove NCCL_NET_GDR_LEVEL from the job's environment and from /etc/nccl.conf.";
        return Some(("NCCL_NET_GDR_LEVEL turns it off.", fix, true, level));
    }

    let refused = log.obstacles.iter().filter_map(|obstacle| match obstacle {
        Obstacle::NoPeerMemory(adapter) => Some(adapter.as_ref()),
        _ => None,
    });
    let refused = refused.collect_vec();
    let is_unavailable =
        ranks.host.is_some_and(|it| it.gpus.gpudirect == Some(GpuDirect::Unavailable));
    if !refused.is_empty() || (is_unavailable && extent == Extent::Most) {
        let named = listed(refused.iter().flatten(), 8);
        let mut evidence = ranks.settings(&["NCCL_DMABUF_ENABLE"]);
        evidence
            .extend((!named.is_empty()).then(|| format!("GPU Direct RDMA Disabled for {named}")));
        // Only RCCL says so without naming an adapter.
        let fix = match refused.contains(&None) {
            true => {
                "Install RDMA drivers with the peer memory interface and ROCm's amdgpu, or run the job with NCCL_DMABUF_ENABLE=1."
            }
            false => gpu::NO_GPUDIRECT.fix,
        };
        let why =
            "The adapters cannot reach GPU memory: neither a peer memory module nor DMA-BUF works.";
        return Some((why, fix, true, evidence));
    }

    let (far, near): (Vec<_>, Vec<_>) =
        log.reach.iter().partition(|(_, it)| it.distance > it.limit);
    // A log that was searched for "Disabled" shows every GPU as far.
    if !far.is_empty() && (extent != Extent::Unknown || !near.is_empty()) {
        let lines = far.iter().map(|(gpu, reach)| {
            let word = distance(ranks, **reach).map(|it| format!(" ({it}, {})", it.meaning()));
            let Reach { distance, limit } = reach;
            let (gpu, word) = (gpu_name(ranks, gpu), word.unwrap_or_default());
            format!("{gpu} is at distance {distance}{word} from its nearest adapter; the limit is {limit}")
        });
        let why = "Those GPUs are too far from every adapter.";
        let fix = "Give the job the GPUs that are near an adapter, or put an adapter near the others. `ibscope pcie` on the host shows which are. Raising NCCL_NET_GDR_LEVEL gains little.";
        return Some((why, fix, !near.is_empty(), lines.chain(level).collect()));
    }

    if extent == Extent::Sending {
        let why = "NCCL does so by default for GPUs before Ampere that have no NVLink.";
        let fix = "Try NCCL_NET_GDR_READ=1, and keep it if the job gets faster.";
        return Some((why, fix, false, ranks.settings(&["NCCL_NET_GDR_READ"])));
    }
    let gpus = ranks.host.map(|host| Gpu::all_of(host, &Card::all_of(host))).unwrap_or_default();
    let is_far = |gpu: &Gpu| gpu.nearest().is_some_and(|it| !it.distance.is_near());
    match extent {
        Extent::Unknown => None,
        _ if !gpus.is_empty() && gpus.iter().all(is_far) => {
            let why = "No GPU of the host shares a PCIe switch with an adapter.";
            Some((why, "Little is gained by forcing it on such a host.", false, level))
        }
        _ => Some(("The log does not say which condition failed.", NO_GPUDIRECT.fix, true, level)),
    }
}

/// NCCL has renumbered its distances several times.
fn distance(ranks: &Ranks, reach: Reach) -> Option<Distance> {
    let Some(release) = ranks.job.release() else {
        return ranks.is_set("NCCL_NET_GDR_LEVEL", "PHB").then_some(Distance::Sys);
    };
    let phb = match release {
        (2, 6..=7) => 4,
        (2, 8..=11) => 5,
        (2, 12..=25) => 6,
        (2, 26) => 7,
        (2, 27..=30) => 8,
        _ => return None,
    };
    [Distance::Node, Distance::Sys].get(usize::from(reach.distance.checked_sub(phb)?)).copied()
}

/// Before 2.24 the log gives a PCI address as one number, and since then a rank.
fn gpu_name(ranks: &Ranks, id: &str) -> String {
    let has_ranks = ranks.job.release().map_or(!id.ends_with("000"), |release| release >= (2, 24));
    match u64::from_str_radix(id, 16) {
        Ok(number) if !has_ranks => {
            let [device, function] = [(number >> 4) as u8, number as u8 & 0xf];
            let (domain, bus) = ((number >> 20) as u32, (number >> 12) as u8);
            format!("GPU {}", PciAddress { domain, bus, device, function })
        }
        _ => format!("Rank {id}"),
    }
}
