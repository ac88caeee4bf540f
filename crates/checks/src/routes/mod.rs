//! Rules about the switches' forwarding tables.

mod balance;
mod faults;
mod figures;

use std::collections::BTreeSet;

use model::fabric::{Graph, Names, PortId};
use model::text::{grouped, listed};
use model::{Fabric, Gap};
use routing::{Routes, Scope, Verdict};

use crate::{Case, Judgement, Rule};

pub use figures::{figures, tiers};

/// Switch-IB and the switches after it.
const CAN_ADAPT: [u16; 5] = [0xcb20, 0xcf08, 0xd2f0, 0xd2f2, 0xd2f4];

pub fn rules() -> impl Iterator<Item = &'static Rule> {
    faults::RULES.iter().chain(balance::RULES)
}

/// The tables that a fabric's switches hold.
pub struct Routing<'a> {
    fabric: &'a Fabric,
    graph: &'a Graph,
    scope: Scope,
    pub verdict: Verdict,
}

impl<'a> Routing<'a> {
    /// With `hosts`, only the routes among them.
    pub fn of(fabric: &'a Fabric, graph: &'a Graph, hosts: Option<BTreeSet<PortId>>) -> Self {
        let scope = Scope { hosts, active_only: true };
        Self { fabric, graph, verdict: routing::judge(fabric, graph, &scope), scope }
    }

    /// `ours` are tables to compare with. They are computed if they are needed and not given.
    pub fn judge(&self, ours: Option<&Routes>) -> Judgement<Case> {
        let (fabric, verdict, names) = (self.fabric, &self.verdict, Names::of(self.fabric));
        let mut findings = faults::cases(fabric, verdict, &names);
        if verdict.unknown == 0 && verdict.routes > 0 {
            let achievable = || {
                let judged = |routes: &Routes| routes.judge(fabric, self.graph, &self.scope);
                ours.map_or_else(|| judged(&Routes::compute(fabric, self.graph)), judged)
            };
            let is_whole = self.scope.hosts.is_none();
            findings.extend(balance::imbalance(
                fabric, self.graph, verdict, is_whole, achievable, &names,
            ));
            findings.extend(balance::waste(verdict, &names).into_iter().filter(|_| is_whole));
        }
        let can_adapt = fabric
            .nodes
            .iter()
            .any(|node| node.device_id.is_some_and(|id| CAN_ADAPT.contains(&id)));
        let adaptive = can_adapt.then(|| {
            let why = "these switches can do it, and if it is on, packets also take ways that the tables do not show";
            Gap::new("Adaptive routing", why, "See the subnet manager's routing_engine: those of ar_… use it.")
        });
        let lanes = (!verdict.credit_loop.is_empty()).then(|| {
            let why = "each path's SL was not read. dfsssp, lash, nue and torus-2QoS break loops with several VLs";
            Gap::new("Whether the credit loop lies on one VL", why, "See the subnet manager's routing_engine, and in its log whether it fell back to minhop.")
        });
        Judgement {
            findings,
            not_checked: [self.unread(), lanes, adaptive].into_iter().flatten().collect(),
        }
    }

    /// The routes that meet a table that is missing or cut.
    pub fn unread(&self) -> Option<Gap> {
        let Verdict { unknown: unknown @ 1.., routes, .. } = self.verdict else { return None };
        let lacking = |what: &str, is_there: bool| {
            let switches = self.graph.switches().iter().map(|id| &self.fabric[*id]);
            let switches = switches.filter(|it| {
                it.forwarding.as_ref().map_or(!is_there, |it| is_there && it.ports().is_none())
            });
            Some(listed(switches.map(|it| it.name()), 5))
                .filter(|it| !it.is_empty())
                .map(|it| format!("{what} {it}"))
        };
        let why =
            [lacking("the table is cut short for", true), lacking("there is no table for", false)];
        Some(Gap::new(
            format!("{} of the {} routes", grouped(unknown), grouped(routes)),
            itertools::join(why.into_iter().flatten(), "; "),
            "Give the whole output of `dump_fts -n`, or read them live with a longer -t.",
        ))
    }
}
