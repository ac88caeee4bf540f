//! What ibscope's own subnet manager could not do.

use model::Fabric;
use model::fabric::{Graph, PortId, Problem, ProblemKind};

use crate::{Case, Severity};

rules! {
    NOT_SET_UP = "sm.not-set-up" {
        meaning: "A node does not answer `ibscope sm`, or does not take its settings. The rest of the subnet is up.",
        fix: "Check that the node has the subnet's M_Key, and restart it if it has hung. The manager tries again by itself.",
    }
    NO_LID = "sm.no-lid" {
        meaning: "`ibscope sm` cannot give a port a LID, so the port stays in Initialize.",
        fix: "Make room in the state folder if it is full. If the LIDs have run out, lower `lmc`.",
    }
    AVOIDED = "sm.link-avoided" {
        meaning: "A cable between switches keeps going down, so `ibscope sm` routes around it until it is steady.",
        fix: "Reseat or replace the cable.",
    }
    TOO_MANY_PARTITIONS = "sm.too-many-partitions" {
        meaning: "A port is in more partitions than its P_Key table holds, so it lacks some of them.",
        fix: "Take the port out of some rules of partitions.conf, and send SIGHUP.",
    }
    SECOND_MASTER = "sm.second-master" {
        meaning: "Another subnet manager says that it is master too.",
        fix: "Give all managers the same `sm_key`, turn `ignore_other_sm` off, or stop one of them.",
    }
}

/// Whether it is about a node that a subnet manager cannot reach, or cannot tell from another.
pub fn keeps_nodes_down(case: &Case) -> bool {
    super::unreachable::RULES.iter().chain(super::duplicates::RULES).any(|rule| case.breaks(rule))
}

pub fn judge_problems(fabric: &Fabric, problems: &[Problem]) -> Vec<Case> {
    if problems.is_empty() {
        return Vec::new();
    }
    let graph = Graph::of(fabric);
    let case = |Problem { port, kind, evidence }: &Problem| {
        let ports = graph.nodes_with_guid(port.guid).map(|node| PortId { node, port: port.port });
        let id = ports.into_iter().find(|id| fabric.port(*id).is_some())?;
        let (rule, severity, summary) = match kind {
            ProblemKind::NotSetUp => {
                (&NOT_SET_UP, Severity::Error, "The subnet manager cannot set this up.")
            }
            ProblemKind::NoLid => (&NO_LID, Severity::Error, "This port gets no LID."),
            ProblemKind::Flapping => {
                (&AVOIDED, Severity::Warning, "This link keeps going down, and carries no routes.")
            }
            ProblemKind::TooManyPartitions => {
                (&TOO_MANY_PARTITIONS, Severity::Warning, "This port lacks some of its partitions.")
            }
            ProblemKind::SecondMaster => {
                (&SECOND_MASTER, Severity::Error, "This port runs a second master subnet manager.")
            }
        };
        Some(rule.case(severity, fabric.link(id), summary).evidence([evidence]))
    };
    problems.iter().filter_map(case).collect()
}
