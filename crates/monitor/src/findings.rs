//! Judges each sweep by the rules of `check`, and follows findings from their start to their end.

use std::collections::BTreeMap;

use checks::{Finding, Severity};
use jiff::Timestamp;
use model::PortKey;

use crate::events::EventBuilder;
use crate::view::Topology;
use crate::{Event, EventKind};

mod judge;

pub(crate) use judge::Judge;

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
    Link(PortKey),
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
    let links = topology.links_of(finding).filter_map(|link| link.near.key());
    let elsewhere = finding.ports.is_empty().then(|| Place::Elsewhere(finding.subject.clone()));
    let fault = |place| Fault { place, id: finding.id, severity: finding.severity };
    links.map(Place::Link).chain(elsewhere).map(fault)
}
