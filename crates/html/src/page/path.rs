//! The path between two hosts.

use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::Response;
use checks::fabric::path::PathReport;
use maud::{Markup, html};
use monitor::http::in_turn;
use monitor::{Handle, PathError};
use schema::path::{Direction, Hop, Place};

use super::parts::{link_address, sentence};
use super::{Asked, PageState, Screen, frame};
use crate::findings;
use render::Table;

pub async fn show(State(daemon): State<Handle>, Query(asked): Query<Asked>) -> Response {
    let traced = match (asked.from.trim(), asked.to.trim()) {
        ("", _) | (_, "") => None,
        (from, to) => Some(daemon.path(from, to).await),
    };
    let screen = move |state: &PageState, asked: &Asked| {
        let content = html! {
            h1 { "Between two hosts" }
            (form(&asked.from, &asked.to))
            @match &traced {
                None => p.quiet { "Give each as a name or a part of one, a GUID or a LID." },
                Some(Err(error)) => p.alert role="alert" { (sentence(error)) },
                Some(Ok(path)) => (both_directions(state, path)),
            }
        };
        let is_too_often = matches!(traced, Some(Err(PathError::TooOften)));
        let status = if is_too_often { StatusCode::TOO_MANY_REQUESTS } else { StatusCode::OK };
        Screen { status, ..Screen::new("Path", content) }
    };
    in_turn(move || frame::around(&daemon, &asked, |state| screen(state, &asked))).await
}

pub fn form(from: &str, to: &str) -> Markup {
    html! {
        form #ends .ends action="path" {
            label { "From" input name="from" value=(from) required; }
            label { "To" input name="to" value=(to) required; }
            button { "Show the path" }
        }
    }
}

fn both_directions(state: &PageState, path: &PathReport) -> Markup {
    html! {
        p.conclusion { (path.conclusion()) }
        @for rail in &path.rails {
            h2 { "From " (rail.source.name) " to " (rail.destination.name) }
            (hops(state, &rail.there))
            @if let Some(back) = &rail.back { h2 { "And back" } (hops(state, back)) }
        }
        @for (place, finding) in path.judgement.findings.iter().enumerate() {
            (findings::finding(place, finding, None, html! {}))
        }
        (findings::not_checked(&path.judgement.not_checked))
    }
}

fn hops(state: &PageState, direction: &Direction) -> Markup {
    let narrowest =
        direction.narrowest.as_ref().filter(|narrowest| narrowest.equals < direction.hops.len());
    let is_narrowest = |hop: &Hop| {
        narrowest.is_some_and(
            |it| matches!(&it.place, Place::Link(it) if it.ceiling_gbps == hop.ceiling_gbps),
        )
    };
    let rows = direction.hops.iter().filter_map(|hop| {
        let port = state
            .view
            .find_port(&format!("{}:{}", hop.from.name.node.guid?, hop.from.name.port))
            .ok()?;
        let link = state.view.fabric().link(port);
        let cells = html! {
            td { a href=[link_address(&link)] { (hop.labels[0]) " → " (hop.labels[1]) } }
            td { (Table::cell(hop.ceiling_gbps)) @if is_narrowest(hop) { strong { " narrowest" } } }
            td data-label="MTU" { (Table::cell(hop.mtu)) }
        };
        Some((cells, link))
    });
    state.link_table(&["Hop", "Carries", "MTU"], rows)
}
