//! Pieces that several views share.

use std::fmt::Display;

use itertools::Itertools;
use jiff::Timestamp;
use maud::{Markup, html};
use model::fabric::{End, Link, Loss, Names, NodeId};
use model::text::grouped;
use monitor::{Handle, Health, Status, View, link_id};

use crate::scale::lost_badge;
use crate::{Grade, HEALTH, findings};
use render::Table;

/// A finding leads to this many of its links.
const MAX_LINKS: usize = 8;

/// The daemon's state at one moment.
pub struct PageState<'a> {
    pub daemon: &'a Handle,
    pub view: &'a View,
    pub status: &'a Status,
    pub names: Names<'a>,
}

/// A label, and the value at an end of a link.
pub type Row<'a> = (&'a str, &'a dyn Fn(End) -> Option<String>);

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

    /// Nothing for a port that never had a link.
    pub fn link_health(&self, link: &Link) -> Markup {
        let has_finding = self.view.load(link).health > Health::Ok;
        let loss = self.view.loss_of_link(link);
        html! {
            @if has_finding || (link.rate().is_some() && loss.is_none()) { (self.health(link.ends())) " " }
            @if let Some(loss) = loss { (lost(loss)) }
        }
    }

    /// Of a link that went with one of its nodes.
    pub fn last_rate(&self, link: &Link) -> Option<String> {
        let of_end = |end: End| self.view.last_seen(end.id.node)?.port(end.id.port)?.rate();
        link.ends().find_map(of_end).map(|rate| format!("was {rate}"))
    }

    pub fn node_health(&self, id: NodeId) -> Markup {
        let ends = monitor::ends_of(self.view.fabric(), id);
        self.view.loss_of_node(id).map_or_else(|| self.health(ends), lost)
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
                    dd { (when(self.view.since(place))) }
                    @if links.len() > 1 {
                        dt { "Links" }
                        dd.places { @for link in &links { (self.link(link)) } }
                    }
                }))
            }
        }
    }

    /// A column for each end of a link.
    pub fn sides(&self, ends: &[End], rows: &[Row]) -> Markup {
        html! {
            table.sides {
                thead { tr { td {} @for end in ends { th { (self.node(end.id.node)) ":" (end.id.port) } } } }
                @for (label, value) in rows {
                    tr { th scope="row" { (label) } @for end in ends { td { (Table::cell(value(*end))) } } }
                }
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
            div.card {
                table.stack {
                    thead {
                        tr {
                            @for heading in headings.iter().chain(&["Health", "Rate"]) { th { (heading) } }
                            @for heading in ["Use", "Waiting", "Errors"] { th.number { (heading) } }
                        }
                    }
                    @for (cells, link) in rows {
                        @let (load, is_up) = (self.view.load(&link), link.rate().is_some());
                        tr data-link=[link_id(&link)] {
                            (cells)
                            td { (self.link_health(&link)) }
                            td { (self.last_rate(&link).unwrap_or_else(|| rate(&link))) }
                            td.number data-label="use" { (percent(load.used.filter(|_| is_up))) }
                            td.number data-label="waiting" { (percent(load.waiting.filter(|_| is_up))) }
                            td.number data-label="errors" { (Table::cell(load.errors.map(grouped))) }
                        }
                    }
                }
            }
        }
    }
}

fn lost(loss: Loss) -> Markup {
    html! { (lost_badge()) " " (when(loss.since)) @if loss.accepted { span.quiet { ", accepted" } } }
}

/// For the map's tooltips, which no script rewrites.
pub fn lost_since(loss: Loss) -> String {
    format!("lost since {}", loss.since.strftime("%F %T UTC"))
}

/// Text as a value in an address.
pub fn encoded(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

pub fn rate(link: &Link) -> String {
    let without =
        || link.state().map_or("not seen".into(), |state| state.to_string().to_lowercase());
    link.rate().map_or_else(without, |rate| rate.to_string())
}

pub fn percent(share: Option<f64>) -> String {
    match share.map(|share| share * 100.0) {
        Some(small @ 0.005..1.0) => format!("{small:.2}%"),
        other => Table::cell(other.map(|percent| format!("{percent:.0}%"))),
    }
}

/// In UTC, since the daemon does not know the reader's zone. The script turns it into that.
pub fn time(at: Timestamp) -> Markup {
    html! { time datetime=(format!("{at:.0}")) { (at.strftime("%F %T UTC")) } }
}

/// A time that is past, and for the last two hours how long ago.
pub fn when(at: Timestamp) -> Markup {
    let ago = match Timestamp::now().duration_since(at).as_secs().max(0) {
        seconds @ ..120 => Some(format!("{seconds} s")),
        seconds @ ..7200 => Some(format!("{} min", seconds / 60)),
        _ => None,
    };
    html! { (time(at)) @if let Some(ago) = ago { " " span.ago { "(" (ago) " ago)" } } }
}

/// An error's message, with a capital and a full stop.
pub fn sentence(message: impl Display) -> String {
    let mut text = format!("{message}.");
    text.get_mut(..1).map(str::make_ascii_uppercase);
    text
}
