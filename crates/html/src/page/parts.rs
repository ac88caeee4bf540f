//! Pieces that several views share.

use std::fmt::Display;

use itertools::Itertools;
use jiff::Timestamp;
use maud::{Markup, html};
use model::fabric::{End, Link, Names, NodeId};
use model::text::grouped;
use monitor::{About, Handle, Health, Status, View, link_id};

use crate::{Grade, HEALTH, findings};
use render::Table;

/// A finding leads to this many of its links.
const MAX_LINKS: usize = 8;
const MAX_EVENTS: usize = 20;

/// The daemon's state at one moment.
pub struct PageState<'a> {
    pub daemon: &'a Handle,
    pub view: &'a View,
    pub status: &'a Status,
    pub names: Names<'a>,
}

pub fn link_address(link: &Link) -> Option<String> {
    Some(format!("link?port={}", link_id(link)?))
}

impl PageState<'_> {
    pub fn node_address(&self, id: NodeId) -> Option<String> {
        Some(format!("node?node={}", self.view.fabric()[id].guid?))
    }

    pub fn node(&self, id: NodeId) -> Markup {
        html! { a href=[self.node_address(id)] { (self.names.node(id)) } }
    }

    pub fn link(&self, link: &Link) -> Markup {
        html! { a href=[link_address(link)] { (self.names.link(link.near.id)) } }
    }

    pub fn health<'a>(&self, ends: impl Iterator<Item = End<'a>>) -> Markup {
        HEALTH.badge(Grade::from(self.view.worst(ends)))
    }

    /// The findings at these places of the ranking, each leading to its links.
    pub fn findings(&self, places: impl Iterator<Item = usize>) -> Markup {
        html! {
            @for place in places.sorted().dedup() {
                @let finding = &self.view.findings()[place];
                @let links = self.view.links_of(finding).unique_by(link_id).take(MAX_LINKS).collect_vec();
                @let only = links.iter().exactly_one().ok().and_then(link_address);
                (findings::finding(place, finding, only, html! {
                    dt { "Since" }
                    dd { (ago(self.view.since(place))) }
                    @if links.len() > 1 {
                        dt { "Links" }
                        dd.places { @for link in &links { (self.link(link)) } }
                    }
                }))
            }
        }
    }

    /// Each row opens with its own cells, under `headings`.
    pub fn link_table<'a>(
        &self,
        headings: &[&str],
        rows: impl Iterator<Item = (Markup, Link<'a>)>,
    ) -> Markup {
        html! {
            div.card { table {
                thead { tr {
                    @for heading in headings.iter().chain(&["Health", "Rate"]) { th { (heading) } }
                    @for heading in ["Use", "Waiting", "Errors"] { th.number { (heading) } }
                } }
                @for (cells, link) in rows {
                    @let load = self.view.load(&link);
                    tr {
                        (cells)
                        td { @if link.rate().is_some() || load.health > Health::Ok { (self.health(link.ends())) } }
                        td { (rate(&link)) }
                        td.number { (percent(load.used.filter(|_| link.rate().is_some()))) }
                        td.number { (percent(load.waiting.filter(|_| link.rate().is_some()))) }
                        td.number { (Table::cell(load.errors.map(grouped))) }
                    }
                }
            } }
        }
    }

    pub fn events(&self, about: About) -> Markup {
        let events = match self.daemon.events(about, MAX_EVENTS) {
            Ok(events) => events,
            Err(error) => return html! { p.alert { "The events cannot be read: " (error) "." } },
        };
        html! {
            @if !events.is_empty() {
                h2 { "Latest events" }
                div.card { table { @for event in events {
                    tr { td.when { (ago(event.at)) } td { (event.subject) } td { (event.summary) } }
                } } }
            }
        }
    }
}

pub fn rate(link: &Link) -> String {
    link.rate().map_or_else(|| Table::cell(link.state()).to_lowercase(), |rate| rate.to_string())
}

pub fn percent(share: Option<f64>) -> String {
    match share.map(|share| share * 100.0) {
        Some(small @ 0.005..1.0) => format!("{small:.2}%"),
        other => Table::cell(other.map(|percent| format!("{percent:.0}%"))),
    }
}

/// The daemon does not know the reader's time zone, so the exact time is in UTC.
pub fn ago(at: Timestamp) -> Markup {
    let words = match Timestamp::now().duration_since(at).as_secs().max(0) {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    };
    html! { time datetime=(format!("{at:.0}")) title=(at.strftime("%F %T UTC")) { (words) " ago" } }
}

/// An error's message, with a capital and a full stop.
pub fn sentence(message: impl Display) -> String {
    let mut text = format!("{message}.");
    text.get_mut(..1).map(str::make_ascii_uppercase);
    text
}
