//! Search, and one node with its ports.

use maud::{Markup, html};
use model::fabric::{Node, NodeKind};
use model::text::count;
use monitor::{About, ends_of};

use super::parts::link_address;
use super::{Asked, PageState, Screen, path};
use render::Table;

const MAX_FOUND: usize = 100;

pub fn search(state: &PageState, asked: &Asked) -> Screen {
    let (found, fabric) = (state.view.search(&asked.q), state.view.fabric());
    let content = html! {
        h1 { (count(found.len(), "node")) @if !asked.q.trim().is_empty() { " for “" (asked.q) "”" } }
        @if found.is_empty() {
            p { "Search takes a name or a part of one, a GUID or a LID." }
        } @else {
            div.card { table {
                thead { tr { @for heading in ["Name", "Health", "Kind", "LID", "GUID"] { th { (heading) } } } }
                @for id in found.iter().take(MAX_FOUND) {
                    @let node = &fabric[*id];
                    tr {
                        td { (state.node(*id)) }
                        td { (state.health(ends_of(fabric, *id))) }
                        td { (kind(node)) }
                        td { (Table::cell(node.any_lid())) }
                        td { code { (Table::cell(node.guid)) } }
                    }
                }
            } }
        }
        @if found.len() > MAX_FOUND { p.quiet { "These are the first " (MAX_FOUND) "." } }
    };
    Screen::new("Search", content)
}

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
    let content = html! {
        h1 { (node.name()) }
        (identity(node))
        (state.link_table(&["Link", "Leads to"], rows))
        (state.findings(state.view.findings_of(ends)))
        @if !node.is_switch() && !state.status.local { (path::form(&start, "")) }
        @if let Some(guid) = node.guid { (state.events(About::Node(guid))) }
    };
    Screen::new(node.name(), content)
}

fn identity(node: &Node) -> Markup {
    html! {
        p.quiet {
            (kind(node)) " · GUID " code { (Table::cell(node.guid)) } " · LID " (Table::cell(node.any_lid()))
            @if let (Some(_), Some(own)) = (&node.alias, &node.description) { " · calls itself " (own) }
        }
    }
}

fn kind(node: &Node) -> &'static str {
    match node.kind {
        Some(NodeKind::Switch) => "Switch",
        Some(NodeKind::Ca) => "Adapter",
        Some(NodeKind::Router) => "Router",
        None => "Node",
    }
}
