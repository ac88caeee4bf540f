//! Routes that do not arrive, and routes that can deadlock.

use itertools::Itertools;
use model::Fabric;
use model::fabric::{Names, PortId};
use model::finding::{Part, Subject};
use model::text::{count, grouped};
use routing::{Fault, FaultKind, Verdict};

use crate::{Case, Severity};

rules! {
    UNREACHABLE = "route.unreachable" {
        meaning: "Some hosts cannot reach others, because a switch's table has no entry for them, or one that leads to a dead port, to the wrong host or round in a loop.",
        fix: "Have the subnet manager sweep again, and read its log. If the tables and the topology were saved at different times, save both again. For OpenSM:\n$ pkill -HUP opensm",
    }
    CREDIT_LOOP = "route.credit-loop" {
        meaning: "The routes between hosts form a ring of ports, each of which can wait for the next. On one VL, heavy traffic can stop them all until packets time out and are dropped.",
        fix: "Use a routing engine that is free of loops on this fabric. These tables are, and `opensm -R file -U tables.txt` loads them:\n$ ibscope fabric routes --compute -o tables.txt",
    }
}

pub fn cases(fabric: &Fabric, verdict: &Verdict, names: &Names) -> Vec<Case> {
    let mut cases =
        verdict.faults.iter().map(|fault| unreachable(fabric, fault, names)).collect_vec();
    if !verdict.credit_loop.is_empty() {
        let ring = verdict
            .credit_loop
            .iter()
            .chain(verdict.credit_loop.first())
            .map(|id| names.port(*id))
            .join(" -> ");
        let case = CREDIT_LOOP.case(
            Severity::Warning,
            Part::Subnet,
            "The routes can deadlock, if they share one VL.",
        );
        cases.push(case.evidence([ring]).related(verdict.credit_loop.iter().copied()));
    }
    cases
}

fn unreachable(fabric: &Fabric, fault: &Fault, names: &Names) -> Case {
    let Fault { switch, kind, routes, entries, lid, to, from } = *fault;
    let (says, port) = match kind {
        FaultKind::NoEntry => ("The switch has no entry for some hosts.", None),
        FaultKind::DeadPort(port) => {
            ("The switch sends some hosts' packets to a port without a link.", Some(port))
        }
        FaultKind::WrongPort(port) => {
            ("The switch hands some hosts' packets to the wrong receiver.", Some(port))
        }
        FaultKind::Loop => ("Some hosts' packets go round in a loop through the switch.", None),
        FaultKind::BadLid => (
            "A host of the switch has no LID, a misaligned one, or one that another port has too.",
            None,
        ),
    };
    let place =
        port.map_or_else(|| names.node(switch), |port| format!("{}:{port}", names.node(switch)));
    let evidence = format!(
        "{place}: {} lost by {}, such as LID {lid}, from the hosts of {} to {}",
        count(routes as usize, "route"),
        if entries == 1 { "1 entry".into() } else { format!("{} entries", grouped(entries)) },
        names.node(from),
        names.port(to)
    );
    let dead =
        port.map(|port| PortId { node: switch, port }).filter(|id| fabric.port(*id).is_some());
    let case = UNREACHABLE.case(Severity::Error, Subject::node(fabric, switch), says);
    Case {
        weight: routes,
        ..case.evidence([evidence]).related(dead.into_iter().chain([to])).always_folded()
    }
}
