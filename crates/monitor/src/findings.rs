//! Judges each sweep by the rules of `check`, and follows findings from their start to their end.

use std::collections::BTreeMap;

use checks::fabric::{Review, about_counters, about_errors, fabric_port, judge_stuck};
use checks::{FabricPort, Finding, Judgement, Severity};
use jiff::Timestamp;
use model::fabric::{Link, Silence, Unreachable};
use model::{Fabric, PortCounters, Rise};

use crate::events::EventBuilder;
use crate::view::Topology;
use crate::{Event, EventKind, FabricTotals, PortTotals, Settings};

/// Holds a copy of the fabric to put counters into, and keeps it while the fabric is unchanged.
#[derive(Default)]
pub(crate) struct Judge {
    fabric: Fabric,
    version: u64,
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
            *self = Self::default();
            *self = Self { fabric: Fabric::clone(&topology.fabric), version: topology.version };
        }
        let fabric = &mut self.fabric;
        fabric.walk.clone_from(&topology.fabric.walk);
        note_silent_ports(fabric, totals);
        let is_ours = |link: &Link| link.ends().any(|end| settings.owns(end.node));
        let review = |fabric: &Fabric| Review::of(fabric, &settings.links).judgement(is_ours);

        give_counters(fabric, totals, |port_totals| port_totals.rise);
        let mut judgement = review(fabric);
        judgement.findings.extend(judge_stuck(fabric, settings.clear));
        let mut ports = totals.present().flat_map(|(_, node_totals)| &node_totals.ports);
        if ports.any(PortTotals::has_recent_errors) {
            give_counters(fabric, totals, PortTotals::recent_errors);
            judgement.findings.retain(|finding| !about_errors(finding));
            judgement.findings.extend(review(fabric).findings.into_iter().filter(about_errors));
        }
        if !sees_subnet {
            judgement.findings.retain(about_counters);
            judgement.not_checked.clear();
        }
        judgement.ranked()
    }
}

fn give_counters(
    fabric: &mut Fabric,
    totals: &FabricTotals,
    rise: impl Fn(&PortTotals) -> Option<Rise>,
) {
    for node in &mut fabric.nodes {
        let node_totals = node.guid.and_then(|guid| totals.node(guid));
        for port in &mut node.ports {
            match node_totals
                .and_then(|node_totals| node_totals.port(port.number))
                .filter(|it| it.is_read)
            {
                Some(port_totals) => {
                    **port.counters.get_or_insert_default() =
                        PortCounters { totals: port_totals.shown, rise: rise(port_totals) };
                }
                None => port.counters = None,
            }
        }
    }
}

fn note_silent_ports(fabric: &mut Fabric, totals: &FabricTotals) {
    let silent = fabric.iter().flat_map(|(id, node)| {
        let node_totals = node.guid.and_then(|guid| totals.node(guid));
        let ports = node_totals.into_iter().flat_map(|node_totals| &node_totals.ports);
        let silent = ports.filter(|it| it.is_silent && node.port(it.port).is_some());
        silent.map(move |port_totals| model::fabric::PortId { node: id, port: port_totals.port })
    });
    let silent =
        Vec::from_iter(silent.map(|port| Unreachable { port, silence: Silence::Counters }));
    if let Some(walk) = &mut fabric.walk {
        walk.unreachable.extend(silent);
    }
}

/// Findings that share a cause are folded and unfolded as their number changes, so what lasts is one
/// rule broken, at this severity, by one link or by the subnet.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Fault {
    place: Place,
    id: &'static str,
    severity: Severity,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Link(FabricPort),
    Elsewhere(String),
}

#[derive(Default)]
pub(crate) struct Faults(BTreeMap<Fault, Timestamp>);

impl Faults {
    /// Gives when each finding began, and tells `changed` of each fault that started or ended.
    pub fn follow(
        &mut self,
        findings: &[Finding],
        [before, topology]: [&Topology; 2],
        now: Timestamp,
        mut changed: impl FnMut(Severity, Event),
    ) -> Vec<Timestamp> {
        let mut ended = std::mem::take(&mut self.0);
        let builder = EventBuilder::new(&topology.fabric, now);
        let mut since = |finding: &Finding| {
            let starts = faults(finding, topology).map(|fault| {
                *self.0.entry(fault).or_insert_with_key(|fault| {
                    ended.remove(fault).unwrap_or_else(|| {
                        let summary =
                            format!("{} {}: {}", fault.severity, fault.id, finding.summary_of_one);
                        let event =
                            fault.event(EventKind::FindingStarted, summary, topology, &builder);
                        changed(fault.severity, event);
                        now
                    })
                })
            });
            starts.min().unwrap_or(now)
        };
        let starts = findings.iter().map(&mut since).collect();

        let builder = EventBuilder::new(&before.fabric, now);
        for (fault, since) in ended {
            let lasted = jiff::SignedDuration::from_secs(now.duration_since(since).as_secs());
            let summary = format!("{} {}, after {lasted:#}", fault.severity, fault.id);
            let event = fault.event(EventKind::FindingEnded, summary, before, &builder);
            changed(fault.severity, event);
        }
        starts
    }
}

impl Fault {
    fn event(
        &self,
        kind: EventKind,
        summary: String,
        topology: &Topology,
        by: &EventBuilder,
    ) -> Event {
        match &self.place {
            Place::Link(port) => match topology.link(*port) {
                Some(link) => by.link(kind, link.near.id, summary),
                None => by.general(kind, format!("{}:{}", port.guid, port.port), summary),
            },
            Place::Elsewhere(subject) => by.general(kind, subject.clone(), summary),
        }
    }
}

fn faults<'a>(finding: &'a Finding, topology: &'a Topology) -> impl Iterator<Item = Fault> {
    let links = topology.links_of(finding).filter_map(|link| fabric_port(link.near));
    let elsewhere = finding.ports.is_empty().then(|| Place::Elsewhere(finding.subject.clone()));
    let fault = |place| Fault { place, id: finding.id, severity: finding.severity };
    links.map(Place::Link).chain(elsewhere).map(fault)
}
