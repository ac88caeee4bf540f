//! What surrounds every view: the bar, and what is to be said of the data's age.

use std::fmt::Display;

use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY};
use axum::response::{Html, IntoResponse, Response};
use maud::{Markup, html};
use model::fabric::Names;
use monitor::Handle;

use super::parts::{self, PageState};
use super::{ASSETS, Asked, SHEET};
use crate::document;

/// Whatever a node's name may smuggle in, the browser runs and loads only our own files.
const POLICY: &str = "default-src 'self'; img-src data:; base-uri 'none'; form-action 'self'";
const TABS: [(&str, &str); 4] =
    [("Findings", "./"), ("Map", "map"), ("Events", "events"), ("Path", "path")];
pub const MANAGER_TAB: (&str, &str) = ("Subnet manager", "sm");

pub struct Screen {
    pub title: String,
    pub status: StatusCode,
    pub content: Markup,
    /// How many folders its address is below the others.
    pub depth: usize,
    /// Whether it has something to show before the first sweep.
    pub needs_no_sweep: bool,
}

impl Screen {
    pub fn new(title: impl Into<String>, content: Markup) -> Self {
        Self {
            title: title.into(),
            status: StatusCode::OK,
            content,
            depth: 0,
            needs_no_sweep: false,
        }
    }

    pub fn not_found(why: impl Display) -> Self {
        let content = html! {
            h1 { "Not found" }
            p { (parts::sentence(why)) }
        };
        Self { status: StatusCode::NOT_FOUND, ..Self::new("Not found", content) }
    }
}

pub fn around(daemon: &Handle, asked: &Asked, show: impl FnOnce(&PageState) -> Screen) -> Response {
    let (view, status) = (daemon.view(), daemon.status());
    let state = PageState { daemon, view: &view, names: Names::of(view.fabric()), status: &status };
    let mut screen = show(&state);
    if view.at.is_none() && !screen.needs_no_sweep {
        let content = html! { h1 { "Waiting for the first sweep." } };
        screen = Screen { depth: screen.depth, ..Screen::new("Starting", content) };
    }
    let root = "../".repeat(screen.depth);
    let sweep_time = view.settings.perfmgr.sweep_time;
    let refresh = if view.at.is_some() { sweep_time.as_secs().clamp(2, 10) } else { 1 };
    let problem = status.problem(sweep_time);
    let head = html! {
        @for (address, kind, _) in ASSETS {
            @let address = &address[1..];
            @if kind == SHEET { link rel="stylesheet" href={ (root) (address) }; }
        }
        script defer src={ (root) "assets/uplot.js" } {}
        script defer src={ (root) "assets/idiomorph.js" } {}
        script type="module" src={ (root) "assets/live.js" } {}
    };
    let body = html! {
        a.skip href="#main" { "Skip to the content" }
        (bar(&screen.title, &root, asked, daemon.manager.is_some()))
        div.notices {
            p #lost .alert role="alert" hidden {}
            div #notices {
                @if let Some(why) = problem.filter(|_| view.at.is_some() || status.sweep_error.is_some()) {
                    p #stale .alert role="alert" { "This data is stale: " (why) "." }
                }
                @if let Some(why) = &status.save_error {
                    p.alert role="alert" { "Totals and history are not being saved: " (why) "." }
                }
            }
        }
        main #main tabindex="-1" data-refresh-seconds=(refresh) {
            (screen.content)
            @if let Some(at) = view.at {
                footer.quiet {
                    "Read " (parts::when(at)) ", and every " (sweep_time.as_secs_f64()) " s"
                    @if status.simulated { ", from a simulated cluster" } ". "
                    a href={ (root) "metrics" } { "Metrics" }
                }
            }
        }
    };
    let headers = [(CONTENT_SECURITY_POLICY, POLICY), (CACHE_CONTROL, "no-store")];
    let page = document(&screen.title, head, body).into_string();
    (screen.status, headers, Html(page)).into_response()
}

fn bar(title: &str, root: &str, asked: &Asked, has_manager: bool) -> Markup {
    html! {
        header.bar {
            a.brand href={ (root) "./" } { "ibscope" }
            nav aria-label="Views" {
                @for (tab, address) in TABS.into_iter().chain(has_manager.then_some(MANAGER_TAB)) {
                    a href={ (root) (address) } aria-current=[(tab == title).then_some("page")] { (tab) }
                }
            }
            form action={ (root) "search" } role="search" {
                input type="search" name="q" value=(asked.q) aria-label="Search"
                    placeholder="Name, GUID or LID  ( / )";
            }
            button #theme type="button" { "Light / dark" }
        }
    }
}
