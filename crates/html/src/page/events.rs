//! Events: their own view with its filters, and the latest of them in other views.

use std::collections::HashMap;

use maud::{Markup, html};
use model::fabric::split_port;
use model::text::count;
use model::{Guid, PortKey, PortNum};
use monitor::{About, Event, EventKind, EventQuery};
use strum::VariantNames;

use super::parts::{encoded, sentence, when};
use super::{Asked, PageState, Screen};

const LATEST: usize = 20;

pub fn show(state: &PageState, asked: &Asked) -> Screen {
    let given = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
    let query = EventQuery {
        node: given(&asked.node),
        since: given(&asked.since),
        until: given(&asked.until),
        kind: given(&asked.kind),
        before: asked.before.parse().ok(),
        fold: asked.unfolded.is_empty(),
        ..EventQuery::default()
    };
    let filters = [
        ("node", &asked.node),
        ("since", &asked.since),
        ("until", &asked.until),
        ("kind", &asked.kind),
        ("unfolded", &asked.unfolded),
    ];
    let content = html! {
        h1 { "Events" }
        (form(asked))
        @match query.answer(state.daemon) {
            Err(error) => p.alert role="alert" { (sentence(error)) },
            Ok(found) if found.events.is_empty() => p { "No event matches." },
            Ok(found) => {
                (table(state, &found.events))
                @if let Some(next) = found.next {
                    p { a href={ "events?before=" (next) @for (name, value) in filters { "&" (name) "=" (encoded(value)) } } { "Older events" } }
                }
            }
        }
    };
    Screen { needs_no_sweep: true, ..Screen::new("Events", content) }
}

fn form(asked: &Asked) -> Markup {
    html! {
        form #filters .ends action="events" {
            label { "Node, port or set" input name="node" value=(asked.node) placeholder="gpu[01-16]"; }
            label { "Since" input.brief name="since" value=(asked.since) placeholder="12h"; }
            label { "Until" input.brief name="until" value=(asked.until) placeholder="now"; }
            label {
                "Kind"
                select name="kind" {
                    option value="" { "any" }
                    @for kind in EventKind::VARIANTS { option value=(kind) selected[*kind == asked.kind] { (kind.replace('_', " ")) } }
                }
            }
            label.check { input type="checkbox" name="unfolded" checked[!asked.unfolded.is_empty()]; "Each on its own" }
            button { "Show" }
        }
    }
}

/// Of a node, a port, or anything.
pub fn latest(state: &PageState, about: About) -> Markup {
    let (node, events) = match about {
        About::Anything => return matching(state, None),
        About::Node(guid) => (guid.to_string(), state.daemon.events(about, LATEST)),
        About::Port(key) => {
            (format!("{}:{}", key.guid, key.port), state.daemon.events(about, LATEST))
        }
    };
    section(state, &node, events.map_err(|error| format!("cannot read the events: {error}")))
}

/// Of a host or a node set, with one line for each cause.
pub fn matching(state: &PageState, node: Option<&str>) -> Markup {
    let query = EventQuery {
        node: node.map(Into::into),
        fold: true,
        limit: Some(LATEST),
        ..EventQuery::default()
    };
    let events =
        query.answer(state.daemon).map(|found| found.events).map_err(|error| error.to_string());
    section(state, node.unwrap_or_default(), events)
}

fn section(state: &PageState, node: &str, events: Result<Vec<Event>, String>) -> Markup {
    html! {
        @match events {
            Err(error) => p.alert { (sentence(error)) },
            Ok(events) if events.is_empty() => {},
            Ok(events) => {
                h2 { "Latest events" }
                (table(state, &events))
                p { a href={ "events?node=" (encoded(node)) } { "All of them, with filters" } }
            }
        }
    }
}

fn table(state: &PageState, events: &[Event]) -> Markup {
    let linker = Linker::new(state);
    html! {
        div.card {
            table.stack {
                @for event in events {
                    tr id={ "event-" (event.id) } {
                        td.when { (when(event.at)) }
                        td.what { (line(&linker, event)) }
                    }
                }
            }
        }
    }
}

fn line(linker: &Linker, event: &Event) -> Markup {
    let at = encoded(&event.at.to_string());
    html! {
        @if event.kind == EventKind::FindingEnded { strong.ended { "Ended" } " " }
        @match event.headline.as_ref().filter(|_| event.consequences > 0) {
            Some(headline) => {
                (linker.text(&headline.replacen(": ended: ", ": ", 1))) " "
                a.ago href={ "events?unfolded=on&since=" (at) "&until=" (at) } { "(" (count(event.consequences + 1, "event")) ")" }
            }
            None => {
                (linker.subject(event))
                @if matches!(event.kind, EventKind::FindingStarted | EventKind::FindingEnded) { ":" }
                " " span.quiet[event.kind == EventKind::FindingEnded] { (linker.text(&event.summary)) }
            }
        }
    }
}

/// Makes the names in an event's words into links.
pub struct Linker<'a> {
    state: &'a PageState<'a>,
    /// The address for each host's name, and for each node's.
    addresses: HashMap<String, String>,
}

impl<'a> Linker<'a> {
    pub fn new(state: &'a PageState) -> Self {
        let mut addresses = HashMap::new();
        for (id, node) in state.view.fabric().iter() {
            addresses.extend(match node.host() {
                Some(host) => Some((host.to_owned(), format!("host?host={}", encoded(host)))),
                None => state.node_address(id).map(|address| (node.name().into_owned(), address)),
            });
        }
        Self { state, addresses }
    }

    pub fn text(&self, text: &str) -> Markup {
        html! {
            @for word in text.split_inclusive(' ') {
                @let name = word.trim_end_matches([' ', ',', ';', '.', ':']);
                @match self.address(name) {
                    Some(address) => { a href=(address) { (name) } (word[name.len()..]) }
                    None => (word),
                }
            }
        }
    }

    fn address(&self, name: &str) -> Option<String> {
        let is_port = split_port(name).is_some_and(|(node, _)| self.addresses.contains_key(node));
        let is_set = name.find('[').is_some_and(|place| place > 0 && name.contains(']'));
        let is_list =
            name.contains(',') && name.split(',').all(|it| self.addresses.contains_key(it));
        match self.addresses.get(name) {
            None if is_port => Some(format!("link?port={}", encoded(name))),
            None if is_set || is_list => Some(format!("search?q={}", encoded(name))),
            known => known.cloned(),
        }
    }

    /// By the name that it had then. One that is forgotten leads to its other events.
    fn subject(&self, event: &Event) -> Markup {
        let address = |guid: Guid, port: Option<PortNum>| match port {
            Some(port) if self.state.view.port(PortKey { guid, port }).is_some() => {
                format!("link?port={guid}:{port}")
            }
            _ if self.state.view.node(guid).is_some() => format!("node?node={guid}"),
            _ => format!("events?node={guid}"),
        };
        html! {
            @match (event.guid, event.kind) {
                (Some(guid), _) => a href=(address(guid, event.port)) { (event.subject) },
                (None, EventKind::ManagerState | EventKind::ManagerSweep) => a href="sm" { (event.subject) },
                (None, _) => (self.text(&event.subject)),
            }
        }
    }
}
