//! Each GPU as reports list it.

use model::Snapshot;
use schema::gpu::{GpuAdapter, GpuSummary};

use super::layout::Gpu;
use crate::card::Card;

pub fn summaries(snapshot: &Snapshot) -> Vec<GpuSummary> {
    let mut all = Vec::new();
    let may_have =
        |host: &model::Host| !host.gpus.is_empty() || host.pci.iter().any(|it| it.is_gpu());
    for (name, host) in snapshot.named_hosts().filter(|(_, host)| may_have(host)) {
        all.extend(Gpu::all_of(host, &Card::all_of(host)).into_iter().map(|gpu| GpuSummary {
            host: name.clone(),
            pcie_link_under_load: gpu.link(),
            index: gpu.facts.index,
            pci: gpu.facts.pci,
            model: gpu.facts.model,
            numa_node: gpu.facts.numa_node,
            pcie_link: gpu.facts.link,
            pcie_capability: gpu.facts.link_capability,
            nvlinks: gpu.facts.nvlinks,
            gpudirect: host.gpus.gpudirect,
            adapters: Vec::from_iter(gpu.neighbours.into_iter().map(|it| GpuAdapter {
                name: it.name,
                distance: it.distance,
                down: it.is_down,
            })),
        }));
    }
    all
}
