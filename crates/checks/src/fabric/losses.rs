//! Switches and links that a daemon has seen, and sees no longer.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use model::fabric::{ALL_PORTS, Hosts, Link, Names, NodeId, PortId, Remembered};
use model::finding::{Part, Subject};
use model::text::{count, listed};
use model::{Fabric, nodeset};

use super::drops::FLAPPING;
use super::manager::NO_SUBNET_MANAGER;
use super::uneven::UNEVEN;
use super::unreachable::UNREACHABLE;
use crate::Case;
use crate::Severity::{Error, Note, Warning};
use crate::case::{by_port, put_under};

rules! {
    NODE_LOST = "node.lost" {
        meaning: "`serve` has seen this switch, and no longer does. It stands until the switch \
                  returns or its loss is accepted.",
        fix: "Check the switch's power and its cables. If it is meant to be gone:\n\
              $ ibscope console accept NODE",
    }
    LINK_LOST = "link.lost" {
        meaning: "`serve` has seen this link between switches, or this rail of a host that still \
                  has others, and it is down. It stands until the link returns or its loss is \
                  accepted.",
        fix: "Reseat or replace the cable. If it is meant to be gone:\n\
              $ ibscope console accept NODE:PORT",
    }
    OUT_OF_SIGHT = "node.out-of-sight" {
        meaning: "These nodes lie behind a switch that is lost. They may well be running.",
        fix: "Bring the lost switch back.",
    }
    CUT_OFF = "fabric.cut-off" {
        meaning: "`serve` can no longer reach most of the subnet, so it can say nothing about it.",
        fix: "Check the link of the daemon's own host, and the switches nearest to it.",
    }
}

/// How many nodes are lost or out of sight, and of how many, if that is most of them.
pub fn lost_share(known: &Remembered) -> Option<[usize; 2]> {
    let lost = known.hidden_by.keys().filter(|id| !known.absent[id].accepted).count();
    let all = known.fabric.nodes.len() - known.absent.len() + lost;
    (lost * 2 > all).then_some([lost, all])
}

pub fn cut_off(evidence: String) -> Case {
    let summary = "The daemon cannot reach most of the subnet.";
    CUT_OFF.case(Error, Part::Subnet, summary).evidence([evidence])
}

/// Adds to all other `cases`, so that each loss is one finding with whatever else tells of it.
pub fn add_losses(known: &Remembered, cases: &mut Vec<Case>) {
    if known.down.is_empty() {
        return;
    }
    let names = Names::of(&known.fabric);
    let mut lost = switches(known, &names);
    lost.extend(links(known, &names));

    // A cable that keeps dropping is one finding, whether it is up or down just now.
    let is_cause =
        |case: &Case| case.severity > Note && (case.breaks(&FLAPPING) || case.breaks(&UNREACHABLE));
    let silences = cases.iter().filter(|case| is_cause(case) && case.breaks(&UNREACHABLE));
    put_under(silences, lost.iter_mut().filter(|it| !it.breaks(&NODE_LOST)), by_port);
    let flaps = cases.iter().filter(|case| is_cause(case) && case.breaks(&FLAPPING));
    put_under(flaps, lost.iter_mut().filter(|it| it.breaks(&LINK_LOST)), by_port);
    let (of_switches, of_links): (Vec<_>, Vec<_>) =
        lost.iter().partition(|it| it.breaks(&NODE_LOST));
    put_under(of_switches, cases.iter_mut().filter(|case| !case.breaks(&UNEVEN)), by_port);
    put_under(
        of_links,
        cases.iter_mut().filter(|it| !is_cause(it) && !it.breaks(&UNEVEN)),
        by_port,
    );

    if let Some([lost_nodes, all]) = lost_share(known) {
        let cause = cut_off(format!("{lost_nodes} of {all} nodes are lost or out of sight"));
        let managers = cases.iter_mut().filter(|case| case.breaks(&NO_SUBNET_MANAGER));
        for case in lost.iter_mut().filter(|case| case.breaks(&NODE_LOST)).chain(managers) {
            case.cause = cause.as_cause();
        }
        lost.push(cause);
    }
    cases.extend(lost);
}

fn cabled(fabric: &Fabric, node: NodeId) -> impl Iterator<Item = [PortId; 2]> {
    let ports = fabric[node].ports.iter();
    ports.filter_map(move |port| Some([PortId { node, port: port.number }, port.peer?]))
}

/// With [`ALL_PORTS`], the command for the whole node.
fn accept(names: &Names, port: PortId) -> String {
    format!("$ ibscope console accept {}", names.argument(port).unwrap_or("NODE:PORT".into()))
}

