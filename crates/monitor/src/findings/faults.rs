//! When each finding began.

use std::borrow::Cow;
use std::collections::BTreeMap;

use checks::{Finding, Ignored, Severity};
use jiff::Timestamp;
use model::fabric::{Names, short_host_name};
use model::finding::{Part, Subject};
use model::{Guid, PortKey, Text};
use serde::{Deserialize, Serialize};

use crate::events::EventBuilder;
use crate::view::Topology;
use crate::{Event, EventKind};

/// Findings that share a cause are folded and unfolded as their number changes, so what lasts is one
/// rule broken, at this severity, by one subject.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Fault {
    place: Place,
    id: Cow<'static, str>,
    severity: Severity,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Place {
    Link(PortKey),
    Node(Guid),
    Named { host: Option<Text>, name: String },
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Standing {
    since: Timestamp,
    /// False while it has only been ignored, or been a consequence.
    is_told: bool,
}

#[serde_with::serde_as]
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Faults(#[serde_as(as = "Vec<(_, _)>")] BTreeMap<Fault, Standing>);

impl Faults {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Gives when each finding began, and tells `changed` of each fault that started or ended.
    pub fn follow(
        &mut self,
        (findings, ignored): (&[Finding], &[Ignored]),
        [before, topology]: [&Topology; 2],
        now: Timestamp,
        mut changed: impl FnMut(Severity, Event),
    ) -> Vec<Timestamp> {
        let mut ended = std::mem::take(&mut self.0);
        let (builder, names) =
            (EventBuilder::new(&topology.fabric, now), Names::of(&topology.fabric));
        let mut since = |finding: &Finding, is_to_tell: bool| {
            let starts = finding.subjects.iter().map(|subject| {
                let place = Place::of(subject, topology, &names);
                let fault = Fault { place, id: finding.id.into(), severity: finding.severity };
                let old = ended.remove(&fault).or_else(|| self.0.get(&fault).copied());
                let Standing { since, is_told } =
                    old.unwrap_or(Standing { since: now, is_told: false });
                if is_to_tell && !is_told {
                    let summary =
                        format!("{} {}: {}", fault.severity, fault.id, finding.summary_of_one);
                    changed(
                        fault.severity,
                        fault.event(EventKind::FindingStarted, summary, topology, &builder),
                    );
                }
                self.0.insert(fault, Standing { since, is_told: is_told || is_to_tell });
                since
            });
            starts.min().unwrap_or(now)
        };
        let starts = findings.iter().map(|finding| since(finding, true)).collect();
        let ignored = ignored.iter().flat_map(|it| it.finding.and_consequences()).map(|(it, _)| it);
        for finding in findings.iter().flat_map(|finding| &finding.consequences).chain(ignored) {
            since(finding, false);
        }

        let builder = EventBuilder::new(&before.fabric, now);
        for (fault, Standing { since, .. }) in ended.into_iter().filter(|(_, it)| it.is_told) {
            let lasted = jiff::SignedDuration::from_secs(now.duration_since(since).as_secs());
            let summary = format!("{} {}, after {lasted:#}", fault.severity, fault.id);
            changed(
                fault.severity,
                fault.event(EventKind::FindingEnded, summary, before, &builder),
            );
        }
        starts
    }
}

impl Place {
    fn of(subject: &Subject, topology: &Topology, names: &Names) -> Self {
        let link = subject.ports().next().map(|port| topology.fabric.link(port.id));
        match (link.and_then(|link| link.first_end().key()), &subject.part) {
            (Some(key), _) => Self::Link(key),
            (None, Part::Node { guid: Some(guid), .. }) => Self::Node(*guid),
            _ => {
                let host = subject.host.as_deref().map(|host| short_host_name(host).into());
                Self::Named { host, name: subject.name(names) }
            }
        }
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
        let event = match &self.place {
            Place::Link(port) => match topology.link(*port) {
                Some(link) => by.link(kind, link.near.id, summary),
                None => by.general(kind, format!("{}:{}", port.guid, port.port), summary),
            },
            Place::Node(guid) => match topology.node(*guid) {
                Some(id) => by.node(kind, id, summary),
                None => Event { guid: Some(*guid), ..by.general(kind, guid.to_string(), summary) },
            },
            Place::Named { host, name } => {
                Event { host: host.clone(), ..by.general(kind, name.clone(), summary) }
            }
        };
        Event { finding: Some((*self.id).into()), ..event }
    }
}
