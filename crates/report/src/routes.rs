//! `fabric routes`.

use std::collections::BTreeSet;

use checks::routes::{Routing, figures, tiers};
use checks::{Judgement, Wording};
use model::fabric::{Graph, PortId};
use model::text::{count, grouped};
use model::{Fabric, Gap};
use render::{Page, Table};
use routing::{Routes, Scope};
use schema::routes::{self, Report};

pub struct RoutesReport {
    pub json: Report,
    pub judgement: Judgement,
    /// Why some routes could not be followed.
    pub unread: Option<Gap>,
}

impl RoutesReport {
    /// Of the tables that the switches hold and of `computed`, among `hosts` or among all.
    pub fn of(
        fabric: &Fabric,
        graph: &Graph,
        hosts: Option<BTreeSet<PortId>>,
        computed: Option<&Routes>,
        simulated: bool,
    ) -> Self {
        let present = fabric.has_tables().then(|| Routing::of(fabric, graph, hosts.clone()));
        let judgement = present
            .as_ref()
            .map(|it| it.judge(computed).folded(&Wording::of(fabric)))
            .unwrap_or_default();
        let scope = Scope { hosts, active_only: true };
        let json = Report {
            simulated,
            routes: present.as_ref().map(|it| figures(fabric, &it.verdict)),
            computed: computed.map(|it| figures(fabric, &it.judge(fabric, graph, &scope))),
            changed: computed.filter(|_| present.is_some()).map(|it| it.differences(fabric)),
            tiers: tiers(fabric, graph),
            judgement: (&judgement).into(),
        };
        Self { json, judgement, unread: present.and_then(|it| it.unread()) }
    }

    pub fn write(&self, page: &mut Page) {
        let Report { simulated, routes, computed, changed, tiers, .. } = &self.json;
        match (routes, &self.unread) {
            (None, _) => page.paragraph("No present tables were given to compare with."),
            (_, Some(_)) => {
                page.verdict(&self.judgement.findings, "Not all routes could be followed")
            }
            _ => page.verdict(
                &self.judgement.findings,
                "The tables lead from every host to every other, without a credit loop",
            ),
        }
        page.simulated(*simulated);
        page.findings(&self.judgement.findings);
        let columns = [(">Now", routes), (">Computed", computed)];
        let columns =
            Vec::from_iter(columns.into_iter().filter_map(|(name, it)| Some((name, it.as_ref()?))));
        let mut table = Table::new(&Vec::from_iter(
            [""].into_iter().chain(columns.iter().map(|(name, _)| *name)),
        ));
        let mut row = |label: &str, cell: fn(&routes::Routes) -> String| {
            table.row([label.into()].into_iter().chain(columns.iter().map(|(_, it)| cell(it))));
        };
        row("Hosts", |it| grouped(it.hosts));
        row("Routes", |it| grouped(it.routes));
        row("Unreachable", |it| grouped(it.unreachable));
        row("Credit loop on one VL", |it| if it.credit_loop { "yes" } else { "no" }.into());
        row("Routes on the busiest cable", |it| grouped(it.busiest));
        row("Cables on the longest route", |it| it.longest.to_string());
        row("Detours", |it| grouped(it.detours));
        row("Idle ports between switches", |it| grouped(it.idle));
        page.gap();
        page.table(&table);
        if routes
            .iter()
            .zip(computed)
            .any(|(now, then)| then.busiest > now.busiest && now.unreachable == 0)
        {
            page.gap();
            page.paragraph("More routes on the busiest cable can be the price of sparing slower cables, or of having no credit loop.");
        }
        if let Some(changed) = changed {
            page.gap();
            page.paragraph(&format!(
                "The computed tables differ in {}. Nothing was sent to the switches.",
                count(*changed, "place")
            ));
        }
        let mut table = Table::new(&["Tier", ">Switches", ">Down", ">Up", ">Oversubscription"]);
        for tier in tiers {
            let ratio = tier.oversubscription.map(|it| format!("{it:.2} to 1")).unwrap_or_default();
            let [down, up] = [tier.down_gbps, tier.up_gbps].map(|rate| format!("{rate:.0}"));
            table.row([tier.tier.to_string(), tier.switches.to_string(), down, up, ratio]);
        }
        page.heading("The tiers, from the leaves up");
        page.table(&table);
        page.not_checked(&self.judgement.not_checked);
    }
}
