//! Search.

use maud::html;
use model::fabric::{split_port, without_label};
use model::text::count;
use render::Table;

use super::node::kind;
use super::{Asked, PageState, Screen};

const MAX_FOUND: usize = 100;

pub fn show(state: &PageState, asked: &Asked) -> Screen {
    let (found, fabric) = (state.view.search(&asked.q), state.view.fabric());
    let wanted = without_label(&asked.q);
    let link = split_port(wanted)
        .and_then(|_| state.view.find_port(wanted).ok())
        .map(|id| fabric.link(id));
    let content = html! {
        h1 { @if link.is_some() { "1 link and " } (count(found.len(), "node")) @if !asked.q.trim().is_empty() { " for “" (asked.q) "”" } }
        @if let Some(link) = link {
            (state.link_table(&["Link"], [(html! { td { (state.link(&link)) } }, link)].into_iter()))
        }
        @if found.is_empty() {
            p { "Search takes a name or a part of one, a node set, a GUID, a LID or NODE:PORT." }
        } @else {
            div.card { table.stack {
                thead { tr { @for heading in ["Name", "Health", "Kind", "LID", "GUID"] { th { (heading) } } } }
                @for id in found.iter().take(MAX_FOUND) {
                    @let node = &fabric[*id];
                    tr {
                        td { (state.node(*id)) }
                        td { (state.node_health(*id)) }
                        td { (kind(node)) }
                        td data-label="LID" { (Table::cell(node.any_lid())) }
                        td { code { (Table::cell(node.guid)) } }
                    }
                }
            } }
        }
        @if found.len() > MAX_FOUND { p.quiet { "These are the first " (MAX_FOUND) "." } }
    };
    Screen::new("Search", content)
}
