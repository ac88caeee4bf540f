//! The totals and the "possible issues" of OpenSM's `portstatus`.

use std::collections::BTreeMap;

use model::fabric::{End, Node, NodeKind};
use model::{PhysicalState, PortState};
use schema::portstatus::{Issue, IssuePort, PortTotals};

use super::dimension::{SPEED_REDUCED, SPEED_UNENABLED, WIDTH_REDUCED, WIDTH_UNENABLED};
use super::rates::HELD_BACK;
use super::{Review, odd_one_out, states};
use crate::{Judgement, Rule, Severity};

/// OpenSM's headings in its order, then those that it lacks.
const HEADINGS: [(&Rule, &str); 8] = [
    (&states::DISABLED, "disabled"),
    (&SPEED_UNENABLED, "with unenabled speed"),
    (&SPEED_REDUCED, "with reduced speed"),
    (&WIDTH_UNENABLED, "with unenabled width"),
    (&WIDTH_REDUCED, "with reduced width"),
    (&HELD_BACK, "held back"),
    (&odd_one_out::ODD_ONE_OUT, "slower than their like"),
    (&states::NOT_ACTIVE, "up but not active"),
];

#[derive(Debug, Clone, PartialEq)]
pub struct PortStatus {
    /// The kind of node whose ports are counted; `None` for all.
    pub kind: Option<NodeKind>,
    pub totals: PortTotals,
    pub issues: Vec<Issue>,
    pub judgement: Judgement,
}

/// What follows the number of an issue's ports, as in "2 with reduced width".
pub fn issue_heading(id: &str) -> &str {
    HEADINGS.iter().find(|(rule, _)| rule.id == id).map_or(id, |(_, heading)| heading)
}

impl Review<'_> {
    pub fn port_status(&self, kind: Option<NodeKind>) -> PortStatus {
        let is_wanted = |node: &Node| kind.is_none() || node.kind == kind;
        let nodes = self.fabric.nodes.iter().filter(|node| is_wanted(node)).count();
        let mut totals = PortTotals { nodes, ..PortTotals::default() };
        for link in self.fabric.links() {
            let ends = link.ends().filter(|end| end.is_socket() && is_wanted(end.node));
            let other = |end: End| link.ends().find(|other| other.id != end.id);
            ends.for_each(|end| add_port(&mut totals, end, other(end)));
        }
        let issues = HEADINGS.iter().map(|(rule, _)| Issue {
            id: rule.id.into(),
            ports: self.ports_that_break(rule, is_wanted),
        });
        PortStatus {
            kind,
            totals,
            issues: issues.filter(|issue| !issue.ports.is_empty()).collect(),
            judgement: self.judgement(|link| link.ends().any(|end| is_wanted(end.node))),
        }
    }

    fn ports_that_break(&self, rule: &Rule, is_wanted: impl Fn(&Node) -> bool) -> Vec<IssuePort> {
        let is_listed = |severity| severity > Severity::Note || rule.id == states::DISABLED.id;
        let cases = self.cases.iter().filter(|c| c.breaks(rule) && is_listed(c.severity));
        let at_fault = cases.flat_map(|case| {
            let ends = case.subject.ports().map(|port| self.fabric.end(port.id));
            ends.filter(|end| case.culprit.is_none_or(|culprit| culprit == end.id))
        });
        let listed = |end: End| IssuePort {
            guid: end.guid(),
            port: end.id.port,
            name: end.node.name().into_owned(),
        };
        let mut ports: Vec<_> = at_fault.filter(|end| is_wanted(end.node)).map(listed).collect();
        ports.sort();
        ports.dedup();
        ports
    }
}

/// An excerpt may give a cable's rate at its other end only.
fn add_port(totals: &mut PortTotals, end: End, other: Option<End>) {
    let (port, other) = (end.port, other.map(|other| other.port));
    totals.ports += 1;
    tally(port.state, &mut totals.states, &mut totals.unknown_state);
    let is_up = match port.state {
        Some(state) => state != PortState::Down,
        None => other.is_some() || port.physical_state == Some(PhysicalState::LinkUp),
    };
    if is_up {
        let width = port.width.or_else(|| other?.width);
        tally(width, &mut totals.widths, &mut totals.unknown_width);
        let speed = port.speed.or_else(|| other?.speed);
        tally(speed, &mut totals.speeds, &mut totals.unknown_speed);
    }
}

fn tally<T: Ord>(value: Option<T>, known: &mut BTreeMap<T, usize>, unknown: &mut usize) {
    *value.map_or(unknown, |value| known.entry(value).or_default()) += 1;
}
