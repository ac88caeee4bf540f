//! Routes that do not arrive.

use itertools::Itertools;
use model::fabric::{Ending, Names, OneWay, PathTrace, PortId, Routing, Terminal};
use model::finding::{Part, PortRef, Subject};
use model::{Fabric, Gap, PortState};

use super::super::states::states;
use crate::Severity::Error;
use crate::{Case, Judgement, Seen};

rules! {
    LOOP = "path.loop" {
        meaning: "The switches' forwarding tables send the packets for a LID round in a circle.",
        fix: "If the subnet manager was routing at that moment, try again. If the loop stays, \
              have it route again: OpenSM does so on SIGHUP.",
    }
    NO_ROUTE = "path.no-route" {
        meaning: "A switch has no route to a LID, or its route leads to another node.",
        fix: "See that a subnet manager is running, look for the LID in its log, and have it \
              route again: OpenSM does so on SIGHUP.",
    }
    DEAD_HOP = "path.dead-hop" {
        meaning: "A route leads over a link that is not active, or to a node that does not answer.",
        fix: "Check the cable and the node at its other end. A running subnet manager routes \
              round a link that is down, so see that there is one.",
    }
}

pub fn judge(fabric: &Fabric, names: &Names, trace: &PathTrace) -> Judgement<Case> {
    let mut judgement = Judgement::default();
    if trace.routing == Routing::Shortest {
        judgement.not_checked.push(no_tables(trace));
    }
    for (one_way, to) in trace.directions().zip([trace.destination, trace.source]) {
        judgement.findings.extend(case(fabric, names, one_way, to));
        if let Ending::Unread(switch) = one_way.ending {
            judgement.not_checked.push(Gap::new(
                format!("The path to {} past {}", describe(names, to), names.node(switch)),
                "that part of the switch's table was not read",
                "Try a longer -t.",
            ));
        }
        if one_way.ending == Ending::Apart {
            break;
        }
    }
    judgement
}

fn no_tables(trace: &PathTrace) -> Gap {
    let (why, how) = match trace.source.lid.and(trace.destination.lid) {
        Some(_) => (
            "the input has no forwarding tables",
            "Read the live subnet, or save it with `ibscope snapshot --fabric --routes`.",
        ),
        None => ("an end has no LID", "A subnet manager gives LIDs and routes."),
    };
    Gap::new("The route that packets take", why, how)
}

fn describe(names: &Names, end: Terminal) -> String {
    match (end.port.map(|port| names.node(port.node)), end.lid) {
        (Some(name), Some(lid)) => format!("{name} (LID {lid})"),
        (None, Some(lid)) => format!("LID {lid}"),
        (name, None) => name.unwrap_or_default(),
    }
}

fn case(fabric: &Fabric, names: &Names, one_way: &OneWay, end: Terminal) -> Option<Case> {
    let to = &describe(names, end);
    let case = match one_way.ending {
        Ending::Arrived => return None,
        Ending::Loop(switch) => {
            let circle = one_way.cables.iter().skip_while(|[out, _]| out.node != switch);
            let exits = circle.map(|[out, _]| names.port(*out)).join(" -> ");
            let summary = format!("Packets for {to} come back to this switch, and never arrive.");
            let circle = format!("{exits} -> {}", names.node(switch));
            LOOP.case(Error, Subject::node(fabric, switch), summary).evidence([circle])
        }
        Ending::NoRoute(switch) => {
            let summary = format!("This switch has no route to {to}, so it drops its packets.");
            NO_ROUTE.case(Error, Subject::node(fabric, switch), summary)
        }
        Ending::Misrouted(node) => {
            let summary = format!("The tables deliver the packets for {to} to this node instead.");
            NO_ROUTE.case(Error, Subject::node(fabric, node), summary)
        }
        Ending::Apart => {
            let node = end.port.map(|port| Subject::node(fabric, port.node));
            let subject = node.or(end.lid.map(|lid| Part::Lid(lid).into()))?;
            NO_ROUTE
                .case(Error, subject, "No chain of known cables leads to this node.")
                .fix("Check that both ends are in one subnet, and that the input holds all of it.")
        }
        Ending::Dead(port) => dead_hop(fabric, port, to),
        Ending::Unread(switch) => {
            let summary = format!("The path to {to} leads to this switch, which gave no table.");
            (DEAD_HOP.case(crate::Severity::Warning, Subject::node(fabric, switch), summary))
                .fix("It may still forward. Try a longer -t, and check its management processor.")
        }
    };
    Some(case)
}

fn dead_hop(fabric: &Fabric, port: PortId, to: &str) -> Case {
    if fabric.port(port).is_none() {
        let summary = format!("The route to {to} leads out of this port, which is not known.");
        return DEAD_HOP.case(Error, Part::Port(PortRef { id: port, key: None }), summary);
    }
    let link = fabric.link(port);
    let what = match link.state() {
        Some(PortState::Down) => "a port that has no link",
        Some(PortState::Active) | None => "a port behind which nothing answers",
        Some(_) => "a link that is not active",
    };
    let summary = format!("The route to {to} takes {what}.");
    Case { seen: Seen::Alike(states), ..DEAD_HOP.case(Error, link, summary) }
}
