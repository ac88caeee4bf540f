//! Did the job fall back to TCP, and why?

use itertools::Itertools;
use model::nccl::{Channel, Obstacle};
use model::text::{count, listed};

use super::ranks::Ranks;
use crate::{Case, Severity};

rules! {
    SOCKET = "nccl.socket" {
        meaning: "NCCL sends between hosts over TCP and not RDMA, even if the interface is called ib0. That is most often several times slower. It is a note for a job on one host.",
        fix: "Run the job with NCCL_DEBUG=INFO, and see what its lines on NET/IB say. Where the job runs, this must list the adapters:\n$ ibv_devinfo",
    }
}

const IN_CONTAINER: &str = "Give the job access to /dev/infiniband: for Docker, --device=/dev/infiniband --ulimit memlock=-1; for Kubernetes, an RDMA device plugin. Where the job runs, this must list the adapters:\n$ ibv_devinfo";

pub fn case(ranks: &Ranks) -> Option<Case> {
    let log = ranks.log;
    log.uses_tcp().then_some(())?;
    let unopened = log.obstacles.iter().filter_map(|obstacle| match obstacle {
        Obstacle::CannotOpen(device) => Some(device),
        _ => None,
    });
    let unopened = unopened.collect_vec();
    let found_none = log.obstacles.contains(&Obstacle::NoDevice);
    let (why, fix) = if ranks.is_set("NCCL_IB_DISABLE", "1") {
        (
            "NCCL_IB_DISABLE=1 turns RDMA off.",
            "Remove NCCL_IB_DISABLE from the job's environment and from /etc/nccl.conf.",
        )
    } else if ranks.is_set("NCCL_NET", "Socket") {
        (
            "NCCL_NET=Socket asks for that.",
            "Remove NCCL_NET from the job's environment and from /etc/nccl.conf.",
        )
    } else if log.obstacles.contains(&Obstacle::NoLibrary) {
        (
            "It cannot load libibverbs.",
            "Install libibverbs and its providers (rdma-core) where the job runs, most often in its container image.",
        )
    } else if !unopened.is_empty() {
        (
            "It sees an adapter but cannot open it, as in a container that lacks access to the device.",
            IN_CONTAINER,
        )
    } else if found_none && log.setting("NCCL_IB_HCA").next().is_some() {
        (
            "It found no active RDMA port that NCCL_IB_HCA allows.",
            "Unset NCCL_IB_HCA, or set it to names that this lists with an active port where the job runs:\n$ ibv_devinfo",
        )
    } else if found_none {
        (
            "It found no active RDMA port: the ports are down, or a container lacks the devices or their provider library.",
            IN_CONTAINER,
        )
    } else {
        ("The log does not say why.", SOCKET.fix)
    };
    let (severity, what) = match ranks.job.is_on_one_host() {
        true => (
            Severity::Note,
            "The job stays on one host, but between hosts NCCL would use TCP and not RDMA.",
        ),
        false => (Severity::Warning, "NCCL sends between hosts over TCP and not RDMA."),
    };

    let mut evidence = Vec::new();
    if !unopened.is_empty() {
        evidence.push(format!("Unable to open {}", listed(unopened, 8)));
    }
    evidence.extend(ranks.settings(&["NCCL_IB_HCA"]));
    if !log.interfaces.is_empty() {
        evidence.push(format!("Using network Socket on {}", listed(&log.interfaces, 4)));
    }
    let over_rdma = log.count_channels(|channel| !channel.is_tcp());
    if over_rdma > 0 {
        let over_tcp = count(log.count_channels(Channel::is_tcp) as usize, "connection");
        evidence.push(format!("{over_tcp} over TCP, and {over_rdma} over RDMA"));
    }
    Some(
        SOCKET.case(severity, ranks.subject(), format!("{what} {why}")).evidence(evidence).fix(fix),
    )
}
