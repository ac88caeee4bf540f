//! Does a GPU's PCIe link run at its ability?

use model::pci::PcieLink;

use super::layout::Gpu;
use crate::Case;
use crate::host::warning_if;

rules! {
    NARROW_LINK = "gpu.narrow-link" {
        meaning: "A GPU's PCIe link has fewer lanes than the GPU can use, or a lower top speed. An idle GPU may drop to gen1, so the speed of the moment counts only under load. It is a note where the slot is the limit and the GPU's adapter needs no more.",
        fix: "Reseat the GPU and any riser with the power off, and check the slot's bifurcation and speed in the BIOS. If the slot is the limit, move the GPU to a better one.",
    }
}

pub fn case(gpu: &Gpu) -> Option<Case> {
    let ((link, best), ability) = (gpu.narrowest()?, gpu.facts.link_capability?);
    if gpu.is_on_grace() || link.data() >= ability.data() * 0.9 {
        return None;
    }
    let top_speed = gpu.facts.slot_generation.unwrap_or(ability.generation).min(ability.generation);
    let is_slot_limit = match best {
        Some(best) => Some(link == best),
        None => (link == PcieLink { generation: top_speed, ..ability }).then_some(true),
    };
    let cause = match is_slot_limit {
        Some(true) => "The slot is the limit.",
        Some(false) => "Both ends can do more, so the link trained badly.",
        None => "Either the slot is the limit or the link trained badly.",
    };
    let adapter = gpu.nearest().and_then(|nearest| Some((&nearest.name, nearest.ceiling?)));
    let starved = adapter.filter(|(_, ceiling)| *ceiling > link.data());
    let summary =
        format!("The GPU's PCIe link runs at {link}, and the GPU can do {ability}. {cause}");
    let evidence = match starved {
        Some((name, ceiling)) => {
            format!("{} gets {}, and its adapter {name} carries {ceiling}", gpu.name(), link.data())
        }
        None => format!("{} gets {} of {}", gpu.name(), link.data(), ability.data()),
    };
    let severity = warning_if(is_slot_limit != Some(true) || starved.is_some());
    let case = NARROW_LINK.case(severity, gpu.subject(), summary).evidence([evidence]);
    let case = case.cost(starved.map(|(_, ceiling)| ceiling - link.data()));
    Some(match is_slot_limit {
        Some(true) => case.fix(format!("Move the GPU to a slot that gives {ability}.")),
        Some(false) => case.fix("Reseat the GPU and any riser with the power off, and check the slot's bifurcation and speed in the BIOS."),
        None => case,
    })
}
