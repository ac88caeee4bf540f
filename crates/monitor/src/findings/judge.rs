//! Gives the rules of `check` the topology and the counters of a sweep.

use std::borrow::Cow;
use std::collections::BTreeMap;

use checks::fabric::{
    Day, add_day, add_losses, climbing, is_quiet, judge_cables, judge_errors, judge_stuck,
    judge_topology, judge_waiting, not_checked,
};
use checks::{Case, Expectations, Finding, Ignored, Judgement, Wording, fold_ignoring};
use itertools::Itertools;
use model::fabric::{Link, Names, NodeId, PortId, Problem, Silence, Unreachable};
use model::{Fabric, Host, PortCounters, PortKey, Rise};

use super::Memory;
use super::fec::FecMemory;
use crate::view::Topology;
use crate::{FabricTotals, PortTotals, Settings};

/// Holds a copy of the fabric to put counters into, and keeps it while the fabric is unchanged.
#[derive(Default)]
pub(crate) struct Judge {
    fabric: Fabric,
    version: u64,
    /// What the rules about the topology said, and what else than the topology they were given.
    of_topology: Judgement<Case>,
    given: Option<(Expectations, Vec<PortId>)>,
}

/// What a sweep has read.
#[derive(Clone, Copy)]
pub(crate) struct Sweep<'a> {
    pub topology: &'a Topology,
    pub totals: &'a FabricTotals,
    pub settings: &'a Settings,
    /// Those of the subnet manager in this process.
    pub problems: &'a [Problem],
}

impl Judge {
    /// The rules see the hardware's counters, as in `check`. Waiting is judged over the last sweep
    /// and errors over longer, which takes a second look if there were any. `host` is that of
    /// `serve --local`, which sees no subnet.
    pub fn judge(
        &mut self,
        sweep: Sweep,
        host: Option<Host>,
        memory: &mut Memory,
    ) -> (Judgement, Vec<Ignored>) {
        let Sweep { topology, totals, settings, problems } = sweep;
        if self.version != topology.version {
            // The old copy is dropped first, so that there are never two.
            *self = Self::default();
            (self.fabric, self.version) = (Fabric::clone(&topology.fabric), topology.version);
        }
        let silent = give_counters(&mut self.fabric, totals, |port| port.rise);
        let mut found = match host {
            Some(host) => memory.host.judge(host, &settings.baseline, totals.now),
            None => {
                let mut found = self.judge_topology(sweep, silent);
                found.findings.extend(memory.manager.follow(&topology.live));
                found.findings.extend(checks::fabric::judge_problems(&topology.live, problems));
                found.not_checked.splice(..0, not_checked(&self.fabric));
                found
            }
        };
        let fabric = &mut self.fabric;
        let of_sweep = [judge_waiting(fabric), judge_stuck(fabric, settings.clear)].concat();
        let (mut findings, mut ignored) = sweep.fold(fabric, &of_sweep);

        let days = sweep.days();
        if !days.is_empty() {
            give_counters(fabric, totals, PortTotals::recent_errors);
        }
        let mut of_errors = judge_errors(fabric);
        add_day(fabric, &days, &mut of_errors);
        found.findings.extend(of_errors);
        add_fec(fabric, topology, &memory.fec, &mut found.findings);
        add_losses(&topology.known, &mut found.findings);
        let (of_rest, ignored_of_rest) = sweep.fold(fabric, &found.findings);
        findings.extend(of_rest);
        ignored.extend(ignored_of_rest);
        (Judgement { findings, not_checked: found.not_checked }.ranked(), ignored)
    }

