//! One node with its ports.

use maud::{Markup, html};
use model::fabric::{Node, NodeKind};
use monitor::{About, ends_of};

use super::parts::{encoded, link_address};
use super::{Asked, PageState, Screen, events, path};
use render::Table;

pub fn show(state: &PageState, asked: &Asked) -> Screen {
    let id = match state.view.find_node(&asked.node) {
        Ok(id) => id,
        Err(error) => return Screen::not_found(error),
    };
    let fabric = state.view.fabric();
    let (node, ends) = (&fabric[id], ends_of(fabric, id));
    let rows = ends.clone().filter(|end| end.is_socket()).map(|end| {
        let link = fabric.link(end.id);
        let cells = html! {
            td { a href=[link_address(&link)] { "Port " (end.id.port) } }
            td { @if let Some(peer) = end.port.peer { (state.node(peer.node)) ":" (peer.port) } }
        };
        (cells, link)
    });
    // A name reads better in the form than a GUID does, if it means this node alone.
    let is_own_name = fabric.select_one(&node.name()) == Ok((id, None));
    let start = if is_own_name { node.name().into_owned() } else { Table::cell(node.guid) };
    let last_seen = state.view.last_seen(id);
    let is_lost = last_seen.is_some();
    let content = html! {
        h1 { (node.name()) }
        @if is_lost { p { (state.node_health(id)) } }
        (identity(node, last_seen))
        (state.link_table(&["Link", "Leads to"], rows))
        (state.findings(state.view.findings_of(ends)))
        @if !node.is_switch() && !state.status.local && !is_lost { (path::form(&start, "")) }
        @if let Some(guid) = node.guid { (events::latest(state, About::Node(guid))) }
    };
    Screen::new(node.name(), content)
}

fn identity(node: &Node, last_seen: Option<&Node>) -> Markup {
    html! {
        p.quiet {
            (kind(node)) " · GUID " code { (Table::cell(node.guid)) }
            @if let Some(last) = last_seen { " · last LID " (Table::cell(last.any_lid())) }
            @else { " · LID " (Table::cell(node.any_lid())) }
            @if let Some(host) = node.host() { " · in " a href={ "host?host=" (encoded(host)) } { (host) } }
            @if let (Some(_), Some(own)) = (&node.alias, &node.description) { " · calls itself " (own) }
        }
    }
}

pub fn kind(node: &Node) -> &'static str {
    match node.kind {
        Some(NodeKind::Switch) => "Switch",
        Some(NodeKind::Ca) => "Adapter",
        Some(NodeKind::Router) => "Router",
        None => "Node",
    }
}
