//! Gives the rules of `check` the topology and the counters of a sweep.

use checks::fabric::{
    is_quiet, judge_errors, judge_stuck, judge_topology, judge_waiting, not_checked,
};
use checks::{Case, Expectations, Finding, Judgement, Wording, fold};
use model::fabric::{Link, NodeId, PortId, Silence, Unreachable};
use model::{Fabric, PortCounters, Rise};

use crate::view::Topology;
use crate::{FabricTotals, PortTotals, Settings};

/// Holds a copy of the fabric to put counters into, and keeps it while the fabric is unchanged.
#[derive(Default)]
pub(crate) struct Judge {
    fabric: Fabric,
    version: u64,
    /// What the rules about the topology said, and what else than the topology they were given.
    of_topology: Vec<Case>,
    given: Option<(Expectations, Vec<PortId>)>,
}

impl Judge {
    /// The rules see the hardware's counters, as in `check`. Waiting is judged over the last sweep
    /// and errors over the last minutes, which takes a second look if there were any.
    pub fn judge(
        &mut self,
        topology: &Topology,
        totals: &FabricTotals,
        settings: &Settings,
        sees_subnet: bool,
    ) -> Judgement {
        if self.version != topology.version {
            // The old copy is dropped first, so that there are never two.
            *self = Self::default();
            (self.fabric, self.version) = (Fabric::clone(&topology.fabric), topology.version);
        }
        let silent = give_counters(&mut self.fabric, totals, |port| port.rise);
        if sees_subnet {
            self.judge_topology(topology, Expectations { links: settings.links }, silent);
        }
        let mut ports = totals.present().flat_map(|(_, node)| &node.ports);
        let has_recent_errors = ports.any(PortTotals::has_recent_errors);

        let fabric = &mut self.fabric;
        let mut cases = if has_recent_errors { Vec::new() } else { judge_errors(fabric) };
        cases.extend(judge_waiting(fabric));
        cases.extend(judge_stuck(fabric, settings.clear));
        let mut findings = our_findings(fabric, settings, self.of_topology.iter().chain(&cases));
        let not_checked = if sees_subnet { not_checked(fabric) } else { Vec::new() };
        if has_recent_errors {
            give_counters(fabric, totals, PortTotals::recent_errors);
            findings.extend(our_findings(fabric, settings, judge_errors(fabric).iter()));
        }
        Judgement { findings, not_checked }.ranked()
    }

    /// `silent` are the ports that did not give their counters.
    fn judge_topology(&mut self, topology: &Topology, expected: Expectations, silent: Vec<PortId>) {
        let given = (expected, silent);
        if self.given.as_ref() == Some(&given) {
            return;
        }
        let (expected, silent) = self.given.insert(given);
        self.fabric.walk.clone_from(&topology.fabric.walk);
        if let Some(walk) = &mut self.fabric.walk {
            let silence = Silence::Counters;
            walk.unreachable.extend(silent.iter().map(|&port| Unreachable { port, silence }));
        }
        self.of_topology = judge_topology(&self.fabric, expected);
    }
}

/// Their words are made from the counters that the fabric holds now.
fn our_findings<'a>(
    fabric: &Fabric,
    settings: &Settings,
    cases: impl Iterator<Item = &'a Case>,
) -> Vec<Finding> {
    let is_ours = |link: &Link| link.ends().any(|end| settings.owns(end.node));
    fold(cases.filter(|case| case.is_among(fabric, is_ours)), &Wording::of(fabric))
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
            let Some(read) = read.filter(|read| read.is_read) else {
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