/// Each lost switch, followed by what it hides.
fn switches(known: &Remembered, names: &Names) -> Vec<Case> {
    let fabric = &*known.fabric;
    let hidden = known.hidden_by.iter().filter(|(id, _)| !known.absent[id].accepted);
    let mut behind = BTreeMap::<_, Vec<_>>::new();
    hidden.for_each(|(id, switch)| behind.entry(*switch).or_default().push(*id));
    let mut cases = Vec::new();
    for (switch, nodes) in behind.into_iter().filter(|(switch, nodes)| nodes.contains(switch)) {
        let ports = nodes.iter().flat_map(|node| cabled(fabric, *node)).flatten();
        let facing =
            cabled(fabric, switch).filter(|[_, peer]| !known.absent.contains_key(&peer.node));
        let facing = facing.map(|[_, peer]| peer).collect_vec();
        let seen_from = listed(facing.iter().map(|id| names.port(*id)), 6);
        let fix = "Check the switch's power and its cables. If it is meant to be gone:";
        let own = PortId { node: switch, port: ALL_PORTS };
        let case = NODE_LOST
            .case(Warning, Subject::node(fabric, switch), "The switch has left the subnet.")
            .evidence(
                (!facing.is_empty())
                    .then(|| format!("{} was cabled to {seen_from}", names.node(switch))),
            )
            .fix(format!("{fix}\n{}", accept(names, own)))
            .related(ports);
        let other_ports =
            cabled(fabric, switch).filter_map(|[id, _]| fabric.end(id).key()).collect();
        let case = Case { other_ports, weight: nodes.len() as u64, ..case };
        let hidden = out_of_sight(fabric, nodes.iter().copied().filter(|node| *node != switch));
        let hidden = hidden.into_iter().map(|effect| effect.caused_by(&case)).collect_vec();
        cases.push(case);
        cases.extend(hidden);
    }
    cases
}

fn out_of_sight(fabric: &Fabric, nodes: impl Iterator<Item = NodeId>) -> Vec<Case> {
    let by_host = nodes.into_group_map_by(|id| fabric[*id].host().ok_or(*id));
    let case = |(host, nodes): (Result<&str, NodeId>, Vec<NodeId>)| {
        let adapters = nodeset::fold(nodes.iter().filter_map(|id| fabric[*id].adapter()));
        let (subject, summary) = match host {
            Ok(host) if adapters.is_empty() => (Subject::host(host), "Out of sight.".to_owned()),
            Ok(host) => (Subject::host(host), format!("Out of sight on {adapters}.")),
            Err(node) => (Subject::node(fabric, node), "Out of sight behind it.".to_owned()),
        };
        OUT_OF_SIGHT.case(Note, subject, summary).always_folded()
    };
    by_host.into_iter().sorted().map(case).collect()
}

/// The lost links that no lost switch explains. A host that is off has lost none.
fn links(known: &Remembered, names: &Names) -> Vec<Case> {
    let fabric = &*known.fabric;
    let hosts = Hosts::of(fabric);
    let is_on = |link: &Link| match link.near.node.host().and_then(|name| hosts.get(name)) {
        Some(host) => host.rails(fabric).any(|id| !known.down.contains_key(&id)),
        None => !known.absent.contains_key(&link.near.id.node),
    };
    let is_explained =
        |link: &Link| link.ends().any(|end| known.hidden_by.contains_key(&end.id.node));
    let down = known.down.iter().filter(|(_, loss)| !loss.accepted).map(|(id, _)| fabric.link(*id));
    let down = down.unique_by(|link| link.ends().map(|end| end.id).collect::<BTreeSet<_>>());
    let down = down.filter(|link| !is_explained(link) && is_on(link)).collect_vec();

    let between_switches = down.iter().filter(|link| link.near.node.is_switch());
    let losses = between_switches.flat_map(Link::ends).map(|end| end.id.node).counts();
    let case = |link: &Link| {
        let most = link.ends().max_by_key(|end| (losses.get(&end.id.node), end.guid()));
        let most = most.filter(|end| link.near.node.is_switch() && losses[&end.id.node] > 1);
        let says = match (link.near.node.host(), most) {
            (Some(_), _) => "has gone down, while its host has others that are up".to_owned(),
            (_, Some(end)) => {
                let lost = count(losses[&end.id.node], "link");
                format!(
                    "has gone down; {} has lost {lost} to other switches",
                    names.node(end.id.node)
                )
            }
            _ => "has gone down".to_owned(),
        };
        let fix = "Reseat or replace the cable. If it is meant to be gone:";
        let port = most.map_or(link.switch_end().id, |end| PortId { port: ALL_PORTS, ..end.id });
        let fix = format!("{fix}\n{}", accept(names, port));
        let case = LINK_LOST.link_case(Warning, *link, says).fix(fix);
        let always_folded = most.is_some() || case.subject.host.is_some();
        Case { always_folded, ..case }
    };
    down.iter().map(case).collect()
}
