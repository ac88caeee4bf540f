//! Are the routes spread as well as they can be?

use itertools::Itertools;
use model::Fabric;
use model::fabric::{Graph, Names, NodeId, PortId};
use model::finding::Part;
use model::text::{count, grouped, listed};
use routing::Verdict;

use crate::host::warning_if;
use crate::{Case, Severity};

rules! {
    IMBALANCED = "route.imbalanced" {
        meaning: "The tables crowd more routes onto some cables, for their rate, than ibscope's own tables would on the same fabric. From 1.25 times as many it is a warning. One lost cable can do this, by turning OpenSM's ftree into minhop.",
        fix: "Repair any missing cables, and see in the subnet manager's log which engine it really uses. Or load better tables with `opensm -R file -U tables.txt`:\n$ ibscope fabric routes --compute -o tables.txt",
    }
    DETOURS = "route.detours" {
        meaning: "Some routes are longer than the shortest way. That is often the price of being free of credit loops.",
        fix: "Nothing, unless latency between those hosts matters.",
    }
    IDLE = "route.idle" {
        meaning: "Some cables between switches carry no route between hosts in one direction.",
        fix: "Nothing, if they are spares or lead to switches without hosts. Otherwise look at the subnet manager's engine and root file.",
    }
}

const FOR_NOTE: f64 = 1.1;
const FOR_WARNING: f64 = 1.25;
/// Among a few hosts, a route or two more is chance.
const LEAST_EXCESS: u64 = 8;
const MOST_NAMED: usize = 5;

fn rate(fabric: &Fabric, port: PortId) -> Option<f64> {
    fabric.link(port).rate().map(|rate| rate.data().0)
}

/// The busiest ports for their rate, each with its routes for each Gb/s.
fn busiest(fabric: &Fabric, verdict: &Verdict) -> Vec<(PortId, u64, f64)> {
    let are_rated = verdict.loads.iter().all(|(port, _)| rate(fabric, *port).is_some());
    let weighed = verdict.loads.iter().map(|&(port, routes)| {
        (port, routes, routes as f64 / rate(fabric, port).filter(|_| are_rated).unwrap_or(1.0))
    });
    weighed.k_smallest_by(MOST_NAMED, |a, b| b.2.total_cmp(&a.2).then(a.0.cmp(&b.0))).collect()
}

/// No routing can do better than the leaf whose own hosts' routes crowd its uplinks most.
fn floor(fabric: &Fabric, graph: &Graph, hosts: u64) -> f64 {
    let of_switch = |&node: &NodeId| {
        let own = graph.host_edges(node).len() as f64;
        let rates = graph
            .switch_edges(node)
            .iter()
            .map(|edge| rate(fabric, PortId { node, port: edge.port }));
        Some(own * (hosts as f64 - own) / rates.sum::<Option<f64>>().filter(|sum| *sum > 0.0)?)
    };
    graph.switches().iter().filter_map(of_switch).fold(0.0, f64::max)
}

pub fn imbalance(
    fabric: &Fabric,
    graph: &Graph,
    verdict: &Verdict,
    is_of_all_hosts: bool,
    achievable: impl FnOnce() -> Verdict,
    names: &Names,
) -> Option<Case> {
    let crowded = busiest(fabric, verdict);
    let &(_, routes, weight) = crowded.first()?;
    if is_of_all_hosts && weight < floor(fabric, graph, verdict.hosts) * FOR_NOTE {
        return None;
    }
    let ours = achievable();
    let ratio = weight / busiest(fabric, &ours).first()?.2;
    (ratio >= FOR_NOTE && routes as f64 * (1.0 - 1.0 / ratio) >= LEAST_EXCESS as f64)
        .then_some(())?;
    let summary = format!(
        "The busiest cable carries {ratio:.1} times the routes that it needs to, for its rate."
    );
    let lines = crowded.iter().map(|&(port, routes, _)| {
        let link =
            fabric[port].peer.map(|peer| format!(" -> {}", names.port(peer))).unwrap_or_default();
        let rate = fabric.link(port).rate().map(|rate| format!(" at {rate}")).unwrap_or_default();
        format!("{}{link}{rate}: {}", names.port(port), count(routes as usize, "route"))
    });
    let best = format!("ibscope's own tables put at most {} on any cable", grouped(ours.busiest));
    let case = IMBALANCED.case(warning_if(ratio >= FOR_WARNING), Part::Subnet, summary);
    Some(case.evidence(lines.chain([best])).related(crowded.iter().map(|(port, ..)| *port)))
}

pub fn waste(verdict: &Verdict, names: &Names) -> Vec<Case> {
    let detours = (verdict.detours > 0).then(|| {
        let summary = format!(
            "{} of the {} routes take a detour.",
            grouped(verdict.detours),
            grouped(verdict.routes)
        );
        DETOURS
            .case(Severity::Note, Part::Subnet, summary)
            .evidence([format!("The longest has {} cables", verdict.longest)])
    });
    let idle = (verdict.idle > 0).then(|| {
        let ports = verdict
            .loads
            .iter()
            .filter(|(_, routes)| *routes == 0)
            .map(|(port, _)| names.port(*port));
        let summary = format!(
            "No route leaves by {} between switches.",
            count(verdict.idle as usize, "port")
        );
        IDLE.case(Severity::Note, Part::Subnet, summary).evidence([listed(ports, MOST_NAMED)])
    });
    detours.into_iter().chain(idle).collect()
}
