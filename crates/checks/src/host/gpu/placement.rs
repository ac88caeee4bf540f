//! Has each GPU an adapter under its own PCIe switch?

use itertools::Itertools;
use model::Host;
use model::finding::Part;
use model::text::listed;

use super::layout::{Gpu, Neighbour};
use crate::Case;
use crate::host::{ports, warning_if};

rules! {
    FAR = "gpu.far-from-adapter" {
        meaning: "A processor lies between a GPU and every adapter that is up, so NCCL does not use GPUDirect RDMA there. It is a warning when most of the host's GPUs have a near adapter of their own, and otherwise a note on the machine's design.",
        fix: "Put an adapter under each GPU's PCIe switch. Where that cannot be done, give small jobs the GPUs that are near an adapter.",
    }
}

/// Whether the host may have switches that it does not show.
pub fn is_hidden(host: &Host, gpus: &[Gpu]) -> bool {
    let mut neighbours = gpus.iter().flat_map(|gpu| &gpu.neighbours).peekable();
    host.system.virtual_machine == Some(true)
        && neighbours.peek().is_some()
        && !neighbours.any(|neighbour| neighbour.distance.is_near())
}

pub fn cases(host: &Host, gpus: &[Gpu], others: &[Case]) -> Vec<Case> {
    if is_hidden(host, gpus) {
        return Vec::new();
    }
    let judged = gpus.iter().filter(|gpu| !gpu.is_on_grace());
    let placed = judged.filter_map(|gpu| Some((gpu, gpu.nearest()?)));
    let (near, far): (Vec<_>, Vec<_>) = placed.partition(|(_, it)| it.distance.is_near());
    let near_adapters = near.iter().map(|(_, adapter)| &adapter.name).unique().collect_vec();
    let is_exception = far.len() < near.len() && near_adapters.len() > 1;

    let (summary, fix) = if is_exception {
        (
            "The GPU has no working adapter under its PCIe switch, as most GPUs of this host do. Its traffic goes through a processor or through another GPU's adapter, and a job runs at the pace of its slowest rank.".to_owned(),
            "Bring up the adapter that belongs beside this GPU. If `lspci` does not list one, reseat it, or move it to a slot under that switch.",
        )
    } else if near.is_empty() {
        (
            "No GPU shares a PCIe switch with an adapter, so by default NCCL copies through the host's memory. That is how the machine is built.".to_owned(),
            "Little is gained by forcing GPUDirect RDMA on such a host. Give jobs the GPUs on an adapter's NUMA node first.",
        )
    } else {
        let summary = format!(
            "The GPU shares no PCIe switch with an adapter; {} of the {} GPUs do. That is a limit of the machine's design: NCCL sends through those where it can.",
            near.len(),
            near.len() + far.len()
        );
        (summary, FAR.fix)
    };
    let with_adapter = (!is_exception && !near.is_empty()).then(|| {
        let gpus = listed(near.iter().map(|(gpu, _)| gpu.name()), 8);
        format!("Near {}: {gpus}", listed(&near_adapters, 8))
    });
    let case = |(gpu, nearest): &(&Gpu, &Neighbour)| {
        let Neighbour { name, distance, .. } = nearest;
        let down = gpu.neighbours.iter().find(|it| it.is_down && it.distance.is_near());
        let own = down.map(|down| format!("; {}, beside it, is down", down.name));
        let evidence = format!(
            "{} is {distance} ({}) to its nearest adapter, {name}{}",
            gpu.name(),
            distance.meaning(),
            own.unwrap_or_default()
        );
        let case = FAR.case(warning_if(is_exception), gpu.subject(), summary.clone());
        let case = case.evidence([evidence]).context(&with_adapter).fix(fix);
        let is_cause = |other: &&Case| {
            let Part::DevicePort { device, .. } = &other.subject.part else { return false };
            other.breaks(&ports::DOWN) && down.is_some_and(|down| down.name == *device)
        };
        match others.iter().find(is_cause) {
            Some(cause) => case.caused_by(cause),
            None => case,
        }
    };
    far.iter().map(case).collect()
}
