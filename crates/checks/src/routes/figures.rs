//! The figures of a routing and of the fabric's tiers, as reports give them.

use model::fabric::{Graph, PortId, Tiers};
use model::{Fabric, Gbps};
use routing::Verdict;
use schema::routes::{Routes, Tier};

pub fn figures(fabric: &Fabric, verdict: &Verdict) -> Routes {
    let Verdict { hosts, routes, unreachable, unknown, longest, detours, busiest, idle, .. } =
        *verdict;
    let ring = Vec::from_iter(verdict.credit_loop.iter().map(|id| fabric.end(*id).into()));
    Routes {
        hosts,
        routes,
        unreachable,
        unknown,
        credit_loop: !ring.is_empty(),
        ring,
        longest,
        detours,
        busiest,
        idle,
    }
}

pub fn tiers(fabric: &Fabric, graph: &Graph) -> Vec<Tier> {
    let tiers = Tiers::of(graph);
    let empty = |tier| Tier {
        tier,
        switches: 0,
        down_gbps: Gbps(0.0),
        up_gbps: Gbps(0.0),
        oversubscription: None,
    };
    let mut all = Vec::from_iter((0..=tiers.top()).map(empty));
    for &node in graph.switches() {
        let (own, tier) = (tiers.tier(node), &mut all[tiers.tier(node).unwrap_or(0)]);
        tier.switches += 1;
        for edge in graph.edges(node).iter().filter(|edge| tiers.tier(edge.peer) != own) {
            let sum =
                if tiers.tier(edge.peer) > own { &mut tier.up_gbps } else { &mut tier.down_gbps };
            sum.0 += fabric
                .link(PortId { node, port: edge.port })
                .rate()
                .map_or(0.0, |rate| rate.data().0);
        }
        tier.oversubscription = (tier.up_gbps.0 > 0.0).then(|| tier.down_gbps / tier.up_gbps);
    }
    all.retain(|tier| tier.switches > 0);
    all
}