    /// `silent` are the ports that did not give their counters.
    fn judge_topology(&mut self, sweep: Sweep, silent: Vec<PortId>) -> Judgement<Case> {
        let Sweep { topology, settings, .. } = sweep;
        let (links, baseline) = (settings.links, settings.baseline.clone());
        let given = (Expectations { links, baseline, ignores: Vec::new() }, silent);
        if self.given.as_ref() != Some(&given) {
            let (expected, silent) = self.given.insert(given);
            let mut live = Cow::Borrowed(&*topology.live);
            if !silent.is_empty()
                && let Some(walk) = &mut live.to_mut().walk
            {
                let silence = Silence::Counters;
                walk.unreachable.extend(silent.iter().map(|&port| Unreachable { port, silence }));
            }
            let findings = judge_topology(&live, &topology.fabric, expected);
            self.of_topology = Judgement { findings, not_checked: Vec::new() };
            checks::baseline::judge_cabling(&live, &expected.baseline.plans, &mut self.of_topology);
        }
        self.of_topology.clone()
    }
}

impl Sweep<'_> {
    /// Those of this shard. Their words are made from the counters that the fabric holds now.
    pub fn fold(&self, fabric: &Fabric, cases: &[Case]) -> (Vec<Finding>, Vec<Ignored>) {
        let is_ours = |link: &Link| link.ends().any(|end| self.settings.owns(end.node));
        let ours = cases.iter().filter(|case| case.is_among(fabric, is_ours)).collect_vec();
        let ignores = self.settings.ignores.iter().filter(|it| !it.has_ended(self.totals.now));
        fold_ignoring(
            &ours,
            &ignores.cloned().collect_vec(),
            &Wording::of(fabric).showing_hosts(false),
        )
    }

    fn days(&self) -> BTreeMap<PortId, Day> {
        let ports = self.totals.nodes.iter().flat_map(|(&guid, node)| {
            node.ports
                .iter()
                .filter_map(move |it| Some((PortKey { guid, port: it.port }, it.day()?)))
        });
        ports.filter_map(|(key, day)| Some((self.topology.port(key)?, day))).collect()
    }
}

fn add_fec(fabric: &mut Fabric, topology: &Topology, fec: &FecMemory, cases: &mut Vec<Case>) {
    for node in &mut fabric.nodes {
        for port in &mut node.ports {
            let (Some(phy), Some(guid)) = (&mut port.phy, node.guid) else { continue };
            phy.bit_errors = fec.latest.get(&PortKey { guid, port: port.number }).cloned();
        }
    }
    judge_cables(fabric, cases);
    let mut names = None;
    for (id, rates) in fec.climbing().filter_map(|(key, rates)| Some((topology.port(key)?, rates)))
    {
        let names = names.get_or_insert_with(|| Names::of(fabric));
        cases.push(climbing(fabric.end(id), fabric.link(id), rates, names));
    }
}

/// Gives the ports that did not answer.
///
/// Copying 70,000 ports' counters takes longer than judging them, so quiet ports are left out. The
/// first port with a rise is always kept, which tells the rules that counters were read twice.
fn give_counters(
    fabric: &mut Fabric,
    totals: &FabricTotals,
    rise_of: impl Fn(&PortTotals) -> Option<Rise>,
) -> Vec<PortId> {
    let (mut silent, mut has_rise) = (Vec::new(), false);
    for (id, node) in (0..).map(NodeId).zip(&mut fabric.nodes) {
        let node_totals = node.guid.and_then(|guid| totals.node(guid));
        for port in &mut node.ports {
            let read = node_totals.and_then(|node_totals| node_totals.port(port.number));
            if read.is_some_and(|read| read.is_silent) {
                silent.push(PortId { node: id, port: port.number });
            }
            let Some(read) = read.filter(|read| read.is_read || read.has_recent_errors()) else {
                port.counters = None;
                continue;
            };
            let rise = rise_of(read);
            if has_rise && is_quiet(&read.shown, rise.as_ref()) {
                port.counters = None;
            } else {
                has_rise |= rise.is_some();
                **port.counters.get_or_insert_default() = PortCounters { totals: read.shown, rise };
            }
        }
    }
    silent
}
