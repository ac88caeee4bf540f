//! Whether a subnet manager runs.

use model::fabric::{Names, Node, PortId, Walk};
use model::finding::Part;
use model::text::count;
use model::{Fabric, PortState};

use crate::{Case, Severity};

rules! {
    NO_SUBNET_MANAGER = "fabric.no-subnet-manager" {
        meaning: "No subnet manager is in charge, so no link that comes up becomes Active.",
        fix: "Start one on a managed switch, or on one host:\n$ sudo systemctl start opensm",
    }
}

pub fn judge(fabric: &Fabric, names: &Names) -> Option<Case> {
    let mut managers = fabric.walk.iter().flat_map(|walk| &walk.subnet_managers);
    if managers.any(|sm| sm.is_master != Some(false)) {
        return None;
    }
    let (mut active, mut waiting) = (0, 0);
    for link in fabric.links().filter(|link| link.near.is_socket()) {
        active += usize::from(link.state() == Some(PortState::Active));
        waiting +=
            usize::from(matches!(link.state(), Some(PortState::Initialize | PortState::Armed)));
    }
    let mut evidence = match &fabric.walk {
        Some(walk) => by_walk(fabric, walk, names, active)?,
        None if active == 0 => vec![by_saved_output(fabric, waiting)?.to_owned()],
        None => return None,
    };
    if waiting > 0 {
        evidence.push(format!("{} up but not Active", count(waiting, "link")));
    }
    let summary = match (active, waiting) {
        (0, _) => "No subnet manager has set this subnet up, so no traffic flows.",
        (_, 0) => {
            "No subnet manager is in charge now. Traffic flows on the old routes, but path lookups \
             fail, and a link that drops will not come back."
        }
        _ => "No subnet manager is in charge now, so new links carry no traffic.",
    };
    Some(NO_SUBNET_MANAGER.case(Severity::Error, Part::Subnet, summary).evidence(evidence))
}

/// For a manager whose port still claims it, and which has stopped answering.
pub fn silent_manager(fabric: &Fabric, port: PortId) -> Case {
    let summary = "The subnet manager no longer answers. Traffic flows on the old routes, but path \
                   lookups fail, and a link that drops will not come back.";
    let evidence = format!("{} does not answer SMInfo", Names::of(fabric).port(port));
    let case = NO_SUBNET_MANAGER.case(Severity::Error, Part::Subnet, summary);
    case.evidence([evidence]).fix("Restart the subnet manager there, or start one elsewhere.")
}

fn by_walk(fabric: &Fabric, walk: &Walk, names: &Names, active: usize) -> Option<Vec<String>> {
    let may_be_hidden = active > 0 && super::gaps::is_partly_hidden(walk);
    if may_be_hidden || fabric.cables().next().is_none() {
        return None;
    }
    let standby = walk.subnet_managers.iter().map(|sm| names.port(sm.port));
    let mut evidence: Vec<_> =
        standby.map(|sm| format!("{sm} runs one, but not as master")).collect();
    if evidence.is_empty() {
        evidence.push("no port says that it runs a subnet manager".into());
    }
    Some(evidence)
}

/// A few lines in Initialize prove nothing: they may be what grep picked from a working subnet.
fn by_saved_output(fabric: &Fabric, waiting: usize) -> Option<&'static str> {
    let mut lids = fabric.ports().filter_map(|(_, port)| port.lid).peekable();
    let no_lids = lids.peek().is_some() && !lids.any(|lid| lid.is_assigned());
    let is_listed_whole = |node: &Node| {
        let listed = node.ports.iter().filter(|port| port.state.is_some());
        node.is_switch() && listed.map(|port| port.number.0).take(4).eq(1..=4)
    };
    let mut switches = fabric.nodes.iter().filter(|node| node.is_switch()).peekable();
    if switches.peek().is_some() && no_lids && switches.clone().any(|node| node.guid.is_some()) {
        Some("no port has a LID")
    } else {
        (waiting > 1 && switches.peek().is_some() && switches.all(is_listed_whole))
            .then_some("no port is Active")
    }
}
