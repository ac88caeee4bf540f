//! Nodes that do not answer.

use itertools::Itertools;
use model::fabric::{Link, Silence};
use model::finding::Part;
use model::{Fabric, PortState, Text};

use super::states::states;
use crate::Severity::{Error, Note, Warning};
use crate::{Action, Case, Seen};

rules! {
    UNREACHABLE = "node.unreachable" {
        meaning: "A link is up, but a node at its end does not answer management queries.",
        fix: "See whether the node hangs, is overloaded or wants an M_Key (--m-key). A longer \
              timeout (-t) helps with a slow one.",
    }
}

/// A dead switch is silent behind every cable to it, so these cases always share a finding.
pub fn cases(fabric: &Fabric) -> Vec<Case> {
    let cases: Vec<_> = match &fabric.walk {
        Some(walk) => {
            let silences = walk.unreachable.iter().map(|it| (it.port, it.silence)).unique();
            let link = |port| Link { near: fabric.end(port), far: None };
            silences.map(|(port, silence)| silent(link(port), silence)).collect()
        }
        None => fabric.links().filter_map(without_far_end).collect(),
    };
    let (seen, action) = (Seen::Alike(states), Action::Port("show"));
    cases.into_iter().map(|case| Case { always_folded: true, seen, action, ..case }).collect()
}

fn silent(link: Link, silence: Silence) -> Case {
    let case = |severity, says| UNREACHABLE.link_case(severity, link, says);
    match silence {
        Silence::Peer if link.state() == Some(PortState::Active) => {
            case(Warning, "has an Active link, but the node at its other end does not answer")
        }
        Silence::Peer => {
            case(Error, "has a link that carries no traffic, to a node that does not answer")
        }
        Silence::PortInfo => case(Warning, "is on a node that did not answer when asked about it"),
        Silence::Counters => case(Warning, "is on a node that did not give its counters"),
        Silence::TooFar => case(Warning, "leads past the 63 hops that a query can travel")
            .fix("Read the subnet from a host nearer to its middle."),
    }
}

/// In saved output the cause may as well be that the tool was told to look no further.
fn without_far_end(link: Link) -> Option<Case> {
    let port = link.near.port;
    let was_named = port.peer.is_some() || port.could_be_width.is_some();
    let says = "has a link, but the tool that listed it did not reach the other end";
    (port.state > Some(PortState::Down) && !was_named && link.near.is_socket())
        .then(|| UNREACHABLE.link_case(Note, link, says))
}

/// The queries that another tool says timed out.
pub fn timed_out(targets: &[Text]) -> impl Iterator<Item = Case> {
    let summary = "A node did not answer the tool's query, so its listing is incomplete: that node is missing, and perhaps others behind it.";
    targets.iter().unique().map(move |target| {
        let subject = Part::Other(format!("the node at {target}").into());
        let evidence = format!("The query to {target} timed out");
        UNREACHABLE.case(Warning, subject, summary).evidence([evidence]).always_folded()
    })
}
