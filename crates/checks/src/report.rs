//! The whole judgement of a snapshot, as `check` gives it.

use itertools::Itertools;
use model::bandwidth::Ceiling;
use model::fabric::{Graph, PortId};
use model::finding::Ignore;
use model::pci::PcieLink;
use model::text::listed;
use model::{Gap, Host, PciAddress, Snapshot, Text, Unread};
use schema::cables::Cable;
use schema::check::PortSummary;
use schema::gpu::{GpuSummary, JobSummary};
use schema::roce::RoceInterface;
use serde::Serialize;

use crate::card::{Adapter, Card};
use crate::fabric::Review;
use crate::host::cables::HostCable;
use crate::host::{gpu, roce};
use crate::routes::{Routing, figures};
use crate::{Case, Expectations, Ignored, Judgement, Scope, Wording, baseline, fold_ignoring};

#[derive(Debug)]
pub struct Report {
    pub simulated: bool,
    pub adapters: Vec<AdapterSummary>,
    pub gpus: Vec<GpuSummary>,
    pub job: Option<JobSummary>,
    /// The figures of the forwarding tables, and the routes that leave by each port.
    pub routes: Option<(schema::routes::Routes, Vec<(PortId, u64)>)>,
    pub roce: Vec<RoceInterface>,
    /// The ends that were read on hosts.
    pub cables: Vec<Cable>,
    pub judgement: Judgement,
    pub ignored: Vec<Ignored>,
    pub unread: Vec<Unread>,
}

/// [`schema::check::AdapterSummary`], but with both sides of the ceiling.
#[derive(Debug, Clone)]
pub struct AdapterSummary {
    pub host: Option<String>,
    pub name: Option<Text>,
    pub pci: Option<PciAddress>,
    pub model: Option<String>,
    pub pcie_link: Option<PcieLink>,
    pub shares_pcie_with: Vec<PciAddress>,
    pub ports: Vec<PortSummary>,
    pub ceiling: Ceiling,
}

impl Report {
    /// With the default expectations.
    pub fn of(snapshot: &Snapshot) -> Self {
        Self::new(snapshot, &Expectations::default())
    }

    pub fn new(snapshot: &Snapshot, expected: &Expectations) -> Self {
        Self::within(snapshot, expected, &Scope::default())
    }

    pub fn within(snapshot: &Snapshot, expected: &Expectations, scope: &Scope) -> Self {
        let (adapters, mut found) =
            judge_hosts(snapshot, |host, cards| crate::host::judge(host, &cards));
        baseline::judge_hosts(snapshot.named_hosts(), &expected.baseline.hosts, &mut found);
        let mut routes = None;
        match &snapshot.fabric {
            Some(fabric) => {
                let mut of_fabric = Review::new(fabric, expected).into_cases();
                baseline::judge_cabling(fabric, &expected.baseline.plans, &mut of_fabric);
                if fabric.has_tables() {
                    let graph = Graph::of(fabric);
                    let routing = Routing::of(fabric, &graph, None);
                    of_fabric.add(routing.judge(None));
                    routes = Some((figures(fabric, &routing.verdict), routing.verdict.loads));
                }
                of_fabric.findings.retain(|case| scope.has(case, fabric));
                found.add(of_fabric);
            }
            None => found.add(baseline::without_fabric(&expected.baseline.plans)),
        }
        found.findings.extend(crate::fabric::timed_out(&snapshot.timeouts));
        found.add(crate::host::measured::judge(snapshot, &found.findings));
        crate::host::measured::survey::add_to(&mut found, snapshot);
        found.add(crate::nccl::judge(snapshot, &found.findings));
        Self { routes, ..Self::folded(snapshot, adapters, found, &expected.ignores) }
    }

    /// The hosts alone, by one family of rules.
    pub fn of_hosts<F: Into<Case>>(
        snapshot: &Snapshot,
        judge: impl Fn(&Host, Vec<Card>) -> Judgement<F>,
    ) -> Self {
        let (adapters, found) = judge_hosts(snapshot, |host, cards| {
            let Judgement { findings, not_checked } = judge(host, cards);
            Judgement { findings: findings.into_iter().map_into().collect(), not_checked }
        });
        Self::folded(snapshot, adapters, found, &[])
    }

