//! Rules about one host: its PCIe paths, its ports, its settings and its tests.

pub mod cables;
pub mod gpu;
pub mod measured;
pub mod roce;

mod gaps;
mod health;
mod pcie_link;
mod pcie_settings;
mod port_counters;
pub(crate) mod ports;
mod settings;

use model::pci::{PciDevice, Role};
use model::{Gbps, Host};

use crate::card::{Card, Port};
use crate::{Case, Judgement, Rule, Severity};

pub fn rules() -> impl Iterator<Item = &'static Rule> {
    [pcie_link::RULES, pcie_settings::RULES, ports::RULES, port_counters::RULES, settings::RULES]
        .into_iter()
        .flatten()
        .chain(health::RULES)
        .chain(gpu::rules())
        .chain(roce::rules())
        .chain(measured::rules())
}

/// The findings about the PCIe paths alone.
pub fn judge_pcie(host: &Host, cards: &[Card]) -> Judgement<Case> {
    let mut judgement = judge_paths(host, cards);
    judgement.add(gpu::judge(host, cards, &[]));
    judgement
}

fn judge_paths(host: &Host, cards: &[Card]) -> Judgement<Case> {
    let findings = [pcie_link::judge(cards), pcie_settings::judge(host, cards)].concat();
    Judgement { findings, not_checked: gaps::of(host, cards) }
}

pub fn judge(host: &Host, cards: &[Card]) -> Judgement<Case> {
    let mut judgement = judge_paths(host, cards);
    judgement.findings.extend(ports::judge(cards));
    roce::judge(host, cards, &mut judgement);
    cables::judge(host, cards, &mut judgement);
    health::judge(host, cards, &mut judgement);
    judgement.add(gpu::judge(host, cards, &judgement.findings));
    if !cards.is_empty() {
        judgement.findings.extend(settings::judge(host, cards));
    }
    judgement.add(crate::interrupts::judge(host));
    judgement
}

/// For a daemon, which knows the best rate that each port has had.
pub fn judge_watched(host: &Host, best_rate: impl Fn(&Port) -> Option<Gbps>) -> Judgement<Case> {
    let cards = Card::all_of(host);
    let mut found = judge(host, &cards);
    for port in cards.iter().flat_map(Card::ports) {
        let Some(fell) = best_rate(&port).and_then(|best| ports::rate_fell(&port, best)) else {
            continue;
        };
        found.findings.retain(|case| !(case.breaks(fell.rule) && case.subject == fell.subject));
        found.findings.push(fell);
    }
    found.findings =
        found.findings.into_iter().map(|case| case.on_host(host.name.as_ref())).collect();
    found
}

pub(crate) fn warning_if(it_matters: bool) -> Severity {
    if it_matters { Severity::Warning } else { Severity::Note }
}

fn warning_if_it_costs(cost: Gbps) -> Severity {
    warning_if(cost.0 > 0.0)
}

/// `root port 0000:4a:02.0`.
pub fn describe(device: &PciDevice) -> String {
    let kind = match device.role {
        _ if device.is_gpu() => "GPU".to_owned(),
        Some(role @ (Role::RootPort | Role::UpstreamPort | Role::DownstreamPort)) => {
            role.to_string()
        }
        _ if device.class == Some(0x0604) => "bridge".to_owned(),
        _ => "adapter".to_owned(),
    };
    device.address.map_or_else(|| format!("the {kind}"), |address| format!("{kind} {address}"))
}
