//! The map, coloured by health, use or waiting, above the links that stand out most.

use maud::html;
use model::fabric::{Link, NodeId};
use monitor::{Health, Load, Sort};

use super::parts::{link_address, percent, rate};
use super::{Asked, PageState, Screen};
use crate::map::{Lens, draw};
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

const CHOICES: [(Sort, &Scale, &str, &str); 3] = [
    (Sort::Sickest, &HEALTH, "Health", "The sickest links"),
    (Sort::Busiest, &USE, "Use", "The busiest links"),
    (Sort::Waiting, &WAITING, "Waiting", "The links that wait most"),
];

pub fn show(state: &PageState, asked: &Asked) -> Screen {
    let chosen = CHOICES.into_iter().find(|(_, scale, ..)| scale.name == asked.by);
    let (sort, scale, _, heading) = chosen.unwrap_or(CHOICES[0]);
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
    let content = html! {
        div.title {
            h1 { "Map" }
            nav aria-label="Colour the links by" {
                @for (other, scale, label, _) in CHOICES {
                    a href={ "map?by=" (scale.name) } aria-current=[(other == sort).then_some("true")] { (label) }
                }
            }
        }
        (draw(state.view.fabric(), &Live { state, sort, scale }))
        @if is_listed {
            h2 { (heading) }
            (state.link_table(&["Link"], rows))
        }
    };
    Screen::new("Map", content)
}

struct Live<'a> {
    state: &'a PageState<'a>,
    sort: Sort,
    scale: &'static Scale,
}

impl Lens for Live<'_> {
    fn scale(&self) -> &'static Scale {
        self.scale
    }

    fn grade(&self, link: &Link) -> (Grade, u64) {
        let load = || self.state.view.load(link);
        let (share, from) = match self.sort {
            Sort::Sickest => return (self.state.view.worst(link.ends()).into(), 0),
            Sort::Busiest => (load().used, USE_FROM),
            Sort::Waiting => (load().waiting, WAITING_FROM),
        };
        let Some(share) = share else { return (Grade::Unknown, 0) };
        (Grade::KNOWN[from.partition_point(|least| *least <= share)], (share * 1e6) as u64)
    }

    fn describe(&self, link: &Link) -> String {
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
}
