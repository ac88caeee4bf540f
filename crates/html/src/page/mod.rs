//! The daemon's web page. Each view is rendered here, so it has an address and needs no script;
//! the scripts in `web/assets` only keep it current and draw the charts.

mod cable;
mod events;
mod frame;
mod host;
mod link;
mod manager;
mod map;
mod node;
mod overview;
mod parts;
mod path;
mod search;

use axum::Router;
use axum::extract::{Query, State};
use axum::http::Uri;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::Response;
use axum::routing::{MethodRouter, get};
use monitor::Handle;
use monitor::http::in_turn;
use serde::Deserialize;

use frame::Screen;
use parts::PageState;

const SCRIPT: &str = "text/javascript; charset=utf-8";
const SHEET: &str = "text/css; charset=utf-8";

const ASSETS: [(&str, &str, &str); 8] = [
    ("/assets/page.css", SHEET, crate::STYLE),
    ("/assets/live.css", SHEET, include_str!("../../../../web/assets/live.css")),
    ("/assets/uplot.css", SHEET, include_str!("../../../../web/vendor/uplot.min.css")),
    ("/assets/live.js", SCRIPT, include_str!("../../../../web/assets/live.js")),
    ("/assets/charts.js", SCRIPT, include_str!("../../../../web/assets/charts.js")),
    ("/assets/times.js", SCRIPT, include_str!("../../../../web/assets/times.js")),
    ("/assets/uplot.js", SCRIPT, include_str!("../../../../web/vendor/uplot.min.js")),
    ("/assets/idiomorph.js", SCRIPT, include_str!("../../../../web/vendor/idiomorph.min.js")),
];

/// All that an address can hold. Every view lies beside `/`, so that links are relative and work
/// under a proxy's prefix.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Asked {
    q: String,
    by: String,
    node: String,
    port: String,
    from: String,
    to: String,
    host: String,
    modules: String,
    since: String,
    until: String,
    kind: String,
    before: String,
    unfolded: String,
}

pub fn router(daemon: Handle) -> Router {
    let views = Router::new()
        .route("/", view(overview::show))
        .route("/map", view(map::show))
        .route("/search", view(search::show))
        .route("/host", view(host::show))
        .route("/events", view(events::show))
        .route("/sm", view(manager::show))
        .route("/node", view(node::show))
        .route("/link", view(link::show))
        .route("/path", get(path::show))
        .fallback(unknown);
    let with_asset = |router: Router<Handle>,
                      (address, kind, text): (_, &'static str, &'static str)| {
        router.route(address, get(([(CONTENT_TYPE, kind), (CACHE_CONTROL, "no-cache")], text)))
    };
    ASSETS.into_iter().fold(views, with_asset).with_state(daemon)
}

fn view(show: fn(&PageState, &Asked) -> Screen) -> MethodRouter<Handle> {
    get(move |State(daemon): State<Handle>, Query(asked): Query<Asked>| {
        in_turn(move || frame::around(&daemon, &asked, |state| show(state, &asked)))
    })
}

async fn unknown(State(daemon): State<Handle>, address: Uri) -> Response {
    let screen = Screen {
        depth: address.path().matches('/').count().saturating_sub(1),
        ..Screen::not_found(format!("there is no page at {}", address.path()))
    };
    in_turn(move || frame::around(&daemon, &Asked::default(), |_| screen)).await
}
