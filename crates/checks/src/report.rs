//! The whole judgement of a snapshot, as `check` gives it.

use std::collections::HashMap;

use itertools::Itertools;
use model::bandwidth::Ceiling;
use model::pci::PcieLink;
use model::text::listed;
use model::{Gap, Host, PciAddress, PortNum, PortState, Snapshot, Text};
use serde::Serialize;

use crate::card::{Adapter, Card};
use crate::{Finding, Judgement};

/// A subject names this many of the things that share a finding.
const MAX_SUBJECTS: usize = 4;

#[derive(Debug, Serialize)]
pub struct Report {
    pub simulated: bool,
    pub adapters: Vec<AdapterSummary>,
    #[serde(flatten)]
    pub judgement: Judgement,
}

#[derive(Debug, Serialize)]
pub struct AdapterSummary {
    pub host: Option<String>,
    pub name: Option<Text>,
    pub pci: Option<PciAddress>,
    pub model: Option<String>,
    /// The narrowest hop of its path.
    pub pcie_link: Option<PcieLink>,
    /// The other functions of its card, with which it shares the PCIe ceiling.
    pub shares_pcie_with: Vec<PciAddress>,
    pub ports: Vec<PortSummary>,
    #[serde(flatten)]
    pub ceiling: Ceiling,
}

#[derive(Debug, Serialize)]
pub struct PortSummary {
    pub port: PortNum,
    pub state: Option<PortState>,
    pub rate: Option<String>,
    pub mtu: Option<u16>,
}

impl Report {
    pub fn of(snapshot: &Snapshot) -> Self {
        let mut report = Self::of_hosts(snapshot, |host, cards| crate::host::judge(host, &cards));
        report
            .judgement
            .add(snapshot.fabric.as_ref().map(crate::fabric::judge).unwrap_or_default());
        Self { judgement: report.judgement.ranked(), ..report }
    }

    /// The hosts alone, by one family of rules.
    pub fn of_hosts(snapshot: &Snapshot, judge: impl Fn(&Host, Vec<Card>) -> Judgement) -> Self {
        let (mut adapters, mut findings, mut gaps) = (Vec::new(), Vec::new(), Vec::new());
        let mut without_adapter = Vec::new();
        for (name, host) in snapshot.named_hosts() {
            let cards = Card::all_of(host);
            let lacks_adapter = cards.is_empty() && !host.pci.is_empty();
            for card in &cards {
                adapters.extend(
                    card.adapters
                        .iter()
                        .map(|adapter| AdapterSummary::new(name.clone(), card, adapter)),
                );
            }
            let Judgement { findings: found, not_checked } = judge(host, cards);
            let prefix = name.filter(|_| snapshot.hosts.len() > 1);
            without_adapter.extend(prefix.clone().filter(|_| lacks_adapter));
            findings.extend(found.into_iter().map(|finding| (prefix.clone(), finding)));
            gaps.extend(not_checked);
        }
        if !without_adapter.is_empty() {
            let how = "If there should be one, it has dropped off the PCIe bus: reseat it.";
            gaps.push(Gap::new(listed(without_adapter, 20), "no RDMA adapter is seen", how));
        }
        gaps.extend(Gap::of_silent(&snapshot.silent_hosts));
        let not_checked: Vec<Gap> = gaps.into_iter().unique().collect();
        let judgement = Judgement { findings: folded(findings), not_checked }.ranked();
        Self { simulated: snapshot.simulated, adapters, judgement }
    }
}

impl AdapterSummary {
    pub fn new(host: Option<String>, card: &Card, adapter: &Adapter) -> Self {
        let functions = card.adapters.iter().filter_map(Adapter::address);
        let ports = adapter.ports().map(|port| PortSummary {
            port: port.number,
            state: port.facts.state,
            rate: port.rate(),
            mtu: port.facts.mtu,
        });
        Self {
            host,
            name: adapter.device.map(|(name, _)| name.clone()),
            pci: adapter.address(),
            model: adapter.model(),
            pcie_link: card.tuning().map(|tuning| tuning.narrowest()),
            shares_pcie_with: functions.filter(|other| Some(*other) != adapter.address()).collect(),
            ports: ports.collect(),
            ceiling: card.ceiling_of(adapter),
        }
    }
}

/// Makes one finding of those that say the same about several adapters or hosts.
fn folded(findings: Vec<(Option<String>, Finding)>) -> Vec<Finding> {
    let mut groups: Vec<Vec<(Option<String>, Finding)>> = Vec::new();
    let mut places = HashMap::new();
    for (host, finding) in findings {
        let place = *places
            .entry((finding.id, finding.severity, finding.summary.clone()))
            .or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push((host, finding));
    }
    groups.iter().map(|group| fold(group)).collect()
}

fn fold(group: &[(Option<String>, Finding)]) -> Finding {
    let on = |host: &Option<String>, separator, text: &str| {
        host.as_ref().map_or(text.to_owned(), |host| format!("{host}{separator}{text}"))
    };
    let several_hosts = !group.iter().map(|(host, _)| host).all_equal();
    let evidence = group.iter().flat_map(|(host, finding)| {
        finding
            .evidence
            .iter()
            .map(move |line| if several_hosts { on(host, ": ", line) } else { line.clone() })
    });
    let findings = || group.iter().map(|(_, finding)| finding);
    Finding {
        subject: listed(
            group.iter().map(|(host, finding)| on(host, " ", &finding.subject)),
            MAX_SUBJECTS,
        ),
        evidence: evidence.collect(),
        cost_gbps: findings().map(|finding| finding.cost_gbps).sum(),
        fix: findings().flat_map(|finding| finding.fix.lines()).unique().join("\n"),
        ..group[0].1.clone()
    }
}
