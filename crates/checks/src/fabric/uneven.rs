//! Hosts and leaves that have fewer links than their like.

use itertools::Itertools;
use model::fabric::{FabricHost, Graph, Hosts, NodeId, PortId, Tiers};
use model::finding::Subject;
use model::text::{count, listed};
use model::{Fabric, nodeset};

use crate::Case;
use crate::Severity::{Note, Warning};

rules! {
    UNEVEN = "fabric.uneven" {
        meaning: "A host has fewer adapters on the fabric than most hosts of its name, or a leaf \
                  has fewer uplinks than its like. A job runs at the pace of its slowest host.",
        fix: "Find the cable or the adapter that is out. If it is built so, give `--baseline` a \
              plan, or `--ignore` the finding.",
    }
}

/// Only a whole fabric shows what is not there.
pub fn cases(fabric: &Fabric) -> Vec<Case> {
    if !fabric.is_whole() {
        return Vec::new();
    }
    let (hosts, graph) = (Hosts::of(fabric), Graph::of(fabric));
    let is_digit = |c: char| c.is_ascii_digit();
    let like_hosts = hosts.iter().into_group_map_by(|host| host.name.replace(is_digit, ""));
    let like_hosts = like_hosts.into_iter().sorted_by(|a, b| a.0.cmp(&b.0));
    let mut cases = like_hosts.flat_map(|(_, like)| short_hosts(fabric, &like)).collect_vec();

    let tiers = Tiers::of(&graph);
    let leaves = graph.switches().iter().filter_map(|&id| Leaf::of(fabric, &graph, &tiers, id));
    let like_leaves =
        leaves.into_group_map_by(|leaf| (fabric[leaf.id].device_id, fabric[leaf.id].port_count));
    let like_leaves = like_leaves.into_iter().sorted_by_key(|(model, _)| *model);
    cases.extend(like_leaves.flat_map(|(_, like)| short_leaves(fabric, &like)));
    cases
}

/// The value that more than half have, and two at least; and how many have it.
fn usual(values: impl ExactSizeIterator<Item = usize>) -> Option<(usize, usize)> {
    let all = values.len();
    values.counts().into_iter().find(|(_, having)| *having >= 2 && having * 2 > all)
}

fn short_hosts(fabric: &Fabric, like: &[&FabricHost]) -> Vec<Case> {
    let rails = |host: &FabricHost| host.rails(fabric).count();
    let Some((usual, having)) = usual(like.iter().map(|host| rails(host))) else {
        return Vec::new();
    };
    let short = like.iter().filter(|host| rails(host) < usual).collect_vec();
    if short.is_empty() {
        return Vec::new();
    }
    let names = |host: &FabricHost| host.rails(fabric).map(|id| fabric.rail_name(id)).collect_vec();
    let whole = like.iter().filter(|host| rails(host) == usual).map(|host| names(host)).counts();
    let usual_names = whole.into_iter().max_by(|a, b| a.1.cmp(&b.1).then(b.0.cmp(&a.0)));
    let usual_names = usual_names.map(|(names, _)| names).unwrap_or_default();
    let case = |host: &&&FabricHost| {
        let (own, ports) = (names(host), host.rails(fabric).collect_vec());
        let lacking = usual_names.iter().filter(|name| !own.contains(name)).collect_vec();
        let evidence = match lacking.len() + own.len() == usual {
            true => format!("lacks {}", listed(lacking, 8)),
            false => format!("has {}", listed(&own, 8)),
        };
        let has = count(own.len(), "link");
        let summary =
            format!("The host has {has} to the fabric, while others like it have {usual}.");
        let rate = ports.first().and_then(|id| fabric.link(*id).rate());
        UNEVEN
            .case(Warning, Subject::host(host.name.clone()), summary)
            .evidence([evidence])
            .context([format!("{having} of {} hosts with such a name have {usual}", like.len())])
            .cost(rate.map(|rate| rate.data() * (usual - own.len()) as f64))
            .related(ports)
    };
    short.iter().map(case).collect()
}

struct Leaf {
    id: NodeId,
    hosts: usize,
    uplinks: Vec<PortId>,
    /// Links that are up to a node that does not answer. They may be uplinks.
    unknown: usize,
}

impl Leaf {
    fn of(fabric: &Fabric, graph: &Graph, tiers: &Tiers, id: NodeId) -> Option<Self> {
        let upwards = graph.switch_edges(id).iter().filter(|edge| tiers.tier(edge.peer) > Some(0));
        let uplinks = upwards.map(|edge| PortId { node: id, port: edge.port }).collect_vec();
        let ports = fabric[id].ports.iter().filter(|port| port.number.0 > 0);
        let unknown = ports.filter(|port| port.peer.is_none() && port.rate().is_some()).count();
        let hosts = graph.host_edges(id).len();
        (tiers.tier(id) == Some(0) && hosts > 0 && !uplinks.is_empty()).then_some(Self {
            id,
            hosts,
            uplinks,
            unknown,
        })
    }
}

fn short_leaves(fabric: &Fabric, like: &[Leaf]) -> Vec<Case> {
    let of_two = || match like {
        [a, b] if a.hosts.abs_diff(b.hosts) <= 1 => Some((a.uplinks.len().max(b.uplinks.len()), 1)),
        _ => None,
    };
    let Some((usual, having)) = usual(like.iter().map(|leaf| leaf.uplinks.len())).or_else(of_two)
    else {
        return Vec::new();
    };
    let whole = like.iter().filter(|leaf| leaf.uplinks.len() == usual);
    let usual_hosts = whole.map(|leaf| leaf.hosts).max().unwrap_or(1);
    let is_uniform = having * 3 >= like.len() * 2;
    let short = like.iter().filter(|leaf| leaf.uplinks.len() + leaf.unknown < usual);
    let case = |leaf: &Leaf| {
        let (has, lacks) = (leaf.uplinks.len(), usual - leaf.uplinks.len());
        // A leaf with few hosts is often given few uplinks, and loses nothing by that.
        let needed = (usual * leaf.hosts.min(usual_hosts)) as f64 / usual_hosts as f64;
        let loss = 1.0 - has as f64 / needed;
        let matters = loss >= 0.2 || (loss > 0.0 && lacks >= 2 && is_uniform);
        let summary =
            format!("The leaf has {}, while others like it have {usual}.", count(has, "uplink"));
        let peers = leaf.uplinks.iter().filter_map(|id| fabric[*id].peer).map(|it| it.node);
        let ports = leaf.uplinks.iter().map(|id| id.port.to_string());
        let evidence = format!(
            "{} has {}, and uplinks to {} on ports {}",
            fabric[leaf.id].name(),
            count(leaf.hosts, "host link"),
            count(peers.unique().count(), "switch"),
            nodeset::fold(ports),
        );
        let rate = fabric.link(leaf.uplinks[0]).rate().map(|rate| rate.data());
        let case = UNEVEN
            .case(if matters { Warning } else { Note }, Subject::node(fabric, leaf.id), summary)
            .evidence([evidence])
            .context([format!("{having} of {} like leaves have {usual}", like.len())])
            .cost(rate.filter(|_| matters).map(|rate| rate * lacks as f64))
            .related(leaf.uplinks.iter().copied());
        Case { always_folded: !matters, ..case }
    };
    short.map(case).collect()
}
