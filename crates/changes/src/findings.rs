//! What stands in a plan's way, and what went wrong with it.

use std::path::Path;

use checks::Severity::{Error, Warning};
use checks::fabric::writes::*;
use checks::{Case, Rule};
use fabric::change::{Entry, Hazard, Journal, LinkChange, LinkError, Obstacle, Outcome, Plan};
use model::fabric::{Link, LinkPolicy};
use model::finding::{Part, Subject};
use model::{Fabric, LinkRate};

use crate::date_text;

pub fn left_out(fabric: &Fabric, plan: &Plan, journal: &Journal) -> Vec<Case> {
    let case = |(port, obstacle): &(_, Obstacle)| {
        let (link, (rule, why, fix)) = (fabric.link(*port), explain(*obstacle));
        let entries = link.ends().filter_map(|end| journal.get(fabric, end.id));
        let evidence = entries.filter(|_| *obstacle == Obstacle::PeerChanged).map(first_peer);
        let case = rule.case(Warning, link, format!("Left as it is: {why}."));
        case.evidence(evidence).fix(fix).always_folded()
    };
    plan.left_out.iter().map(case).collect()
}

fn explain(obstacle: Obstacle) -> (&'static Rule, &'static str, &'static str) {
    match obstacle {
        Obstacle::Hazard(Hazard::OwnLink) => (
            &REFUSED,
            "it is this machine's own link to the fabric",
            "Do it from another host, or add --force.",
        ),
        Obstacle::Hazard(Hazard::ManagerLink) => (
            &REFUSED,
            "it is the link of the master subnet manager",
            "Make another subnet manager the master first, or add --force.",
        ),
        Obstacle::Hazard(Hazard::Separates) => (
            &REFUSED,
            "nothing else joins its two switches, so all traffic between them would stop",
            "If that is acceptable, add --force.",
        ),
        Obstacle::Hazard(Hazard::NoManager) => (
            &REFUSED,
            "no subnet manager runs to make it active again",
            "Start one, or add --force.",
        ),
        Obstacle::PeerChanged => (
            &REFUSED,
            "its other end is not the one in the undo journal",
            "If the old settings are right for what is cabled there now, add --force.",
        ),
        Obstacle::NothingInCommon => {
            (&IMPOSSIBLE, "its ends would have no width or no speed in common", IMPOSSIBLE.fix)
        }
        Obstacle::Unread => (&IMPOSSIBLE, "an end could not be read", "Try a longer -t."),
        Obstacle::SharedGuid => (
            &IMPOSSIBLE,
            "another node has the same GUID, so the change could not be undone with certainty",
            "Give each node its own GUID.",
        ),
        Obstacle::Xdr => (
            &IMPOSSIBLE,
            "it has XDR enabled, in a mask that ibscope does not write",
            "Use the switch's own management.",
        ),
        Obstacle::NoSwitchEnd => (
            &IMPOSSIBLE,
            "it has no switch end, and a disabled adapter port cannot be reached to enable it",
            "Pull the cable.",
        ),
        Obstacle::Disabled => {
            (&IMPOSSIBLE, "the port is disabled", "Enable it with `ibscope port NODE:PORT enable`.")
        }
    }
}

fn first_peer(entry: &Entry) -> String {
    let peer = entry.peer.map(|peer| format!("the peer {}:{}", peer.guid, peer.port));
    format!("{} had {}{}", entry.name, peer.unwrap_or("no known peer".into()), when(entry))
}

fn when(entry: &Entry) -> String {
    entry.changed_at.map(|date| format!(", changed {}", date_text(date))).unwrap_or_default()
}

/// `policy` is what the subnet managers are taken to write.
pub fn manager_overwrites(fabric: &Fabric, plan: &Plan, policy: &LinkPolicy) -> Vec<Case> {
    if !plan.conflicts_with(fabric, policy) {
        return Vec::new();
    }
    let summary = "A subnet manager runs here. Unless it is set to the same masks, it will write \
                   its own back at a later sweep.";
    let managers = fabric.walk.iter().flat_map(|walk| &walk.subnet_managers);
    let nodes = managers.map(|manager| Subject::node(fabric, manager.port.node));
    nodes.map(|node| MANAGER_OVERWRITES.case(Warning, node, summary).always_folded()).collect()
}

pub fn not_quiet() -> Case {
    let summary = "The subnet manager was still sweeping when the ports were read again, so it \
                   may yet write earlier masks back.";
    let case = MANAGER_OVERWRITES.case(Warning, Part::Subnet, summary);
    case.fix("Run the command again, with a longer --wait if the subnet is large.")
}

pub fn not_retrained(link: Link) -> Case {
    let summary = "No subnet manager runs to make a link active again. Masks are written, but \
                   nothing is retrained.";
    REFUSED.case(Warning, link, summary).fix("Start one first, or add --force.").always_folded()
}

/// `None` for a change that went as planned.
pub fn outcome(fabric: &Fabric, change: &LinkChange, outcome: Outcome) -> Option<Case> {
    let link = fabric.link(change.near.port);
    let text = |rate: Option<LinkRate>| rate.map_or("an unknown rate".into(), |it| it.to_string());
    Some(match outcome {
        Outcome::Done(_) => return None,
        Outcome::NotRetrained => not_retrained(link),
        Outcome::NoLink => {
            NOT_AS_INTENDED.link_case(Warning, link, "is enabled, but has no active link")
        }
        Outcome::OtherRate(rate) => {
            let says = format!("runs at {}, not at {}", text(rate), text(change.expected));
            NOT_AS_INTENDED.link_case(Warning, link, says)
        }
        Outcome::Failed(error) => {
            FAILED.link_case(Error, link, error.to_string()).fix(match error {
                LinkError::MKey => {
                    "Give the subnet's M_Key with --m-key or IBSCOPE_M_KEY, or name the subnet \
                     manager's configuration with --opensm-conf."
                }
                LinkError::Overwritten => MANAGER_OVERWRITES.fix,
                _ => FAILED.fix,
            })
        }
    })
}

pub fn not_restored(entry: &Entry, journal: Option<&Path>) -> Case {
    let kept = journal.map(|path| format!(" The old values stay in {}.", path.display()));
    let summary = format!("Out of reach, or not yet as before.{}", kept.unwrap_or_default());
    let case = NOT_RESTORED.case(Warning, Part::Other(entry.name.clone()), summary);
    let evidence = format!("{} ({}){}", entry.name, entry.key.guid, when(entry));
    Case { other_ports: vec![entry.key], ..case.evidence([evidence]).always_folded() }
}
