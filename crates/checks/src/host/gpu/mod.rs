//! Rules about a host's GPUs: their links, their distance to the adapters, and GPUDirect RDMA.

mod direct;
mod layout;
mod link;
mod placement;
mod summary;

use model::{Gap, Host};

use crate::card::Card;
use crate::{Case, Judgement, Rule};

pub use direct::NO_GPUDIRECT;
pub use layout::{Gpu, Neighbour};
pub use summary::summaries;

pub fn rules() -> impl Iterator<Item = &'static Rule> {
    [link::RULES, placement::RULES, direct::RULES].into_iter().flatten()
}

/// `others` are the host's other cases, one of which may be why a GPU has lost its adapter.
pub fn judge(host: &Host, cards: &[Card], others: &[Case]) -> Judgement<Case> {
    let gpus = Gpu::all_of(host, cards);
    let mut findings = Vec::from_iter(gpus.iter().filter_map(link::case));
    findings.extend(placement::cases(host, &gpus, others));
    findings.extend(direct::case(host, &gpus));
    Judgement { findings, not_checked: gaps(host, &gpus) }
}

fn gaps(host: &Host, gpus: &[Gpu]) -> Vec<Gap> {
    let live = "Run `ibscope check` on the host.";
    let mut gaps = Vec::new();
    if gpus.iter().any(|gpu| gpu.link().is_none()) {
        let why = match host.gpus.topology {
            Some(_) => "NCCL's topology gives only what each link can do",
            None => "their speed and width were not given",
        };
        gaps.push(Gap::new("The GPUs' PCIe links", why, "Add the output of `nvidia-smi -q`."));
    }
    if gpus.iter().any(Gpu::may_be_saving_power) {
        let why = "a link is below its top speed, as an idle GPU's may be";
        let how = "Add the output of `nvidia-smi -q` from while a job runs.";
        gaps.push(Gap::new("The GPUs' PCIe speed under load", why, how));
    }
    let what = "The GPUs' distance to the adapters";
    if gpus.iter().any(|gpu| gpu.neighbours.is_empty()) {
        let how = "Add the output of `nvidia-smi topo -m` or `sudo lspci -vv`.";
        gaps.push(Gap::new(what, "the input does not show it", how));
    } else if placement::is_hidden(host, gpus) {
        let how = "Give the topology file of the machine's vendor, which NCCL needs too.";
        gaps.push(Gap::new(what, "a virtual machine may hide its PCIe switches", how));
    }
    if !gpus.is_empty() && host.gpus.gpudirect.is_none() {
        let (why, how) = match host.system.kernel {
            Some(_) => {
                ("nothing is known of the GPUs' driver", "Load it, and run `ibscope check` again.")
            }
            None => ("the input does not show the kernel's modules", live),
        };
        gaps.push(Gap::new("Whether GPUDirect RDMA can work", why, how));
    }
    gaps
}