    fn folded(
        snapshot: &Snapshot,
        adapters: Vec<AdapterSummary>,
        found: Judgement<Case>,
        ignores: &[Ignore],
    ) -> Self {
        let wording = snapshot.fabric.as_ref().map_or_else(Wording::without_fabric, Wording::of);
        let wording = wording.showing_hosts(has_several_hosts(snapshot));
        let (findings, ignored) =
            fold_ignoring(&found.findings.iter().collect_vec(), ignores, &wording);
        let cables = host_cables(snapshot, &found.findings);
        let judgement = Judgement { findings, not_checked: found.not_checked }.ranked();
        let (simulated, unread) = (snapshot.simulated, snapshot.unread.clone());
        let roce =
            snapshot.named_hosts().flat_map(|(name, host)| roce::summaries(name.as_ref(), host));
        let (gpus, job) = (gpu::summaries(snapshot), crate::nccl::summary(&snapshot.job));
        Self {
            simulated,
            adapters,
            gpus,
            job,
            routes: None,
            roce: roce.collect(),
            cables,
            judgement,
            ignored,
            unread,
        }
    }
}

impl Serialize for Report {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let report = schema::check::Report {
            simulated: self.simulated,
            adapters: self.adapters.iter().map_into().collect(),
            gpus: self.gpus.clone(),
            job: self.job.clone(),
            routes: self.routes.as_ref().map(|(figures, _)| figures.clone()),
            roce: self.roce.clone(),
            cables: self.cables.clone(),
            judgement: (&self.judgement).into(),
            ignored: self.ignored.iter().map(|it| it.json(usize::MAX)).collect(),
            unread: self.unread.clone(),
        };
        report.serialize(serializer)
    }
}

fn host_cables(snapshot: &Snapshot, cases: &[Case]) -> Vec<Cable> {
    let mut all = Vec::new();
    let hosts = snapshot.named_hosts().filter(|(_, host)| !host.cable_ends.is_empty());
    let mut by_host = None;
    for (name, host) in hosts {
        let by_host = by_host.get_or_insert_with(|| {
            cases.iter().cloned().into_group_map_by(|it| it.subject.host.clone())
        });
        let own = by_host.remove(&name.as_deref().map(Text::from)).unwrap_or_default();
        let shown = name.as_deref().filter(|_| has_several_hosts(snapshot));
        all.extend(
            HostCable::all_of(host, &Card::all_of(host)).iter().map(|it| it.listed(shown, &own)),
        );
    }
    all
}

fn has_several_hosts(snapshot: &Snapshot) -> bool {
    snapshot.named_hosts().nth(1).is_some()
}

fn judge_hosts(
    snapshot: &Snapshot,
    judge: impl Fn(&Host, Vec<Card>) -> Judgement<Case>,
) -> (Vec<AdapterSummary>, Judgement<Case>) {
    let (mut adapters, mut all) = (Vec::new(), Judgement::default());
    let mut without_adapter = Vec::new();
    // Hosts that gave the same output share their facts, which are judged once.
    let named_hosts = snapshot.named_hosts().collect_vec();
    for alike in named_hosts.chunk_by(|(_, one), (_, other)| std::ptr::eq(*one, *other)) {
        let host = alike[0].1;
        let cards = Card::all_of(host);
        let each = cards.iter().flat_map(|card| card.adapters.iter().map(move |it| (card, it)));
        let summaries = each.map(|(card, it)| AdapterSummary::new(None, card, it)).collect_vec();
        let Judgement { findings: cases, not_checked } = judge(host, cards);
        for (name, _) in alike {
            if summaries.is_empty() && host.pci.iter().any(|it| it.address.is_some()) {
                without_adapter.extend(name);
            }
            let named = |it: &AdapterSummary| AdapterSummary { host: name.clone(), ..it.clone() };
            adapters.extend(summaries.iter().map(named));
            let name = name.as_deref().map(Text::from);
            all.findings.extend(cases.iter().map(|case| case.clone().on_host(name.as_ref())));
        }
        all.not_checked.extend(not_checked);
    }
    if !without_adapter.is_empty() && has_several_hosts(snapshot) {
        let how = "If there should be one, it has dropped off the PCIe bus: reseat it.";
        all.not_checked.push(Gap::new(listed(without_adapter, 20), "no RDMA adapter is seen", how));
    }
    all.not_checked.extend(snapshot.gaps.iter().cloned());
    all.not_checked.extend(Gap::of_silent(&snapshot.silent_hosts));
    all.not_checked = all.not_checked.into_iter().unique().collect();
    (adapters, all)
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

impl From<&AdapterSummary> for schema::check::AdapterSummary {
    fn from(adapter: &AdapterSummary) -> Self {
        let AdapterSummary { host, name, pci, model, pcie_link, shares_pcie_with, ports, ceiling } =
            adapter.clone();
        Self { host, name, pci, model, pcie_link, shares_pcie_with, ports, ceiling: ceiling.into() }
    }
}
