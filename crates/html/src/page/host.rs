//! One host with its rails.

use maud::html;
use model::fabric::Hosts;
use model::text::count;
use monitor::ends_of;

use super::parts::link_address;
use super::{Asked, PageState, Screen, events, path};

pub fn show(state: &PageState, asked: &Asked) -> Screen {
    let (fabric, hosts) = (state.view.fabric(), Hosts::of(state.view.fabric()));
    let Some(host) = hosts.get(asked.host.trim()) else {
        return Screen::not_found(format!("no one host is called {:?}", asked.host));
    };
    let rails = Vec::from_iter(host.rails(fabric).map(|id| fabric.link(id)));
    let lost = rails.iter().filter(|link| state.view.loss_of_link(link).is_some()).count();
    let rows = rails.iter().map(|link| {
        let cells = html! {
            td { a href=[link_address(link)] { (fabric.rail_name(link.near.id)) } }
            td { @if let Some(far) = link.far { (state.node(far.id.node)) ":" (far.id.port) } }
        };
        (cells, *link)
    });
    let content = html! {
        h1 { (host.name) }
        p.quiet {
            "Host · " (count(rails.len(), "rail")) @if lost > 0 { ", " (lost) " lost" }
            @for adapter in &host.adapters { " · " (state.node(*adapter)) }
        }
        (state.link_table(&["Rail", "Leads to"], rows))
        (state.findings(state.view.findings_of(host.adapters.iter().flat_map(|id| ends_of(fabric, *id)))))
        @if !state.status.local && lost < rails.len() { (path::form(&host.name, "")) }
        (events::matching(state, Some(&host.name)))
    };
    Screen::new(&*host.name, content)
}
