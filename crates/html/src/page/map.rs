//! The map, coloured by health, use or waiting, above the links that stand out most.

use std::cmp::Reverse;

use itertools::Itertools;
use maud::{Markup, html};
use model::fabric::{Link, NodeId};
use model::text::{count, grouped};
use monitor::{Health, Load, RouteLoads, Sort, link_id};

use super::parts::{link_address, lost_since, percent, rate, when};
use super::{Asked, PageState, Screen};
use crate::map::{Lens, draw};
use crate::routes::ByRoutes;
use crate::{Grade, HEALTH, Scale};

const LISTED: usize = 12;

const USE: Scale = Scale {
    name: "use",
    steps: [("", "under 25%"), ("·", "25–50%"), ("•", "50–75%"), ("●", "over 75% of its rate")],
    notable: Grade::High,
};
const USE_FROM: [f64; 3] = [0.25, 0.5, 0.75];

const WAITING: Scale = Scale {
    name: "waiting",
    steps: [("", "under 0.1%"), ("·", "0.1–1%"), ("•", "1–10%"), ("●", "over 10% of the time")],
    notable: Grade::Low,
};
const WAITING_FROM: [f64; 3] = [0.001, 0.01, 0.1];

/// With its tab's label, and the heading of its list.
type Choice = (Sort, &'static Scale, &'static str, &'static str);

const CHOICES: [Choice; 3] = [
    (Sort::Sickest, &HEALTH, "Health", "The sickest links"),
    (Sort::Busiest, &USE, "Use", "The busiest links"),
    (Sort::Waiting, &WAITING, "Waiting", "The links that wait most"),
];

const BY_ROUTES: &str = "routes";

pub fn show(state: &PageState, asked: &Asked) -> Screen {
    let chosen =
        CHOICES.into_iter().find(|(_, scale, ..)| scale.name == asked.by).unwrap_or(CHOICES[0]);
    let by = if asked.by == BY_ROUTES && !state.status.local { BY_ROUTES } else { chosen.1.name };
    let tabs = CHOICES.iter().map(|(_, scale, label, _)| (scale.name, *label));
    let content = html! {
        div.title {
            h1 { "Map" }
            nav aria-label="Colour the links by" {
                @for (name, label) in tabs.chain((!state.status.local).then_some((BY_ROUTES, "Routes"))) {
                    a href={ "map?by=" (name) } aria-current=[(name == by).then_some("true")] { (label) }
                }
            }
        }
        @if by == BY_ROUTES { (by_routes(state)) } @else { (by_counters(state, chosen)) }
    };
    Screen::new("Map", content)
}

fn by_counters(state: &PageState, (sort, scale, _, heading): Choice) -> Markup {
    let (_, mut links) = state.view.ranked_links(sort, "", LISTED);
    links.retain(|link| {
        let Load { health, used, waiting, errors, .. } = state.view.load(link);
        match sort {
            Sort::Sickest => health > Health::Ok || errors > Some(0),
            Sort::Busiest => used > Some(0.0),
            Sort::Waiting => waiting > Some(0.0),
        }
    });
    let is_listed = !links.is_empty();
    let rows = links.into_iter().map(|link| (html! { td { (state.link(&link)) } }, link));
    html! {
        (draw(state.view.fabric(), &Live { state, by: By::Counters(sort, scale) }))
        @if is_listed {
            h2 { (heading) }
            div #ranked { (state.link_table(&["Link"], rows)) }
        }
    }
}

fn by_routes(state: &PageState) -> Markup {
    let Some(read) = state.daemon.route_loads() else {
        return html! { p { "Reading the switches' forwarding tables…" } };
    };
    let (RouteLoads { loads, unreachable, unknown }, fabric) = (&read.found, state.view.fabric());
    let loads = Vec::from_iter(
        loads.iter().filter_map(|(key, routes)| Some((state.view.port(*key)?, *routes))),
    );
    let busiest = loads.iter().k_largest_by_key(2 * LISTED, |(id, routes)| (*routes, Reverse(*id)));
    let busiest = busiest
        .map(|(id, routes)| (fabric.link(*id), *routes))
        .unique_by(|(link, _)| link_id(link));
    let rows = busiest.take(LISTED).map(|(link, routes)| {
        (html! { td { (state.link(&link)) } td data-label="routes" { (grouped(routes)) } }, link)
    });
    html! {
        (draw(fabric, &Live { state, by: By::Routes(ByRoutes::new(&loads)) }))
        p.quiet { "Routes between hosts, by the tables as they were " (when(read.at)) ". " code { "ibscope fabric routes" } " judges them." }
        @if *unreachable > 0 { p.alert { (count(*unreachable as usize, "route")) " did not arrive." } }
        @if *unknown > 0 { p.alert { (count(*unknown as usize, "route")) " could not be followed, since a switch did not answer." } }
        @if !loads.is_empty() {
            h2 { "The cables with the most routes" }
            div #ranked { (state.link_table(&["Link", "Routes"], rows)) }
        }
    }
}

enum By {
    Counters(Sort, &'static Scale),
    Routes(ByRoutes),
}

struct Live<'a> {
    state: &'a PageState<'a>,
    by: By,
}

impl Lens for Live<'_> {
    fn scale(&self) -> &'static Scale {
        match &self.by {
            By::Counters(_, scale) => scale,
            By::Routes(routes) => routes.scale(),
        }
    }

    fn grade(&self, link: &Link) -> (Grade, u64) {
        let load = || self.state.view.load(link);
        let (share, from) = match &self.by {
            By::Routes(routes) => return routes.grade(link),
            By::Counters(Sort::Sickest, _) => {
                return (self.state.view.worst(link.ends()).into(), 0);
            }
            By::Counters(Sort::Busiest, _) => (load().used, USE_FROM),
            By::Counters(Sort::Waiting, _) => (load().waiting, WAITING_FROM),
        };
        let Some(share) = share else { return (Grade::Unknown, 0) };
        (Grade::KNOWN[from.partition_point(|least| *least <= share)], (share * 1e6) as u64)
    }

    fn describe(&self, link: &Link) -> String {
        if let Some(loss) = self.state.view.loss_of_link(link) {
            return lost_since(loss);
        } else if let By::Routes(routes) = &self.by {
            return routes.describe(link);
        }
        let load = self.state.view.load(link);
        let health = HEALTH.meaning(self.state.view.worst(link.ends()).into());
        let (used, waiting) = (percent(load.used), percent(load.waiting));
        format!("{health}, {}, {used} used, {waiting} waiting", rate(link))
    }

    fn address_of_link(&self, link: &Link) -> Option<String> {
        link_address(link)
    }

    fn address_of_node(&self, node: NodeId) -> Option<String> {
        self.state.node_address(node)
    }

    fn is_link_lost(&self, link: &Link) -> bool {
        self.state.view.loss_of_link(link).is_some()
    }

    fn node_lost(&self, node: NodeId) -> Option<String> {
        self.state.view.loss_of_node(node).map(lost_since)
    }
}
